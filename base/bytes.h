/* A queue of bytes in one piece of memory, which grows as needed. Zero is an empty one. */
#ifndef NW_BASE_BYTES_H
#define NW_BASE_BYTES_H

#include <stdbool.h>
#include <stddef.h>

typedef struct nw_bytes {
    char *memory; /* for the owner to free */
    size_t start;
    size_t end;
    size_t capacity;
} nw_bytes_t;

static inline size_t nw_bytes_size(const nw_bytes_t *bytes)
{
    return bytes->end - bytes->start;
}

/* Makes sure that the queue can be extended by this much. False if there is no memory. */
bool nw_bytes_reserve(nw_bytes_t *bytes, size_t size);

/* Returns where the caller is to put the new bytes, or NULL if there is no memory. */
char *nw_bytes_extend(nw_bytes_t *bytes, size_t size);

/* Takes the oldest out. */
void nw_bytes_drop(nw_bytes_t *bytes, size_t size);

#endif
