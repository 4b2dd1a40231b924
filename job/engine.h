/* The engine: all of this process's state for the job, and the one lock that guards it. */
#ifndef NW_JOB_ENGINE_H
#define NW_JOB_ENGINE_H

#include "base/list.h"
#include "base/lock.h"
#include "base/settings.h"
#include "btl/network.h"
#include "job/am.h"
#include "job/ps_page.h"
#include "job/route.h"
#include "job/stats.h"

#include <nearwire/job.h>
#include <nearwire/shmem.h>

/* Work that goes on without a frame to prompt it. Its functions get the lock, and keep it. */
typedef struct nw_task {
    nw_list_t link;
    /* Says whether anything moved. It may retire any task. */
    bool (*run)(struct nw_task *task);
    /* Returns true if the doorbell will ring when the task can go on. NULL means never. */
    bool (*prepare_sleep)(struct nw_task *task);
} nw_task_t;

typedef enum nw_activity {
    NW_ACTIVITY_BLOCKED, /* in one wait, for long */
    NW_ACTIVITY_POLLING,
    NW_ACTIVITY_COMPUTING,
} nw_activity_t;

enum {
    NW_REASON_MAX = 256
};

/* See job/networks.h. */
typedef struct nw_networks {
    _Atomic(size_t) count; /* the progress thread reads it without the lock */
    atomic_bool must_look; /* at them, in the next step */
    nw_network_t *working[NW_TRANSPORT_COUNT];
    bool is_open;
    struct {
        nw_network_t *network;
        char reason[NW_REASON_MAX]; /* if there is none */
    } by_transport[NW_TRANSPORT_COUNT];
} nw_networks_t;

/* See job/progress_thread.h. */
typedef struct nw_progress_thread {
    pthread_t thread;
    atomic_bool is_stopping;
    atomic_bool is_watching; /* the networks, for a sleeper */
    bool is_standing_in;     /* polling for the program */
} nw_progress_thread_t;

/* See job/connect.h. */
typedef struct nw_other_jobs {
    pthread_mutex_t
        mutex; /* held across the launcher's answers, which the lock must not wait for */
    struct nw_other_job *first;
    bool has_published;
} nw_other_jobs_t;

/* See job/alloc.h. They outlast the job. */
typedef struct nw_arenas {
    pthread_mutex_t mutex; /* not the engine's lock, since reserving takes long */
    nw_list_t list;
    bool is_open;
    bool is_sharing;
} nw_arenas_t;

/* See job/host.h. It is made before the job is joined. */
typedef struct nw_host_agreement {
    bool is_open;
    bool is_preloaded;
    size_t largest_buffered;
    nw_program_state_t (*program_state)(void);
    int rank;
    uint32_t vote;
    unsigned left;                       /* services */
    nw_interface_rules_t tcp_interfaces; /* none if the host has no preference */
    struct nw_rml *rml;                  /* until the job takes it */
} nw_host_agreement_t;

/* See job/ps_page.h and job/waiters.h. */
typedef struct nw_inquiry {
    pthread_mutex_t mutex; /* keeps the view while the progress thread uses it; before the lock */
    const nw_host_view_t *view;
    uint64_t finalizing_since;
    char mpi_call[NW_CALL_NAME_MAX]; /* of the thread that last took `wants_call` */
} nw_inquiry_t;

typedef struct nw_engine {
    nw_lock_t lock;
    nw_btl_t *sm;         /* NULL outside the job */
    struct nw_p2p *p2p;   /* p2p/core/state.h */
    struct nw_coll *coll; /* coll/state.h */
    struct nw_rma *rma;   /* rma/state.h; from the first region on */
    nw_route_t **routes;  /* by peer; the table moves as it grows, but the routes do not */
    int route_count;

    /* Progress and waiting. */
    nw_list_t tasks;
    nw_list_t *next_task; /* in a walk through them */
    bool is_in_passing;   /* the poll under way is a test's or a probe's, not a wait's */
    atomic_bool has_sent; /* a message, since the last poll that found nothing */
    nw_list_t deferred;
    _Atomic(uint32_t) steps; /* tells the progress thread that the program is polling itself */
    unsigned sleepers;
    _Atomic(uint64_t) completions; /* of requests */
    nw_networks_t networks;
    nw_doorbell_t *doorbell;
    _Atomic(nw_condition_fn *) idle_hook;
    _Atomic(void *) idle_context;
    atomic_bool is_hook_busy; /* as it last said */
    atomic_bool is_hook_lazy;
    atomic_uint hookless_polls; /* still to come */
    atomic_uint hookless_run;   /* how many the last call of the hook was followed by */
    _Atomic(uint64_t) hook_time;
    atomic_bool wants_call; /* `nearwire ps` asks which MPI call is polling */
    nw_list_t waiters;
    nw_alarm_t alarm; /* raised when bytes have yet to leave, and the program may not come back */
    nw_progress_thread_t progress_thread;
    nw_task_t disconnecting;

    /* The job. */
    unsigned init_count; /* calls of nw_init that nw_finalize has not matched */
    bool has_finalized;
    const nw_handlers_t *handlers;
    struct nw_rml *rml;
    int rank;
    int size;
    nw_comm_t *world;
    _Atomic(nw_route_t *) first_route;
    nw_backing_t backing;
    nw_other_jobs_t other_jobs;
    nw_arenas_t arenas;
    nw_host_agreement_t host;
    int ps_file;
    nw_ps_page_t *ps_page;
    nw_stats_t stats;
    nw_settings_t settings;
    nw_inquiry_t inquiry;
} nw_engine_t;

extern nw_engine_t nw_engine;

/* The error of a call that needs a job, in a process that is in none. */
NW_COLD nw_result_t nw_engine_refuse_closed(void);

NW_INLINE void nw_engine_lock(void)
{
    nw_lock_enter(&nw_engine.lock);
}

NW_INLINE void nw_engine_unlock(void)
{
    nw_lock_leave(&nw_engine.lock);
}

/* Lets go of the lock around long work. The progress thread keeps it, since taking it again would
 * end its bias for good. */
NW_INLINE bool nw_engine_step_out(void)
{
    const bool leaves = !nw_engine.progress_thread.is_standing_in;
    if (NW_LIKELY(leaves))
        nw_engine_unlock();
    return leaves;
}

NW_INLINE void nw_engine_step_in(bool has_left)
{
    if (NW_LIKELY(has_left))
        nw_engine_lock();
}

/* Has sleeping threads look at their conditions again. Needs the lock. */
NW_INLINE void nw_engine_wake(void)
{
    if (NW_UNLIKELY(nw_engine.sleepers > 0))
        nw_doorbell_ring(nw_engine.doorbell);
}

#endif
