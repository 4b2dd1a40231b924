/* This process's place in the job: its transports, a route to each peer, and the one lock that
 * guards them and every layer above. */
#ifndef NW_JOB_JOB_H
#define NW_JOB_JOB_H

#include "base/list.h"
#include "base/lock.h"
#include "base/settings.h"
#include "btl/network.h"
#include "job/ps_page.h"
#include "job/route.h"
#include "job/stats.h"

#include <nearwire/job.h>
#include <nearwire/shmem.h>

/* The layer that gives frames their meaning. The lock is held unless it says otherwise. */
typedef struct nw_job_client {
    /* Peers are added in the order of their numbers. Only the first step may fail. */
    nw_result_t (*reserve_peer)(void);
    void (*add_peer)(const nw_route_t *route);
    nw_btl_deliver_fn *deliver;
    nw_network_deliver_rest_fn *deliver_rest;
    /* All that the peer sent has been delivered, and nothing more may be sent to it. */
    void (*peer_gone)(int peer, nw_fate_t fate);
    /* Called about ten times a second, without the lock. */
    void (*tend)(void);
    /* Adds the bytes sent and the pending operations. */
    void (*describe)(nw_snapshot_t *snapshot);
} nw_job_client_t;

typedef struct nw_job {
    nw_lock_t lock;
    nw_btl_t *sm;
    _Atomic(size_t) network_count; /* the caretaker reads it without the lock */
    nw_network_t *networks[NW_TRANSPORT_COUNT];
    atomic_bool must_look; /* at the networks, in the next step */
    nw_list_t tasks;
    nw_list_t *next_task; /* in a walk through them */
    nw_list_t deferred;
    _Atomic(uint32_t) steps; /* tells the caretaker that the program is making progress itself */
    unsigned sleepers;
    bool is_standing_in; /* the caretaker is polling for the program */
    nw_doorbell_t *doorbell;
    _Atomic(uint32_t) fenced_ticket; /* the last arming of the doorbell that all peers have seen */
    _Atomic(nw_condition_fn *) idle_hook;
    _Atomic(void *) idle_context;

    const nw_job_client_t *client;
    struct nw_rml *rml;
    int rank;
    int size;
    nw_backing_t backing;
    nw_stats_t stats;
    nw_settings_t settings;
} nw_job_t;

extern nw_job_t nw_job;

/* Collective over the node. Nothing is delivered before nw_job_serve. */
nw_result_t nw_job_join(const nw_job_client_t *client);
nw_result_t nw_job_serve(void);

/* The error of a call that needs a job, in a process that is in none. */
NW_COLD nw_result_t nw_job_refuse_outside(void);

/* Says goodbye to the peers on other nodes. After this, only the caller makes progress. */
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
