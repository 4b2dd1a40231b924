/* Any thread may call anything. */
#include "tests/conformance/fixture.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    THREADS = 4
};

static pthread_barrier_t all_threads;

static void run_together(void (*body)(int thread))
{
    CHECK_EQ(pthread_barrier_init(&all_threads, NULL, THREADS), 0);
    run_threads(THREADS, body);
    pthread_barrier_destroy(&all_threads);
}

static void exchange_on_own_tag(int thread)
{
    for (size_t round = 0; round < scaled(200, KIND_COUNT); round++) {
        const size_t size = kinds[(round + (size_t)thread) % KIND_COUNT];
        transfer_t send = post_send(comm, peer, thread, size, round % 5 ? 0 : NW_SEND_SYNC);
        receive_now(comm, peer, thread, size);
        while (round % 2 && is_pending(&send.request))
            continue;
        finish_send(&send);
    }
}

TEST_CASE(threads_exchange_side_by_side, PAIRS)
{
    run_together(exchange_on_own_tag);
}

static atomic_int *times_received;

static transfer_t receive_anything(bool by_probe)
{
    if (!by_probe)
        return post_receive(comm, NW_ANY_SOURCE, NW_ANY_TAG, LARGE);
    nw_message_t *message = NULL;
    nw_status_t status;
    OK(nw_mprobe(comm, NW_ANY_SOURCE, NW_ANY_TAG, &message, &status));
    transfer_t receive = {.buffer = shaped_new(CUSTOM, status.size, (uint64_t)status.tag)};
    OK(nw_imrecv_layout(message, shaped_layout(receive.buffer), &receive.request));
    return receive;
}

/* A receiving thread sees the messages of each sending thread in their order. */
static void share_messages(int thread)
{
    const int count = (int)scaled(200, KIND_COUNT);
    int least_tags[THREADS] = {0};
    for (int i = 0; is_sender && i < count; i++)
        send_now(comm, peer, i * THREADS + thread, kinds[i % KIND_COUNT]);
    for (int i = 0; is_receiver && i < count; i++) {
        transfer_t receive = receive_anything(thread % 2);
        OK(nw_wait(&receive.request, &receive.status));
        const int tag = receive.status.tag;
        CHECK(tag >= 0 && tag < count * THREADS && tag >= least_tags[tag % THREADS]);
        least_tags[tag % THREADS] = tag + 1;
        finish_receive(&receive, peer, tag, kinds[tag / THREADS % KIND_COUNT]);
        CHECK_EQ(times_received[tag]++, 0);
    }
}

TEST_CASE(threads_get_each_message_once, PAIRS)
{
    times_received = new_zeroed(THREADS * scaled(200, KIND_COUNT), sizeof *times_received);
    run_together(share_messages);
    free(times_received);
}

/* Three threads sleep, each in a different call, until the fourth has done its own work. */
static void block_or_release(int thread)
{
    if (thread == 0) {
        receive_now(comm, peer, THREADS, LARGE);
    } else if (thread == 1) {
        OK(nw_probe(comm, me, THREADS + 1, NULL));
        receive_now(comm, me, THREADS + 1, 8);
    } else if (thread == 2) {
        OK(nw_ssend(comm, peer, THREADS + 2, NULL, 0));
    } else {
        stay_away();
        exchange_on_own_tag(thread);
        stay_away();
        send_now(comm, me, THREADS + 1, 8);
        send_now(comm, peer, THREADS, LARGE);
        receive_now(comm, peer, THREADS + 2, 0);
    }
}

TEST_CASE(threads_that_block_stop_no_other, PAIRS)
{
    run_together(block_or_release);
}

TEST_CASE(threads_that_block_stop_no_other_in_one_rank, ALONE)
{
    run_together(block_or_release);
}

static transfer_t handed[THREADS][2];

static void finish_a_neighbours_requests(int thread)
{
    const int other = (thread + 1) % THREADS;
    for (size_t round = 0; round < scaled(60, KIND_COUNT); round++) {
        const size_t size = kinds[round % KIND_COUNT];
        handed[thread][0] = post_receive(comm, peer, thread, size);
        handed[thread][1] = post_send(comm, peer, thread, size, 0);
        pthread_barrier_wait(&all_threads);
        finish_receive(&handed[other][0], peer, other, size);
        finish_send(&handed[other][1]);
        pthread_barrier_wait(&all_threads);
    }
}

TEST_CASE(threads_finish_each_others_requests, PAIRS)
{
    run_together(finish_a_neighbours_requests);
}

static atomic_int notifications;

static void count_notification(void *context, const nw_status_t *status)
{
    ((transfer_t *)context)->status = *status;
    notifications++;
}

static bool is_notified(void *unused)
{
    (void)unused;
    return notifications == 2;
}

/* No message comes to end these sleeps: only the cancelling does, and what it completes. */
static void sleep_or_cancel(int thread)
{
    if (thread > 0) {
        nw_wait_until(is_notified, NULL);
        return;
    }
    for (int i = 0; i < 2; i++) {
        stay_away();
        nw_cancel(handed[0][i].request);
        nw_request_free(handed[0][i].request);
        handed[0][i].request = NULL;
    }
}

TEST_CASE(threads_are_woken_by_a_cancel, ALONE)
{
    for (int i = 0; i < 2; i++) {
        handed[0][i] = post_receive(comm, me, TAG, 8);
        nw_request_notify(handed[0][i].request, count_notification, &handed[0][i]);
    }
    run_together(sleep_or_cancel);
    finish_cancelled(&handed[0][0]);
    finish_cancelled(&handed[0][1]);
}

static void make_communicators(int thread)
{
    for (unsigned round = 0; round < scaled(60, 3); round++) {
        nw_comm_t *own = duplicate_comm(round * THREADS + (unsigned)thread);
        transfer_t send = post_send(own, peer, TAG, LARGE + (size_t)thread, 0);
        receive_now(own, peer, TAG, LARGE + (size_t)thread);
        finish_send(&send);
        OK(nw_barrier(own));
        nw_comm_free(own);
    }
}

TEST_CASE(threads_make_and_free_communicators, PAIRS)
{
    run_together(make_communicators);
}

static void fail_in_own_way(int thread)
{
    char cause[] = "rank ? is out";
    *strchr(cause, '?') = (char)('1' + thread);
    CHECK_EQ(nw_send(comm, 1 + thread, TAG, NULL, 0), NW_ERR_ARGUMENT);
    pthread_barrier_wait(&all_threads);
    CHECK(strstr(nw_last_error(), cause));
}

TEST_CASE(threads_have_their_own_last_error, ALONE)
{
    run_together(fail_in_own_way);
}
