#include "mpi/spare.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    SMALLEST_KEPT = 16 << 10,
    USUAL_LIMIT = 32 << 20,
    CLASSES = 64,
};

typedef struct block {
    struct block *next;
} block_t;

static struct {
    pthread_mutex_t mutex;
    block_t *stacks[CLASSES]; /* one for each doubling of the size */
    size_t bytes;
    size_t limit;
} spares = {.mutex = PTHREAD_MUTEX_INITIALIZER, .limit = USUAL_LIMIT};

static block_t **stack_for(size_t size)
{
    return &spares.stacks[CLASSES - 1 - __builtin_clzll(size)];
}

static block_t *pop(block_t **stack)
{
    block_t *const block = *stack;
    if (block)
        *stack = block->next;
    spares.bytes -= malloc_usable_size(block);
    return block;
}

/* All go, since their sizes may no longer be in use. */
static void free_all_beyond(size_t limit)
{
    if (spares.bytes <= limit)
        return;
    for (size_t i = 0; i < CLASSES; i++)
        while (spares.stacks[i])
            free(pop(&spares.stacks[i]));
}

/* A block that is too small makes way, so those of a class grow to its largest use. */
void *nw_mpi_take_memory(size_t size)
{
    if (size < SMALLEST_KEPT)
        return malloc(size);
    pthread_mutex_lock(&spares.mutex);
    block_t *block = pop(stack_for(size));
    if (!block && size < spares.limit)
        block = pop(stack_for(2 * size));
    pthread_mutex_unlock(&spares.mutex);
    if (malloc_usable_size(block) >= size)
        return block;
    free(block);
    return malloc(size);
}

void nw_mpi_give_back_memory(void *memory)
{
    const size_t size = malloc_usable_size(memory);
    if (size >= SMALLEST_KEPT) {
        pthread_mutex_lock(&spares.mutex);
        if (size <= spares.limit) {
            free_all_beyond(spares.limit - size);
            block_t *const block = memory;
            block->next = *stack_for(size);
            *stack_for(size) = block;
            spares.bytes += size;
            memory = NULL;
        }
        pthread_mutex_unlock(&spares.mutex);
    }
    free(memory);
}

void nw_mpi_keep_more_memory(size_t size)
{
    pthread_mutex_lock(&spares.mutex);
    spares.limit = USUAL_LIMIT + size;
    free_all_beyond(spares.limit);
    pthread_mutex_unlock(&spares.mutex);
}

/* A child of fork may have inherited the mutex locked. */
__attribute__((destructor)) static void free_spares(void)
{
    if (pthread_mutex_trylock(&spares.mutex) != 0)
        return;
    free_all_beyond(0);
    pthread_mutex_unlock(&spares.mutex);
}
