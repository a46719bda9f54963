/* Written by sightword export 0.1.0, in version 1 of its C format. */
/* The model, from which all below follows:
 *
 *   layer edges grid=2
 *     edge all
 *
 *   head ridge
 */

/* Each operation must be rounded once, as it is in Python, so no two are fused. The other
 * settings change no result, and let the loops become vector instructions. */
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#pragma clang diagnostic ignored "-Wpass-failed"
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety) unroll(disable)")
#elif defined(__GNUC__) && __GNUC__ >= 8
#pragma GCC optimize("fp-contract=off", "no-trapping-math", "finite-math-only", "no-signed-zeros")
#define INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#else
#define INDEPENDENT
#endif

#include "bars_v1.h"

#include <float.h>
#include <math.h>

#if defined(__FAST_MATH__) || FLT_EVAL_METHOD == 2
#error "This file needs IEEE 754 floats: leave out -ffast-math and -Ofast, and on x86 use SSE."
#endif

#if defined(__GNUC__) && !defined(__cplusplus)
float sqrtf(float) __attribute__((const)); /* It is given nothing negative, so sets no errno. */
#endif

#if defined(__GNUC__) && !defined(__OPTIMIZE_SIZE__)
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif

const char *const bars_v1_classes[BARS_V1_CLASSES] = {
    "flat",
    "slanted",
    "upright",
};
const char *const bars_v1_flags[5] = {"ordinary", "blank", "too dark", "out of range", "unfamiliar"};

/* ---- The head ---- */

#define FEATURES 24

/* A row for each class, and a column for each feature. */
static const float weights[BARS_V1_CLASSES][FEATURES] = {
    { /* flat */
        -0.19086528f, -0.22480711f, -0.3092132f, -0.18127045f, -0.13928919f, -0.3102256f,
        -0.22551696f, -0.4119718f, -0.31532726f, -0.055696134f, -0.10186008f, -0.12433692f,
        0.40868422f, 0.40363124f, 0.34719628f, 0.42422643f, 0.4890531f, 0.495067f, 0.802607f,
        0.4020673f, -0.35169843f, -0.1497445f, -0.10885395f, -0.35071707f},
    { /* slanted */
        -0.22866671f, -0.21118456f, -0.14207762f, -0.1943896f, 0.44304803f, 0.34759656f, 0.3150842f,
        0.54408747f, 0.518176f, 0.39110684f, 0.4892944f, 0.5045045f, -0.20690759f, -0.17905061f,
        -0.12915514f, -0.16363521f, -0.25318813f, -0.26748753f, -0.505635f, -0.323991f, 0.09248575f,
        -0.18626001f, -0.059943404f, 0.010497608f},
    { /* upright */
        0.4195319f, 0.43599164f, 0.45129025f, 0.37565944f, -0.30375895f, -0.037369646f, -0.0895693f,
        -0.13211586f, -0.20284979f, -0.33541074f, -0.3874341f, -0.38016722f, -0.20177601f,
        -0.22458126f, -0.21804184f, -0.26059136f, -0.23586583f, -0.22758012f, -0.29697385f,
        -0.07807425f, 0.2592138f, 0.33600327f, 0.16879785f, 0.34021994f},
};
static const float starts[BARS_V1_CLASSES] = {
    0.29769826f, 0.1550447f, 0.45491245f
};
static const double temperature = 0.17303431034088135;

/* From each class's points to its probability. Returns the first class with the most. */
static int softmax(const double *points, float *probabilities)
{
    int best = 0;
    float total = 0;
    for (int n = 1; n < BARS_V1_CLASSES; n++)
        if (points[n] > points[best]) best = n;
    for (int n = 0; n < BARS_V1_CLASSES; n++) {
        const double exponent = (points[n] - points[best]) / temperature;
        total += probabilities[n] = exponent < -80 ? 0 : expf((float)exponent);
    }
    for (int n = 0; n < BARS_V1_CLASSES; n++) probabilities[n] /= total;
    return best;
}

/* ---- Maps ---- */

typedef uint8_t Pixel;
typedef short Side;

/* The cells with top <= y < bottom and left <= x < right. */
typedef struct { Side top, bottom, left, right; } Area;

/* The cell x, y is memory[origin + y * stride + x]. Only the cells that are needed are `held`.
 * Those `inside` the picture are worked out, and the others are filled in. */
