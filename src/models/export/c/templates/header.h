{{ mark }}
{{ comment(about) }}
#ifndef {{ NAME }}_H
#define {{ NAME }}_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* {{ NAME }}_SCRATCH is {{ name }}_scratch({{ NAME }}_HEIGHT, {{ NAME }}_WIDTH).
 * A picture of another size may need more. */
#define {{ NAME }}_HEIGHT {{ frame[0] }}
#define {{ NAME }}_WIDTH {{ frame[1] }}
#define {{ NAME }}_SCRATCH {{ scratch }}
#define {{ NAME }}_CLASSES {{ classes|length }}
{% if finds %}
#define {{ NAME }}_SENTENCES {{ sentences|length }}
{% endif %}

/* What is suspect about a picture. Trust no answer unless its flag is 0. */
#define {{ NAME }}_ORDINARY 0
{% for flag in flags[1:] %}
#define {{ NAME }}_{{ flag|upper|replace(" ", "_") }} {{ loop.index }}
{% endfor %}

/* Errors. After one, nothing has been written. */
#define {{ NAME }}_BAD_POINTER (-1)
#define {{ NAME }}_BAD_SIZE (-2)
#define {{ NAME }}_BAD_CHANNELS (-3)

/* In UTF-8.{{ ' Class 0 is "clear", which means that nothing is found.' if finds }} */
extern const char *const {{ name }}_classes[{{ NAME }}_CLASSES];
extern const char *const {{ name }}_flags[{{ flags|length }}];
{% if finds %}
extern const char *const {{ name }}_sentences[{{ NAME }}_SENTENCES];
{% endif %}

/* The bytes that the caller must lend for a picture of this size; 0 if the size is refused.
 * A side has 1 to {{ largest_side }} pixels, and a picture at most {{ most_pixels }}. */
size_t {{ name }}_scratch(int height, int width);

{% if finds %}
/* Returns the class of the strongest find, 0 if there is none, or a negative error.
{% else %}
/* Returns the index of the picture's class, or a negative error.
{% endif %}
 *
 * pixels         Rows from the top, with no padding. White is {{ white }}.
{% if rule.measured %}
 * channels       {{ rule.channels }}, with the channels of each pixel side by side.
{% else %}
 * channels       1 for grey, or 3 for red, green and blue side by side.
{% endif %}
 * scratch        {{ name }}_scratch(height, width) bytes, which cannot be checked here. It need not
 *                be aligned or cleared. Each thread needs its own.
 * probabilities  Gets {{ NAME }}_CLASSES values.
 * flag           Gets one of the flags above.
 */
int {{ name }}_predict(const uint8_t *pixels, int height, int width, int channels, void *scratch,
    float *probabilities, int *flag);
{% if finds %}

/* In the picture's own pixels. */
typedef struct {
    int class_index;
    int sentence;                 /* The one that added most, or -1 if none added anything. */
    int left, top, right, bottom; /* The box holds left <= x < right and top <= y < bottom. */
    int area;
    float x, y;                   /* The centre. */
    float length;
    float points;                 /* Of its highest cell. */
    float count;                  /* The things in it: 1, unless the page adds up points. */
} {{ name }}_found;

/* Returns the number of finds, or a negative error. The first five arguments are as above.
 *
 * finds   Gets the strongest, in order, up to `room` of them. It may be NULL if `room` is 0.
 * counts  Gets the number of things of each class, in all the finds: {{ NAME }}_CLASSES values.
 */
int {{ name }}_find(const uint8_t *pixels, int height, int width, int channels, void *scratch,
    {{ name }}_found *finds, int room, int *counts, int *flag);
{% endif %}

#ifdef __cplusplus
}
#endif

#endif
