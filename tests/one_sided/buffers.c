/* Buffers from nw_alloc, in messages and in windows. */
#include "tests/conformance/fixture.h"

static void *new_buffer(bool is_shareable, size_t size)
{
    void *buffer = is_shareable ? nw_alloc(size) : malloc(size);
    CHECK(buffer && (!is_shareable || (uintptr_t)buffer % 64 == 0));
    return memset(buffer, BLANK, size);
}

static void free_buffer(bool is_shareable, void *buffer)
{
    (is_shareable ? nw_free : free)(buffer);
}

/* Bit 0 of `sides` is for the first rank's buffer, and bit 1 for the other's. */
static void bounce(unsigned sides, size_t size, size_t rounds)
{
    const bool is_shareable = sides >> me & 1;
    char *buffer = new_buffer(is_shareable, size + 2);
    for (size_t round = 0; round < rounds; round++) {
        const uint64_t seed = seed_of((int)round, size);
        nw_request_t *send = NULL;
        if (round % 2 != (size_t)me) {
            OK(nw_recv(comm, peer, TAG, buffer + 1, size, NULL));
            CHECK(has_pattern(buffer + 1, size, seed));
            CHECK(is_blank(buffer, 1) && is_blank(buffer + 1 + size, 1));
            continue;
        }
        fill_pattern(buffer + 1, size, seed);
        OK(nw_isend(comm, peer, TAG, buffer + 1, size, &send));
        if (round == 2 && size == LARGE)
            stay_away();
        OK(nw_wait(&send, NULL));
    }
    free_buffer(is_shareable, buffer);
}

/* The largest has an arena to itself, so its address comes back with other memory behind it. */
TEST_CASE(messages_from_and_to_shareable_buffers, PAIRS)
{
    for (unsigned sides = 1; sides <= 3; sides++) {
        note_case("sides %u", sides);
        bounce(sides, 100, 2);
        bounce(sides, LARGE, scaled(200, 4));
        bounce(sides, 1 << 20, scaled(8, 2));
        bounce(sides, scaled(17 << 20, LARGE + 1), 1);
    }
}

TEST_CASE(a_shareable_buffer_is_scattered_or_truncated, PAIRS)
{
    char *data = nw_alloc(LARGE);
    fill_pattern(data, LARGE, seed_of(TAG, LARGE));
    for (shape_t shape = 0; shape < SHAPE_COUNT; shape++) {
        nw_request_t *request = NULL;
        const size_t capacity = shape % 2 ? LARGE : 5000;
        shaped_t *buffer = shaped_new(shape, capacity, 1);
        OK(nw_irecv_layout(comm, peer, TAG, shaped_layout(buffer), &request));
        OK(nw_send(comm, peer, TAG, data, LARGE));
        CHECK_EQ(nw_wait(&request, NULL), capacity < LARGE ? NW_ERR_TRUNCATED : NW_OK);
        CHECK(shaped_close(buffer, capacity, seed_of(TAG, LARGE)));
    }
    nw_free(data);
}

TEST_CASE(a_window_on_a_shareable_buffer, PAIRS)
{
    nw_win_t *win = NULL;
    char *own = new_buffer(true, LARGE);
    char *data = new_pattern(LARGE, (uint64_t)me);
    OK(nw_win_create(comm, &(nw_win_options_t){NW_WIN_OWN, LARGE, own, NULL}, &win));
    OK(nw_win_fence(win, false));
    OK(nw_put(win, peer, 0, data, LARGE));
    OK(nw_win_fence(win, false));
    OK(nw_accumulate(win, peer, 0, data, NULL, 8, NW_UINT8, NW_BITWISE_XOR));
    OK(nw_win_free(win));
    CHECK(*(int64_t *)own == 0 && has_pattern(own + 8, LARGE - 8, (uint64_t)peer + 8));
    nw_free(own);
    free(data);
}

static void allocate_and_free(int thread)
{
    struct {
        char *start;
        size_t size;
    } held[16] = {0};
    uint64_t random = (uint64_t)thread;
    const size_t steps = scaled(200, 20);
    for (size_t step = 0; step < steps + NW_COUNT_OF(held); step++) {
        const size_t i = step < steps ? random_below(&random, NW_COUNT_OF(held)) : step - steps;
        CHECK(has_pattern(held[i].start, held[i].size, i + 100 * (size_t)thread));
        nw_free(held[i].start);
        if (step >= steps)
            continue;
        held[i].size = random_below(&random, LARGE);
        held[i].start = nw_alloc(held[i].size);
        fill_pattern(held[i].start, held[i].size, i + 100 * (size_t)thread);
    }
}

TEST_CASE(buffers_never_overlap, ALONE)
{
    run_threads(2, allocate_and_free);
    CHECK(!nw_alloc(SIZE_MAX) && strstr(nw_last_error(), "no memory"));
}
