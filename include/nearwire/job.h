/* Joining a job, naming its ranks, and driving communication.
 *
 * Any thread may call anything, except that nw_init and nw_finalize must not overlap other calls.
 * A child made by fork must not call nearwire. */
#ifndef NEARWIRE_JOB_H
#define NEARWIRE_JOB_H

#include <nearwire/result.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A communicator: a numbered set of ranks, and a context that keeps its messages apart. */
typedef struct nw_comm nw_comm_t;

#define NW_CONTEXT_MAX UINT32_C(0x7fffffff)

/* Joins the job that the launcher started; without a launcher this process is a job of one. Every
 * rank must call it, and all succeed or all fail. Calls nest: only the first joins, and only the
 * last nw_finalize leaves.
 *
 * Fails with NW_ERR_SETTING, with NW_ERR_LAUNCHER, with NW_ERR_FORMAT if the ranks' releases
 * differ, with NW_ERR_PEER_GONE if a rank ends meanwhile, with NW_ERR_NO_MEMORY or NW_ERR_SYSTEM if
 * the host refuses what it needs, and with NW_ERR_STATE in a process that has left. */
NW_API nw_result_t nw_init(void);

/* A job that its host describes, such as the ranks of one node under an MPI library. Both callbacks
 * are collective and blocking, and return 0, or anything else if they fail. */
typedef struct nw_bootstrap {
    int rank;
    int size;
    /* Gives all ranks the root's bytes, as MPI_Bcast does. All pass the same size, 1 to 8192. */
    int (*bcast)(void *context, int root, void *bytes, size_t size);
    /* Replaces each rank's value by the least of all, as MPI_Allreduce with MPI_MIN does. */
    int (*minimum)(void *context, int *value);
    void *context;
} nw_bootstrap_t;

/* In place of the first nw_init: joins that job, with no launcher and without loading PMIx. The
 * callbacks are called only during this call, on this thread, and must not call nearwire. If any
 * ranks cannot share memory, all talk through the network. Such a job cannot use nw_connect, or
 * nw_host_open but for a preloaded host; they give NW_ERR_LAUNCHER.
 *
 * Fails as nw_init does, on all ranks with the text of the first that has failed. Only its own rank
 * gets NW_ERR_LAUNCHER for a callback's failure, NW_ERR_ARGUMENT, or NW_ERR_STATE in a job. */
NW_API nw_result_t nw_init_hosted(const nw_bootstrap_t *bootstrap);

/* Waits until what this rank has sent no longer depends on it, then leaves the job. It is not a
 * barrier. Messages never received are dropped; all requests, communicators, windows and heaps
 * become invalid. NW_ERR_STATE if there is no nw_init to match. */
NW_API nw_result_t nw_finalize(void);

/* All ranks of the job, in context 0. NULL outside nw_init and nw_finalize. */
NW_API nw_comm_t *nw_world(void);

/* This process's rank in a communicator, and the number of ranks; -1 for NULL. */
NW_API int nw_rank(const nw_comm_t *comm);
NW_API int nw_size(const nw_comm_t *comm);

/* The launcher's name for this job, or a made-up one. NULL outside nw_init and nw_finalize. */
NW_API const char *nw_job_name(void);

/* Makes a rank of another job a peer, and gives the number that stands for it among a
 * communicator's members. That rank must connect to this one in turn, and the first call for it
 * waits until it has begun to, for at most NEARWIRE_LINK_TIMEOUT. In this job, a rank's number is
 * its world rank.
 *
 * Fails with NW_ERR_UNREACHABLE if that rank has not begun in time, with NW_ERR_STATE before
 * nw_init, or with NW_ERR_ARGUMENT, NW_ERR_LAUNCHER, NW_ERR_FORMAT or NW_ERR_NO_MEMORY. */
NW_API nw_result_t nw_connect(const char *job, int rank, int *peer);

