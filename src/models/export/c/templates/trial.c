/* Reads pictures, each after its height, width and channels as ints, and prints a line for each:
 * the bytes of scratch memory, the class, the flag and the probabilities{{ "; the counts; the finds" if finds }}. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "{{ header }}"

int main(int count, char **arguments)
{
    FILE *const file = fopen(arguments[count - 1], "rb");
    int shape[3], flag = 0;
    while (fread(shape, sizeof shape, 1, file)) {
        const size_t size = (size_t)shape[0] * (size_t)shape[1] * (size_t)shape[2];
        const size_t bytes = {{ name }}_scratch(shape[0], shape[1]);
        uint8_t *const pixels = malloc(size);
        char *const memory = malloc(bytes + 1), *const scratch = memory + 1;
        float probabilities[{{ NAME }}_CLASSES] = {0};
        int best;
        if (!pixels || !memory || !fread(pixels, size, 1, file)) return 1;
        memset(scratch, 0x7e, bytes); /* Huge numbers, so that a stray read shows. */
        best = {{ name }}_predict(pixels, shape[0], shape[1], shape[2], scratch, probabilities, &flag);
        printf("%lu %d %d", (unsigned long)bytes, best, flag);
        for (int n = 0; n < {{ NAME }}_CLASSES; n++) printf(" %.9g", (double)probabilities[n]);
{% if finds %}
        {
            static {{ name }}_found finds[{{ room }}];
            int counts[{{ NAME }}_CLASSES] = {0};
            const int total = {{ name }}_find(
                pixels, shape[0], shape[1], shape[2], scratch, finds, {{ room }}, counts, &flag);
            for (int n = 0; n < {{ NAME }}_CLASSES; n++) printf("%c%d", n ? ' ' : ';', counts[n]);
            for (const {{ name }}_found *f = finds; f - finds < total && f - finds < {{ room }}; f++)
                printf(";%d %d %d %d %d %.9g %.9g %d %.9g %.9g %d %.9g", f->class_index, f->left,
                    f->top, f->right, f->bottom, (double)f->x, (double)f->y, f->area,
                    (double)f->length, (double)f->points, f->sentence, (double)f->count);
        }
{% endif %}
        printf("\n");
        free(pixels);
        free(memory);
    }
    return fclose(file);
}
