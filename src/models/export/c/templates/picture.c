/* ---- From the caller's pixels to the model's picture ---- */

#define CHANNELS {{ rule.channels }}
#define MOST_GIVEN {{ most_given }} /* The channels that a caller may give. */
{% if finds %}

static int magnified(int side) { return larger(1, (int)(side * {{ rule.magnify }} + 0.5)); }
{% else %}
#define HEIGHT {{ rule.height }}
#define WIDTH {{ rule.width }}
{% endif %}

/* The steps are from one pixel to that in the next column, row and channel. */
typedef struct { const Pixel *pixels; ptrdiff_t column, row, channel; } View;
{% if white != 255 %}

/* A picture whose values are all whole 255ths is rounded to those again after each step. */
static Pixel rounded(double value, int is_whole)
{
    return is_whole ? (float)floor(255 * value + 0.5001) / 255.0f : (float)value;
}
{% endif %}
{% if resizes %}

/* The middle `taken` of the `given` pixels become `filled`, whose ends repeat up to `wanted`. */
typedef struct { int given, filled, wanted; double taken; } Axis;

#define LINES 64 /* So many are resampled together, and share each weight. */

static double triangle(int x, double centre, double reach)
{
    const double height = 1 - fabs((x - centre + 0.5) * (1 / reach));
    return height > 0 ? height : 0;
}

/* Pillow's bilinear filter along one axis. Each step is a pair: along a line, and to the next. */
static void resample(const Pixel *from, ptrdiff_t along, ptrdiff_t apart, Pixel *to,
    ptrdiff_t to_along, ptrdiff_t to_apart, int lines, const Axis *axis{{ ", int is_whole" if white != 255 }})
{
    const double start = (axis->given - axis->taken) / 2;
    const float low = (float)start, length = (float)(start + axis->taken) - low;
    const double step = (double)length / axis->filled, reach = step > 1 ? step : 1;
    for (int line = 0; line < lines; line += LINES)
        for (int n = 0; n < axis->wanted; n++) {
            const int own = smaller(larger(n - (axis->wanted - axis->filled) / 2, 0), axis->filled - 1);
            const double centre = (double)low + (own + 0.5) * step;
            const int first = larger((int)(centre - reach + 0.5), 0);
            const int stop = smaller((int)(centre + reach + 0.5), axis->given);
            const int count = smaller(LINES, lines - line);
            double total = 0;
            {{ "int32_t" if white == 255 else "float" }} sums[LINES] = {0};
            for (int x = first; x < stop; x++) total += triangle(x, centre, reach);
            for (int x = first; x < stop; x++) {
                const Pixel *const pixels = from + line * apart + x * along;
                const double share = triangle(x, centre, reach) / total;
{% if white == 255 %}
                const int32_t weight = (int32_t)(share * (1 << {{ weight_bits }}) + 0.5);
{% else %}
                const float weight = (float)share;
{% endif %}
                for (int k = 0; k < count; k++) sums[k] += pixels[k * apart] * weight;
            }
            for (int k = 0; k < count; k++)
                to[(line + k) * to_apart + n * to_along] =
{% if white == 255 %}
                    (Pixel)smaller((sums[k] + (1 << {{ weight_bits - 1 }})) >> {{ weight_bits }}, 255);
{% else %}
                    rounded((double)(sums[k] < 1 ? sums[k] : 1), is_whole);
{% endif %}
        }
}

