/* When a request completes, and the ways to end one. */
#include "tests/conformance/fixture.h"

#include <stdatomic.h>
#include <unistd.h>

TEST_CASE(a_synchronous_send_waits_for_its_receive, PAIRS)
{
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        note_case("%zu bytes", kinds[kind]);
        if (is_sender) {
            transfer_t send = post_send(comm, peer, TAG, kinds[kind], NW_SEND_SYNC);
            meet();
            CHECK(is_pending(&send.request));
            meet();
            finish_send(&send);
        } else {
            OK(nw_probe(comm, peer, TAG, NULL));
            meet();
            meet();
            receive_now(comm, peer, TAG, kinds[kind]);
        }
    }
}

TEST_CASE(so_does_a_blocking_one, PAIRS)
{
    if (is_sender) {
        OK(nw_ssend(comm, peer, TAG, NULL, 0));
        send_now(comm, peer, OTHER_TAG, 1);
        return;
    }
    OK(nw_probe(comm, peer, TAG, NULL));
    stay_away();
    CHECK(!is_waiting(comm, peer, OTHER_TAG));
    receive_now(comm, peer, TAG, 0);
    receive_now(comm, peer, OTHER_TAG, 1);
}

TEST_CASE(testing_alone_completes_requests, PAIRS)
{
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        transfer_t receive = post_receive(comm, peer, TAG, LARGE);
        CHECK(is_pending(&receive.request) && receive.request);
        meet();
        transfer_t send = post_send(comm, peer, TAG, kinds[kind], 0);
        for (bool done = false; !done;)
            OK(nw_test(&receive.request, &done, &receive.status));
        while (is_pending(&send.request))
            continue;
        CHECK(!send.request && !receive.request);
        finish_send(&send);
        finish_receive(&receive, peer, TAG, kinds[kind]);
    }
}

TEST_CASE(a_null_request_has_succeeded, ALONE)
{
    nw_request_t *request = NULL;
    nw_status_t statuses[2] = {{.result = NW_ERR_STATE, .size = 1}, {.result = NW_ERR_STATE}};
    bool done = false;
    OK(nw_wait(&request, &statuses[0]));
    OK(nw_test(&request, &done, &statuses[1]));
    CHECK(done && statuses[0].size == 0);
    OK(statuses[0].result);
    OK(statuses[1].result);
    OK(nw_waitall(0, NULL, NULL));
    nw_cancel(NULL);
    nw_request_free(NULL);
}

TEST_CASE(waitall_goes_on_after_a_failure, PAIRS)
{
    if (is_sender) {
        send_now(comm, peer, 0, 20);
        stay_away();
        send_now(comm, peer, 2, 10);
        return;
    }
    transfer_t receives[3];
    nw_request_t *requests[4] = {0};
    nw_status_t statuses[4];
    for (int tag = 0; tag < 3; tag++) {
        receives[tag] = post_receive(comm, peer, tag, 10);
        requests[tag] = receives[tag].request;
    }
    nw_cancel(requests[1]);
    FAILS(nw_waitall(4, requests, statuses), NW_ERR_CANCELLED, "cancelled");
    for (int tag = 0; tag < 3; tag++) {
        receives[tag].request = requests[tag];
        receives[tag].status = statuses[tag];
        CHECK(!requests[tag]);
    }
    finish_receive(&receives[0], peer, 0, 20);
    finish_cancelled(&receives[1]);
    finish_receive(&receives[2], peer, 2, 10);
    OK(statuses[3].result);
}

TEST_CASE(a_cancelled_receive_leaves_its_place_to_the_next, PAIRS)
{
    if (is_sender) {
        meet();
        send_now(comm, peer, TAG, 1);
        send_now(comm, peer, TAG, 2);
        return;
    }
    transfer_t receives[6];
    for (int i = 0; i < 6; i++)
        receives[i] = post_receive(comm, i & 1 ? NW_ANY_SOURCE : peer, i & 2 ? NW_ANY_TAG : TAG, 9);
    static const int cancelled[] = {2, 0, 5, 3};
    for (size_t i = 0; i < NW_COUNT_OF(cancelled); i++) {
        nw_cancel(receives[cancelled[i]].request);
        nw_cancel(receives[cancelled[i]].request);
    }
    meet();
    finish_receive(&receives[4], peer, TAG, 2);
    finish_receive(&receives[1], peer, TAG, 1);
    for (size_t i = 0; i < NW_COUNT_OF(cancelled); i++)
        finish_cancelled(&receives[cancelled[i]]);
}

