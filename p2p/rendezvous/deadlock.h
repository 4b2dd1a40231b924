/* Has the limit on unexpected messages give way before it causes a deadlock. Needs the engine's
 * lock.
 *
 * A program may send more than the limit before anyone receives. While sends are withheld and this
 * rank receives none of what it holds, it sends each peer, and itself, a QUERY. The limit gives way
 *
 *   - if this rank's receives all name senders that it has throttled, and it is not computing;
 *   - if no rank is computing;
 *   - or after ten seconds, unless its receives all name senders that it has not throttled.
 *
 * A rank that polls may be stuck or may be working, so that counts only after a second. */
#ifndef NW_P2P_RENDEZVOUS_DEADLOCK_H
#define NW_P2P_RENDEZVOUS_DEADLOCK_H

#include "p2p/core/message.h"

/* For a withheld message that no receive has matched. */
void nw_deadlock_watch(nw_message_t *message);

nw_am_handler_fn nw_deadlock_on_query;
nw_am_handler_fn nw_deadlock_on_answer;

/* For the progress thread, once a round. Takes the lock if sends have been withheld. */
void nw_deadlock_check(void);

#endif
