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
static const uint64_t shortest_sleep = 100 * NW_MICROSECOND;

static nw_buffering_t *buffering(void)
{
    return &nw_p2p()->buffering;
}

static nw_program_state_t find_program_state(void)
{
    if (!nw_engine.progress_thread.is_standing_in)
        return NW_PROGRAM_IS_IN_MPI;
    return nw_engine.host.program_state ? nw_engine.host.program_state() : NW_PROGRAM_COMPUTES;
}

/* Few programs depend on leaving a collective before another rank has joined it. */
static bool is_in_no_hurry(const nw_message_t *message)
{
    return nw_envelope_is_internal(message->envelope);
}

static bool has_room_for(const nw_message_t *message)
{
    return nw_p2p()->flow.buffered + message->size <= nw_engine.settings.unexpected_limit;
}

/* 0 for one that the host takes at once. */
static uint64_t slow_time_of(const nw_message_t *message)
{
    const size_t size = message->size;
    const bool is_prompt =
        size < SMALLEST_SLOW || message->peer->buffered + size <= PROMPT_FOR_A_SENDER;
    return is_prompt ? 0 : size * SLOW_NANOSECONDS_FOR_A_BYTE;
}

/* The host has no limit, but takes little while the program computes. */
static bool is_held_back(const nw_message_t *message, uint64_t now)
{
    const uint64_t slow_time = slow_time_of(message);
    if (now - message->peer->bufferable.since < slow_time)
        return true;
    if (!has_room_for(message))
        return find_program_state() != NW_PROGRAM_IS_IN_MPI ||
               (slow_time > 0 && now < buffering()->next_slow);
    return (slow_time > 0 || is_in_no_hurry(message)) &&
           find_program_state() == NW_PROGRAM_COMPUTES;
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

/* NULL if there is none. The program's messages go before those of collectives. */
static nw_message_t *first_of(const nw_bufferable_t *queue)
{
    const nw_list_t *const list =
        nw_list_is_empty(&queue->messages) ? &queue->steps : &queue->messages;
    return nw_list_is_empty(list) ? NULL : NW_CONTAINER_OF(list->next, nw_message_t, reply_link);
}

static void start_timing(nw_bufferable_t *queue, uint64_t now)
{
    queue->timed = first_of(queue);
    queue->since = now;
    buffering()->idle_time = 0;
}

static bool take_if_due(nw_message_t *message, uint64_t now)
{
    nw_bufferable_t *const queue = &message->peer->bufferable;
    if (queue->timed != message)
        start_timing(queue, now);
    const bool was_overdue = is_overdue(message, now);
    if (!(was_overdue || has_idled_for(message)) || is_held_back(message, now))
        return false;
    const bool is_taken = nw_rendezvous_accept_into_buffer(message);
    if (is_taken) {
        if (!has_room_for(message))
            buffering()->next_slow =
                nw_max_size(buffering()->next_slow, queue->since) + slow_time_of(message);
        nw_list_remove(&message->reply_link);
        nw_flow_hold_buffered(message->peer, message->size);
        message->is_buffered_for_host = true;
    }
    queue->is_overdue = was_overdue && is_taken;
    start_timing(queue, now);
    return is_taken;
}

/* One sender in each poll, so that its cost does not grow with the senders. But a sleeper's polls,
 * and the progress thread's, are far apart. */
static bool run(nw_task_t *task)
{
    const uint64_t now = nw_clock_now();
    const uint64_t turn = now - buffering()->last_turn;
    if (turn < longest_idle_turn)
        buffering()->idle_time += turn;
    buffering()->last_turn = now;
    nw_list_t *const senders = &buffering()->senders;
    NW_LIST_FOR_EACH(link, senders) {
        nw_message_t *const first = first_of(NW_CONTAINER_OF(link, nw_bufferable_t, link));
        if (!first) {
            nw_list_remove(link);
            continue;
        }
        const bool is_taken = take_if_due(first, now);
        if (is_taken || (turn < shortest_sleep && !nw_engine.progress_thread.is_standing_in)) {
            nw_list_move(senders, link);
            return is_taken;
        }
    }
    if (nw_list_is_empty(senders))
        nw_task_retire(task);
    return false;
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
    nw_list_append(is_in_no_hurry(message) ? &queue->steps : &queue->messages,
                   &message->reply_link);
    if (first_of(queue) == message)
        start_timing(queue, nw_clock_now());
    else if (queue->timed == message) /* its record has been used again */
        queue->timed = NULL;
    if (nw_list_is_empty(&queue->link))
        nw_list_append(&buffering()->senders, &queue->link);
    nw_task_schedule(&buffering()->task);
}

bool nw_buffering_is_under_way(void)
{
    NW_LIST_FOR_EACH(link, &buffering()->senders)
        if (first_of(NW_CONTAINER_OF(link, nw_bufferable_t, link)))
            return true;
    return false;
}
