/* ---- The answer ---- */
{% if page.norms %}

/* Divides some features by their Euclidean length. */
static void normalise(float *features, int count)
{
    double squares = 0;
    float length;
    for (int n = 0; n < count; n++) squares += (double)features[n] * (double)features[n];
    length = sqrtf((float)squares) + {{ number(plan.NORM_EPSILON) }};
    for (int n = 0; n < count; n++) features[n] /= length;
}
{% endif %}

int {{ name }}_predict(const uint8_t *pixels, int height, int width, int channels, void *scratch,
    float *probabilities, int *flag)
{
    Job job;
    double points[{{ NAME }}_CLASSES];
    int error;
    if (!probabilities || !flag) return {{ NAME }}_BAD_POINTER;
    if ((error = begin(pixels, height, width, channels, scratch, &job)) != 0) return error;
{% if page.needs_mean %}
    job.mean = mean_of(&job, HEIGHT, WIDTH);
{% endif %}
{{ calls(page) -}}
{% for columns in page.norms %}
    normalise(job.features + {{ columns.start }}, {{ columns|length }});
{% endfor %}
    for (int n = 0; n < {{ NAME }}_CLASSES; n++) {
        points[n] = (double)starts[n];
        for (int k = 0; k < FEATURES; k++) points[n] += (double)weights[n][k] * (double)job.features[k];
    }
    *flag = flag_of(&job{{ ", pixels, (ptrdiff_t)height * width * channels" if white != 255 }});
    return softmax(points, probabilities);
}