/* Makes a communicator whose rank i is peer members[i], without talking to anyone. Members
 * agree on a `context` from 1 to NW_CONTEXT_MAX that none of them is using; messages that arrive
 * before this call are kept. Receivers see this process as `rank`, which is normally its index in
 * `members`. To join two groups, each side lists the other's members and its rank in its own.
 *
 * `members` is copied. Fails with NW_ERR_ARGUMENT, NW_ERR_NO_MEMORY, or NW_ERR_STATE before
 * nw_init. */
NW_API nw_result_t nw_comm_create(uint32_t context, const int *members, int size, int rank,
                                  nw_comm_t **comm);

/* Sends and receives already started go on, but collectives are cancelled. Messages never received
 * are dropped, also those still on their way. The context may be used again once every member has
 * made and freed its communicator. Each context ever used keeps a byte for each peer. NULL and
 * nw_world() are ignored. */
NW_API void nw_comm_free(nw_comm_t *comm);

/* Moves whatever can move now, and says whether anything did. Calls the idle hook. Never sleeps. */
NW_API bool nw_progress(void);

/* For a caller that is about to wait outside nearwire: has nearwire's own thread look at the
 * operations under way within a millisecond, and less often the longer nothing moves. */
NW_API void nw_progress_in_background(void);

typedef bool nw_condition_fn(void *context);

/* Drives communication until `condition` holds: spins, then yields, then sleeps. The condition may
 * be asked again after it held, and may call nearwire, but not to wait. Messages and completions
 * end a sleep; whatever else changes the condition needs an idle hook. */
NW_API void nw_wait_until(nw_condition_fn *condition, void *context);

/* As nw_progress, but it may stop early once the condition holds. */
NW_API bool nw_progress_towards(nw_condition_fn *condition, void *context);

/* For runtimes with work of their own: every call that waits, tests or polls calls `hook` now and
 * then, and a wait sleeps for at most 10 ms at a time. While the hook returns true, a wait does not
 * sleep, and soon calls it in every turn. The hook may call nw_progress. NULL removes it. */
NW_API void nw_set_idle_hook(nw_condition_fn *hook, void *context);

/* For a runtime that knows of no work: lets a tight loop of tests or polls that find nothing call
 * the hook only about once a microsecond, unless it has returned true. A new hook is not lazy. */
NW_API void nw_set_idle_hook_lazy(bool is_lazy);

/* For a runtime that puts nearwire under a host, an MPI library that has transports of its own. */
typedef enum nw_service {
    NW_SERVICE_MESSAGES = 1 << 0,
    NW_SERVICE_COLLECTIVES = 1 << 1, /* without messages, only those within one node */
    NW_SERVICE_WINDOWS = 1 << 2,     /* never without messages */
} nw_service_t;

/* Why a service is left to the host. */
typedef enum nw_cause {
    /* These leave everything. */
    NW_CAUSE_DEVICE_MEMORY = 1 << 0,
    NW_CAUSE_FAULT_TOLERANCE = 1 << 1,
    NW_CAUSE_MONITORING = 1 << 2,
    NW_CAUSE_FAILURE = 1 << 3,
    NW_CAUSE_ALONE = 1 << 10, /* no other rank shares the node */
    /* These leave messages, if the job spans nodes and NEARWIRE_BTL is not set. */
    NW_CAUSE_FABRIC = 1 << 4,
    NW_CAUSE_TCP_SETTINGS = 1 << 5,
    /* nearwire does not carry the messages of the job that spawned this one. */
    NW_CAUSE_PARENT = 1 << 6,
    /* The user has turned one service off, or the runtime lacks it. */
    NW_CAUSE_MESSAGES_OFF = 1 << 7,
    NW_CAUSE_COLLECTIVES_OFF = 1 << 8,
    NW_CAUSE_WINDOWS_OFF = 1 << 9,
} nw_cause_t;

