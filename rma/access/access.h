/* What an access does to its bytes, and where their packed data is at the origin. */
#ifndef NW_RMA_ACCESS_ACCESS_H
#define NW_RMA_ACCESS_ACCESS_H

#include "rma/completion/command.h"

typedef struct nw_access {
    nw_update_t update;
    bool is_copy; /* a put, which replaces, or a get, which keeps; it need not be atomic */
    const char *operand;
    char *result; /* may be NULL */
} nw_access_t;

static inline nw_access_t nw_access_of_put(const void *data)
{
    return (nw_access_t){{.action = NW_ACTION_REPLACE, .unit = 1}, true, data, NULL};
}

static inline nw_access_t nw_access_of_get(void *data)
{
    return (nw_access_t){{.action = NW_ACTION_KEEP, .unit = 1}, true, NULL, data};
}

static inline void nw_access_advance(nw_access_t *access, size_t size)
{
    if (access->update.action != NW_ACTION_KEEP)
        access->operand += size;
    if (access->result)
        access->result += size;
}

#endif