typedef struct { ptrdiff_t origin; Side stride, rows, columns; Area held, inside; } Map;

typedef struct {
    float *memory, *features;
    const Pixel *pixels; /* One plane a channel. */
    ptrdiff_t stride, plane;
    float mean;
} Job;

static const Map maps[] = {
    {15, 14, 12, 12, {-1, 13, -1, 13}, {0, 12, 0, 12}}, /* 0 */
    {196, 12, 12, 12, {0, 12, 0, 12}, {0, 12, 0, 12}}, /* 1 */
    {340, 12, 12, 12, {0, 12, 0, 12}, {0, 12, 0, 12}}, /* 2 */
    {0, 12, 12, 12, {0, 12, 0, 12}, {0, 12, 0, 12}}, /* 3 */
    {144, 4, 1, 4, {0, 1, 0, 4}, {0, 1, 0, 4}}, /* 4 */
    {0, 12, 12, 12, {0, 12, 0, 12}, {0, 12, 0, 12}}, /* 5 */
    {144, 4, 1, 4, {0, 1, 0, 4}, {0, 1, 0, 4}}, /* 6 */
    {0, 12, 12, 12, {0, 12, 0, 12}, {0, 12, 0, 12}}, /* 7 */
    {144, 4, 1, 4, {0, 1, 0, 4}, {0, 1, 0, 4}}, /* 8 */
    {0, 12, 12, 12, {0, 12, 0, 12}, {0, 12, 0, 12}}, /* 9 */
    {144, 4, 1, 4, {0, 1, 0, 4}, {0, 1, 0, 4}}, /* 10 */
    {0, 12, 12, 12, {0, 12, 0, 12}, {0, 12, 0, 12}}, /* 11 */
    {144, 4, 1, 4, {0, 1, 0, 4}, {0, 1, 0, 4}}, /* 12 */
    {0, 12, 12, 12, {0, 12, 0, 12}, {0, 12, 0, 12}}, /* 13 */
    {144, 4, 1, 4, {0, 1, 0, 4}, {0, 1, 0, 4}}, /* 14 */
};

#define MAP(n) maps[n]
#define CELL(memory, map, x, y) (memory)[(map).origin + (ptrdiff_t)(y) * (map).stride + (x)]
#define AT(n, x, y) CELL(job.memory, MAP(n), x, y)
#define ROWS(n, count) ((count) * MAP(n).stride)
#define PIXEL(channel, x, y) \
    ((float)job.pixels[(channel) * job.plane + (y) * job.stride + (x)] / 255.0f)

/* A short row is taken in runs that fill a vector register. The last may overlap the one before. */
#ifdef __OPTIMIZE_SIZE__
#define RUN(width) (width)
#else
#define RUN(width) ((width) < 4 || (width) > 64 ? (width) : (width) < 8 ? 4 : (width) < 16 ? 8 : 16)
#endif

/* Gives each cell x, y of map n its value. */
#define COMPUTE(n, value) \
    do { \
        const Area area = MAP(n).inside; \
        const int run = RUN(area.right - area.left), last = area.right - run; \
        for (int y = area.top; y < area.bottom; y++) \
            for (int start = area.left; start < area.right; start += run) { \
                const int first = start < last ? start : last; \
                INDEPENDENT for (int lane = 0; lane < run; lane++) { \
                    const int x = first + lane; \
                    AT(n, x, y) = value; \
                } \
            } \
    } while (0)

#define WRITE(first, count, value) \
    for (int x = 0, y = 0; x < (count); x++) job.features[(first) + x] = value

INLINE int smaller(int a, int b) { return a < b ? a : b; }
INLINE int larger(int a, int b) { return a > b ? a : b; }
INLINE float least(float a, float b) { return a < b ? a : b; }
INLINE float most(float a, float b) { return b < a ? a : b; }
INLINE float if_less(float a, float b, float then, float other) { return a < b ? then : other; }
INLINE float absolute(float a) { return fabsf(a); }
INLINE float root(float a) { return sqrtf(fabsf(a)); }

enum { ZEROS, REPEATED };

