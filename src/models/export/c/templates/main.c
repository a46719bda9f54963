/* ---- A program that answers for PGM and PPM files. Only this part uses the heap. ---- */

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

/* The next whole number, past spaces and comments, and the character after it; or -1. */
static long read_number(FILE *file)
{
    long value = -1;
    for (int c; (c = getc(file)) != EOF;) {
        if (c == '#')
            while (c != '\n' && c != '\r' && c != EOF) c = getc(file);
        if (isdigit(c) && value < 100000) value = 10 * (value < 0 ? 0 : value) + (c - '0');
        else if (!isspace(c)) return -1;
        else if (value >= 0) break;
    }
    return value;
}

static long read_sample(FILE *file, int is_text, long white)
{
    int high, low;
    if (is_text) return read_number(file);
    high = white > 255 ? getc(file) : 0;
    low = getc(file);
    return high == EOF || low == EOF ? -1 : 256L * high + low;
}

static void answer(const char *path, const uint8_t *pixels, int height, int width, int channels,
    void *scratch)
{
    int flag = 0;
{% if finds %}
    enum { ROOM = 1000 };
    static {{ name }}_found finds[ROOM];
    int counts[{{ NAME }}_CLASSES] = {0};
    const int total = {{ name }}_find(pixels, height, width, channels, scratch, finds, ROOM, counts, &flag);
    printf("%s\t%s", path, {{ name }}_classes[total > 0 ? finds[0].class_index : 0]);
    for (int n = 1; n < {{ NAME }}_CLASSES; n++) printf("\t%d %s", counts[n], {{ name }}_classes[n]);
    printf("%s%s\n", flag ? "\t" : "", flag ? {{ name }}_flags[flag] : "");
    for (const {{ name }}_found *find = finds; find < finds + larger(0, smaller(total, ROOM)); find++)
        printf("  %s at %.1f,%.1f: area %d, length %.1f, %.2f points%s%s\n",
            {{ name }}_classes[find->class_index], (double)find->x, (double)find->y, find->area,
            (double)find->length, (double)find->points, find->sentence < 0 ? "" : ", most from ",
            find->sentence < 0 ? "" : {{ name }}_sentences[find->sentence]);
    if (total > ROOM) printf("  and %d weaker finds\n", total - ROOM);
{% else %}
    float probabilities[{{ NAME }}_CLASSES] = {0};
    const int best = larger(0, {{ name }}_predict(pixels, height, width, channels, scratch, probabilities, &flag));
    printf("%s\t%s\t%.4f%s%s\n", path, {{ name }}_classes[best], (double)probabilities[best],
        flag ? "\t" : "", flag ? {{ name }}_flags[flag] : "");
{% endif %}
}

/* Returns why there is no answer, or NULL. */
static const char *read_and_answer(const char *path, FILE *file)
{
    const int kind = getc(file) == 'P' ? getc(file) - '0' : 0, channels = kind % 3 ? 1 : 3;
    const int width = (int)read_number(file), height = (int)read_number(file);
    const long white = read_number(file);
    const size_t bytes = {{ name }}_scratch(height, width);
    const char *problem = NULL;
    uint8_t *pixels;
    size_t count;
    if ((kind != 2 && kind != 3 && kind != 5 && kind != 6) || white < 1 || white > 65535)
        return "it is not a PGM or PPM file";
    if (!bytes) return "the picture is empty or too large";
{% if rule.measured %}
    if (channels != CHANNELS) return "the model needs {{ rule.channels }} channels";
{% endif %}
    count = (size_t)height * (size_t)width * (size_t)channels;
    if ((pixels = (uint8_t *)malloc(count + bytes)) == NULL) return "there is too little memory";
    for (size_t n = 0; n < count && !problem; n++) {
        const long sample = read_sample(file, kind < 5, white);
        if (sample < 0 || sample > white) problem = "the file is cut short or damaged";
        else pixels[n] = (uint8_t)((double)sample * {{ white }} / (double)white + 0.5);
    }
    if (!problem) answer(path, pixels, height, width, channels, pixels + count);
    free(pixels);
    return problem;
}

int main(int count, char **arguments)
{
    int status = 0;
    if (count < 2 || arguments[1][0] == '-') {
        fprintf(stderr, "usage: %s PICTURE.pgm...\n", arguments[0]);
        return 2;
    }
    for (int n = 1; n < count; n++) {
        FILE *const file = fopen(arguments[n], "rb");
        const char *const problem = file ? read_and_answer(arguments[n], file) : "it cannot be opened";
        if (file) fclose(file);
        if (problem) {
            fprintf(stderr, "%s: %s\n", arguments[n], problem);
            status = 1;
        }
    }
    return status;
}
