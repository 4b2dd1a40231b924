#include "rma/origin.h"

#include "base/error.h"
#include "rma/path.h"
#include "rma/signals.h"

#include <stdlib.h>

enum {
    MOST_AWAITED_BYTES = 2 << 20,
    /* Past this an origin asks for a confirmation unbidden, and so comes to wait for a slow target.
     */
    MOST_UNCONFIRMED_BYTES = MOST_AWAITED_BYTES / 4,
};

typedef struct question {
    nw_list_t link;
    nw_win_t *win; /* NULL once that has been freed */
    nw_member_t *target;
    uint32_t window; /* the target's name for it */
    void *answer;
    size_t cost;
    nw_notify_fn *notify;
    void *context;
    nw_status_t status;
    nw_deferred_t notification;
} question_t;

static question_t *question_at(nw_list_t *link)
{
    return NW_CONTAINER_OF(link, question_t, link);
}

static void note_whether_busy(nw_win_t *win, nw_member_t *target)
{
    const bool is_busy =
        target->has_unconfirmed || target->fault != NW_OK || target->answered != target->asked;
    if (is_busy == target->is_busy)
        return;
    target->is_busy = is_busy;
    win->busy_members += is_busy ? 1 : -1;
}

static nw_result_t ask(nw_win_t *win, nw_member_t *target, size_t size, void *answer)
{
    question_t *question = malloc(sizeof *question);
    if (!question)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for another one-sided access");
    *question = (question_t){.win = win,
                             .target = target,
                             .window = target->window,
                             .answer = answer,
                             .cost = sizeof *question + size + target->unconfirmed_bytes};
    nw_list_append(&target->peer->channel->questions, &question->link);
    target->awaited_bytes += question->cost;
    target->unconfirmed_bytes = 0;
    target->asked++;
    return NW_OK;
}

nw_result_t nw_origin_write(nw_win_t *win, nw_member_t *target, nw_command_t *command,
                            const void *payload, void *answer)
{
    if (target->peer->state != NW_PEER_ALIVE)
        return nw_member_blame(target);
    nw_channel_t *channel = nw_channel_to(target->peer);
    if (!channel || !nw_channel_reserve(channel, nw_command_payload_size(command)))
        return NW_ERR_NO_MEMORY;
    if (nw_command_is_answered(command)) {
        const nw_result_t result = ask(win, target, command->size, answer);
        if (result != NW_OK)
            return result;
    } else if (command->kind != NW_COMMAND_SIGNAL && command->kind != NW_COMMAND_LOCK &&
               command->kind != NW_COMMAND_WAKE) {
        target->has_unconfirmed = true;
    }
    if (command->kind == NW_COMMAND_UPDATE)
        target->unconfirmed_bytes += sizeof *command + command->size;
    note_whether_busy(win, target);
    command->window = target->window;
    command->origin = win->rank;
    nw_channel_write(channel, command, payload);
    return NW_OK;
}

static nw_result_t ask_for_confirmation(nw_win_t *win, nw_member_t *target)
{
    const nw_result_t result =
        nw_origin_write(win, target, &(nw_command_t){.kind = NW_COMMAND_FLUSH}, NULL, NULL);
    if (result != NW_ERR_NO_MEMORY)
        target->has_unconfirmed = false;
    return result;
}

static bool is_congested(const nw_member_t *target)
{
    return target->awaited_bytes > MOST_AWAITED_BYTES ||
           nw_channel_is_congested(target->peer->channel);
}

static bool has_room(void *target)
{
    nw_engine_lock();
    const bool must_wait = is_congested(target);
    nw_engine_unlock();
    return !must_wait;
}

nw_result_t nw_origin_send(nw_win_t *win, nw_member_t *target, nw_command_t *command,
                           const void *payload, void *answer)
{
    nw_engine_lock();
    nw_result_t result = NW_OK;
    if (target->unconfirmed_bytes > MOST_UNCONFIRMED_BYTES)
        result = ask_for_confirmation(win, target);
    if (result == NW_OK)
        result = nw_origin_write(win, target, command, payload, answer);
    if (result == NW_OK && win->is_heap)
        nw_channel_push(target->peer->channel);
    const bool must_wait = result == NW_OK && is_congested(target);
    nw_engine_unlock();
    if (must_wait)
        nw_progress_watch("one-sided access", target->peer->number, has_room, target);
    return result;
}

/* It is the oldest of all, unless the peer has postponed commands for another window. */
static question_t *answered_question(const nw_channel_t *channel)
{
    nw_list_t *link = channel->questions.next;
    while (question_at(link)->window != channel->command.window)
        link = link->next;
    return question_at(link);
}