/* Fills in the cells beyond the picture. */
INLINE void extend(float *memory, const Map *map, int border)
{
    const Area held = map->held, inside = map->inside;
    for (int y = inside.top; y < inside.bottom; y++) {
        const float left = border ? CELL(memory, *map, inside.left, y) : 0;
        const float right = border ? CELL(memory, *map, inside.right - 1, y) : 0;
        for (int x = held.left; x < inside.left; x++) CELL(memory, *map, x, y) = left;
        for (int x = inside.right; x < held.right; x++) CELL(memory, *map, x, y) = right;
    }
    for (int y = held.top; y < inside.top; y++)
        INDEPENDENT for (int x = held.left; x < held.right; x++)
            CELL(memory, *map, x, y) = border ? CELL(memory, *map, x, inside.top) : 0;
    for (int y = inside.bottom; y < held.bottom; y++)
        INDEPENDENT for (int x = held.left; x < held.right; x++)
            CELL(memory, *map, x, y) = border ? CELL(memory, *map, x, inside.bottom - 1) : 0;
}

/* Each function here reads the map `from`, dx cells to the right and dy down. */
#define FROM(x, y) CELL(memory, *from, (x) + dx, (y) + dy)

/* Along one side, a region weighs the cells from `first` up to `stop`. */
typedef struct { Side first, stop; int weights; } Span;

/* `rows` and `columns` are where its spans start, and `kept` where its list of regions does, unless
 * it keeps them all. They lie between `left` and `right`. */
typedef struct { int rows, columns, across, kept, count; Side left, right, greatest; } Grid;

static const float span_weights[] = {
    0.16666667f, 0.16666667f, 0.16666667f, 0.16666667f, 0.16666667f, 0.16666667f
};
static const Span spans[] = {
    {0, 6, 0},
    {6, 12, 0},
};
static const int kept_regions[] = {
    0
};
static const Grid grids[] = {
    {0, 0, 2, -1, 4, 0, 12, 0}, /* 0 */
};

/* A value for each region: down the columns into one line, and then along that line. */
INLINE void pool(float *memory, const Map *to, const Map *from, int dx, int dy, const Grid *grid)
{
    float *const line = &CELL(memory, *to, grid->count, 0);
    const int left = grid->left, width = grid->right - left;
    for (int n = 0, summed = -1; n < grid->count; n++) {
        const int region = grid->kept < 0 ? n : kept_regions[grid->kept + n];
        const Span down = spans[grid->rows + region / grid->across];
        const Span along = spans[grid->columns + region % grid->across];
        float total = 0;
        if (summed != region / grid->across) {
            summed = region / grid->across;
            for (int x = 0; x < width; x++) line[x] = 0;
            for (int y = down.first; y < down.stop; y++) {
                const float weight = span_weights[down.weights + y - down.first];
                const float *const row = &FROM(left, y);
                INDEPENDENT for (int x = 0; x < width; x++)
                    line[x] = grid->greatest ? most(line[x], row[x]) : line[x] + row[x] * weight;
            }
        }
        for (int x = along.first; x < along.stop; x++) {
            const float weight = span_weights[along.weights + x - along.first];
            total = grid->greatest ? most(total, line[x - left]) : total + line[x - left] * weight;
        }
        CELL(memory, *to, n, 0) = total;
    }
}

/* ---- The operations, each of which gives one cell ---- */

INLINE float magnitude(const float *a, int across, int down)
{
    const float t0 = a[across] - a[-across];
    const float t1 = a[across - down] - a[-across - down] + (a[across + down] - a[-across + down]) +
        (t0 + t0);
    const float t2 = a[down] - a[-down];
    const float t3 = a[-across + down] - a[-across - down] + (a[across + down] - a[across - down]) +
        (t2 + t2);
    return root(most(t1 * t1 + t3 * t3, 1e-24f)) + 1e-06f;
}

INLINE float direction(const float *a, int across, int down, float bins, float period)
{
    const float t0 = a[across] - a[-across];
    const float t1 = a[across - down] - a[-across - down] + (a[across + down] - a[-across + down]) +
        (t0 + t0);
    const float t2 = absolute(t1);
    const float t3 = a[down] - a[-down];
    const float t4 = a[-across + down] - a[-across - down] + (a[across + down] - a[across - down]) +
        (t3 + t3);
    const float t5 = absolute(t4);
    const float t6 = most(t2, t5);
    const float t7 = least(t2, t5) / most(t6, 1e-12f);
    const float t8 = t7 * t7;
    const float t9 = t8 * t8;
    const float t10 = t7 * 0.31830987f + t7 * t8 * (t8 * 0.06364145f + -0.1061027f + (t8 *
        0.03391994f + -0.045228332f) * t9 + (t8 * 0.013658554f + -0.023965437f + (t8 * 0.000912348f
        + -0.0051457137f) * t9) * (t9 * t9));
    const float t11 = if_less(t2, t5, 0.5f - t10, t10);
    const float t12 = if_less(t1, 0.0f, 1.0f - t11, t11) * bins;
    return if_less(t6, 1e-12f, 0.0f, if_less(t4, 0.0f, period - t12, t12));
}