typedef enum nw_program_state {
    NW_PROGRAM_COMPUTES,
    NW_PROGRAM_MAY_BE_IN_MPI,
    NW_PROGRAM_IS_IN_MPI,
} nw_program_state_t;

typedef struct nw_host {
    int rank;
    unsigned causes;            /* those that this rank sees */
    const char *tcp_interfaces; /* a default for NEARWIRE_TCP_INTERFACES, or NULL */
    const char *parent_job;     /* the launcher's name for the job that spawned this one, or NULL */
    const char *singleton_job;  /* this job's name, if the host starts a launcher only to spawn */
    /* Whether the host yields the CPU after a poll that finds nothing. nearwire yields more readily
     * if so, or if this is NULL. It is read until nw_host_close. */
    const bool *yields;
    /* The host completes standard sends of up to this size without their receives. Within a node
     * nearwire then does too, given time. */
    size_t largest_buffered;
    /* Where a program is that does not poll nearwire: in a call of the host's, such sends would
     * complete. nearwire's own thread asks. NULL stands for NW_PROGRAM_COMPUTES. */
    nw_program_state_t (*program_state)(void);
    /* The host keeps its transports, and its ranks agree by its own collectives. So opening talks
     * to nobody, and ignores `causes`, `tcp_interfaces` and the names of jobs. */
    bool is_preloaded;
} nw_host_t;

/* Agrees on what to leave to the host: a cause that any rank sees counts for all. Every rank calls
 * it, before the host's own first exchange through the launcher. A rank with both messages and
 * collectives off talks to nobody, and counts as one without nearwire. If only collectives are
 * served and NEARWIRE_BTL is not set, a later nw_init opens no network and reaches no other node.
 *
 * Fails with NW_ERR_FORMAT if a rank runs without nearwire, and the caller must then end the job.
 * After NW_ERR_LAUNCHER, NW_ERR_PEER_GONE or NW_ERR_NO_MEMORY everything is left. A second host is
 * NW_ERR_ARGUMENT. */
NW_API nw_result_t nw_host_open(const nw_host_t *host);

/* Adds causes without talking to anyone. It is for those that all ranks concerned see, such as a
 * failure of nw_init. */
NW_API void nw_host_leave(unsigned causes);

/* False for what is left to the host, and outside nw_host_open and nw_host_close. */
NW_API bool nw_serves(nw_service_t service);

/* How `nearwire ps` puts this rank in the host's terms. No callback may call nearwire or wait. */
typedef struct nw_host_view {
    const int *world_ranks; /* for each rank of nearwire's job, or NULL if they are the same */
    int world_size;         /* with `world_ranks` */

    /* nearwire's own thread calls these. */
    bool (*has_threads)(void);   /* whether one thread may communicate while another waits */
    bool (*is_finalizing)(void); /* whether the program has made its last call */
    const char *(*name_comm)(const void *owner); /* NULL or empty if it has no name */

    /* A thread in nearwire calls these. The first names the MPI function that holds an address of
     * code, or gives NULL. It may be NULL itself if all such functions are dynamic symbols. */
    const char *(*name_call)(void *address);
    /* For the arguments of an nw_wait_until: whether only nearwire's requests can end that wait. If
     * it is a single one, this may set `*request`. */
    bool (*awaits_requests)(nw_condition_fn *condition, void *context, const void **request);
} nw_host_view_t;

/* After nw_init, and not during another call. The view must last until NULL removes it. */
NW_API void nw_host_set_view(const nw_host_view_t *view);

/* Gives the argument for `name_comm`, which must last as long as the communicator. Under a
 * preloaded host, the messages of one without an owner are shown as internal. NULL is ignored. */
NW_API void nw_comm_set_owner(nw_comm_t *comm, const void *owner);

/* Ends nw_host_open, also one that failed. In a process that never joined the job, it prints the
 * line of NEARWIRE_STATS. */
NW_API void nw_host_close(void);

#endif
