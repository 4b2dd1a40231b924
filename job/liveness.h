/* Notices dead and finalized peers.
 *
 * Each transport tells a peer's state in its own way. Once it is no longer alive, a task
 * disconnects the peer, which delivers all that it sent, and only then calls `peer_ended`. */
#ifndef NW_JOB_LIVENESS_H
#define NW_JOB_LIVENESS_H

/* For the progress thread, once a round. Takes the lock if there is news. */
void nw_liveness_check(void);

#endif
