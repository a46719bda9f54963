/* ---- The answer ---- */

/* Of the whole picture, row by row: each cell's highest points, their class (0 where it is clear),
 * and the sentence that added most to them. */
typedef struct {
    int height, width; /* In the pixels that the page sees. */
    int rows, columns;
    float *highest;
    uint8_t *winners;
    int16_t *sentences;
    double peaks[{{ NAME }}_CLASSES]; /* Each class's highest points. */
} Cells;

static const int sentence_maps[FEATURES] = {
{{ table(page.stored) }}
};
{% if ignored %}

/* The regions in which nothing is found. */
static const uint8_t ignored[{{ ignored|length }}][{{ ignored[0]|length }}] = {
{% for row in ignored %}
    { {{- table(row, 5)|trim -}} },
{% endfor %}
};

/* The region, of so many along a side, in which a cell's middle lies. */
static int region_of(int cell, int side, int regions)
{
    return smaller((int)((int64_t)(2 * cell + 1) * CELL_SIDE * regions / (2 * side)), regions - 1);
}
{% endif %}

#define AT_ONCE 64

/* Adds up the votes in some cells of one row. */
static void vote(const Job job, Cells *cells, int y, int left, int count)
{
    const ptrdiff_t first = (ptrdiff_t)y * cells->columns + left;
    float *const highest = cells->highest + first;
    uint8_t *const winners = cells->winners + first;
    for (int x = 0; x < count; x++) {
        highest[x] = 0;
        winners[x] = 0;
    }
    for (int n = 1; n < {{ NAME }}_CLASSES; n++) {
        float points[AT_ONCE], peak = -FLT_MAX;
        for (int x = 0; x < count; x++) points[x] = starts[n];
        for (int k = 0; k < FEATURES; k++) {
            const float *const values = &AT(sentence_maps[k], left, y), votes = weights[n][k];
            if (weights[n][k])
                for (int x = 0; x < count; x++) points[x] += values[x] * votes;
        }
        for (int x = 0; x < count; x++) {
{% if ignored %}
            const int row = region_of(y, cells->height, {{ ignored|length }});
            if (ignored[row][region_of(left + x, cells->width, {{ ignored[0]|length }})]) points[x] = least(points[x], 0);
{% endif %}
            peak = most(peak, points[x]);
            if (points[x] > highest[x]) {
                highest[x] = points[x];
                winners[x] = (uint8_t)n;
            }
        }
        if ((double)peak > cells->peaks[n]) cells->peaks[n] = (double)peak;
    }
    for (int x = 0; x < count; x++) {
        float greatest = 0;
        cells->sentences[first + x] = -1;
        for (int k = 0; winners[x] && k < FEATURES; k++) {
            const float added = AT(sentence_maps[k], left + x, y) * weights[winners[x]][k];
            if (added > greatest) {
                greatest = added;
                cells->sentences[first + x] = (int16_t)k;
            }
        }
    }
}

static void look_at_tile(const Job job, Cells *cells, Area tile, ptrdiff_t unit)
{
    const int right = in_cells(tile.right, CELL_SIDE);
    lay_out(job.maps, 0, {{ page.stop_map }}, tile, cells->height, cells->width, unit);
{{ calls(page) }}    for (int y = tile.top / CELL_SIDE; y < in_cells(tile.bottom, CELL_SIDE); y++)
        for (int x = tile.left / CELL_SIDE; x < right; x += AT_ONCE)
            vote(job, cells, y, x, smaller(AT_ONCE, right - x));
}

/* Fills in the cells and the flag, or returns an error. */
static int look(const uint8_t *pixels, int height, int width, int channels, void *scratch,
    Cells *cells, int *flag)
{
    Job job;
    Parts parts;
    Area tile;
    ptrdiff_t unit;
    const int error = begin(pixels, height, width, channels, scratch, &job);
    if (error) return error;
    parts = parts_for(height, width);
    cells->height = magnified(height);
    cells->width = magnified(width);
    cells->rows = in_cells(cells->height, CELL_SIDE);
    cells->columns = in_cells(cells->width, CELL_SIDE);
    cells->highest = (float *)part_of(scratch, parts.highest);
    cells->winners = (uint8_t *)part_of(scratch, parts.winners);
    cells->sentences = (int16_t *)part_of(scratch, parts.sentences);
    for (int n = 0; n < {{ NAME }}_CLASSES; n++) cells->peaks[n] = n ? -DBL_MAX : 0;
{% if page.needs_mean %}
    job.mean = mean_of(&job, cells->height, cells->width);
{% endif %}
    unit = sentence_unit(smaller(cells->height, TILE_ROWS), smaller(cells->width, TILE_COLUMNS));
    for (tile.top = 0; tile.top < cells->height; tile.top += TILE_ROWS)
        for (tile.left = 0; tile.left < cells->width; tile.left += TILE_COLUMNS) {
            tile.bottom = smaller(tile.top + TILE_ROWS, cells->height);
            tile.right = smaller(tile.left + TILE_COLUMNS, cells->width);
            look_at_tile(job, cells, tile, unit);
        }
    *flag = flag_of(&job{{ ", pixels, (ptrdiff_t)height * width * channels" if white != 255 }});
    return 0;
}

