/* The page through which `nearwire ps` asks a rank what it is doing.
 *
 * It is a memfd, found through /proc, so a kill leaves nothing to clean up. Its rank holds a POSIX
 * lock on it, which a forked child does not inherit. A reader raises `is_asked`, and the progress
 * thread answers on its next round: a rank that nobody asks does no work for it. The layout is a
 * wire format: any change needs a new NW_PS_PAGE_VERSION. */
#ifndef NW_JOB_PS_PAGE_H
#define NW_JOB_PS_PAGE_H

#include "base/settings.h"
#include "job/rank_set.h"

#include <stdatomic.h>

#define NW_PS_PAGE_NAME "nearwire-status"

enum {
    NW_PS_PAGE_VERSION = 3,
    NW_PENDING_MAX = 64,
    NW_PS_COMM_MAX = 16,
    NW_COMM_NAME_MAX = 64,
    NW_CALL_NAME_MAX = 40,
};

typedef enum nw_pending_kind {
    NW_PENDING_RECEIVE,
    NW_PENDING_SEND,
    NW_PENDING_UNRECEIVED, /* a message that has come, and that no receive has matched */
    NW_PENDING_KINDS,
} nw_pending_kind_t;

/* Its context and its first member tell it from the job's others. */
typedef struct nw_ps_comm {
    uint32_t context;
    int32_t first_member;
    int32_t size;
    char name[NW_COMM_NAME_MAX]; /* the host's, or empty */
} nw_ps_comm_t;

/* The operations of one kind with one peer on one communicator. Internal ones are kept apart. */
typedef struct nw_pending {
    uint32_t kind;
    int32_t peer; /* a rank of the program's world, or -1 for any */
    int32_t tag;  /* of one of them */
    uint32_t count;
    int32_t comm;      /* an index of `comms`, or -1 */
    int32_t comm_rank; /* the peer's rank there, unless they are internal */
} nw_pending_t;

/* A snapshot's flags. */
enum {
    NW_PS_IS_MPI = 1 << 0,
    NW_PS_HAS_THREADS = 1 << 1,   /* another thread may communicate while one waits */
    NW_PS_IS_FINALIZING = 1 << 2, /* it will neither send nor receive again */
    NW_PS_IS_IDLE = 1 << 3,       /* since the question, its wait has polled in vain */
    NW_PS_IS_BLOCKED = 1 << 4,    /* only a call by one of `needed` can end that wait */
    NW_PS_IS_MOVING = 1 << 5,     /* some operation may go on without a call by one of them */
};

typedef struct nw_snapshot {
    uint64_t bytes_sent[NW_TRANSPORT_COUNT];
    uint64_t one_sided;
    uint64_t since;  /* when the wait began, which tells it from the next */
    uint64_t waited; /* nanoseconds; 0 unless a thread is waiting */
    uint32_t flags;
    char call[24];                   /* that wait's label, or empty */
    char mpi_call[NW_CALL_NAME_MAX]; /* or empty */
    int32_t awaited_peer;            /* from the label, or -1 */
    nw_pending_t awaited;            /* its count is 0 unless the wait is for one operation */
    uint32_t unlisted;               /* operations for which `pending` had no room */
    uint32_t pending_count;
    uint32_t comm_count;
    nw_pending_t pending[NW_PENDING_MAX];
    nw_ps_comm_t comms[NW_PS_COMM_MAX];
    nw_rank_set_t needed; /* any of these may let the wait go on */
} nw_snapshot_t;

typedef struct nw_ps_identity {
    char job[256]; /* the launcher's name for it */
    int32_t rank;
    int32_t size;
    /* These are set when start-up ends. The id tells jobs of one name apart, and is 0 before. */
    uint32_t backing;
    uint64_t segment_id;
} nw_ps_identity_t;

typedef struct nw_ps_page {
    uint32_t version;
    atomic_bool is_asked;
    _Atomic(uint32_t) edition; /* odd while the rest is being written */
    nw_ps_identity_t identity;
    nw_snapshot_t snapshot;
} nw_ps_page_t;

/* A rank that cannot have a page runs without one. */
void nw_ps_page_open(const char *job);
void nw_ps_page_end_start_up(uint64_t segment_id);
void nw_ps_page_close(void);

/* For the progress thread. Takes the lock, if it has been asked. */
void nw_ps_page_answer(void);

/* A peer's rank in the program's world. Peers of other jobs come after its last. */
int nw_world_rank_of(int peer);

void nw_snapshot_add(nw_snapshot_t *snapshot, nw_pending_t operation);
void nw_snapshot_need(nw_snapshot_t *snapshot, int peer);

/* Collectives have negative tags, both nearwire's and Open MPI's. */
static inline bool nw_pending_is_internal(const nw_pending_t *pending)
{
    return pending->tag < -1;
}

#endif
