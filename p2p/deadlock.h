/* Has the limit on unexpected messages give way before it causes a deadlock. Needs the job's lock.
 *
 * A program may send more than the limit before anyone receives. While offers are withheld and this
 * rank receives none of what it holds, it sends each peer, and itself, a QUERY. The limit gives way
 *
 *   - if this rank's receives all name senders that it has throttled, and it is not computing;
 *   - or if no rank is computing.
 *
 * A rank that polls may be stuck or may be working, so that counts only after a second. */
#ifndef NW_P2P_DEADLOCK_H
#define NW_P2P_DEADLOCK_H

#include "p2p/message.h"

/* For a withheld offer that no receive has matched. */
void nw_deadlock_watch(nw_message_t *message);

void nw_deadlock_on_answer(nw_peer_t *peer, nw_activity_t activity);

/* For the caretaker, once a round. Takes the lock if offers have been withheld. */
void nw_deadlock_check(void);

#endif
