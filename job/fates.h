/* Notices the peers that have ended.
 *
 * Each transport tells a peer's fate in its own way. Once it is no longer alive, a task disconnects
 * the peer, which delivers all that it sent, and only then tells the client that it is gone. */
#ifndef NW_JOB_FATES_H
#define NW_JOB_FATES_H

/* For the caretaker, once a round. Takes the lock if there is news. */
void nw_fates_update(void);

#endif