int {{ name }}_predict(const uint8_t *pixels, int height, int width, int channels, void *scratch,
    float *probabilities, int *flag)
{
    Cells cells;
    int error;
    if (!probabilities || !flag) return {{ NAME }}_BAD_POINTER;
    if ((error = look(pixels, height, width, channels, scratch, &cells, flag)) != 0) return error;
    return softmax(cells.peaks, probabilities);
}

/* Along one side, the first of the picture's own pixels that a cell holds. */
static int first_pixel(int cell, int own, int seen)
{
    return smaller((int)((2 * (int64_t)own * CELL_SIDE * cell + seen - 1) / (2 * seen)), own);
}

/* A find's length is its greatest extent in these directions. */
#define DIRECTIONS {{ directions|length }}
static const float directions[DIRECTIONS][2] = {
{% for dx, dy in directions %}
    { {{- number(dx) }}, {{ number(dy) -}} },
{% endfor %}
};

/* Queues the cells of one class that touch this one, at a corner too, and clears them. */
static int32_t flood(Cells *cells, int32_t start, int32_t *queue)
{
    const uint8_t winner = cells->winners[start];
    int32_t size = 1;
    queue[0] = start;
    cells->winners[start] = 0;
    for (int32_t done = 0; done < size; done++) {
        const int row = queue[done] / cells->columns, column = queue[done] % cells->columns;
        for (int y = larger(row - 1, 0); y < smaller(row + 2, cells->rows); y++)
            for (int x = larger(column - 1, 0); x < smaller(column + 2, cells->columns); x++)
                if (cells->winners[y * cells->columns + x] == winner) {
                    queue[size++] = y * cells->columns + x;
                    cells->winners[y * cells->columns + x] = 0;
                }
    }
    return size;
}

/* The find that some cells make in a picture of this size, but for its class. */
static {{ name }}_found measured(const Cells *cells, const int32_t *queue, int32_t size, int height, int width)
{
    {{ name }}_found find = {0, 0, width, height, 0, 0, 0, 0, 0, 0, 0, 1};
    float ends[DIRECTIONS][2];
    double sum_x = 0, sum_y = 0, points = 0;
    int32_t peak = queue[0];
    for (int k = 0; k < DIRECTIONS; k++) {
        ends[k][0] = FLT_MAX;
        ends[k][1] = -FLT_MAX;
    }
    for (int32_t n = 0; n < size; n++) {
        const int32_t cell = queue[n], row = cell / cells->columns, column = cell % cells->columns;
        const int top = first_pixel(row, height, cells->height);
        const int bottom = first_pixel(row + 1, height, cells->height);
        const int left = first_pixel(column, width, cells->width);
        const int right = first_pixel(column + 1, width, cells->width);
        const int area = (bottom - top) * (right - left);
        const float x = (float)(left + right) / 2, y = (float)(top + bottom) / 2;
        const float own = cells->highest[cell];
        find.left = smaller(find.left, left);
        find.top = smaller(find.top, top);
        find.right = larger(find.right, right);
        find.bottom = larger(find.bottom, bottom);
        find.area += area;
        sum_x += area * (double)x;
        sum_y += area * (double)y;
        points += (double)own;
        if (own > cells->highest[peak] || (own == cells->highest[peak] && cell < peak)) peak = cell;
        for (int k = 0; k < DIRECTIONS; k++) { /* Between the middles of the outermost pixels. */
            const float dx = directions[k][0], dy = directions[k][1];
            const float span = (float)(right - left - 1) * fabsf(dx) + (float)(bottom - top - 1) * dy;
            ends[k][0] = least(ends[k][0], x * dx + y * dy - span / 2);
            ends[k][1] = most(ends[k][1], x * dx + y * dy + span / 2);
        }
    }
    for (int k = 0; k < DIRECTIONS; k++) find.length = most(find.length, ends[k][1] - ends[k][0] + 1);
    find.x = (float)(sum_x / find.area);
    find.y = (float)(sum_y / find.area);
    find.points = cells->highest[peak];
    find.sentence = cells->sentences[peak];
{% if each %}
    find.count = (float)(points / {{ each }});
{% else %}
    (void)points;
{% endif %}
    return find;
}

int {{ name }}_find(const uint8_t *pixels, int height, int width, int channels, void *scratch,
    {{ name }}_found *finds, int room, int *counts, int *flag)
{
    Cells cells;
    double things[{{ NAME }}_CLASSES] = {0};
    int32_t *queue;
    int error, total = 0;
    if ((room && !finds) || !counts || !flag) return {{ NAME }}_BAD_POINTER;
    if (room < 0) return {{ NAME }}_BAD_SIZE;
    if ((error = look(pixels, height, width, channels, scratch, &cells, flag)) != 0) return error;
    queue = (int32_t *)part_of(scratch, parts_for(height, width).queue);
    for (int32_t cell = 0; cell < cells.rows * cells.columns; cell++) {
        const int winner = cells.winners[cell];
        if (winner) {
            {{ name }}_found find = measured(&cells, queue, flood(&cells, cell, queue), height, width);
            int place = smaller(total++, room);
            find.class_index = winner;
            things[winner] += (double)find.count;
            for (; place > 0 && finds[place - 1].points < find.points; place--)
                if (place < room) finds[place] = finds[place - 1];
            if (place < room) finds[place] = find;
        }
    }
    for (int n = 0; n < {{ NAME }}_CLASSES; n++) counts[n] = (int)rint(things[n]);
    return total;
}
