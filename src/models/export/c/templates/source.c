{% macro calls(routine) %}
{% for function in routine.functions if function.lines %}
    {{ function.name }}(job);
{% endfor %}
{% endmacro %}
{% macro functions(routine) %}
{% for function in routine.functions %}

{{ comment(*said(function.sentence)) }}
{% if function.lines %}
static void {{ function.name }}(const Job job)
{
{{ function.lines|join("\n") }}
}
{% else %}
/* Another sentence has the same map. */
{% endif %}
{% endfor %}
{% endmacro %}
{{ mark }}
/* The model, from which all below follows:
 *
{% for line in spec %}
{{ (" *   " + remark(line)).rstrip() }}
{% endfor %}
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

#include "{{ header }}"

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

const char *const {{ name }}_classes[{{ NAME }}_CLASSES] = {
{% for each in classes %}
    {{ string(each) }},
{% endfor %}
};
const char *const {{ name }}_flags[{{ flags|length }}] = { {{- flags|map("string")|join(", ") -}} };
{% if finds %}
const char *const {{ name }}_sentences[{{ NAME }}_SENTENCES] = {
{% for each in sentences %}
    {{ string(each.detector.name) }},
{% endfor %}
};
{% endif %}

/* ---- The {{ "votes" if is_page else "head" }} ---- */

#define FEATURES {{ page.stored|length or page.dimensions }}

{% if is_page %}
/* A row for each class, and a column for each sentence, in the order of the page above. */
{% else %}
/* A row for each class, and a column for each feature. */
{% endif %}
static const {{ "signed char" if is_page else "float" }} weights[{{ NAME }}_CLASSES][FEATURES] = {
{% for row in weights %}
    { {{ comment(classes[loop.index0]) }}
{{ row }}},
{% endfor %}
};
static const float starts[{{ NAME }}_CLASSES] = {
{{ table(starts) }}
};
static const double temperature = {{ temperature }};

/* From each class's points to its probability. Returns the first class with the most. */
static int softmax(const double *points, float *probabilities)
{
    int best = 0;
    float total = 0;
    for (int n = 1; n < {{ NAME }}_CLASSES; n++)
        if (points[n] > points[best]) best = n;
    for (int n = 0; n < {{ NAME }}_CLASSES; n++) {
        const double exponent = (points[n] - points[best]) / temperature;
        total += probabilities[n] = exponent < -80 ? 0 : expf((float)exponent);
    }
    for (int n = 0; n < {{ NAME }}_CLASSES; n++) probabilities[n] /= total;
    return best;
}

{% include "maps.c" %}

/* ---- The operations, each of which gives one cell ---- */
{% for function in operations %}

{{ function }}
{% endfor %}

/* ---- The sentences. A map that several need is made under the first of them. ----
 * AT(n, x, y) is a cell of map n. WRITE puts values among the features, which count from 0. */
{{ functions(page) }}
{% if watch %}
/* ---- The sentences that keep watch for unfamiliar pictures ---- */
{{ functions(watch) }}
{% endif %}
{% include "picture.c" %}

{% include "scratch.c" %}

{% include "guards.c" %}

{% include "finding.c" if finds else "naming.c" %}
{% if main %}

{% include "main.c" %}
{% endif %}
