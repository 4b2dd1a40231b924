/* The page through which `nearwire ps` asks a rank what it is doing.
 *
 * It is a memfd, found through /proc, so a kill leaves nothing to clean up. Its rank holds a POSIX
 * lock on it, which a forked child does not inherit. A reader raises `is_asked`, and the progress
 * thread answers on its next round: a rank that nobody asks does no work for it. The layout is a
 * wire format: any change needs a new NW_PS_PAGE_VERSION. */
#ifndef NW_JOB_PS_PAGE_H
#define NW_JOB_PS_PAGE_H

#include "base/settings.h"

#include <stdatomic.h>

#define NW_PS_PAGE_NAME "nearwire-status"

enum {
    NW_PS_PAGE_VERSION = 2,
    NW_PENDING_MAX = 64,
};

typedef enum nw_pending_kind {
    NW_PENDING_RECEIVE,
    NW_PENDING_SEND,
    NW_PENDING_UNRECEIVED, /* a message that has come, and that no receive has matched */
    NW_PENDING_KINDS,
} nw_pending_kind_t;

/* The operations of one kind with one peer. */
typedef struct nw_pending {
    uint32_t kind;
    int32_t peer; /* a rank of the job, or -1 for any */
    int32_t tag;  /* of one of them */
    uint32_t count;
} nw_pending_t;

typedef struct nw_snapshot {
    uint64_t bytes_sent[NW_TRANSPORT_COUNT];
    uint64_t one_sided;
    uint64_t waited;      /* nanoseconds; 0 unless a thread is waiting */
    char call[24];        /* that wait's label, or empty */
    int32_t awaited_peer; /* from the label, or -1 */
    uint32_t unlisted;    /* operations for which `pending` had no room */
    uint32_t pending_count;
    nw_pending_t pending[NW_PENDING_MAX];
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

void nw_snapshot_add(nw_snapshot_t *snapshot, nw_pending_kind_t kind, int peer, int tag);

#endif
