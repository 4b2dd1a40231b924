/* A series is one kind of work, at many sizes. Each family makes its series from its tables. */
#ifndef NW_BENCH_SERIES_H
#define NW_BENCH_SERIES_H

#include "bench/mpi/grid/data.h"
#include "bench/mpi/rows/sampler.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* The sizes at which a series is listed. */
typedef enum ladder {
    NO_SIZE,
    TWO_SIZES,
    FEW_SIZES,
    USUAL_SIZES,
    ALL_SIZES,
    MEMORY_SIZES,
} ladder_t;

typedef struct series series_t;

struct series {
    char name[56];
    void (*measure)(session_t *session, const row_t *row, const series_t *series);
    bool (*fits)(const series_t *series, int bytes, int ranks); /* NULL: on 2 ranks only */
    ladder_t ladder;
    shape_t shape;
    const void *call; /* an entry of the family's table */
    int form;         /* the family's own: how the call is completed */
    int window;
};

/* The shape's name is put after the one given. */
__attribute__((format(printf, 2, 3))) void series_add(series_t series, const char *name, ...);

void add_message_series(void);
void add_waiting_series(void);
void add_collective_series(void);
void add_window_series(void);
void add_object_series(void);

#endif
