/* ---- Maps ---- */

typedef {{ "uint8_t" if white == 255 else "float" }} Pixel;
typedef {{ "int" if finds else "short" }} Side;

/* The cells with top <= y < bottom and left <= x < right. */
typedef struct { Side top, bottom, left, right; } Area;

/* The cell x, y is memory[origin + y * stride + x]. Only the cells that are needed are `held`.
 * Those `inside` the picture are worked out, and the others are filled in. */
typedef struct { ptrdiff_t origin; Side stride, rows, columns; Area held, inside; } Map;

typedef struct {
    float *memory, *features;
{% if finds %}
    Map *maps;
{% endif %}
{% if "find_peaks" in shared.helpers %}
    int32_t *queue;
{% endif %}
    const Pixel *pixels; /* One plane a channel. */
    ptrdiff_t stride, plane;
    float mean;
} Job;

{% if finds %}
/* A map starts `offset` units into the memory. It has margins around a tile, but reaches at most
 * so far `beyond` the picture. One without a `cell` is a single value. */
typedef struct { int offset, cell, beyond; Area margins; } Place;

static const Place places[] = {
{% else %}
static const Map maps[] = {
{% endif %}
{% for each in shared.maps %}
    {{ each }}, /* {{ loop.index0 }} */
{% endfor %}
};

#define MAP(n) {{ "job." if finds }}maps[n]
#define CELL(memory, map, x, y) (memory)[(map).origin + (ptrdiff_t)(y) * (map).stride + (x)]
#define AT(n, x, y) CELL(job.memory, MAP(n), x, y)
#define ROWS(n, count) ((count) * MAP(n).stride)
#define PIXEL(channel, x, y) \
    ((float)job.pixels[(channel) * job.plane + (y) * job.stride + (x)]{{ " / 255.0f" if white == 255 }})

/* A short row is taken in runs that fill a vector register. The last may overlap the one before. */
{% if finds %}
#define RUN(width) (width)
{% else %}
#ifdef __OPTIMIZE_SIZE__
#define RUN(width) (width)
#else
#define RUN(width) ((width) < 4 || (width) > 64 ? (width) : (width) < 8 ? 4 : (width) < 16 ? 8 : 16)
#endif
{% endif %}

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
{% if "least" in primitives or finds or "advance" in shared.helpers %}
INLINE float least(float a, float b) { return a < b ? a : b; }
{% endif %}
INLINE float most(float a, float b) { return b < a ? a : b; }
{% if "if_less" in primitives %}
INLINE float if_less(float a, float b, float then, float other) { return a < b ? then : other; }
{% endif %}
{% if "absolute" in primitives %}
INLINE float absolute(float a) { return fabsf(a); }
{% endif %}
{% if "root" in primitives %}
INLINE float root(float a) { return sqrtf(fabsf(a)); }
{% endif %}
{% if "exponent" in primitives %}

typedef union { float value; uint32_t bits; } Bits;

INLINE float exponent(float a)
{
    Bits own;
    own.value = a;
    return (float)((int32_t)(own.bits >> 23) - 127);
}

INLINE float two_to(float a)
{
    Bits own;
    own.bits = (uint32_t)((int32_t)a + 127) << 23;
    return own.value;
}
{% endif %}
{% if "far" in shared.helpers %}

/* A cell that may lie far beyond the picture, where a map is 0. */
#define FAR(n, x, y) \
    ((x) < 0 || (x) >= MAP(n).columns || (y) < 0 || (y) >= MAP(n).rows ? 0.0f : AT(n, x, y))
{% endif %}
{% if "extend" in shared.helpers %}

enum { ZEROS, REPEATED };

/* Fills in the cells beyond the picture. */
{{ helper }} void extend(float *memory, const Map *map, int border)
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
{% endif %}

/* Each function here reads the map `from`, dx cells to the right and dy down. */
#define FROM(x, y) CELL(memory, *from, (x) + dx, (y) + dy)
{% if "coarsen" in shared.helpers %}

/* The mean of each square of cells, or of as much of it as is in the picture. */
{{ helper }} void coarsen(float *memory, const Map *to, const Map *from, int dx, int dy, int factor)
{
    const Area area = to->inside;
    for (int y = area.top; y < area.bottom; y++) {
        const int rows = smaller(factor, from->rows - y * factor);
        int start = area.left;
        if (factor == 2 && rows == 2) { /* The usual case, in a form that vectorises. */
            start = larger(start, smaller(area.right, from->columns / 2));
            INDEPENDENT for (int x = area.left; x < start; x++)
                CELL(memory, *to, x, y) = 0.25f * (FROM(2 * x, 2 * y) + FROM(2 * x + 1, 2 * y)
                    + FROM(2 * x, 2 * y + 1) + FROM(2 * x + 1, 2 * y + 1));
        }
        for (int x = start; x < area.right; x++) {
            const int columns = smaller(factor, from->columns - x * factor);
            float total = 0;
            for (int v = 0; v < rows; v++)
                for (int u = 0; u < columns; u++) total += FROM(x * factor + u, y * factor + v);
            CELL(memory, *to, x, y) = total * (1.0f / (float)(rows * columns));
        }
    }
}
{% endif %}
{% if "advance" in shared.helpers %}

/* Ends one round of a loop. Returns whether any cell has changed. */
static int advance(float *memory, const Map *to, const Map *from, int dx, int dy)
{
    int moved = 0;
    for (int y = 0; y < to->rows; y++)
        for (int x = 0; x < to->columns; x++) {
            const float value = least(FROM(x, y), {{ number(plan.LOOP_CEILING) }});
            moved |= value != CELL(memory, *to, x, y);
            CELL(memory, *to, x, y) = value;
        }
    return moved;
}
{% endif %}
{% if "pool_whole" in shared.helpers %}

/* The mean of a whole map, or its greatest cell. */
static void pool_whole(float *memory, const Map *to, const Map *from, int dx, int dy, int greatest)
{
    double total = 0;
    float highest = 0;
    for (int y = 0; y < from->rows; y++)
        for (int x = 0; x < from->columns; x++) {
            total += (double)FROM(x, y);
            highest = most(highest, FROM(x, y));
        }
    CELL(memory, *to, 0, 0) = greatest ? highest : (float)(total / from->rows / from->columns);
}
{% endif %}
{% if "pool" in shared.helpers %}

/* Along one side, a region weighs the cells from `first` up to `stop`. */
typedef struct { Side first, stop; int weights; } Span;

/* `rows` and `columns` are where its spans start, and `kept` where its list of regions does, unless
 * it keeps them all. They lie between `left` and `right`. */
typedef struct { int rows, columns, across, kept, count; Side left, right, greatest; } Grid;

static const float span_weights[] = {
{{ table(shared.weights|map("number")) }}
};
static const Span spans[] = {
{% for each in shared.spans %}
    {{ each }},
{% endfor %}
};
static const int kept_regions[] = {
{{ table(shared.kept or [0]) }}
};
static const Grid grids[] = {
{% for each in shared.grids %}
    {{ each }}, /* {{ loop.index0 }} */
{% endfor %}
};

/* A value for each region: down the columns into one line, and then along that line. */
{{ helper }} void pool(float *memory, const Map *to, const Map *from, int dx, int dy, const Grid *grid)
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
{% endif %}
{% if "find_peaks" in shared.helpers %}

/* 0, but on each peak, whose cells share 1. A flood from a cell takes in its neighbours that are as
 * high but for rounding. It is a peak unless it meets a higher cell, or a flood from as high. */
static void find_peaks(float *memory, const Map *to, const Map *from, int dx, int dy, int32_t *queue)
{
    const int rows = to->rows, columns = to->columns;
    /* The highest start of a flood that has reached each cell; negative for the present flood. */
    float *const summits = &CELL(memory, *to, 0, rows);
    for (int cell = 0; cell < rows * columns; cell++) summits[cell] = CELL(memory, *to, cell, 0) = 0;
    for (int start = 0; start < rows * columns; start++) {
        const float summit = FROM(start % columns, start / columns);
        const float lowest = summit - {{ number(plan.SILENCE) }} * most(summit, 1);
        int size = 1, is_peak = 1;
        if (lowest <= 0 || summits[start] >= summit) continue;
        queue[0] = start;
        summits[start] = -summit;
        for (int done = 0; is_peak && done < size; done++) {
            const int row = queue[done] / columns, column = queue[done] % columns;
            for (int y = larger(row - 1, 0); y < smaller(row + 2, rows); y++)
                for (int x = larger(column - 1, 0); x < smaller(column + 2, columns); x++) {
                    const int cell = y * columns + x;
                    if (FROM(x, y) < lowest || summits[cell] < 0) continue;
                    if (FROM(x, y) > summit || summits[cell] >= summit) {
                        is_peak = 0;
                    } else {
                        queue[size++] = cell;
                        summits[cell] = -summit;
                    }
                }
        }
        for (int n = 0; n < size; n++) {
            summits[queue[n]] = summit;
            if (is_peak) CELL(memory, *to, queue[n], 0) = 1.0f / (float)size;
        }
    }
}
{% endif %}
{% if finds %}

static int in_cells(int pixels, int cell) { return (pixels + cell - 1) / cell; }

/* Places some maps for one tile of a picture. The tile is in pixels, and a unit in floats. */
static void lay_out(Map *maps, int first, int stop, Area tile, int height, int width, ptrdiff_t unit)
{
    for (int n = first; n < stop; n++) {
        const Place place = places[n];
        Map map = {0, 1, 1, 1, {0, 1, 0, 1}, {0, 1, 0, 1}};
        if (place.cell) {
            map.rows = in_cells(height, place.cell);
            map.columns = in_cells(width, place.cell);
            map.held.top = larger(tile.top / place.cell - place.margins.top, -place.beyond);
            map.held.left = larger(tile.left / place.cell - place.margins.left, -place.beyond);
            map.held.bottom = smaller(
                in_cells(tile.bottom, place.cell) + place.margins.bottom, map.rows + place.beyond);
            map.held.right = smaller(
                in_cells(tile.right, place.cell) + place.margins.right, map.columns + place.beyond);
            map.inside.top = larger(map.held.top, 0);
            map.inside.left = larger(map.held.left, 0);
            map.inside.bottom = smaller(map.held.bottom, map.rows);
            map.inside.right = smaller(map.held.right, map.columns);
            map.stride = map.held.right - map.held.left;
        }
        map.origin = place.offset * unit - (ptrdiff_t)map.held.top * map.stride - map.held.left;
        maps[n] = map;
    }
}
{% endif %}
