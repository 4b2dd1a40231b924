/* The interface of a byte transfer layer.
 *
 * A transport carries frames: an active-message header and a payload. Frames to one
 * peer arrive once, whole and in order. No call waits for a peer. The engine's lock is held
 * throughout, and peers are numbered as the job numbers them. */
#ifndef NW_BTL_BTL_H
#define NW_BTL_BTL_H

#include "base/life.h"
#include "base/settings.h"
#include "btl/am.h"

#include <nearwire/layout.h>

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A payload up to this size is never split, and costs no more than none. */
#define NW_BTL_SHORT_MAX 40

/* Up to this size, a transport may offer a way past the general one. */
#define NW_BTL_SMALL_MAX 4096

/* Bytes [offset, size) of a message that are still to be sent. */
typedef struct nw_btl_payload {
    void *source; /* the message's first byte, or the context of `pack` */
    nw_pack_fn *pack;
    size_t offset;
    size_t size;
    bool is_followed; /* a hint: other messages are waiting, so throughput beats latency */
} nw_btl_payload_t;

/* Copies the next `size` bytes. If there are none, the payload may be NULL. */
static inline void nw_btl_payload_copy(const nw_btl_payload_t *payload, void *to, size_t size)
{
    if (size > 0 && payload->pack)
        payload->pack(payload->source, payload->offset, to, size);
    else if (size > 0)
        memcpy(to, (const char *)payload->source + payload->offset, size);
}

/* The endpoint for one peer. Transports embed it. */
typedef struct nw_btl_endpoint {
    const struct nw_btl_ops *ops;
    nw_transport_t transport;
    const char *trouble; /* how the peer was lost, after "rank 3 ", if the transport can tell */
} nw_btl_endpoint_t;

/* Transports embed this too. */
typedef struct nw_btl {
    const struct nw_btl_ops *ops;
} nw_btl_t;

typedef struct nw_btl_ops {
    /* Sends one frame. Returns false if there is no room for it now. */
    bool (*send_short)(nw_btl_endpoint_t *endpoint, nw_btl_header_t header, const void *payload,
                       size_t size);

    /* Sends one frame with the first of the remaining bytes, as many as suits the transport, and
     * returns their number: 0 if there is no room now. No other peer can take all of the room. */
    size_t (*send)(nw_btl_endpoint_t *endpoint, nw_btl_header_t header,
                   const nw_btl_payload_t *payload);

    /* Optional, and they may decline at any time. The first sends one whole frame that is not
     * short. The second takes the peer's next frame without a delivery, if it has that header and
     * size. */
    bool (*send_small)(nw_btl_endpoint_t *endpoint, nw_btl_header_t header, const void *payload,
                       size_t size);
    bool (*take_small)(nw_btl_endpoint_t *endpoint, nw_btl_header_t header, void *to, size_t size);

    /* Requests a ring of this rank's doorbell once the peer has made room. */
    void (*await_room)(nw_btl_endpoint_t *endpoint);

    /* Optional. Connects to a peer that a receive is waiting for, so that its death is noticed. */
    void (*expect)(nw_btl_endpoint_t *endpoint);

    /* Optional. Whether the two CPUs have lately shared no cache. It looks again now and then, by
     * the bytes that its callers are about to move. */
    bool (*is_far)(nw_btl_endpoint_t *endpoint, size_t bytes);

    /* Single copy from or to the peer's memory, which may fail at any time, even halfway. A
     * transport that can never access it needs neither `read` and `write` nor `claim`. */
    bool (*can_access)(nw_btl_endpoint_t *endpoint);
    bool (*read)(nw_btl_endpoint_t *endpoint, void *to, uint64_t from, size_t size);
    bool (*write)(nw_btl_endpoint_t *endpoint, uint64_t to, void *from, size_t size);

    /* Optional. A local mapping of memory that the peer has exported, valid until the lock is
     * released. Reads and writes of such memory work even without `can_access`. */
    void *(*map)(nw_btl_endpoint_t *endpoint, uint64_t address, size_t size);

    /* Optional. Asynchronous RDMA: see btl/rdma.h. */
    const struct nw_rdma_ops *rdma;

    /* Decides by an atomic which side does a piece of work. The owner numbers its tickets from 1,
     * and has one open at a time. Of two claims of a ticket, exactly one succeeds. */
    bool (*claim)(nw_btl_endpoint_t *endpoint, bool is_own_ticket, uint64_t ticket);

    /* The only call that needs no lock. Whatever a peer sent before its end can then be polled. */
    nw_peer_state_t (*state)(const nw_btl_endpoint_t *endpoint);

    /* Delivers all that has come from a peer that has ended, and frees what it held. Returns false
     * if it must be called again. */
    bool (*disconnect)(nw_btl_endpoint_t *endpoint);

    /* Delivers a few frames at most, and says whether anything happened. */
    bool (*poll)(nw_btl_t *btl);

    /* With the doorbell armed: makes any further frame ring it. False if one is there already. */
    bool (*prepare_sleep)(nw_btl_t *btl);

    /* Frames already sent still arrive. */
    void (*close)(nw_btl_t *btl);
} nw_btl_ops_t;

static inline void *nw_btl_map(nw_btl_endpoint_t *endpoint, uint64_t address, size_t size)
{
    return endpoint->ops->map ? endpoint->ops->map(endpoint, address, size) : NULL;
}

#endif
