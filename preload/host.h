/* The host: the MPI that the program is linked with, and what the back end keeps of it. */
#ifndef NW_PRELOAD_HOST_H
#define NW_PRELOAD_HOST_H

#include "base/compiler.h"

#include <mpi.h>

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef int nw_copy_attribute_fn(nw_handle_t object, int key, void *state, void *value, void *copy,
                                 int *is_copied);
typedef int nw_delete_attribute_fn(nw_handle_t object, int key, void *value, void *state);

#include "generated/pmpi.h"

/* In place of an error class: the host is to make this call. So bad arguments get its own error. */
#define NW_PASS INT_MIN

typedef struct nw_host_state {
    void *library;
    bool has_threads; /* MPI_THREAD_MULTIPLE */
    int highest_tag;
    MPI_Comm self;              /* a duplicate that returns its errors */
    pthread_mutex_t self_mutex; /* its collectives must not overlap */
} nw_host_state_t;

#pragma GCC visibility push(hidden)
/* A function that the host lacks is NULL. */
extern nw_pmpi_t nw_pmpi;
extern nw_host_state_t nw_host;
#pragma GCC visibility pop

void nw_pmpi_find(void *library);

/* For what no error handler could mend: prints the cause, and aborts all ranks. */
NW_COLD void nw_end_job(const char *cause);

bool nw_is_ucx_loaded(void);

/* For attributes that a duplicate does not get. */
nw_copy_attribute_fn nw_copy_no_attribute;

/* The host calls back while it holds its own lock, so a mutex that a callback takes must not be
 * held across a call to the host. */
NW_INLINE void nw_guard(pthread_mutex_t *mutex)
{
    if (nw_host.has_threads)
        pthread_mutex_lock(mutex);
}

NW_INLINE void nw_unguard(pthread_mutex_t *mutex)
{
    if (nw_host.has_threads)
        pthread_mutex_unlock(mutex);
}

/* Returns the new count. Without threads it costs no atomic instruction. */
NW_INLINE int nw_add(atomic_int *count, int change)
{
    if (nw_host.has_threads)
        return atomic_fetch_add(count, change) + change;
    const int sum = atomic_load_explicit(count, memory_order_relaxed) + change;
    atomic_store_explicit(count, sum, memory_order_relaxed);
    return sum;
}

#endif