/* Both messages match before the barrier, or a cancel could overtake the peer's receive. */
TEST_CASE(a_matched_request_cannot_be_cancelled, PAIRS)
{
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        transfer_t send = post_send(comm, peer, TAG, kinds[kind], NW_SEND_SYNC);
        nw_message_t *message = NULL;
        OK(nw_mprobe(comm, peer, TAG, &message, NULL));
        meet();
        transfer_t receive = {.buffer = shaped_new(CONTIGUOUS, LARGE, kind)};
        OK(nw_imrecv_layout(message, shaped_layout(receive.buffer), &receive.request));
        nw_cancel(receive.request);
        meet();
        nw_cancel(send.request);
        finish_receive(&receive, peer, TAG, kinds[kind]);
        finish_send(&send);
    }
}

/* The receiver stays away, so that some of the sends are likely to be still here. */
TEST_CASE(a_send_is_either_cancelled_or_delivered, PAIRS)
{
    const size_t count = scaled(3000, 30);
    bool *is_delivered = new_zeroed(count, sizeof *is_delivered);
    transfer_t *transfers = new_zeroed(count, sizeof *transfers);
    if (is_receiver)
        stay_away();
    for (size_t i = 0; is_sender && i < count; i++)
        transfers[i] = post_send(comm, peer, (int)i, kinds[i % 4], 0);
    for (size_t i = 0; is_sender && i < count; i += 3)
        nw_cancel(transfers[i].request);
    for (size_t i = 0; is_receiver && i < count; i++)
        transfers[i] = post_receive(comm, peer, (int)i, SMALL);

    for (size_t i = 0; is_sender && i < count; i++) {
        const nw_result_t result = nw_wait(&transfers[i].request, NULL);
        is_delivered[i] = result == NW_OK;
        CHECK(is_delivered[i] || (result == NW_ERR_CANCELLED && i % 3 == 0));
        finish_send(&transfers[i]);
    }
    if (is_sender)
        OK(nw_send(comm, peer, -2, is_delivered, count));
    else
        OK(nw_recv(comm, peer, -2, is_delivered, count, NULL));
    for (size_t i = 0; is_receiver && i < count; i++) {
        if (is_delivered[i]) {
            finish_receive(&transfers[i], peer, (int)i, kinds[i % 4]);
        } else {
            nw_cancel(transfers[i].request);
            finish_cancelled(&transfers[i]);
        }
    }
    free(transfers);
    free(is_delivered);
}

/* A synchronous send has ended by the time that its receiver answers. */
TEST_CASE(a_freed_request_goes_on, PAIRS)
{
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        if (is_sender) {
            transfer_t send = post_send(comm, peer, TAG, kinds[kind], kind % 2 ? NW_SEND_SYNC : 0);
            nw_request_free(send.request);
            send.request = NULL;
            receive_now(comm, peer, OTHER_TAG, 0);
            finish_send(&send);
        } else {
            receive_now(comm, peer, TAG, kinds[kind]);
            send_now(comm, peer, OTHER_TAG, 0);
        }
    }
    static char first;
    nw_request_t *request = NULL;
    OK(nw_irecv(comm, peer, TAG, &first, 1, &request));
    nw_request_free(request);
    send_now(comm, peer, TAG, 1);
    send_now(comm, peer, TAG, 2);
    receive_now(comm, peer, TAG, 2);
    CHECK(has_pattern(&first, 1, seed_of(TAG, 1)));
}

typedef struct watch {
    transfer_t transfer;
    atomic_int calls;
} watch_t;

static void record(void *context, const nw_status_t *status)
{
    watch_t *watch = context;
    CHECK(status->result != NW_ERR_TRUNCATED || strstr(nw_last_error(), "room for only"));
    watch->transfer.status = *status;
    watch->calls++;
}

static bool was_called(void *watch)
{
    return ((watch_t *)watch)->calls > 0;
}

