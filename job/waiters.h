/* The threads that have been waiting for long, and what for, as `nearwire ps` shows it.
 *
 * Pending sends and receives speak for themselves. A call that waits for anything else says so:
 *
 *     nw_label_t label;
 *     nw_label_push(&label, "barrier", rank);
 *     nw_progress_wait(...);
 *     nw_label_pop(&label);
 *
 * That takes a few plain stores and no lock. Labels nest, and the innermost is shown.
 *
 * The rest costs nothing until the command asks. Then the progress thread wakes the oldest waiter,
 * which polls once more, and answers with what only it can see. */
#ifndef NW_JOB_WAITERS_H
#define NW_JOB_WAITERS_H

#include "base/compiler.h"
#include "base/list.h"
#include "job/ps_page.h"

#include <nearwire/job.h>

typedef struct nw_label {
    const char *call;
    _Atomic(int) peer; /* a rank of the job, or -1 */
    struct nw_label *outer;
    struct nw_label **innermost; /* saves looking the thread's variable up twice */
} nw_label_t;

extern _Thread_local nw_label_t *nw_innermost_label;

NW_INLINE void nw_label_set_peer(nw_label_t *label, int peer)
{
    atomic_store_explicit(&label->peer, peer, memory_order_relaxed);
}

/* GCC cannot see that the pop, which goes through the label, takes its address back. */
#pragma GCC diagnostic push
#if __GNUC__ >= 12
#pragma GCC diagnostic ignored "-Wdangling-pointer"
#endif
NW_INLINE void nw_label_push(nw_label_t *label, const char *call, int peer)
{
    label->call = call;
    nw_label_set_peer(label, peer);
    label->innermost = &nw_innermost_label;
    label->outer = *label->innermost;
    *label->innermost = label;
}
#pragma GCC diagnostic pop

NW_INLINE void nw_label_pop(const nw_label_t *label)
{
    *label->innermost = label->outer;
}

/* On the stack of a wait, which sets only `is_listed`. */
typedef struct nw_waiter {
    bool is_listed;
    nw_list_t link;
    const nw_label_t *label;
    uint64_t since;
    nw_condition_fn *condition;
    void *context;
    atomic_bool is_asked;

    /* The answer, which needs the lock. */
    bool has_answered;
    bool awaits_requests; /* the host says that only nearwire's requests can end the wait */
    const void *request;  /* compare it with a request, to learn whether that is the awaited one */
    char mpi_call[NW_CALL_NAME_MAX];
} nw_waiter_t;

/* These take the lock. */
void nw_waiter_list(nw_waiter_t *waiter, uint64_t since, nw_condition_fn *condition, void *context);
void nw_waiter_unlist(nw_waiter_t *waiter);
/* For a waiter that has been asked, and has since polled in vain. */
NW_COLD void nw_waiter_answer(nw_waiter_t *waiter);
/* For any thread that polls, and sees the engine's `wants_call`. */
NW_COLD void nw_poller_answer(void);
/* For the progress thread. Returns with the answer, or after a short while without. */
void nw_waiters_ask(void);

/* These need it. */
bool nw_is_any_waiter_listed(void);
/* The one waiter, if it has answered and there is no other. Otherwise NULL. */
const nw_waiter_t *nw_idle_waiter(void);
/* Describes the wait that has lasted longest. */
void nw_waiters_describe(nw_snapshot_t *snapshot);

#endif
