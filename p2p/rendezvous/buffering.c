#include "p2p/rendezvous/buffering.h"

#include "base/clock.h"
#include "p2p/core/flow.h"
#include "p2p/rendezvous/deadlock.h"

enum {
    ALWAYS_PROMPT = 256 << 10,
    /* Intel MPI takes this much from a sender at once, and more at 22 ns a byte. */
    PROMPT_FOR_A_SENDER = 1 << 20,
    PROMPT_BYTES_IN_A_NANOSECOND = 8,
    SLOW_NANOSECONDS_FOR_A_BYTE = 16,
};

/* A receive that is about to be posted saves a copy, and the buffer's page faults. */
static const uint64_t least_idle_time = 5 * NW_MICROSECOND;
static const uint64_t patience_in_a_crowd = 2 * NW_MILLISECOND;
static const uint64_t patience = 20 * NW_MILLISECOND;
/* In a longer turn, the rank has copied or computed. */
static const uint64_t longest_idle_turn = 2 * NW_MICROSECOND;

static bool is_due(const nw_message_t *message, uint64_t waited, uint64_t idle_time)
{
    const size_t size = message->size;
    if (size >= ALWAYS_PROMPT && message->peer->held + size > PROMPT_FOR_A_SENDER)
        return !nw_engine.progress_thread.is_standing_in &&
               waited > size * SLOW_NANOSECONDS_FOR_A_BYTE;
    return waited > (message->peer->route.is_crowded ? patience_in_a_crowd : patience) ||
           idle_time > least_idle_time + size / PROMPT_BYTES_IN_A_NANOSECOND;
}

static bool run(nw_task_t *task)
{
    nw_buffering_t *const buffering = NW_CONTAINER_OF(task, nw_buffering_t, task);
    if (nw_list_is_empty(&buffering->waiting)) {
        nw_task_retire(task);
        return false;
    }
    nw_message_t *const first = NW_CONTAINER_OF(buffering->waiting.next, nw_message_t, reply_link);
    const uint64_t now = nw_clock_now();
    if (buffering->timed != first) {
        buffering->timed = first;
        buffering->since = now;
        buffering->idle_time = 0;
    } else if (now - buffering->last_turn < longest_idle_turn) {
        buffering->idle_time += now - buffering->last_turn;
    }
    buffering->last_turn = now;
    if (!is_due(first, now - buffering->since, buffering->idle_time))
        return false;
    nw_list_remove(&first->reply_link);
    if (!nw_flow_has_room() || !nw_message_take_in(first))
        nw_deadlock_watch(first);
    return true;
}

/* Under a host no sleep is long. */
static bool prepare_sleep(nw_task_t *task)
{
    (void)task;
    return true;
}

void nw_buffering_init(nw_buffering_t *buffering)
{
    *buffering = (nw_buffering_t){
        .task = {NW_LIST_INIT(buffering->task.link), run, prepare_sleep},
        .waiting = NW_LIST_INIT(buffering->waiting),
    };
}

void nw_buffering_watch(nw_message_t *message)
{
    nw_buffering_t *const buffering = &nw_p2p()->buffering;
    if (buffering->timed == message) /* its record has been used again */
        buffering->timed = NULL;
    nw_list_append(&buffering->waiting, &message->reply_link);
    nw_task_schedule(&buffering->task);
}
