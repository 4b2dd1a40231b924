/* Deep queues, full transports and flow control. */
#include "tests/conformance/fixture.h"

static size_t small_size(size_t index)
{
    return index % 50 == 0 ? 1000 : index % 60;
}

static void finish_sends(transfer_t *sends, size_t count)
{
    for (size_t i = 0; i < count; i++)
        finish_send(&sends[i]);
}

TEST_CASE(ten_thousand_posted_receives, PAIRS)
{
    const size_t count = scaled(10000, 100);
    transfer_t *receives = new_zeroed(count, sizeof *receives);
    for (size_t i = 0; is_receiver && i < count; i++)
        receives[i] = post_receive(comm, i % 7 ? peer : NW_ANY_SOURCE, (int)i, small_size(i));
    meet();
    for (size_t i = count; is_sender && i-- > 0;)
        send_now(comm, peer, (int)i, small_size(i));
    for (size_t i = 0; is_receiver && i < count; i++)
        finish_receive(&receives[i], peer, (int)i, small_size(i));
    free(receives);
}

/* All are sent before any is received. Each tag then gives its own in order. */
static void send_all_then_receive(size_t count, unsigned flags)
{
    enum {
        TAGS = 100
    };
    uint32_t *numbers = new_zeroed(count, sizeof *numbers);
    nw_request_t **requests = new_zeroed(count, sizeof(nw_request_t *));
    for (uint32_t i = 0; is_sender && i < count; i++) {
        numbers[i] = i;
        const nw_layout_t layout = nw_layout_contiguous(&numbers[i], sizeof i);
        OK(nw_isend_layout(comm, peer, (int)(i % TAGS), &layout, flags, &requests[i]));
        CHECK(requests[i] || !flags);
    }
    meet();
    for (size_t tag = TAGS; is_receiver && tag-- > 0;)
        for (size_t i = tag; i < count; i += TAGS)
            OK(nw_irecv(comm, peer, (int)tag, &numbers[i], sizeof *numbers, &requests[i]));
    OK(nw_waitall(count, requests, NULL));
    for (size_t i = 0; i < count; i++)
        CHECK_EQ(numbers[i], i);
    free(requests);
    free(numbers);
}

TEST_CASE(two_hundred_thousand_pending_sends, PAIRS)
{
    send_all_then_receive(scaled(200000, 200), NW_SEND_SYNC);
}

TEST_CASE(two_hundred_thousand_unexpected_messages, PAIRS)
{
    send_all_then_receive(scaled(200000, 200), 0);
}

/* Needs the default NEARWIRE_UNEXPECTED_LIMIT. Both sides send first, as careless programs do. */
TEST_CASE(small_sends_do_not_wait, PAIRS)
{
    const int count = (int)scaled(2000, 20);
    if (is_receiver)
        stay_away();
    for (int tag = 0; tag < count; tag++)
        send_now(comm, peer, tag, SMALL - (size_t)tag % 2);
    for (int tag = count; tag-- > 0;)
        receive_now(comm, peer, tag, SMALL - (size_t)tag % 2);
}

/* Needs an eager limit below LARGE. A sender may go ahead of a receiver that has kept up so far. */
TEST_CASE(only_a_few_large_sends_end_before_their_receives, PAIRS)
{
    enum {
        COUNT = 40
    };
    transfer_t transfers[COUNT];
    if (is_receiver)
        transfers[0] = post_receive(comm, peer, TAG, LARGE);
    meet();
    if (is_sender)
        send_now(comm, peer, TAG, LARGE);
    if (is_receiver)
        finish_receive(&transfers[0], peer, TAG, LARGE);

    for (int tag = 0; is_sender && tag < COUNT; tag++)
        transfers[tag] = post_send(comm, peer, tag, LARGE, 0);
    meet();
    CHECK(!is_sender || is_pending(&transfers[COUNT - 1].request));
    meet();
    for (int tag = COUNT; is_receiver && tag-- > 0;)
        receive_now(comm, peer, tag, LARGE);
    if (is_sender)
        finish_sends(transfers, COUNT);
}

/* Unscaled, this is more than a receiver holds by default. The barrier must pass all the same. */
TEST_CASE(messages_past_the_limit_match_in_any_order, PAIRS)
{
    enum {
        SIZE = 30000
    };
    const size_t count = scaled(2500, 25);
    char *data = new_pattern(SIZE + count * 7919, seed_of(0, SIZE));
    nw_request_t **requests = new_zeroed(count, sizeof(nw_request_t *));
    for (size_t i = 0; i < count; i++) {
        char *from = data + seed_of((int)i, SIZE) - seed_of(0, SIZE);
        OK(nw_isend(comm, peer, (int)i, from, SIZE, &requests[i]));
    }
    OK(nw_probe(comm, peer, (int)count - 1, NULL));
    transfer_t news = post_send(comm, peer, -2, 0, 0);
    receive_now(comm, peer, -2, 0);
    finish_send(&news);
    meet();
    for (size_t i = count; i-- > 0;)
        receive_now(comm, peer, (int)i, SIZE);
    OK(nw_waitall(count, requests, NULL));
    free(requests);
    free(data);
}

TEST_CASE(large_messages_cross_and_end_in_any_order, PAIRS)
{
    enum {
        COUNT = 24
    };
    transfer_t sends[COUNT];
    transfer_t receives[COUNT];
    const size_t unit = scaled(40000, 2000);
    for (int i = 0; i < COUNT; i++)
        sends[i] = post_send(comm, peer, i, LARGE + (size_t)i * unit, 0);
    for (int i = 0; i < COUNT; i++)
        receives[i * 7 % COUNT] = post_receive(comm, peer, i * 7 % COUNT, LARGE + COUNT * unit);
    for (int i = COUNT; i-- > 0;)
        finish_receive(&receives[i], peer, i, LARGE + (size_t)i * unit);
    finish_sends(sends, COUNT);
}

/* A receiver may fetch what an absent sender has not brought, and must then ignore it. */
TEST_CASE(either_side_may_stay_away, PAIRS)
{
    const size_t size = scaled(3 << 20, LARGE);
    for (int absent = 0; absent < 2; absent++) {
        transfer_t send = post_send(comm, peer, TAG, size, 0);
        OK(nw_probe(comm, peer, TAG, NULL));
        transfer_t receive = post_receive(comm, peer, TAG, size);
        nw_progress();
        if (me == absent)
            stay_away();
        finish_receive(&receive, peer, TAG, size);
        finish_send(&send);
    }
}

TEST_CASE(all_to_all, EVERYONE)
{
    const size_t size = (size_t)nw_size(comm);
    transfer_t *sends = new_zeroed(size, sizeof *sends);
    for (size_t round = 0; round < scaled(60, KIND_COUNT); round++) {
        for (size_t dest = 0; dest < size; dest++)
            sends[dest] = post_send(comm, (int)dest, me, kinds[(round + dest) % KIND_COUNT], 0);
        for (int source = 0; source < (int)size; source++)
            receive_now(comm, source, source, kinds[(round + (size_t)me) % KIND_COUNT]);
        finish_sends(sends, size);
    }
    free(sends);
}

TEST_CASE(a_barrier_waits_for_the_last, EVERYONE)
{
    for (int late = 0; late < nw_size(comm); late += nw_size(comm) - 1) {
        if (me == late) {
            stay_away();
            CHECK(!is_waiting(comm, NW_ANY_SOURCE, late));
        }
        meet();
        if (me != late)
            send_now(comm, late, late, 0);
        for (int source = 0; me == late && source < nw_size(comm); source++)
            if (source != me)
                receive_now(comm, source, late, 0);
    }
}