INLINE float binned(float angle, float length, float centre, float half)
{
    return length * most(absolute(absolute(angle - centre) - half) + (1.0f - half), 0.0f);
}

/* ---- The sentences. A map that several need is made under the first of them. ---- */

/* edge 120
 * An edge slanting gently down to the right (120°). */
static void sentence_5(const Job job)
{
    COMPUTE(0, PIXEL(0, x, y));
    extend(job.memory, &MAP(0), REPEATED);
    COMPUTE(1, magnitude(&AT(0, x, y), 1, ROWS(0, 1)));
    COMPUTE(2, direction(&AT(0, x, y), 1, ROWS(0, 1), 6.0f, 6.0f));
    COMPUTE(3, binned(AT(2, x, y), AT(1, x, y), 4.0f, 3.0f));
    pool(job.memory, &MAP(4), &MAP(3), 0, 0, &grids[0]);
    WRITE(16, 4, AT(4, x, y));
}

/* edge 150
 * An edge slanting steeply down to the right (150°). */
static void sentence_6(const Job job)
{
    COMPUTE(5, binned(AT(2, x, y), AT(1, x, y), 5.0f, 3.0f));
    pool(job.memory, &MAP(6), &MAP(5), 0, 0, &grids[0]);
    WRITE(20, 4, AT(6, x, y));
}

/* edge 60
 * An edge slanting gently up to the right (60°). */
static void sentence_3(const Job job)
{
    COMPUTE(7, binned(AT(2, x, y), AT(1, x, y), 2.0f, 3.0f));
    pool(job.memory, &MAP(8), &MAP(7), 0, 0, &grids[0]);
    WRITE(8, 4, AT(8, x, y));
}

/* edge 0
 * An upright edge. */
static void sentence_1(const Job job)
{
    COMPUTE(9, binned(AT(2, x, y), AT(1, x, y), 0.0f, 3.0f));
    pool(job.memory, &MAP(10), &MAP(9), 0, 0, &grids[0]);
    WRITE(0, 4, AT(10, x, y));
}

/* edge 30
 * An edge slanting steeply up to the right (30°). */
static void sentence_2(const Job job)
{
    COMPUTE(11, binned(AT(2, x, y), AT(1, x, y), 1.0f, 3.0f));
    pool(job.memory, &MAP(12), &MAP(11), 0, 0, &grids[0]);
    WRITE(4, 4, AT(12, x, y));
}

/* edge 90
 * A flat edge. */
static void sentence_4(const Job job)
{
    COMPUTE(13, binned(AT(2, x, y), AT(1, x, y), 3.0f, 3.0f));
    pool(job.memory, &MAP(14), &MAP(13), 0, 0, &grids[0]);
    WRITE(12, 4, AT(14, x, y));
}

/* ---- From the caller's pixels to the model's picture ---- */

#define CHANNELS 1
#define MOST_GIVEN 3 /* The channels that a caller may give. */
#define HEIGHT 12
#define WIDTH 12

/* The steps are from one pixel to that in the next column, row and channel. */
typedef struct { const Pixel *pixels; ptrdiff_t column, row, channel; } View;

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
    ptrdiff_t to_along, ptrdiff_t to_apart, int lines, const Axis *axis)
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
            int32_t sums[LINES] = {0};
            for (int x = first; x < stop; x++) total += triangle(x, centre, reach);
            for (int x = first; x < stop; x++) {
                const Pixel *const pixels = from + line * apart + x * along;
                const double share = triangle(x, centre, reach) / total;
                const int32_t weight = (int32_t)(share * (1 << 22) + 0.5);
                for (int k = 0; k < count; k++) sums[k] += pixels[k * apart] * weight;
            }
            for (int k = 0; k < count; k++)
                to[(line + k) * to_apart + n * to_along] =
                    (Pixel)smaller((sums[k] + (1 << 21)) >> 22, 255);
        }
}