void *nw_origin_sink(const nw_channel_t *channel)
{
    return answered_question(channel)->answer;
}

static nw_result_t explain(nw_win_t *win, const nw_member_t *target, nw_result_t fault)
{
    if (fault == NW_ERR_RANGE)
        return NW_FAIL(fault, "an access fell outside the memory that rank %d has attached",
                       target->rank);
    if (fault == NW_ERR_STATE)
        return NW_FAIL(fault, "rank %d has already freed the window", target->rank);
    return fault == NW_ERR_PEER_GONE ? nw_win_blame(win) : fault;
}

static void run_notification(nw_deferred_t *notification)
{
    question_t *question = NW_CONTAINER_OF(notification, question_t, notification);
    nw_engine_unlock();
    if (question->status.result != NW_OK)
        nw_set_error("an access to rank %d failed: %s", question->status.source,
                     nw_result_name(question->status.result));
    question->notify(question->context, &question->status);
    free(question);
    nw_engine_lock();
}

static void close_question(question_t *question, nw_result_t result)
{
    nw_member_t *target = question->target;
    nw_list_unlink(&question->link);
    if (question->win) {
        target->awaited_bytes -= question->cost;
        if (target->fault == NW_OK)
            target->fault = result;
        question->status = (nw_status_t){.result = target->fault, .source = target->rank};
        target->answered++;
        note_whether_busy(question->win, target);
    }
    if (question->win && question->notify)
        nw_progress_defer(&question->notification);
    else
        free(question);
}

void nw_origin_take_reply(const nw_channel_t *channel)
{
    close_question(answered_question(channel), (nw_result_t)channel->command.value);
}

void nw_origin_abandon(nw_channel_t *channel)
{
    NW_LIST_FOR_EACH(link, &channel->questions)
        close_question(question_at(link), NW_ERR_PEER_GONE);
}

void nw_origin_forget(nw_channel_t *channel, const nw_win_t *win)
{
    NW_LIST_FOR_EACH(link, &channel->questions) {
        question_t *question = question_at(link);
        if (question->win == win) {
            question->win = NULL;
            question->answer = NULL;
        }
    }
}

static nw_result_t begin_wait(nw_win_t *win, nw_member_t *target, bool results_only)
{
    nw_engine_lock();
    const nw_result_t result =
        target->has_unconfirmed && !results_only ? ask_for_confirmation(win, target) : NW_OK;
    nw_channel_push(target->peer->channel);
    nw_engine_unlock();
    return result;
}

static nw_result_t end_wait(nw_win_t *win, nw_member_t *target)
{
    nw_engine_lock();
    const uint64_t asked = target->asked;
    nw_engine_unlock();
    nw_signal_await((nw_awaited_signal_t){&target->answered, asked, target, NULL}, "flush");
    nw_engine_lock();
    const nw_result_t fault = target->fault;
    target->fault = NW_OK;
    note_whether_busy(win, target);
    nw_engine_unlock();
    return explain(win, target, fault);
}

/* All are asked before any is waited for. */
nw_result_t nw_origin_await(nw_win_t *win, int first, int end, bool results_only)
{
    nw_result_t failure = NW_OK;
    for (int pass = 0; pass < 2; pass++) {
        for (nw_member_t *target = &win->members[first]; target < &win->members[end]; target++) {
            if (!target->is_busy)
                continue;
            const nw_result_t result =
                pass == 0 ? begin_wait(win, target, results_only) : end_wait(win, target);
            if (result != NW_OK)
                failure = result;
        }
    }
    return failure;
}

nw_result_t nw_win_notify(nw_win_t *win, int rank, nw_notify_fn *notify, void *context)
{
    if (!notify)
        return NW_FAIL(NW_ERR_ARGUMENT, "the function to notify is NULL");
    nw_result_t result = nw_win_check_epoch(win, rank);
    if (result != NW_OK)
        return result;
    nw_member_t *target = &win->members[rank];
    nw_engine_lock();
    const nw_status_t status = {.result = target->fault, .source = rank};
    const bool is_due = target->answered == target->asked;
    if (!is_due)
        result = ask_for_confirmation(win, target);
    if (!is_due && result == NW_OK) {
        question_t *question = question_at(target->peer->channel->questions.previous);
        question->notify = notify;
        question->context = context;
        question->notification.run = run_notification;
        nw_channel_push(target->peer->channel);
    }
    nw_engine_unlock();
    if (is_due) {
        explain(win, target, status.result);
        notify(context, &status);
    }
    return result;
}
