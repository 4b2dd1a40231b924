/* Sends and receives in flight. The functions here need the engine's lock, unless they say not. */
#ifndef NW_P2P_CORE_REQUEST_H
#define NW_P2P_CORE_REQUEST_H

#include "p2p/core/area.h"
#include "p2p/core/layout.h"
#include "p2p/core/table.h"

typedef enum nw_request_state {
    NW_REQUEST_POSTED,    /* a receive that nothing has matched */
    NW_REQUEST_UNSENT,    /* a send of which nothing has left */
    NW_REQUEST_EAGER,     /* a send whose envelope has left, with fragments to follow */
    NW_REQUEST_UNMATCHED, /* a send that awaits its first answer */
    NW_REQUEST_MOVING,    /* any other that is not complete */
    NW_REQUEST_COMPLETE,
} nw_request_state_t;

typedef enum __attribute__((packed)) nw_request_role {
    NW_ROLE_MESSAGE,    /* a send or a receive of the program's */
    NW_ROLE_STEP,       /* one of a collective's */
    NW_ROLE_MARKER,     /* sends nothing: it completes when the sends before it have left */
    NW_ROLE_COLLECTIVE, /* stands for a whole nonblocking call */
} nw_request_role_t;

enum {
    NW_CAUSE_MAX = 128
};

struct nw_request {
    _Atomic(nw_request_state_t) state;
    nw_request_role_t role;
    bool is_abandoned; /* nobody holds its handle */
    bool is_copy;      /* it owns the private copy of a send that has completed */
    bool is_in_area;   /* a send that holds its bytes in the shared area */
    bool is_pinned;
    bool has_sent_rts;
    bool is_watched;   /* `notification` runs once it is complete */
    bool is_cancelled; /* a send that is to be dropped unless it has matched */
    nw_status_t status;
    nw_peer_t *peer; /* NULL while a receive from any source has not matched */
    nw_list_t link;  /* in an outbox, among the unfiled receives, or in the pool */
    union {
        struct {
            union {
                struct {
                    nw_table_entry_t entry;
                    uint64_t order; /* 0 until it is filed */
                } posted;
                struct {
                    nw_envelope_t envelope;
                    uint32_t serial;
                    size_t offset;
                    size_t size; /* less than the message's if the receiver asked for less */
                    bool needs_fin;
                    nw_advice_t advice;
                    uint32_t copy_time; /* if the advice wants it */
                } send;
            };
            nw_cursor_t data;
        };
        char cause[NW_CAUSE_MAX]; /* of a collective's failure */
    };
    nw_request_t *next_step;
    nw_notify_fn *notify; /* these are last, so that the usual request takes three cache lines */
    void *notify_context;
    nw_deferred_t notification;
    nw_pin_t *pin;
};

/* Adds to the spare requests. On failure it sets the error's text. */
bool nw_requests_grow(void);
void nw_requests_close(void);

/* Also for a request on the caller's stack. */
NW_INLINE void nw_request_init(nw_request_t *request, nw_request_state_t state,
                               const nw_layout_t *layout)
{
    atomic_store_explicit(&request->state, state, memory_order_relaxed);
    request->role = NW_ROLE_MESSAGE;
    request->is_abandoned = false;
    request->is_copy = false;
    request->is_in_area = false;
    request->is_pinned = false;
    request->has_sent_rts = false;
    request->is_cancelled = false;
    request->is_watched = false;
    nw_cursor_set(&request->data, layout);
}

/* NULL stands for NW_ERR_NO_MEMORY. */
NW_INLINE nw_request_t *nw_request_take(void)
{
    if (NW_UNLIKELY(!nw_p2p()->spare_requests) && !nw_requests_grow())
        return NULL;
    nw_request_t *request = NW_CONTAINER_OF(nw_p2p()->spare_requests, nw_request_t, link);
    nw_p2p()->spare_requests = request->link.next;
    return request;
}

NW_INLINE void nw_request_give_back(nw_request_t *request)
{
    request->link.next = nw_p2p()->spare_requests;
    nw_p2p()->spare_requests = &request->link;
}

NW_INLINE nw_request_state_t nw_request_state(const nw_request_t *request)
{
    return atomic_load_explicit(&request->state, memory_order_relaxed);
}

NW_INLINE void nw_request_set_state(nw_request_t *request, nw_request_state_t state)
{
    atomic_store_explicit(&request->state, state, memory_order_relaxed);
}

NW_INLINE void nw_request_note_match(nw_request_t *request, nw_peer_t *peer, nw_envelope_t envelope,
                                     size_t size)
{
    request->peer = peer;
    request->status = (nw_status_t){
        .result = size > request->data.layout.size ? NW_ERR_TRUNCATED : NW_OK,
        .source = envelope.source,
        .tag = envelope.tag,
        .size = size,
    };
    nw_request_set_state(request, NW_REQUEST_MOVING);
}

/* Its owner may free the request at once, so the caller must not touch it again. */
NW_INLINE void nw_request_complete(nw_request_t *request)
{
    if (request->is_watched)
        nw_progress_defer(&request->notification);
    else if (NW_UNLIKELY(request->is_abandoned))
        nw_request_give_back(request);
    atomic_store_explicit(&request->state, NW_REQUEST_COMPLETE, memory_order_release);
    /* Pairs with nw_count_completions: whoever sees the count sees the state. */
    _Atomic(uint64_t) *const count = &nw_engine.completions;
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + 1,
                          memory_order_release);
}

NW_INLINE void nw_request_fail(nw_request_t *request, nw_result_t result)
{
    request->status.result = result;
    nw_request_complete(request);
}

/* The first send in a list of the outbox, or NULL. */
static inline nw_request_t *nw_request_first(const nw_list_t *sends)
{
    return nw_list_is_empty(sends) ? NULL : NW_CONTAINER_OF(sends->next, nw_request_t, link);
}

/* The send that a peer's answer is about. */
static inline nw_request_t *nw_request_of_token(nw_btl_header_t header)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): this rank made the token from the pointer
    return (nw_request_t *)(uintptr_t)nw_header_value(header);
}

/* Whether the receiver reads the bytes in this rank's shared area. */
NW_INLINE bool nw_send_is_from_area(const nw_request_t *request)
{
    return NW_UNLIKELY(request->is_in_area) && nw_area_of(request->peer);
}

/* Sends one frame with a send's next bytes. Returns false if the transport has no room. */
bool nw_send_fragment(nw_request_t *request, nw_btl_header_t header);

/* For a send that has nothing more to put into frames: ends it, or has it await an answer. */
void nw_send_settle(nw_request_t *request, nw_request_state_t state);

/* Takes a send out of its outbox and completes it. */
void nw_send_end(nw_request_t *request, nw_result_t result);

/* Needs no lock. Pairs with nw_request_complete: the status and the buffer are final. */
static inline bool nw_request_is_complete(void *request)
{
    return atomic_load_explicit(&((nw_request_t *)request)->state, memory_order_acquire) ==
           NW_REQUEST_COMPLETE;
}

NW_COLD void nw_request_explain(const nw_request_t *request);

/* Needs no lock. Hands out the outcome of a complete request. */
NW_INLINE nw_result_t nw_request_report(const nw_request_t *request, nw_status_t *status)
{
    if (NW_UNLIKELY(request->status.result != NW_OK))
        nw_request_explain(request);
    if (status)
        *status = request->status;
    return request->status.result;
}

#endif