/* Writes a plane for each channel at the start of `work`. */
static View resized(View given, int channels, Axis down, Axis across, Pixel *work)
{
    const int height = down.wanted, width = across.wanted;
    const View made = {work, 1, width, (ptrdiff_t)height * width};
    Pixel *const between = work + MOST_GIVEN * made.channel;
    for (int channel = 0; channel < channels; channel++) {
        const Pixel *const from = given.pixels + channel * given.channel;
        Pixel *const to = work + channel * made.channel;
        /* Pixels are rounded between the two passes, so their order is that of Pillow 13.0. */
        if (down.given - down.filled > larger(0, 2 * (across.given - across.filled))) {
            resample(from, given.row, given.column, between, across.given, 1, across.given, &down);
            resample(between, 1, across.given, to, 1, width, height, &across);
            continue;
        }
        resample(from, given.column, given.row, between, 1, width, down.given, &across);
        resample(between, width, 1, to, width, 1, width, &down);
    }
    return made;
}

static Pixel grey_of(const Pixel *red, ptrdiff_t step)
{
    const int32_t thousandths = 299 * red[0] + 587 * red[step] + 114 * red[2 * step];
    if (thousandths % 1000 != 500) return (Pixel)((thousandths + 500) / 1000);
    return (Pixel)rint(red[0] * 0.299 + red[step] * 0.587 + red[2 * step] * 0.114);
}

/* Scales, resizes and greys or colours a picture, into one plane for each of CHANNELS. */
static void prepare(const uint8_t *pixels, int height, int width, int channels, Pixel *work,
    Pixel *planes)
{
    const int rows = HEIGHT, columns = WIDTH;
    View view = {pixels, channels, (ptrdiff_t)width * channels, 1};
    if (height != rows || width != columns) {
        const Axis down = {height, rows, rows, (double)height};
        const Axis across = {width, columns, columns, (double)width};
        view = resized(view, channels, down, across, work);
    }
    for (int channel = 0; channel < CHANNELS; channel++)
        for (int y = 0; y < rows; y++, planes += columns) {
            const Pixel *const row =
                view.pixels + y * view.row + smaller(channel, channels - 1) * view.channel;
            if (channels == 3)
                for (int x = 0; x < columns; x++)
                    planes[x] = grey_of(row + x * view.column, view.channel);
            else
                for (int x = 0; x < columns; x++) planes[x] = row[x];
        }
}

/* ---- Scratch memory ---- */

/* Where each part starts, in bytes. Resizing and the maps take turns in the first. */
typedef struct { uint64_t features, picture, queue, end; } Parts;

static uint64_t after(uint64_t start, uint64_t bytes) { return start + (bytes + 15) / 16 * 16; }
static uint64_t longer(uint64_t a, uint64_t b) { return a > b ? a : b; }

static Parts parts_for(int height, int width)
{
    Parts parts;
    const int rows = HEIGHT, columns = WIDTH;
    const uint64_t plane = (uint64_t)rows * (uint64_t)columns;
    uint64_t pixels = 0;
    const uint64_t floats = 484;
    if (height != rows || width != columns)
        pixels += MOST_GIVEN * plane + longer((uint64_t)height * (uint64_t)columns, (uint64_t)rows * (uint64_t)width);
    parts.features = after(0, longer(sizeof(float) * floats, sizeof(Pixel) * pixels));
    parts.picture = after(parts.features, sizeof(float) * 24);
    parts.queue = after(parts.picture, sizeof(Pixel) * CHANNELS * plane);
    parts.end = after(parts.queue, sizeof(int32_t) * 0);
    return parts;
}

size_t bars_v1_scratch(int height, int width)
{
    uint64_t bytes;
    if (smaller(height, width) < 1 || larger(height, width) > 32768) return 0;
    if ((int64_t)height * width > 80000000) return 0;
    bytes = parts_for(height, width).end + 15;
    return bytes > PTRDIFF_MAX ? 0 : (size_t)bytes;
}

static void *part_of(void *scratch, uint64_t start)
{
    return (char *)scratch + (16 - (uintptr_t)scratch % 16) % 16 + (size_t)start;
}

