/* Every byte arrives and no other is touched, whatever the size, the layouts and the timing. */
#include "tests/conformance/fixture.h"

typedef enum timing {
    POSTED_FIRST,
    ARRIVED_FIRST,
    MATCHED_BY_PROBE,
    RACING,
    TIMING_COUNT,
} timing_t;

typedef struct trip {
    size_t size;
    size_t capacity;
    shape_t from;
    shape_t to;
    unsigned flags;
    timing_t timing;
} trip_t;

static void start_receive(transfer_t *receive, const trip_t *trip, int tag)
{
    nw_status_t status = {NW_OK, peer, tag, trip->size};
    nw_message_t *message = NULL;
    if (trip->timing == ARRIVED_FIRST)
        OK(nw_probe(comm, peer, tag, &status));
    if (trip->timing == MATCHED_BY_PROBE)
        OK(nw_mprobe(comm, peer, tag, &message, &status));
    CHECK_STATUS(status, NW_OK, peer, tag, trip->size);

    receive->buffer = shaped_new(trip->to, trip->capacity, ~(uint64_t)tag);
    nw_layout_t layout = *shaped_layout(receive->buffer);
    if (message)
        OK(nw_imrecv_layout(message, &layout, &receive->request));
    else
        OK(nw_irecv_layout(comm, peer, tag, &layout, &receive->request));
    explicit_bzero(&layout, sizeof layout);
}

static void start_send(transfer_t *send, const trip_t *trip, int tag)
{
    send->seed = seed_of(tag, trip->size);
    send->buffer = shaped_new(trip->from, trip->size, (uint64_t)tag);
    shaped_fill(send->buffer, send->seed);
    nw_layout_t layout = *shaped_layout(send->buffer);
    OK(nw_isend_layout(comm, peer, tag, &layout, trip->flags, &send->request));
    explicit_bzero(&layout, sizeof layout);
}

/* The tag also picks the variants of the layouts. */
static void carry(trip_t trip, int tag)
{
    if (!is_sampled())
        return;
    note_case("tag %d, %zu bytes of shape %d into %zu of shape %d, flags %u, timing %d", tag,
              trip.size, trip.from, trip.capacity, trip.to, trip.flags, trip.timing);
    const bool sends = is_sender;
    const bool receives = is_receiver;
    transfer_t send = {0};
    transfer_t receive = {0};
    if (receives && trip.timing == POSTED_FIRST)
        start_receive(&receive, &trip, tag);
    if (trip.timing == POSTED_FIRST)
        meet();
    if (sends)
        start_send(&send, &trip, tag);
    if (receives && trip.timing != POSTED_FIRST)
        start_receive(&receive, &trip, tag);
    if (sends)
        finish_send(&send);
    if (receives)
        finish_receive(&receive, peer, tag, trip.size);
}

static void carry_at_any_time(trip_t trip, int *tag)
{
    for (trip.timing = 0; trip.timing < TIMING_COUNT; trip.timing++)
        carry(trip, ++*tag);
}

static void carry_every_size(void)
{
    int tag = 0;
    for (size_t size = 0; size < 300; size++)
        carry((trip_t){size, size + size % 3, .timing = (timing_t)(size % 2)}, ++tag);
    for (size_t power = 512; power <= scaled(4 << 20, 128 << 10); power *= 2)
        for (size_t size = power - 1; size <= power + 1; size++)
            carry_at_any_time((trip_t){.size = size, .capacity = size}, &tag);
}

static void carry_between_all_shapes(void)
{
    const size_t sizes[] = {0, 1, 36, 240, 3840, 30720, 33600, scaled(16, 2) * 40320};
    int tag = 0;
    for (size_t i = 0; i < NW_COUNT_OF(sizes); i++)
        for (shape_t from = 0; from < SHAPE_COUNT; from++)
            for (shape_t to = 0; to < SHAPE_COUNT; to++)
                carry_at_any_time((trip_t){sizes[i], sizes[i], from, to, .flags = 0}, &tag);
}

static void carry_into_other_sizes(unsigned flags)
{
    int tag = 0;
    for (size_t kind = 1; kind < KIND_COUNT; kind++) {
        const size_t size = kinds[kind];
        const size_t capacities[] = {0, 1, size / 2, size - 1, size + 1, 2 * size};
        for (size_t i = 0; i < NW_COUNT_OF(capacities); i++)
            for (shape_t to = 0; to < SHAPE_COUNT; to++)
                carry_at_any_time((trip_t){size, capacities[i], tag % 8 ? VECTORED : CONTIGUOUS, to,
                                           .flags = flags},
                                  &tag);
    }
}

