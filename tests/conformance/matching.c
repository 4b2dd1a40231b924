/* Which message goes to which receive. */
#include "tests/conformance/fixture.h"

#include <limits.h>

enum {
    FIRST_LAP = 0,
    LAPS = 2
};

/* In the first lap the receives are posted before the messages are sent, and then after. */
static void send_in_lap(int lap, const int *tags, const size_t *sizes, size_t count)
{
    transfer_t *sends = new_zeroed(count, sizeof *sends);
    if (lap == FIRST_LAP)
        meet();
    for (size_t i = 0; i < count; i++)
        sends[i] = post_send(comm, peer, tags[i], sizes[i], 0);
    if (lap != FIRST_LAP)
        meet();
    for (size_t i = 0; i < count; i++)
        finish_send(&sends[i]);
    free(sends);
}

typedef struct wanted {
    int source;
    int tag;
    size_t gets; /* the index of the message */
} wanted_t;

static void receive_in_lap(int lap, const wanted_t *wanted, const int *tags, const size_t *sizes,
                           size_t count)
{
    transfer_t *receives = new_zeroed(count, sizeof *receives);
    if (lap != FIRST_LAP)
        meet();
    for (size_t i = 0; i < count; i++)
        receives[i] = post_receive(comm, wanted[i].source, wanted[i].tag, LARGE);
    if (lap == FIRST_LAP)
        meet();
    for (size_t i = count; i-- > 0;) {
        note_case("lap %d, receive %zu", lap, i);
        finish_receive(&receives[i], peer, tags[wanted[i].gets], sizes[wanted[i].gets]);
    }
    free(receives);
}

static void expect_matches(const int *tags, const size_t *sizes, const wanted_t *wanted,
                           size_t count)
{
    for (int lap = FIRST_LAP; lap < LAPS; lap++) {
        if (is_sender)
            send_in_lap(lap, tags, sizes, count);
        else
            receive_in_lap(lap, wanted, tags, sizes, count);
    }
}

TEST_CASE(no_size_overtakes_another, PAIRS)
{
    enum {
        COUNT = 2 * KIND_COUNT * KIND_COUNT
    };
    int tags[COUNT];
    size_t sizes[COUNT];
    wanted_t wanted[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        tags[i] = TAG;
        sizes[i] = kinds[i % 2 ? i / 2 % KIND_COUNT : i / 2 / KIND_COUNT];
        wanted[i] = (wanted_t){i % 3 ? 0 : NW_ANY_SOURCE, i % 5 ? TAG : NW_ANY_TAG, i};
    }
    expect_matches(tags, sizes, wanted, COUNT);
}

TEST_CASE(the_earliest_match_wins, PAIRS)
{
    static const int tags[] = {1, 2, 1, 3, 2, 1, 3, 2};
    static const size_t sizes[] = {1, LARGE, 3, 4, 5, SMALL, 7, 8};
    static const wanted_t wanted[] = {
        {0, 3, 3},
        {NW_ANY_SOURCE, 2, 1},
        {0, NW_ANY_TAG, 0},
        {0, 1, 2},
        {NW_ANY_SOURCE, NW_ANY_TAG, 4},
        {0, 2, 7},
        {NW_ANY_SOURCE, 3, 6},
        {0, NW_ANY_TAG, 5},
    };
    expect_matches(tags, sizes, wanted, NW_COUNT_OF(wanted));
}

TEST_CASE(negative_tags_match_only_by_value, PAIRS)
{
    static const int tags[] = {-2, INT_MIN + 1, 0, INT_MAX, 1 << 16, -2};
    static const size_t sizes[] = {1, LARGE, 3, 4, 5, 6};
    static const wanted_t wanted[] = {
        {0, 1 << 16, 4},     {NW_ANY_SOURCE, NW_ANY_TAG, 2}, {0, NW_ANY_TAG, 3},
        {0, INT_MIN + 1, 1}, {NW_ANY_SOURCE, -2, 0},         {0, -2, 5},
    };
    expect_matches(tags, sizes, wanted, NW_COUNT_OF(wanted));
}

TEST_CASE(any_source_keeps_each_senders_order, EVERYONE)
{
    const int count = (int)scaled(300, 12);
    if (me != 0) {
        for (int tag = 0; tag < count; tag++)
            send_now(comm, 0, tag, kinds[(tag + me) % KIND_COUNT]);
        return;
    }
    int *next_tags = new_zeroed((size_t)nw_size(comm), sizeof *next_tags);
    for (int i = 0; i < count * (nw_size(comm) - 1); i++) {
        transfer_t receive = post_receive(comm, NW_ANY_SOURCE, NW_ANY_TAG, LARGE);
        OK(nw_wait(&receive.request, &receive.status));
        const int source = receive.status.source;
        CHECK(source > 0 && source < nw_size(comm));
        const int tag = next_tags[source]++;
        finish_receive(&receive, source, tag, kinds[(tag + source) % KIND_COUNT]);
    }
    free(next_tags);
}

