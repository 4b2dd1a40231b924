/* The shared-memory transport's private state, and the functions that make up its operations. */
#ifndef NW_SM_BTL_STATE_H
#define NW_SM_BTL_STATE_H

#include "btl/btl.h"
#include "sm_btl/migrating.h"
#include "sm_btl/staging.h"

#include <nearwire/shmem.h>

typedef enum nw_sm_access {
    NW_SM_ACCESS_UNTRIED,
    NW_SM_ACCESS_WORKS,
    NW_SM_ACCESS_DENIED,
} nw_sm_access_t;

typedef struct nw_sm_endpoint {
    nw_btl_endpoint_t base;
    struct nw_sm *sm;
    nw_sm_ring_t *ring;          /* to the peer, if the pair is busy */
    struct nw_sm_polled *polled; /* from the peer, while this rank polls one */
    int peer;
    nw_sm_part_t *part;
    nw_sm_pair_t *outbound; /* in this rank's part */
    nw_sm_pair_t *inbound;  /* in the peer's */
    nw_sm_quota_t quota;
    uint32_t frames_without_ring;
    uint32_t fenced_frames; /* since the ring was last parked */
    uint32_t frames_heard;  /* the position in its ring, at the last prefetch for it */
    nw_sm_access_t access;
    nw_sm_method_t last_method;
    ptrdiff_t bytes_until_probe;
    uint32_t sampled_count;
    unsigned slow_fetches; /* one bit each, the latest lowest */
    unsigned hits_in_a_row;
    bool is_distance_confirmed;               /* by the latest probe that showed anything */
    _Atomic(struct nw_sm_mapping *) mappings; /* of its exports; made on first use */
    uint64_t changes_seen;                    /* the progress thread's own */
} nw_sm_endpoint_t;

/* A peer's ring that this rank is polling. */
typedef struct nw_sm_polled {
    nw_sm_ring_t *ring;
    nw_sm_endpoint_t *from;
    const char *next_payload; /* where its sender's next fragment is likely to be */
    uint32_t expected_size;   /* of that, if it is short and the last guess was right */
    uint8_t frames_between;   /* without a fragment, since the last */
    bool was_busy;            /* since the last sweep */
    uint64_t grace_end;       /* 0 unless the ring has been UNFENCED */
} nw_sm_polled_t;

typedef struct nw_sm {
    nw_btl_t base;
    const nw_am_table_t *am;
    nw_sm_part_t *part;
    nw_sm_polled_t *polled; /* with room for one from each peer */
    size_t polled_count;
    size_t most_polled;
    uint32_t polls;

    nw_sm_endpoint_t *endpoints; /* by index on the node */
    size_t size;
    size_t index;
    nw_segment_t *segment;
    char *first_part;
    size_t part_size;
    nw_sm_identity_t identity;
    nw_binding_t binding;
    bool is_crowded;
    size_t ranks_per_cpu; /* at most, and only if it is crowded */
    nw_life_holder_t life_holder;

    nw_sm_endpoint_t *ring_users[NW_SM_RINGS];
    const nw_choices_t *strategies;
    nw_sm_chooser_t choosers[NW_SM_CLASSES];
    nw_sm_buffers_t buffers;
    nw_sm_staging_t staging;
} nw_sm_t;

static inline nw_sm_t *nw_sm_of(nw_btl_t *btl)
{
    return NW_CONTAINER_OF(btl, nw_sm_t, base);
}

static inline nw_sm_endpoint_t *nw_sm_endpoint_of(nw_btl_endpoint_t *endpoint)
{
    return NW_CONTAINER_OF(endpoint, nw_sm_endpoint_t, base);
}

static inline bool nw_sm_is_self(const nw_sm_endpoint_t *peer)
{
    return peer->part == peer->sm->part;
}

static inline void *nw_sm_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): it came in a message
}

/* fill.c */
enum {
    NW_SM_SMALLEST_MIGRATING = 2 << 10,
    NW_SM_SMALLEST_CHOSEN = 2 << 10 /* shorter fragments are copied by vectors */
};

static_assert(NW_SM_SMALLEST_MIGRATING >= NW_SM_SMALLEST_CHOSEN,
              "nw_sm_take_small looks for a shorter fragment only in the staging area");
void nw_sm_choosers_init(nw_sm_t *sm);
nw_sm_copy_note_t nw_sm_fill(nw_sm_endpoint_t *to, void *fragment, const nw_btl_payload_t *payload,
                             size_t size, bool is_migrating);

/* send.c */
bool nw_sm_send_short(nw_btl_endpoint_t *endpoint, nw_btl_header_t header, const void *payload,
                      size_t size);
bool nw_sm_send_small(nw_btl_endpoint_t *endpoint, nw_btl_header_t header, const void *payload,
                      size_t size);
size_t nw_sm_send(nw_btl_endpoint_t *endpoint, nw_btl_header_t header,
                  const nw_btl_payload_t *payload);
void nw_sm_await_room(nw_btl_endpoint_t *endpoint);
void nw_sm_resume_rings(nw_sm_t *sm);

/* receive.c */
bool nw_sm_poll(nw_btl_t *btl);
bool nw_sm_take_small(nw_btl_endpoint_t *endpoint, nw_btl_header_t header, void *to, size_t size);
bool nw_sm_prepare_sleep(nw_btl_t *btl);
bool nw_sm_disconnect(nw_btl_endpoint_t *endpoint);

/* distance.c */
bool nw_sm_is_far(nw_btl_endpoint_t *endpoint, size_t bytes);

/* exports.c */
void *nw_sm_map(nw_btl_endpoint_t *endpoint, uint64_t address, size_t size);
void nw_sm_drop_mappings(nw_sm_endpoint_t *peer, bool drops_all);

/* access.c */
void nw_sm_allow_access(void);
bool nw_sm_can_access(nw_btl_endpoint_t *endpoint);
bool nw_sm_read(nw_btl_endpoint_t *endpoint, void *to, uint64_t from, size_t size);
bool nw_sm_write(nw_btl_endpoint_t *endpoint, uint64_t to, void *from, size_t size);
bool nw_sm_claim(nw_btl_endpoint_t *endpoint, bool is_own_ticket, uint64_t ticket);

#endif
