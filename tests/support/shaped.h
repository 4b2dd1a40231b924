/* A message's buffer in any kind of layout, with blank bytes around and between its pieces. */
#ifndef NW_TESTS_SHAPED_H
#define NW_TESTS_SHAPED_H

#include "tests/support/pattern.h"

#include <nearwire/layout.h>

typedef enum shape {
    CONTIGUOUS,
    STRIDED,
    BACKWARDS, /* a negative stride */
    VECTORED,
    CUSTOM,
    SHAPE_COUNT,
} shape_t;

typedef struct shaped shaped_t;

/* A blank buffer. `variant` picks its alignment and the sizes of its pieces and gaps. */
shaped_t *shaped_new(shape_t shape, size_t size, uint64_t variant);

const nw_layout_t *shaped_layout(const shaped_t *buffer);

void shaped_fill(shaped_t *buffer, uint64_t seed);

/* Says whether the first `size` bytes are the pattern, all else is blank, and the functions of a
 * custom layout were called as promised. It wipes and frees the buffer, so a transfer that is
 * still reading it goes wrong. */
bool shaped_close(shaped_t *buffer, size_t size, uint64_t seed);

#endif