TEST_CASE(sizes, PAIRS)
{
    carry_every_size();
}

TEST_CASE(layouts, PAIRS)
{
    carry_between_all_shapes();
}

TEST_CASE(short_and_long_receives, PAIRS)
{
    carry_into_other_sizes(0);
    carry_into_other_sizes(NW_SEND_SYNC);
}

TEST_CASE(messages_to_oneself, ALONE)
{
    carry_every_size();
    carry_between_all_shapes();
    carry_into_other_sizes(NW_SEND_SYNC);
}

TEST_CASE(blocking_calls, PAIRS)
{
    for (size_t size = 0; size <= scaled(8 << 20, LARGE); size += size / 2 + 1) {
        note_case("%zu bytes", size);
        if (is_sender)
            send_now(comm, peer, TAG, size);
        receive_now(comm, peer, is_sender ? OTHER_TAG : TAG, size);
        if (is_receiver)
            send_now(comm, peer, OTHER_TAG, size);
    }
}

TEST_CASE(truncation_names_the_sizes, PAIRS)
{
    if (is_sender) {
        send_now(comm, peer, TAG, 300);
        send_now(comm, peer, TAG, 301);
        send_now(comm, peer, TAG, 0);
        return;
    }
    char room[100];
    nw_status_t status;
    FAILS(nw_recv(comm, peer, TAG, room, sizeof room, &status), NW_ERR_TRUNCATED,
          "from rank 0 with tag 5 has 300 bytes, but the receive has room for only 100");
    CHECK_STATUS(status, NW_ERR_TRUNCATED, peer, TAG, 300);
    CHECK(has_pattern(room, sizeof room, seed_of(TAG, 300)));

    nw_message_t *message = NULL;
    OK(nw_mprobe(comm, peer, TAG, &message, NULL));
    FAILS(nw_mrecv(message, NULL, 0, NULL), NW_ERR_TRUNCATED, "has 301 bytes");
    OK(nw_recv(comm, peer, TAG, NULL, 0, NULL));
}

/* Ranges start and end anywhere, and come in any order. */
TEST_CASE(packing_by_hand, ALONE)
{
    enum {
        SIZE = 4800,
        RANGE = 97,
        RANGES = SIZE / RANGE + 1,
    };
    for (uint64_t variant = 0; variant < scaled(100, 10); variant++) {
        note_case("variant %d", (int)variant);
        shaped_t *from = shaped_new((shape_t)(variant % SHAPE_COUNT), SIZE, variant);
        shaped_t *to = shaped_new((shape_t)(variant / SHAPE_COUNT % SHAPE_COUNT), SIZE, ~variant);
        shaped_fill(from, variant);
        for (size_t i = 0; i < RANGES; i++) {
            const size_t offset = i * 37 % RANGES * RANGE;
            const size_t size = nw_min_size(RANGE, SIZE - offset);
            char *packed = new_blank(size + 1);
            nw_layout_pack(shaped_layout(from), offset, packed, size);
            CHECK(has_pattern(packed, size, variant + offset) && is_blank(packed + size, 1));
            nw_layout_unpack(shaped_layout(to), offset, packed, size);
            free(packed);
        }
        CHECK(shaped_close(from, SIZE, variant));
        CHECK(shaped_close(to, SIZE, variant));
    }
}

TEST_CASE(a_send_may_repeat_its_bytes, PAIRS)
{
    const struct iovec twice[] = {{"ab", 2}, {NULL, 0}, {"abc", 3}};
    const struct {
        nw_layout_t layout;
        const char *text;
    } cases[] = {
        {nw_layout_strided("xy", 3, 2, 0), "xyxyxy"},
        {nw_layout_strided("abcde", 3, 3, 1), "abcbcdcde"},
        {nw_layout_vectored(twice, NW_COUNT_OF(twice)), "ababc"},
        {nw_layout_strided(NULL, 0, 8, 16), ""},
        {nw_layout_strided(NULL, 8, 0, 16), ""},
        {nw_layout_vectored(NULL, 0), ""},
    };
    for (size_t i = 0; i < NW_COUNT_OF(cases); i++) {
        char text[16] = "";
        nw_request_t *request = NULL;
        if (is_sender)
            OK(nw_isend_layout(comm, peer, TAG, &cases[i].layout, 0, &request));
        else
            OK(nw_irecv(comm, peer, TAG, text, sizeof text - 1, &request));
        OK(nw_wait(&request, NULL));
        CHECK(is_sender || strcmp(text, cases[i].text) == 0);
    }
}
