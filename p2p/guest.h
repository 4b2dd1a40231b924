/* A protocol that shares the transports with messages. It sends NW_FRAME_GUEST frames by itself,
 * and they bypass matching and flow control. Its functions get the job's lock. */
#ifndef NW_P2P_GUEST_H
#define NW_P2P_GUEST_H

#include "p2p/peer.h"

typedef struct nw_guest {
    /* Returns false if the frame is to be offered again. */
    bool (*deliver)(nw_peer_t *peer, const void *payload, size_t size);
    void (*peer_gone)(nw_peer_t *peer);
    /* Whether it has frames left to send. */
    bool (*is_owing)(void);
    /* At the end of nw_finalize, when no other thread is left. */
    void (*close)(void);
} nw_guest_t;

/* NULL until it is needed. A rank sets it before any peer can send it such a frame. */
extern const nw_guest_t *nw_guest;

#endif