static void start_watching(watch_t *watch, bool frees_first)
{
    nw_request_notify(watch->transfer.request, record, watch);
    if (frees_first) {
        nw_request_free(watch->transfer.request);
        watch->transfer.request = NULL;
    }
}

static void stop_watching(watch_t *watch)
{
    nw_wait_until(was_called, watch);
    nw_request_free(watch->transfer.request);
    watch->transfer.request = NULL;
    meet();
    CHECK_EQ(watch->calls, 1);
}

TEST_CASE(a_notification_comes_once, PAIRS)
{
    for (size_t i = 0; i < 2 * KIND_COUNT; i++) {
        const size_t size = kinds[i / 2];
        watch_t receive = {.transfer = post_receive(comm, peer, TAG, i % 3 ? size : size / 2)};
        start_watching(&receive, i % 2);
        CHECK_EQ(receive.calls, 0);
        meet();
        watch_t send = {.transfer = post_send(comm, peer, TAG, size, 0)};
        start_watching(&send, i % 2);
        stop_watching(&send);
        stop_watching(&receive);
        OK(send.transfer.status.result);
        finish_send(&send.transfer);
        finish_receive(&receive.transfer, peer, TAG, size);
    }
}

TEST_CASE(an_ended_request_notifies_at_once, ALONE)
{
    watch_t nothing = {.transfer.status.result = NW_ERR_STATE};
    start_watching(&nothing, false);
    CHECK_EQ(nothing.calls, 1);
    OK(nothing.transfer.status.result);

    watch_t before = {.transfer = post_receive(comm, me, TAG, 1)};
    watch_t after = {.transfer = post_receive(comm, me, TAG, 1)};
    start_watching(&before, false);
    nw_cancel(before.transfer.request);
    nw_cancel(after.transfer.request);
    start_watching(&after, false);
    CHECK_EQ(after.calls, 1);
    stop_watching(&before);
    stop_watching(&after);
    finish_cancelled(&before.transfer);
    finish_cancelled(&after.transfer);
}

typedef struct rally {
    size_t ball;
    size_t returned;
    atomic_size_t strokes_left;
} rally_t;

static void await_ball(rally_t *rally);

static void return_ball(void *context, const nw_status_t *status)
{
    rally_t *rally = context;
    OK(status->result);
    CHECK_EQ(rally->ball, rally->strokes_left);
    rally->returned = rally->ball - is_sender;
    nw_request_t *request = NULL;
    if (rally->returned > 0)
        OK(nw_isend(comm, peer, TAG, &rally->returned, sizeof rally->returned, &request));
    nw_request_free(request);
    if (--rally->strokes_left > 0)
        await_ball(rally);
}

static void await_ball(rally_t *rally)
{
    nw_request_t *request = NULL;
    OK(nw_irecv(comm, peer, TAG, &rally->ball, sizeof rally->ball, &request));
    nw_request_notify(request, return_ball, rally);
    nw_request_free(request);
}

static bool is_over(void *rally)
{
    return ((rally_t *)rally)->strokes_left == 0;
}

TEST_CASE(notifications_may_start_operations, PAIRS)
{
    const size_t strokes = scaled(300, 5);
    rally_t rally = {.strokes_left = strokes};
    await_ball(&rally);
    if (is_sender)
        OK(nw_send(comm, peer, TAG, &strokes, sizeof strokes));
    nw_wait_until(is_over, &rally);
    meet();
}

static bool has_message(void *tag)
{
    return is_waiting(comm, peer, *(const int *)tag);
}

TEST_CASE(a_message_ends_a_sleep, PAIRS)
{
    int tag = TAG;
    if (is_sender) {
        stay_away();
        send_now(comm, peer, tag, LARGE);
    } else {
        nw_wait_until(has_message, &tag);
        stay_away();
        receive_now(comm, peer, tag, LARGE);
    }
}

TEST_CASE(progress_alone_moves_messages, PAIRS)
{
    watch_t watch = {.transfer = is_sender ? post_send(comm, peer, TAG, LARGE, 0)
                                           : post_receive(comm, peer, TAG, LARGE)};
    start_watching(&watch, true);
    for (bool has_moved = true; !was_called(&watch); CHECK(has_moved || !was_called(&watch)))
        has_moved = nw_progress();
    if (is_sender)
        finish_send(&watch.transfer);
    else
        finish_receive(&watch.transfer, peer, TAG, LARGE);
}

