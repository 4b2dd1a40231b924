#include "p2p/rendezvous/buffering.h"

#include "base/clock.h"
#include "p2p/core/flow.h"
#include "p2p/rendezvous/accept.h"

enum {
    /* Intel MPI takes this much from a sender at once, and larger messages at 22 ns a byte. */
    PROMPT_FOR_A_SENDER = 1 << 20,
    SMALLEST_SLOW = 256 << 10,
    PROMPT_BYTES_IN_A_NANOSECOND = 8,
    SLOW_NANOSECONDS_FOR_A_BYTE = 16,
};

/* A receive that is about to be posted saves a copy, and the buffer's page faults. */
static const uint64_t least_idle_time = 5 * NW_MICROSECOND;
static const uint64_t patience_in_a_crowd = 2 * NW_MILLISECOND;
static const uint64_t patience = 20 * NW_MILLISECOND;
/* In a longer turn, the rank has copied or computed. */
static const uint64_t longest_idle_turn = 2 * NW_MICROSECOND;

static nw_buffering_t *buffering(void)
{
    return &nw_p2p()->buffering;
}

/* The host takes nothing while the program computes. */
static bool may_be_in_mpi(void)
{
    return !nw_engine.progress_thread.is_standing_in ||
           (nw_engine.host.may_be_waiting && nw_engine.host.may_be_waiting());
}

/* Few programs depend on leaving a collective before another rank has joined it. */
static bool is_in_no_hurry(const nw_message_t *message)
{
    return nw_envelope_is_internal(message->envelope);
}

/* Past the limit, all senders share the slow rate. */
static bool is_held_back(const nw_message_t *message, uint64_t now)
{
    const nw_peer_t *const sender = message->peer;
    const size_t size = message->size;
    const bool has_room = nw_p2p()->flow.buffered + size <= nw_engine.settings.unexpected_limit;
    if (has_room && (size < SMALLEST_SLOW || sender->buffered + size <= PROMPT_FOR_A_SENDER))
        return is_in_no_hurry(message) && !may_be_in_mpi();
    const uint64_t since = nw_max_size(sender->bufferable.since, has_room ? 0 : buffering()->taken);
    return now - since <= size * SLOW_NANOSECONDS_FOR_A_BYTE || !may_be_in_mpi();
}

static bool has_idled_for(const nw_message_t *message)
{
    return !is_in_no_hurry(message) &&
           buffering()->idle_time > least_idle_time + message->size / PROMPT_BYTES_IN_A_NANOSECOND;
}

static bool is_overdue(const nw_message_t *message, uint64_t now)
{
    const nw_peer_t *const sender = message->peer;
    const bool is_urgent = sender->route.is_crowded && !is_in_no_hurry(message);
    return sender->bufferable.is_overdue ||
           now - sender->bufferable.since > (is_urgent ? patience_in_a_crowd : patience);
}

static bool take_first_if_due(nw_peer_t *sender, uint64_t now)
{
    nw_bufferable_t *const queue = &sender->bufferable;
    nw_message_t *const first = NW_CONTAINER_OF(queue->messages.next, nw_message_t, reply_link);
    if (queue->timed != first) {
        queue->timed = first;
        queue->since = now;
        buffering()->idle_time = 0;
    }
    if (is_held_back(first, now) || !(is_overdue(first, now) || has_idled_for(first)))
        return false;
    nw_list_remove(&first->reply_link);
    if (nw_rendezvous_accept_into_buffer(first)) {
        nw_flow_hold_buffered(sender, first->size);
        first->is_buffered_for_host = true;
        queue->is_overdue = is_overdue(first, now);
    }
    buffering()->taken = now;
    buffering()->idle_time = 0;
    return true;
}

/* One sender in each turn, so that a poll's cost does not grow with their number. */
static bool run(nw_task_t *task)
{
    nw_list_t *const senders = &buffering()->senders;
    nw_peer_t *const sender = NW_CONTAINER_OF(senders->next, nw_peer_t, bufferable.link);
    if (nw_list_is_empty(&sender->bufferable.messages)) {
        nw_list_remove(&sender->bufferable.link);
        if (nw_list_is_empty(senders))
            nw_task_retire(task);
        return false;
    }
    nw_list_move(senders, &sender->bufferable.link);
    const uint64_t now = nw_clock_now();
    if (now - buffering()->last_turn < longest_idle_turn)
        buffering()->idle_time += now - buffering()->last_turn;
    buffering()->last_turn = now;
    return take_first_if_due(sender, now);
}

/* Under a host no sleep is long. */
static bool prepare_sleep(nw_task_t *task)
{
    (void)task;
    return true;
}

void nw_buffering_init(nw_buffering_t *state)
{
    *state = (nw_buffering_t){
        .task = {NW_LIST_INIT(state->task.link), run, prepare_sleep},
        .senders = NW_LIST_INIT(state->senders),
    };
}

void nw_buffering_watch(nw_message_t *message)
{
    nw_bufferable_t *const queue = &message->peer->bufferable;
    if (queue->timed == message) /* its record has been used again */
        queue->timed = NULL;
    nw_list_append(&queue->messages, &message->reply_link);
    if (nw_list_is_empty(&queue->link))
        nw_list_append(&buffering()->senders, &queue->link);
    nw_task_schedule(&buffering()->task);
}

bool nw_buffering_is_under_way(void)
{
    NW_LIST_FOR_EACH(link, &buffering()->senders)
        if (!nw_list_is_empty(&NW_CONTAINER_OF(link, nw_bufferable_t, link)->messages))
            return true;
    return false;
}
