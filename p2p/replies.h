/* The protocol's own words to a peer. They leave at once, or from its outbox when there is room.
 * Needs the job's lock. */
#ifndef NW_P2P_REPLIES_H
#define NW_P2P_REPLIES_H

#include "p2p/message.h"

/* Sends an ASK or a DONE for a message, in place of any that is still queued. A DONE frees it. */
void nw_reply(nw_message_t *message, nw_frame_kind_t reply);

/* Sends a frame that is only a value, in place of any of its kind that is still queued. */
void nw_reply_signal(nw_peer_t *peer, nw_frame_kind_t kind, uint8_t value);

static inline bool nw_replies_are_owed(const nw_outbox_t *outbox)
{
    return outbox->owed_signals != 0 || !nw_list_is_empty(&outbox->replies);
}

/* Says whether anything moved. */
bool nw_replies_flush(nw_peer_t *peer);
void nw_replies_drop(nw_outbox_t *outbox);

#endif