/* Prepares the picture, or returns an error. */
static int begin(const uint8_t *pixels, int height, int width, int channels, void *scratch, Job *job)
{
    Parts parts;
    Pixel *picture;
    if (!pixels || !scratch) return BARS_V1_BAD_POINTER;
    if (!bars_v1_scratch(height, width)) return BARS_V1_BAD_SIZE;
    if (channels != 1 && channels != 3) return BARS_V1_BAD_CHANNELS;
    parts = parts_for(height, width);
    job->pixels = picture = (Pixel *)part_of(scratch, parts.picture);
    job->memory = (float *)part_of(scratch, 0);
    job->features = (float *)part_of(scratch, parts.features);
    job->stride = WIDTH;
    job->plane = job->stride * HEIGHT;
    job->mean = 0;
    prepare(pixels, height, width, channels, (Pixel *)part_of(scratch, 0), picture);
    return 0;
}

/* ---- Guards ---- */

static int flag_of(const Job *job)
{
    int is_blank = 1;
    Pixel brightest = 0;
    for (int channel = 0; channel < CHANNELS; channel++) {
        const Pixel *const plane = job->pixels + channel * job->plane;
        Pixel low = plane[0], high = plane[0];
        for (ptrdiff_t n = 0; n < job->plane; n++) {
            low = plane[n] < low ? plane[n] : low;
            high = plane[n] > high ? plane[n] : high;
        }
        is_blank &= low == high;
        brightest = high > brightest ? high : brightest;
    }
    if (is_blank) return BARS_V1_BLANK;
    if ((double)brightest < 17.0) return BARS_V1_TOO_DARK;
    return BARS_V1_ORDINARY;
}

/* ---- The answer ---- */

/* Divides some features by their Euclidean length. */
static void normalise(float *features, int count)
{
    double squares = 0;
    float length;
    for (int n = 0; n < count; n++) squares += (double)features[n] * (double)features[n];
    length = sqrtf((float)squares) + 1e-06f;
    for (int n = 0; n < count; n++) features[n] /= length;
}

int bars_v1_predict(const uint8_t *pixels, int height, int width, int channels, void *scratch,
    float *probabilities, int *flag)
{
    Job job;
    double points[BARS_V1_CLASSES];
    int error;
    if (!probabilities || !flag) return BARS_V1_BAD_POINTER;
    if ((error = begin(pixels, height, width, channels, scratch, &job)) != 0) return error;
    sentence_5(job);
    sentence_6(job);
    sentence_3(job);
    sentence_1(job);
    sentence_2(job);
    sentence_4(job);
    normalise(job.features + 0, 24);
    for (int n = 0; n < BARS_V1_CLASSES; n++) {
        points[n] = (double)starts[n];
        for (int k = 0; k < FEATURES; k++) points[n] += (double)weights[n][k] * (double)job.features[k];
    }
    *flag = flag_of(&job);
    return softmax(points, probabilities);
}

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
    float probabilities[BARS_V1_CLASSES] = {0};
    const int best = larger(0, bars_v1_predict(pixels, height, width, channels, scratch, probabilities, &flag));
    printf("%s\t%s\t%.4f%s%s\n", path, bars_v1_classes[best], (double)probabilities[best],
        flag ? "\t" : "", flag ? bars_v1_flags[flag] : "");
}

/* Returns why there is no answer, or NULL. */
static const char *read_and_answer(const char *path, FILE *file)
{
    const int kind = getc(file) == 'P' ? getc(file) - '0' : 0, channels = kind % 3 ? 1 : 3;
    const int width = (int)read_number(file), height = (int)read_number(file);
    const long white = read_number(file);
    const size_t bytes = bars_v1_scratch(height, width);
    const char *problem = NULL;
    uint8_t *pixels;
    size_t count;
    if ((kind != 2 && kind != 3 && kind != 5 && kind != 6) || white < 1 || white > 65535)
        return "it is not a PGM or PPM file";
    if (!bytes) return "the picture is empty or too large";
    count = (size_t)height * (size_t)width * (size_t)channels;
    if ((pixels = (uint8_t *)malloc(count + bytes)) == NULL) return "there is too little memory";
    for (size_t n = 0; n < count && !problem; n++) {
        const long sample = read_sample(file, kind < 5, white);
        if (sample < 0 || sample > white) problem = "the file is cut short or damaged";
        else pixels[n] = (uint8_t)((double)sample * 255 / (double)white + 0.5);
    }
    if (!problem) answer(path, pixels, height, width, channels, pixels + count);
    free(pixels);
    return problem;
}

int main(int count, char **arguments)
{
    int status = 0;
    if (count < 2) {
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
