/* The match and the end of an arrived message. Needs the engine's lock. */
#ifndef NW_P2P_CORE_ARRIVAL_H
#define NW_P2P_CORE_ARRIVAL_H

#include "p2p/core/message.h"

/* Notes that a receive has matched a message. Neither is in any list. */
void nw_message_match(nw_message_t *message, nw_request_t *request);

/* Sends the FIN, if the sender is waiting for one, and frees the message. */
void nw_message_finish(nw_message_t *message);

#endif
