/* Memory with a datatype that describes it, and blank bytes around and between its pieces. */
#ifndef NW_TESTS_DIFFERENTIAL_BUFFER_H
#define NW_TESTS_DIFFERENTIAL_BUFFER_H

#include <mpi.h>

#include <stddef.h>
#include <stdint.h>

enum {
    CONTIGUOUS,
    VECTOR,
    BACKWARDS,
    INDEXED,
    SUBARRAY,
    SHAPE_COUNT,
};
extern const char *const shape_names[SHAPE_COUNT];

/* `count` of `type` hold the elements, and lie within `span` bytes. The span is at most four times
 * their size, plus 256. */
typedef struct layout {
    MPI_Datatype type;
    int count;
    size_t span;
} layout_t;

layout_t make_layout(int shape, MPI_Datatype element, int elements, uint64_t dice);
void free_layout(layout_t *layout);

typedef struct buffer {
    unsigned char *memory; /* NULL if there is no buffer */
    unsigned char *data;
    size_t size;
} buffer_t;

/* The dice choose the alignment, and the bytes. */
buffer_t blank_buffer(size_t size, uint64_t dice);
buffer_t filled_buffer(size_t size, uint64_t dice);

/* Both cover the bytes on either side. */
uint64_t digest_buffer(const buffer_t *buffer);
uint64_t digest_margins(const buffer_t *buffer);
uint64_t digest_bytes(const void *data, size_t size);

/* Wipes it first, so a transfer that is still reading it goes wrong. */
void free_buffer(buffer_t *buffer);

#endif
