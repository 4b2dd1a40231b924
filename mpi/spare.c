#include "mpi/spare.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
    SPARES = 4,
    SMALLEST_KEPT = 16 << 10,
    LARGEST_KEPT = 2 << 20,
};

/* A thread owns a block from the exchange that takes it out. */
static _Atomic(void *) spares[SPARES];

static bool is_worth_keeping(size_t size)
{
    return size >= SMALLEST_KEPT && size <= LARGEST_KEPT;
}

void *nw_mpi_take_memory(size_t size)
{
    for (size_t i = 0; is_worth_keeping(size) && i < SPARES; i++) {
        void *const spare = atomic_exchange(&spares[i], NULL);
        const size_t room = malloc_usable_size(spare);
        if (room >= size && room / 2 <= size)
            return spare;
        free(atomic_exchange(&spares[i], spare));
    }
    return malloc(size);
}

/* The newest goes first, and the others move up to the next empty place. */
void nw_mpi_give_back_memory(void *memory)
{
    if (is_worth_keeping(malloc_usable_size(memory)))
        for (size_t i = 0; memory && i < SPARES; i++)
            memory = atomic_exchange(&spares[i], memory);
    free(memory);
}

__attribute__((destructor)) static void free_spares(void)
{
    for (size_t i = 0; i < SPARES; i++)
        free(atomic_exchange(&spares[i], NULL));
}
