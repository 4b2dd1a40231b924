/* What becomes of a message that no receive has matched. Needs the engine's lock. */
#ifndef NW_P2P_MATCHING_UNEXPECTED_H
#define NW_P2P_MATCHING_UNEXPECTED_H

#include "p2p/core/arrival.h"

/* Whether such a message is to be kept. If not, it is finished at once. */
bool nw_unexpected_is_wanted(nw_envelope_t envelope);

/* Files it, and counts `held` bytes against the limit. */
void nw_unexpected_keep(nw_message_t *message, size_t held);

/* Takes it out of matching for nw_mprobe, until it is received. */
void nw_unexpected_set_aside(nw_message_t *message);

/* Drops those of one communicator. */
void nw_unexpected_drop(uint64_t key, bool only_internal);

/* Drops them all, now and from now on. */
void nw_unexpected_refuse(void);

/* Drops the one with the frame's token, if it is still here. */
nw_am_handler_fn nw_unexpected_on_cancel;

#endif