/* Writes a plane for each channel at the start of `work`. */
static View resized(View given, int channels, Axis down, Axis across, Pixel *work{{ ", int is_whole" if white != 255 }})
{
    const int height = down.wanted, width = across.wanted;
    const View made = {work, 1, width, (ptrdiff_t)height * width};
    Pixel *const between = work + MOST_GIVEN * made.channel;
{% if rule.resize == "crop" %}
    const double aspect = (double)width / height, own = (double)across.given / down.given;
    if (own > aspect) across.taken = aspect * down.given;
    if (own < aspect) down.taken = across.given / aspect;
{% elif rule.resize == "pad" %}
    const double taller = (double)height / down.given, wider = (double)width / across.given;
    const double zoom = taller < wider ? taller : wider;
    down.filled = larger(1, (int)rint(down.given * zoom));
    across.filled = larger(1, (int)rint(across.given * zoom));
{% endif %}
    for (int channel = 0; channel < channels; channel++) {
        const Pixel *const from = given.pixels + channel * given.channel;
        Pixel *const to = work + channel * made.channel;
{% set whole = ", is_whole" if white != 255 else "" %}
{% if pillow >= (12, 2) %}
        /* Pixels are rounded between the two passes, so their order is that of Pillow {{ pillow|join(".") }}. */
{% if pillow >= (13, 0) %}
        if (down.given - down.filled > larger(0, 2 * (across.given - across.filled))) {
{% else %}
        if (down.given > larger(down.filled, 100 * across.given)) {
{% endif %}
            resample(from, given.row, given.column, between, across.given, 1, across.given, &down{{ whole }});
            resample(between, 1, across.given, to, 1, width, height, &across{{ whole }});
            continue;
        }
{% endif %}
        resample(from, given.column, given.row, between, 1, width, down.given, &across{{ whole }});
        resample(between, width, 1, to, width, 1, width, &down{{ whole }});
    }
    return made;
}
{% endif %}
{% if rule.channels == 1 %}

static Pixel grey_of(const Pixel *red, ptrdiff_t step{{ ", int is_whole" if white != 255 }})
{
{% if white == 255 %}
    const int32_t thousandths = {{ luma[0] }} * red[0] + {{ luma[1] }} * red[step] + {{ luma[2] }} * red[2 * step];
    if (thousandths % 1000 != 500) return (Pixel)((thousandths + 500) / 1000);
    return (Pixel)rint(red[0] * {{ plan.LUMA[0] }} + red[step] * {{ plan.LUMA[1] }} + red[2 * step] * {{ plan.LUMA[2] }});
{% else %}
    const double r = (double)red[0], g = (double)red[step], b = (double)red[2 * step];
    return rounded(r * {{ plan.LUMA[0] }} + g * {{ plan.LUMA[1] }} + b * {{ plan.LUMA[2] }}, is_whole);
{% endif %}
}
{% endif %}

/* Scales, resizes and greys or colours a picture, into one plane for each of CHANNELS. */
static void prepare(const uint8_t *pixels, int height, int width, int channels, Pixel *work,
    Pixel *planes)
{
    const int rows = {{ "magnified(height)" if finds else "HEIGHT" }}, columns = {{ "magnified(width)" if finds else "WIDTH" }};
    View view = { {{- "pixels" if white == 255 else "work" }}, channels, (ptrdiff_t)width * channels, 1};
{% if white != 255 %}
    int is_whole = 1;
    for (ptrdiff_t n = 0; n < height * view.row; n++) {
        const float value = pixels[n] < {{ white }} ? (float)(pixels[n] / (double){{ white }}) : 1.0f;
        is_whole &= fabsf(255 * value - rintf(255 * value)) < 0.001f;
        *work++ = value;
    }
{% endif %}
{% if resizes %}
    if (height != rows || width != columns) {
        const Axis down = {height, rows, rows, (double)height};
        const Axis across = {width, columns, columns, (double)width};
        view = resized(view, channels, down, across, work{{ ", is_whole" if white != 255 }});
    }
{% else %}
    (void){{ "work" if white == 255 else "is_whole" }};
{% endif %}
    for (int channel = 0; channel < CHANNELS; channel++)
        for (int y = 0; y < rows; y++, planes += columns) {
            const Pixel *const row =
                view.pixels + y * view.row + smaller(channel, channels - 1) * view.channel;
{% if rule.channels == 1 %}
            if (channels == 3)
                for (int x = 0; x < columns; x++)
                    planes[x] = grey_of(row + x * view.column, view.channel{{ ", is_whole" if white != 255 }});
            else
                for (int x = 0; x < columns; x++) planes[x] = row[x];
{% else %}
            for (int x = 0; x < columns; x++) planes[x] = row[x * view.column];
{% endif %}
        }
}
{% if page.needs_mean or (watch and watch.needs_mean) %}

/* Of the picture in grey. */
static float mean_of(const Job *job, int height, int width)
{
    static const double shares[CHANNELS] = {
{{ table(plan.grey_weights(rule.channels), 8) }}
    };
    double mean = 0;
    for (int channel = 0; channel < CHANNELS; channel++) {
        {{ "int64_t" if white == 255 else "double" }} total = 0;
        for (int y = 0; y < height; y++) {
            const Pixel *const row = job->pixels + channel * job->plane + y * job->stride;
            for (int x = 0; x < width; x++) total += {{ "(double)" if white != 255 }}row[x];
        }
        mean += (double)total / height / width * shares[channel];
    }
    return (float){{ "(mean / 255)" if white == 255 else "mean" }};
}
{% endif %}
