/* ---- Guards ---- */
{% if watch %}

/* The watch's values are placed in a space where the training pictures vary alike in all
 * directions. Some of those pictures stand there, in whole steps. */
#define WATCHING {{ watch.dimensions }}

static const float usual_logarithms[WATCHING] = {
{{ table(familiar.mean.tolist()|map("number")) }}
};
static const float whitening[WATCHING][WATCHING] = {
{% for row in familiar.whitening.tolist() %}
    {
{{ table(row|map("number"), 8) }}},
{% endfor %}
};
static const signed char known_pictures[{{ familiar.points|length }}][WATCHING] = {
{% for row in familiar.points %}
    { {{- table(row, 5)|trim -}} },
{% endfor %}
};

/* Whether its two nearest known pictures are too far away, on average. */
static int is_unfamiliar(Job job{{ ", int height, int width" if finds }})
{
    float place[WATCHING] = {0}, nearest = FLT_MAX, second = FLT_MAX;
{% if finds %}
    const Area middle = {0, smaller(height, WATCHED), 0, smaller(width, WATCHED)};
    job.pixels += (height - middle.bottom) / 2 * job.stride + (width - middle.right) / 2;
    lay_out(job.maps, {{ watch.first_map }}, {{ watch.stop_map }}, middle, middle.bottom, middle.right,
        watch_unit(middle.bottom, middle.right));
{% endif %}
{% if watch.needs_mean %}
    job.mean = mean_of(&job, {{ "middle.bottom, middle.right" if finds else "HEIGHT, WIDTH" }});
{% endif %}
{{ calls(watch) }}    for (int n = 0; n < WATCHING; n++) {
        const float own = logf(job.features[n] + {{ number(familiar.floor) }}) - usual_logarithms[n];
        for (int axis = 0; axis < WATCHING; axis++) place[axis] += own * whitening[n][axis];
    }
    for (int known = 0; known < {{ familiar.points|length }}; known++) {
        float squares = 0;
        for (int axis = 0; axis < WATCHING && squares < second; axis++) {
            const float apart = place[axis] - known_pictures[known][axis];
            squares += apart * apart;
        }
        if (squares < second) {
            second = most(squares, nearest);
            nearest = squares < nearest ? squares : nearest;
            if ((sqrtf(nearest) + sqrtf(second)) / 2 <= {{ number(familiar.limit) }}) return 0;
        }
    }
    return 1;
}
{% endif %}

static int flag_of(const Job *job{{ ", const uint8_t *given, ptrdiff_t count" if white != 255 }})
{
    int is_blank = 1;
    Pixel brightest = 0;
{% if white != 255 %}
    for (ptrdiff_t n = 0; n < count; n++)
        if (given[n] > {{ overshoot }} * {{ white }}) return {{ NAME }}_OUT_OF_RANGE;
{% endif %}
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
    if (is_blank) return {{ NAME }}_BLANK;
    if ((double)brightest < {{ darkest }}) return {{ NAME }}_TOO_DARK;
{% if watch and finds %}
    if (is_unfamiliar(*job, (int)(job->plane / job->stride), (int)job->stride))
        return {{ NAME }}_UNFAMILIAR;
{% elif watch %}
    if (is_unfamiliar(*job)) return {{ NAME }}_UNFAMILIAR;
{% endif %}
    return {{ NAME }}_ORDINARY;
}
