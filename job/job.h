/* This process's place in the job: its transports, a route to each peer, and the one lock that
 * guards them and every layer above. */
#ifndef NW_JOB_JOB_H
#define NW_JOB_JOB_H

#include "base/list.h"
#include "base/lock.h"
#include "base/settings.h"
#include "btl/btl.h"
#include "job/status.h"
#include "sm_btl/sm.h"

#include <nearwire/job.h>
#include <nearwire/shmem.h>

/* The layer that gives frames their meaning. All are called with the lock held. */
typedef struct nw_job_client {
    nw_btl_deliver_fn *deliver;
    /* All that the peer sent has been delivered, and nothing more may be sent to it. */
    void (*peer_gone)(int peer, nw_fate_t fate);
    /* Whether some peer is waiting for this rank to make progress. */
    bool (*is_owing)(void);
    /* Adds the bytes sent and the pending operations. */
    void (*describe)(nw_snapshot_t *snapshot);
} nw_job_client_t;

typedef struct nw_route {
    nw_btl_endpoint_t *endpoint; /* NULL if no transport reaches the peer */
    nw_sm_neighbour_t neighbour; /* zero unless the peer shares memory with this rank */
    _Atomic(nw_fate_t) fate;     /* as the caretaker has found it */
    bool is_dying;               /* the caretaker's own note */
    bool is_disconnected;
} nw_route_t;

typedef struct nw_job_stats {
    uint64_t bytes[NW_TRANSPORT_COUNT];    /* of payload, sent to other ranks */
    uint64_t transfers[NW_STRATEGY_COUNT]; /* large messages received */
    uint64_t collectives;
    uint64_t one_sided;
} nw_job_stats_t;

typedef struct nw_job {
    nw_lock_t lock;
    nw_btl_t *sm;
    nw_list_t tasks;
    nw_list_t deferred;
    _Atomic(uint32_t) polls; /* tells the caretaker that the program is making progress itself */
    unsigned sleepers;
    nw_doorbell_t *doorbell;
    _Atomic(uint32_t) fenced_ticket; /* the last arming of the doorbell that all peers have seen */
    _Atomic(nw_condition_fn *) idle_hook;
    _Atomic(void *) idle_context;

    const nw_job_client_t *client;
    struct nw_rml *rml;
    int rank;
    int size;
    nw_route_t *routes; /* by peer; the job's own ranks are peers 0 to size - 1 */
    nw_backing_t backing;
    nw_job_stats_t stats;
    nw_settings_t settings;
} nw_job_t;

extern nw_job_t nw_job;

/* Collective over the node. Nothing is delivered before nw_job_serve. */
nw_result_t nw_job_join(const nw_job_client_t *client);
nw_result_t nw_job_serve(void);

/* After this, only the caller makes progress. */
void nw_job_stop_serving(void);
void nw_job_leave(void);

NW_INLINE void nw_job_lock(void)
{
    nw_lock_enter(&nw_job.lock);
}

NW_INLINE void nw_job_unlock(void)
{
    nw_lock_leave(&nw_job.lock);
}

#endif
