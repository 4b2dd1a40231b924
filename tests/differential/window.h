/* A window of any flavor, on a step's communicator. */
#ifndef NW_TESTS_DIFFERENTIAL_WINDOW_H
#define NW_TESTS_DIFFERENTIAL_WINDOW_H

#include "tests/differential/fixture.h"

enum {
    ALLOCATE,
    CREATE,
    CREATE_ON_ALLOC_MEM,
    DYNAMIC,
    SHARED,
    FLAVOR_COUNT,
};
extern const char *const flavor_names[FLAVOR_COUNT];

typedef struct open_window {
    MPI_Win win;
    unsigned char *memory;
    size_t size;
    MPI_Aint starts[MAX_RANKS]; /* the displacement of each rank's first byte */
} open_window_t;

void choose_window(step_t *step, int flavor);

/* Both are collective. The memory is filled from the dice before any rank returns. */
void open_window(open_window_t *window, const step_t *step, size_t size, uint64_t dice);
void close_window(open_window_t *window, const step_t *step);

#endif
