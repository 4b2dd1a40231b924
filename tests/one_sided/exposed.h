/* A window of any kind that works on any group, so that one case can cover them all. */
#ifndef NW_TESTS_ONE_SIDED_EXPOSED_H
#define NW_TESTS_ONE_SIDED_EXPOSED_H

#include "tests/conformance/fixture.h"

typedef struct exposed {
    nw_win_t *win;
    nw_win_kind_t kind;
    void *own; /* zeroed */
    size_t size;
    size_t *starts; /* the offset of each rank's first byte */
    int ranks;
    int next;
    int previous;
} exposed_t;

exposed_t expose(nw_win_kind_t kind, size_t size);
void withdraw(exposed_t *exposed);

/* Calls `body` with an allocated window, one on own memory, and a dynamic one. */
void with_each_kind(size_t size, void (*body)(const exposed_t *exposed));

/* The windows' custom function: each byte becomes `code` times itself plus the operand's. */
nw_update_fn scale_and_add;

/* Within an epoch: word `index` of a rank, complete on return. */
int64_t read_word(const exposed_t *exposed, int rank, size_t index);
void write_word(const exposed_t *exposed, int rank, size_t index, int64_t value);
int64_t add_to_word(const exposed_t *exposed, int rank, size_t index, int64_t amount);

#endif