TEST_CASE(a_named_source_is_the_only_one, EVERYONE)
{
    transfer_t send = post_send(comm, 0, TAG, (size_t)me, 0);
    for (int source = 0; me == 0 && source < nw_size(comm); source++)
        OK(nw_probe(comm, source, TAG, NULL));
    for (int source = nw_size(comm); me == 0 && source-- > 0;)
        receive_now(comm, source, TAG, (size_t)source);
    finish_send(&send);
}

TEST_CASE(a_probe_leaves_the_message, PAIRS)
{
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        CHECK(!is_waiting(comm, NW_ANY_SOURCE, NW_ANY_TAG));
        meet();
        if (is_sender) {
            transfer_t send = post_send(comm, peer, TAG, kinds[kind], 0);
            send_now(comm, peer, OTHER_TAG, 1);
            finish_send(&send);
        } else {
            while (!is_waiting(comm, peer, TAG))
                continue;
            receive_now(comm, peer, OTHER_TAG, 1);
            CHECK(is_waiting(comm, peer, TAG));
            receive_now(comm, peer, TAG, kinds[kind]);
        }
    }
}

static void probe_in_every_way(size_t size)
{
    nw_status_t status;
    OK(nw_probe(comm, NW_ANY_SOURCE, OTHER_TAG, &status));
    CHECK_STATUS(status, NW_OK, peer, OTHER_TAG, 1);
    for (int pattern = 0; pattern < 4; pattern++) {
        bool found = false;
        status = (nw_status_t){0};
        OK(nw_iprobe(comm, pattern & 1 ? NW_ANY_SOURCE : peer, pattern & 2 ? NW_ANY_TAG : TAG,
                     &found, &status));
        CHECK(found);
        CHECK_STATUS(status, NW_OK, peer, TAG, size);
    }
    CHECK(!is_waiting(comm, me, NW_ANY_TAG) && !is_waiting(comm, peer, OTHER_TAG + 1));
}

TEST_CASE(a_probe_shows_the_earliest_match, PAIRS)
{
    transfer_t sends[2];
    if (is_sender) {
        sends[0] = post_send(comm, peer, TAG, LARGE, 0);
        sends[1] = post_send(comm, peer, OTHER_TAG, 1, 0);
        finish_send(&sends[0]);
        finish_send(&sends[1]);
        return;
    }
    probe_in_every_way(LARGE);
    receive_now(comm, peer, OTHER_TAG, 1);
    receive_now(comm, peer, TAG, LARGE);
}

static nw_message_t *take_by_probe(size_t kind)
{
    nw_message_t *message = NULL;
    nw_status_t status;
    if (kind % 2)
        OK(nw_mprobe(comm, NW_ANY_SOURCE, TAG, &message, &status));
    while (!message)
        OK(nw_improbe(comm, peer, NW_ANY_TAG, &message, &status));
    CHECK_STATUS(status, NW_OK, peer, TAG, kinds[kind]);
    return message;
}

TEST_CASE(a_matched_probe_hides_the_message, PAIRS)
{
    if (is_sender) {
        static const int tags[KIND_COUNT] = {TAG, TAG, TAG, TAG, TAG, TAG};
        send_in_lap(FIRST_LAP, tags, kinds, KIND_COUNT);
        return;
    }
    meet();
    nw_message_t *messages[KIND_COUNT];
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        messages[kind] = take_by_probe(kind);

    nw_message_t *none = messages[0];
    OK(nw_improbe(comm, NW_ANY_SOURCE, NW_ANY_TAG, &none, NULL));
    CHECK(!none);
    transfer_t thief = post_receive(comm, peer, TAG, LARGE);
    for (size_t kind = KIND_COUNT; kind-- > 0;) {
        transfer_t receive = {.buffer = shaped_new(CONTIGUOUS, LARGE, kind)};
        OK(nw_mrecv(messages[kind], shaped_layout(receive.buffer)->base, LARGE, &receive.status));
        finish_receive(&receive, peer, TAG, kinds[kind]);
    }
    nw_cancel(thief.request);
    finish_cancelled(&thief);
}
