/* Written by sightword export 0.1.0, in version 1 of its C format. */
/* It names a picture, as 12×12 grey. Link it with -lm. */
#ifndef BARS_V1_H
#define BARS_V1_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* BARS_V1_SCRATCH is bars_v1_scratch(BARS_V1_HEIGHT, BARS_V1_WIDTH).
 * A picture of another size may need more. */
#define BARS_V1_HEIGHT 12
#define BARS_V1_WIDTH 12
#define BARS_V1_SCRATCH 2191
#define BARS_V1_CLASSES 3

/* What is suspect about a picture. Trust no answer unless its flag is 0. */
#define BARS_V1_ORDINARY 0
#define BARS_V1_BLANK 1
#define BARS_V1_TOO_DARK 2
#define BARS_V1_OUT_OF_RANGE 3
#define BARS_V1_UNFAMILIAR 4

/* Errors. After one, nothing has been written. */
#define BARS_V1_BAD_POINTER (-1)
#define BARS_V1_BAD_SIZE (-2)
#define BARS_V1_BAD_CHANNELS (-3)

/* In UTF-8. */
extern const char *const bars_v1_classes[BARS_V1_CLASSES];
extern const char *const bars_v1_flags[5];

/* The bytes that the caller must lend for a picture of this size; 0 if the size is refused.
 * A side has 1 to 32768 pixels, and a picture at most 80000000. */
size_t bars_v1_scratch(int height, int width);

/* Returns the index of the picture's class, or a negative error.
 *
 * pixels         Rows from the top, with no padding. White is 255.
 * channels       1 for grey, or 3 for red, green and blue side by side.
 * scratch        It need not be aligned or cleared. Each thread needs its own.
 * probabilities  Gets BARS_V1_CLASSES values.
 * flag           Gets one of the flags above.
 */
int bars_v1_predict(const uint8_t *pixels, int height, int width, int channels, void *scratch,
    float *probabilities, int *flag);

#ifdef __cplusplus
}
#endif

#endif
