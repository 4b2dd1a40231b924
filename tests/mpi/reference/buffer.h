/* One side of a collective: blocks of items among guard bytes, the arguments that describe them to
 * MPI, and an image of what the memory should hold. */
#ifndef NW_TESTS_REFERENCE_BUFFER_H
#define NW_TESTS_REFERENCE_BUFFER_H

#include "tests/mpi/reference/item.h"

/* Datatypes for one signature. An element is a group of items, except in DENSE and SPACED. */
typedef enum shape {
    DENSE, /* the item's predefined type */
    GROUPED,
    SPACED,   /* an item and a gap */
    STRIDED,  /* a gap after each item but the last */
    SHIFTED,  /* no gaps, and a negative lower bound */
    REVERSED, /* items at falling, negative offsets */
    /* These two depend on the buffer, so a reduction, which has one type for two, has neither. */
    TRANSPOSED, /* columns of a matrix */
    ABSOLUTE,   /* addresses, for MPI_BOTTOM */
    SHAPE_COUNT,
} shape_t;

extern const char *const shape_names[SHAPE_COUNT];

typedef enum spacing {
    ADJACENT,
    SCATTERED, /* out of order, with gaps */
    MIXED,     /* as well, each block has a type of its own, and displacements are in bytes */
} spacing_t;

/* Item i of element e is at origin + e * extent + i * step. */
typedef struct layout {
    shape_t shape;
    int group;
    MPI_Aint origin;
    MPI_Aint extent;
    MPI_Aint step;
} layout_t;

typedef struct block {
    int items;
    layout_t layout;
    MPI_Aint start; /* in the memory */
} block_t;

typedef struct buffer_form {
    const item_t *item;
    shape_t shape;
    int group; /* divides the items of every block */
    spacing_t spacing;
    uint64_t seed;
} buffer_form_t;

typedef struct buffer {
    buffer_form_t form;
    int block_count;
    block_t *blocks;
    size_t size;
    char *memory; /* NULL if this rank has no such buffer */
    char *expected;

    /* For MPI. Unless the spacing is MIXED, the first type serves every block. */
    void *address;
    int *counts;
    int *displacements;
    MPI_Aint *wide_displacements;
    MPI_Datatype *types;
} buffer_t;

/* A block's items repeat with a prime period, which keeps the reference cheap at any size. */
enum {
    PERIOD = 251
};

typedef struct values {
    _Alignas(ITEM_SIZE_MAX) char bytes[PERIOD * ITEM_SIZE_MAX];
} values_t;

/* Block b gets `items[b]` items. */
buffer_t new_buffer(buffer_form_t form, int block_count, const int *items);
buffer_t absent_buffer(void);
void free_types(buffer_t *buffer);
void free_buffer(buffer_t *buffer);

/* Fills the memory and its image with guard bytes. */
void clear_buffer(const buffer_t *buffer);

/* Writes to `image`, which is the buffer's `memory` or `expected`. */
void write_block(const buffer_t *buffer, char *image, block_t block, const values_t *values);

/* Whatever the block holds now is right. */
void accept_block(const buffer_t *buffer, block_t block);

/* Fails the case at the first item or guard byte that differs from the image. */
void check_buffer(const buffer_t *buffer, const char *name);

#endif
