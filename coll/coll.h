/* The collectives, as the runtime starts and ends them. These take the engine's lock. */
#ifndef NW_COLL_COLL_H
#define NW_COLL_COLL_H

#include "job/ps_page.h"

#include <nearwire/job.h>

nw_result_t nw_coll_open(void);
void nw_coll_close(void);

/* Cancels the communicator's nonblocking calls, or with NULL those of all, and waits until they
 * have ended. That needs no call from another rank. */
void nw_coll_cancel(const nw_comm_t *comm);

/* For a communicator that is being freed. This one needs the lock instead. */
void nw_coll_release(nw_comm_t *comm);

/* For `nearwire ps`: says whom the idle waiter's collective is waiting for. It too needs the lock.
 */
void nw_coll_describe_wait(nw_snapshot_t *snapshot);

#endif
