/* The protocol's own words to a peer. They leave at once, or from its outbox when there is room.
 * Needs the job's lock. */
#ifndef NW_P2P_REPLIES_H
#define NW_P2P_REPLIES_H

#include "p2p/message.h"

/* Sends an ASK or a DONE for a message, in place of any that is still queued. A DONE frees it. */
void nw_reply(nw_message_t *message, nw_frame_kind_t reply);

/* Tells the peer whether it is now among the throttled. */
void nw_reply_throttle(nw_peer_t *peer);

/* Tells it how this rank's share of a split has gone. */
void nw_reply_wrote(nw_peer_t *peer, bool has_written);

static inline bool nw_replies_are_owed(const nw_outbox_t *outbox)
{
    return outbox->owes_throttle || outbox->owes_wrote || !nw_list_is_empty(&outbox->replies);
}

/* Says whether anything moved. */
bool nw_replies_flush(nw_peer_t *peer);
void nw_replies_drop(nw_outbox_t *outbox);

#endif
