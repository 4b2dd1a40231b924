/* Control frames: the receiver's CTS and FIN, and frames that are only a value. They leave at once,
 * or from the outbox when there is room. Needs the engine's lock. */
#ifndef NW_P2P_CORE_CONTROL_H
#define NW_P2P_CORE_CONTROL_H

#include "p2p/core/message.h"

/* Sends a CTS or a FIN for a message, in place of any that is still queued. A FIN frees it. */
void nw_control_reply(nw_message_t *message, nw_am_kind_t reply);

/* Sends a frame that is only a value, in place of any of its kind that is still queued. */
void nw_control_signal(nw_peer_t *peer, nw_am_kind_t kind, uint8_t value);

static inline bool nw_control_is_owed(const nw_outbox_t *outbox)
{
    return outbox->owed_signals != 0 || !nw_list_is_empty(&outbox->replies);
}

/* Says whether anything moved. */
bool nw_control_flush(nw_peer_t *peer);
void nw_control_drop(nw_outbox_t *outbox);

#endif
