/* Failover: the order in which backings are tried, and the error when none works. */
#ifndef NW_SHMEM_ORDER_H
#define NW_SHMEM_ORDER_H

#include "base/error.h"
#include "base/settings.h"

#include <nearwire/shmem.h>

#include <stdbool.h>

typedef struct nw_backing_order {
    size_t count;
    nw_backing_t backings[NW_BACKING_COUNT];
} nw_backing_order_t;

/* False for a disk or a network file system. A directory that cannot be examined counts as memory,
 * so that trying it gives the real reason. NULL means /dev/shm. */
bool nw_directory_is_memory(const char *directory);

/* As NEARWIRE_SHMEM lists them. */
nw_backing_order_t nw_backing_order_of(const nw_settings_t *settings);

/* Moves mmap to the end if `directory` is not in memory. */
void nw_backing_order_prefer_memory(nw_backing_order_t *order, const char *directory);

/* Whether it can fill up before the node's memory does, so that only reserving prevents SIGBUS. */
static inline bool nw_backing_has_quota(nw_backing_t backing)
{
    return backing == NW_BACKING_MMAP || backing == NW_BACKING_POSIX;
}

/* Moves the backings that have one to the end, and memfd to the front. */
void nw_backing_order_prefer_no_quota(nw_backing_order_t *order);

/* Why each backing failed, a line for each. Starts as all zeros. */
typedef struct nw_refusals {
    nw_result_t result; /* the first backing's */
    char text[NW_ERROR_MAX];
} nw_refusals_t;

/* Takes the reason from nw_last_error(). */
void nw_refusals_add(nw_refusals_t *refusals, nw_backing_t backing, nw_result_t result);

/* Makes the list the text of nw_last_error(), and returns the result to pass up. */
nw_result_t nw_refusals_report(const nw_refusals_t *refusals, size_t size);

#endif