static bool count_down(void *calls_left)
{
    --*(int *)calls_left;
    return false;
}

static bool has_run_out(void *calls_left)
{
    return *(const int *)calls_left <= 0;
}

TEST_CASE(polls_call_the_idle_hook, ALONE)
{
    int calls_left = 3;
    nw_set_idle_hook(count_down, &calls_left);
    transfer_t receive = post_receive(comm, me, TAG, 8);
    nw_progress();
    CHECK(!is_waiting(comm, me, OTHER_TAG) && is_pending(&receive.request));
    CHECK_EQ(calls_left, 0);
    nw_cancel(receive.request);
    finish_cancelled(&receive);
    /* No wait here is long enough to be idle. */
    for (calls_left = 1; !has_run_out(&calls_left); receive_now(comm, me, TAG, 8))
        send_now(comm, me, TAG, 8);
    nw_set_idle_hook(NULL, NULL);
}

static bool count_down_as_busy(void *calls_left)
{
    return !count_down(calls_left);
}

TEST_CASE(a_lazy_hook_is_still_called_and_a_busy_one_always, ALONE)
{
    int calls_left = 2;
    nw_set_idle_hook(count_down, &calls_left);
    nw_set_idle_hook_lazy(true);
    for (int i = 0; i < 32; i++)
        nw_progress();
    CHECK(has_run_out(&calls_left));
    nw_set_idle_hook(count_down_as_busy, &calls_left);
    nw_progress();
    nw_set_idle_hook_lazy(true);
    calls_left = 32;
    for (int i = 0; i < 32; i++)
        nw_progress();
    CHECK(has_run_out(&calls_left));
    nw_set_idle_hook(NULL, NULL);
}

TEST_CASE(a_lazy_hook_is_called_in_every_poll_between_other_work, ALONE)
{
    int calls_left = 0;
    nw_set_idle_hook(count_down, &calls_left);
    nw_set_idle_hook_lazy(true);
    for (int i = 0; i < 40; i++) {
        calls_left = 1;
        CHECK(!is_waiting(comm, me, TAG) && has_run_out(&calls_left));
        usleep(100);
    }
    nw_set_idle_hook(NULL, NULL);
}

TEST_CASE(a_tight_loop_of_probes_calls_a_lazy_hook_and_misses_nothing, ALONE)
{
    int calls_left = 0;
    nw_set_idle_hook(count_down, &calls_left);
    nw_set_idle_hook_lazy(true);
    for (int round = 0; round < 100; round++) {
        calls_left = 2;
        for (int i = 0; i < 128 + round; i++)
            CHECK(!is_waiting(comm, me, TAG));
        CHECK(has_run_out(&calls_left));
        send_now(comm, me, TAG, 8);
        CHECK(is_waiting(comm, me, TAG));
        receive_now(comm, me, TAG, 8);
    }
    nw_set_idle_hook(NULL, NULL);
}

/* A host may start collectives from its hook, which all ranks must do in one order. */
TEST_CASE(starting_an_operation_never_calls_the_idle_hook, ALONE)
{
    int calls_left = 1;
    nw_set_idle_hook(count_down, &calls_left);
    for (int i = 0; i < 70000; i++) {
        nw_request_t *request = NULL;
        OK(nw_collective_start(comm, &(nw_collective_t){.kind = NW_COLL_BARRIER}, &request));
        CHECK(!request);
    }
    for (int i = 0; i < 100; i++)
        send_now(comm, me, TAG, 8);
    CHECK_EQ(calls_left, 1);
    nw_set_idle_hook(NULL, NULL);
    for (int i = 0; i < 100; i++)
        receive_now(comm, me, TAG, 8);
}

/* With no message on its way, only the hook can end the first wait. */
TEST_CASE(waits_call_the_idle_hook, PAIRS)
{
    int calls_left = 3;
    nw_set_idle_hook(count_down, &calls_left);
    nw_wait_until(has_run_out, &calls_left);
    nw_set_idle_hook(NULL, NULL);
    calls_left = 1;
    if (is_sender)
        stay_away();
    meet();
    CHECK_EQ(calls_left, 1);
}
