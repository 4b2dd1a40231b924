/* Active messages: the kind in a frame's header selects the handler that a transport calls. */
#ifndef NW_BTL_AM_H
#define NW_BTL_AM_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    NW_AM_KIND_BITS = 5,
    NW_AM_KINDS = 1 << NW_AM_KIND_BITS,
};

/* The kind is in the low bits of the first word. Transports carry the rest unread. */
typedef struct nw_btl_header {
    uint64_t words[2];
} nw_btl_header_t;

/* A frame that has arrived. Its payload is valid during the handler.
 *
 * A network may hand up a long payload in pieces, with no other frame from that peer in between.
 * The first is longer than NW_BTL_SHORT_MAX, and the others have an `offset`. */
typedef struct nw_frame {
    nw_btl_header_t header;
    const void *payload;
    size_t size;
    int peer;
    uint32_t offset;
    uint8_t way;      /* the nw_copy_way_t that suits the payload */
    uint8_t strategy; /* the nw_strategy_t that has brought it, for the statistics */
} nw_frame_t;

typedef enum nw_delivery {
    NW_DELIVERY_REFUSED,   /* for lack of memory: the frame is to be delivered again */
    NW_DELIVERY_POSTPONED, /* likewise, but it counts as progress; only in shared memory */
    NW_DELIVERY_TAKEN,
    NW_DELIVERY_EXPECTS_MORE, /* taken, and the next frame is probably there or awaited */
} nw_delivery_t;

static inline bool nw_is_taken(nw_delivery_t delivery)
{
    return delivery >= NW_DELIVERY_TAKEN;
}

/* Runs with the engine's lock. It may send, but not poll. */
typedef nw_delivery_t nw_am_handler_fn(const nw_frame_t *frame);

typedef struct nw_am_table {
    nw_am_handler_fn *handlers[NW_AM_KINDS];
} nw_am_table_t;

NW_INLINE nw_delivery_t nw_am_deliver(const nw_am_table_t *table, const nw_frame_t *frame)
{
    return table->handlers[frame->header.words[0] % NW_AM_KINDS](frame);
}

#endif
