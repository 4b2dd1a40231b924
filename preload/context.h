/* Contexts for new communicators. A communicator's first rank, its leader, leases a batch of its
 * own and tells the others. Each member gives it back with a message, so nobody waits to agree. */
#ifndef NW_PRELOAD_CONTEXT_H
#define NW_PRELOAD_CONTEXT_H

#include <nearwire/nearwire.h>

#include <stdatomic.h>

/* Those below are for a program that also calls nearwire itself. */
enum {
    NW_CONTEXT_OF_CONTROL = 1 << 30,
    NW_CONTEXT_OF_WORLD,
    NW_CONTEXT_OF_SELF,
    NW_FIRST_LEASED_CONTEXT,
};

/* The node's ranks in order, for the preload's own messages. Their tag is the context that they
 * concern. */
extern nw_comm_t *nw_control;

nw_result_t nw_contexts_open(const int *all_ranks);
void nw_contexts_close(void);

/* Returns the first of a batch, or 0 if memory or contexts have run out. */
uint32_t nw_context_lease(int member_count);

/* After nw_comm_free. It does not wait, and ignores a context that was not leased. */
void nw_context_give_back(uint32_t context);

/* Sends a context's number, and does not wait. */
void nw_context_tell(int rank, uint32_t subject, uint32_t context);

/* A lease that the members of a communicator use up in step, one context for each call that makes
 * communicators from it. Those of one call share no rank, so they can share a context. */
typedef struct nw_context_batch {
    uint32_t first;
    uint32_t used;
    atomic_int holders; /* the parent, and what was made from it */
} nw_context_batch_t;

enum {
    NW_CONTEXTS_IN_A_BATCH = 16
};

/* Takes over a lease, with one holder. NULL if `first` is 0, or for lack of memory. */
nw_context_batch_t *nw_context_batch_new(uint32_t first);

/* The last holder gives the lease back. NULL is ignored. */
void nw_context_batch_release(nw_context_batch_t *batch);

#endif
