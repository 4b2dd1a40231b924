/* The receiver's side of a message that was only offered. Needs the job's lock. */
#ifndef NW_P2P_TRANSFER_H
#define NW_P2P_TRANSFER_H

#include "p2p/message.h"

void nw_transfers_init(nw_transfers_t *transfers);

void nw_transfer_start(nw_message_t *message, nw_request_t *request);

void nw_transfer_on_data(nw_peer_t *peer, nw_btl_header_t header, const void *bytes, size_t size);
void nw_transfer_on_wrote(nw_peer_t *peer, bool has_written);
void nw_transfer_on_fetched(nw_message_t *message, bool has_worked);

static inline bool nw_transfers_are_done(const nw_transfers_t *transfers)
{
    return nw_list_is_empty(&transfers->staged) && nw_list_is_empty(&transfers->direct) &&
           nw_list_is_empty(&transfers->fetched);
}

/* Fails every transfer, because the peer is gone. */
void nw_transfers_abandon(nw_peer_t *peer);

#endif
