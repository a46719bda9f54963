/* ---- Scratch memory ---- */

/* Where each part starts, in bytes. Resizing and the maps take turns in the first. */
typedef struct { uint64_t features, picture, queue, {{ "maps, highest, sentences, winners, " if finds }}end; } Parts;

static uint64_t after(uint64_t start, uint64_t bytes) { return start + (bytes + 15) / 16 * 16; }
static uint64_t longer(uint64_t a, uint64_t b) { return a > b ? a : b; }
{% if finds %}

#define CELL_SIDE {{ cell }}
#define TILE_ROWS {{ page.tile[0] }}
#define TILE_COLUMNS {{ page.tile[1] }}
{% if watch %}
#define WATCHED {{ watched }} /* The side of the picture's middle, on which watch is kept. */
{% endif %}
{% for routine in (page, watch) if routine %}

/* The floats of a map with the coarsest cells, margins and all, for a tile of this size. */
static ptrdiff_t {{ routine.name }}_unit(int rows, int columns)
{
    return (ptrdiff_t)in_cells(rows + {{ routine.margins[0] }}, {{ routine.square }}) * in_cells(columns + {{ routine.margins[1] }}, {{ routine.square }});
}
{% endfor %}
{% endif %}

static Parts parts_for(int height, int width)
{
    Parts parts;
    const int rows = {{ "magnified(height)" if finds else "HEIGHT" }}, columns = {{ "magnified(width)" if finds else "WIDTH" }};
    const uint64_t plane = (uint64_t)rows * (uint64_t)columns;
    uint64_t pixels = {{ "0" if white == 255 else "MOST_GIVEN * (uint64_t)height * (uint64_t)width" }};
{% if finds %}
    const uint64_t cells = (uint64_t)in_cells(rows, CELL_SIDE) * (uint64_t)in_cells(columns, CELL_SIDE);
    uint64_t floats = {{ page.size }} * (uint64_t)sentence_unit(smaller(rows, TILE_ROWS), smaller(columns, TILE_COLUMNS));
{% if watch %}
    floats = longer(floats, {{ watch.size }} * (uint64_t)watch_unit(smaller(rows, WATCHED), smaller(columns, WATCHED)));
{% endif %}
{% else %}
    const uint64_t floats = {{ floats }};
{% endif %}
    if ({{ (1 if resizes else 0) if finds else "height != rows || width != columns" }})
        pixels += MOST_GIVEN * plane + longer((uint64_t)height * (uint64_t)columns, (uint64_t)rows * (uint64_t)width);
    parts.features = after(0, longer(sizeof(float) * floats, sizeof(Pixel) * pixels));
    parts.picture = after(parts.features, sizeof(float) * {{ features }});
    parts.queue = after(parts.picture, sizeof(Pixel) * CHANNELS * plane);
{% if finds %}
    parts.maps = after(parts.queue, sizeof(int32_t) * cells);
    parts.highest = after(parts.maps, {{ map_bytes }} * {{ shared.maps|length }}); /* No Map is larger. */
    parts.sentences = after(parts.highest, sizeof(float) * cells);
    parts.winners = after(parts.sentences, sizeof(int16_t) * cells);
    parts.end = after(parts.winners, cells);
{% else %}
    parts.end = after(parts.queue, sizeof(int32_t) * {{ page.queue }});
{% endif %}
    return parts;
}

size_t {{ name }}_scratch(int height, int width)
{
    uint64_t bytes;
    if (smaller(height, width) < 1 || larger(height, width) > {{ largest_side }}) return 0;
    if ((int64_t)height * width > {{ most_pixels }}) return 0;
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
    if (!pixels || !scratch) return {{ NAME }}_BAD_POINTER;
    if (!{{ name }}_scratch(height, width)) return {{ NAME }}_BAD_SIZE;
    if ({{ "channels != CHANNELS" if rule.measured else "channels != 1 && channels != 3" }}) return {{ NAME }}_BAD_CHANNELS;
    parts = parts_for(height, width);
    job->pixels = picture = (Pixel *)part_of(scratch, parts.picture);
    job->memory = (float *)part_of(scratch, 0);
    job->features = (float *)part_of(scratch, parts.features);
{% if finds %}
    job->maps = (Map *)part_of(scratch, parts.maps);
{% endif %}
{% if "find_peaks" in shared.helpers %}
    job->queue = (int32_t *)part_of(scratch, parts.queue);
{% endif %}
    job->stride = {{ "magnified(width)" if finds else "WIDTH" }};
    job->plane = job->stride * {{ "magnified(height)" if finds else "HEIGHT" }};
    job->mean = 0;
    prepare(pixels, height, width, channels, (Pixel *)part_of(scratch, 0), picture);
    return 0;
}
