/* Items: the units of a type signature, each with an operation and the plain arithmetic for it. */
#ifndef NW_TESTS_REFERENCE_ITEM_H
#define NW_TESTS_REFERENCE_ITEM_H

#include "tests/support/mpi_fixture.h"

enum {
    ITEM_SIZE_MAX = 32
};

typedef struct item item_t;
struct item {
    const char *name;
    MPI_Datatype type;
    int size; /* with any padding */
    const char *op_name;
    MPI_Op op;
    /* Set instead of `op` for an operation of the user's. */
    MPI_User_function *function;
    bool commutes;
    /* At most three ranks' operands are active. The others may be neutral, to avoid overflow. */
    void (*make)(const item_t *item, uint64_t random, bool is_active, void *made);
    void (*combine)(const item_t *item, const void *left, void *right);
    /* NULL if every byte counts. */
    bool (*are_equal)(const item_t *item, const void *one, const void *other);
    const void *details;
};

/* With predefined operations. */
extern const item_t xored_bytes;
extern const item_t summed_words;
extern const item_t summed_doubles;

/* With the user's, which take any datatype of evenly spaced items. Matrices do not commute. */
extern const item_t user_summed_words;
extern const item_t multiplied_matrices;

/* A well mixed number that follows from two others. */
static inline uint64_t mix(uint64_t seed, int64_t salt)
{
    uint64_t bits = (seed ^ (seed >> 29)) * UINT64_C(0xbf58476d1ce4e5b9) +
                    ((uint64_t)salt + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 32)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

static inline int pick(uint64_t seed, int64_t salt, int choices)
{
    return (int)(mix(seed, salt) % (uint64_t)choices);
}

#endif
