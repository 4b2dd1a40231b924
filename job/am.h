/* The kinds of active message, and the one table through which the engine calls upward.
 *
 * To add a kind: name it here, write its nw_am_handler_fn, and give it a row in runtime/handlers.c.
 * The numbers are on the wire, so raise NW_SM_LAYOUT_ID, NW_TCP_VERSION and NW_VERBS_VERSION. */
#ifndef NW_JOB_AM_H
#define NW_JOB_AM_H

#include "btl/am.h"

/* Each with what its header holds, and then its payload (p2p/core/wire.h,
 * rma/completion/command.h). */
typedef enum nw_am_kind {
    NW_AM_EAGER,      /* envelope and size; the first bytes */
    NW_AM_EAGER_SYNC, /* envelope and size; token */
    NW_AM_MORE,       /* nothing; the next bytes of either */

    NW_AM_RTS,      /* envelope; nw_rts_t */
    NW_AM_RDMA_RTS, /* envelope; nw_rdma_rts_t */
    NW_AM_AREA_RTS, /* envelope; nw_rts_t */
    NW_AM_CTS,      /* serial and token; nw_cts_t */
    NW_AM_DATA,     /* serial and offset; bytes */
    NW_AM_SPLIT,    /* token; nw_split_t */
    NW_AM_WROTE,    /* whether the sender has written its share of a split */
    NW_AM_FIN,      /* the send's result, in place of a serial, token, and a copy's time */
    NW_AM_CANCEL,   /* envelope; token */

    NW_AM_THROTTLE, /* whether to send only by rendezvous */
    NW_AM_QUERY,    /* nothing */
    NW_AM_ANSWER,   /* nw_activity_t */

    NW_AM_COMPARE, /* a context; a blocking collective's signature (coll/watchdog.h) */

    NW_AM_RMA,   /* nothing; the next bytes of the stream of one-sided commands */
    NW_AM_OFFER, /* a region and the origin; nw_offer_t (rma/access/offer.h) */
} nw_am_kind_t;

struct nw_route;
struct nw_snapshot;

/* The engine's lock is held unless it says otherwise. */
typedef struct nw_handlers {
    nw_am_table_t am;
    size_t peer_size; /* of the zeroed record that begins with each route */
    void (*peer_added)(struct nw_route *route);
    /* It has died or finalized. All that it sent has been delivered, and nothing may be sent. */
    void (*peer_ended)(struct nw_route *route);
    /* About ten times a second, without the lock. */
    void (*tick)(void);
    /* Adds the bytes sent and the pending operations, for `nearwire ps`. */
    void (*describe)(struct nw_snapshot *snapshot);
} nw_handlers_t;

#endif
