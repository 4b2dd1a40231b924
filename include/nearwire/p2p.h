/* Tagged messages between two ranks.
 *
 * A receive takes the earliest message that matches its communicator, source and tag, and a message
 * goes to the earliest such receive. Messages from one sender never overtake each other.
 *
 * Every call that starts an operation can fail with NW_ERR_ARGUMENT (a rank out of range, a bad tag
 * or layout, unknown flags), NW_ERR_UNREACHABLE or NW_ERR_NO_MEMORY, and has then done nothing.
 * An operation ends with NW_ERR_PEER_GONE if the rank that it needs has died or finalized; what
 * that rank had sent is delivered first. A receive or probe from NW_ANY_SOURCE that would have to
 * wait fails in the same way once for each member's death, and always once one has died and none of
 * the others is left. Members that have only finalized do not end it: a rank can send to itself. */
#ifndef NEARWIRE_P2P_H
#define NEARWIRE_P2P_H

#include <nearwire/job.h>
#include <nearwire/layout.h>

#define NW_ANY_SOURCE (-1)
/* Matches tags from 0 up. Tags below -1 are matched only by their value; INT_MIN is nearwire's. */
#define NW_ANY_TAG (-1)

/* A send that completes only once a receive has matched it. */
#define NW_SEND_SYNC 1u

/* An operation in flight. NULL stands for one that has already succeeded. */
typedef struct nw_request nw_request_t;

/* A message that nw_mprobe has taken out of matching. It must be received exactly once. */
typedef struct nw_message nw_message_t;

/* How an operation ended. Wherever a call takes a pointer to one, NULL is allowed. */
typedef struct nw_status {
    nw_result_t result;
    int source; /* the other rank; with NW_ERR_PEER_GONE, the one that is gone */
    int tag;
    size_t size; /* bytes in the message, even if fewer fitted */
} nw_status_t;

/* Returns once `data` may be reused. A send of up to 4 KiB does not wait for its receive, unless
 * NEARWIRE_UNEXPECTED_LIMIT bytes are already waiting for theirs, and some rank can go on. */
NW_API nw_result_t nw_send(nw_comm_t *comm, int dest, int tag, const void *data, size_t size);

/* Returns once a receive has matched the message and `data` may be reused. */
NW_API nw_result_t nw_ssend(nw_comm_t *comm, int dest, int tag, const void *data, size_t size);

/* A message longer than `capacity` fills the buffer, is consumed, and gives NW_ERR_TRUNCATED. */
NW_API nw_result_t nw_recv(nw_comm_t *comm, int source, int tag, void *data, size_t capacity,
                           nw_status_t *status);

/* Nonblocking forms. The buffer belongs to nearwire until the request completes. A send that
 * completes at once sets *request to NULL; a receive never does. */
NW_API nw_result_t nw_isend(nw_comm_t *comm, int dest, int tag, const void *data, size_t size,
                            nw_request_t **request);
NW_API nw_result_t nw_irecv(nw_comm_t *comm, int source, int tag, void *data, size_t capacity,
                            nw_request_t **request);

/* The same for any layout. `flags` is 0 or NW_SEND_SYNC. */
NW_API nw_result_t nw_isend_layout(nw_comm_t *comm, int dest, int tag, const nw_layout_t *layout,
                                   unsigned flags, nw_request_t **request);
NW_API nw_result_t nw_irecv_layout(nw_comm_t *comm, int source, int tag, const nw_layout_t *layout,
                                   nw_request_t **request);

/* Describe the message that a receive would take, and leave it there. nw_probe waits for one. */
NW_API nw_result_t nw_probe(nw_comm_t *comm, int source, int tag, nw_status_t *status);
NW_API nw_result_t nw_iprobe(nw_comm_t *comm, int source, int tag, bool *found,
                             nw_status_t *status);

/* The same, but no other receive can take the message. nw_improbe gives NULL if there is none. */
NW_API nw_result_t nw_mprobe(nw_comm_t *comm, int source, int tag, nw_message_t **message,
                             nw_status_t *status);
NW_API nw_result_t nw_improbe(nw_comm_t *comm, int source, int tag, nw_message_t **message,
                              nw_status_t *status);

/* Receive a probed message, which is invalid afterwards. */
NW_API nw_result_t nw_mrecv(nw_message_t *message, void *data, size_t capacity,
                            nw_status_t *status);
NW_API nw_result_t nw_imrecv_layout(nw_message_t *message, const nw_layout_t *layout,
                                    nw_request_t **request);

/* On completion these free the request, set *request to NULL and return the operation's result.
 * nw_test never sleeps, and returns NW_OK while *done is false. */
NW_API nw_result_t nw_wait(nw_request_t **request, nw_status_t *status);
NW_API nw_result_t nw_test(nw_request_t **request, bool *done, nw_status_t *status);

/* Whether nw_wait would return at once. It makes no progress, so it suits an nw_condition_fn. */
NW_API bool nw_request_is_done(const nw_request_t *request);

/* While this stays the same, a request that was not done after it was read is still not done. So a
 * poll of many requests need not ask each. */
NW_API uint64_t nw_count_completions(void);

/* Waits for all, even if some fail, and returns the last failure. `statuses` may be NULL. */
NW_API nw_result_t nw_waitall(size_t count, nw_request_t **requests, nw_status_t *statuses);

/* Withdraws a receive that has not matched, or a send that has not left or is waiting for its
 * receive; it then completes with NW_ERR_CANCELLED. Any other request goes on. Either way, wait for
 * it: that needs no call from the other rank. */
NW_API void nw_cancel(nw_request_t *request);

/* Gives up the handle. The operation goes on, and nw_finalize waits for a send. */
NW_API void nw_request_free(nw_request_t *request);

typedef void nw_notify_fn(void *context, const nw_status_t *status);

/* Has `notify` called once when the request completes: within this call if it already has, and
 * otherwise from whichever thread is testing, waiting or making progress. It may call nearwire,
 * but not to wait; after a failure nw_last_error() has the cause. Such a request is not waited
 * for or tested: end it with nw_request_free, before or after the notification. */
NW_API void nw_request_notify(nw_request_t *request, nw_notify_fn *notify, void *context);

#endif
