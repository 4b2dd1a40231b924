/* The start and the end of an arrived message's record. Needs the engine's lock. */
#ifndef NW_P2P_CORE_ARRIVAL_H
#define NW_P2P_CORE_ARRIVAL_H

#include "p2p/core/message.h"

/* In no list, and owing nothing. `room` is for `payload`. NULL if there is no memory for it now. */
nw_message_t *nw_message_new(nw_peer_t *peer, nw_envelope_t envelope, size_t size, size_t room);

/* Notes that a receive has matched a message. Neither is in any list. */
void nw_message_match(nw_message_t *message, nw_request_t *request);

/* Sends the FIN, if the sender is waiting for one, and frees the message. */
void nw_message_finish(nw_message_t *message);

/* After the last message has been finished. */
void nw_messages_close(void);

#endif
