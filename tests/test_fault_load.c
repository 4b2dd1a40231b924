/* Too much of something: bytes, messages, or ranks for the tables and the CPUs. */
#include "p2p/core/peer.h"
#include "sm_btl/state.h"
#include "tests/fault/carrier.h"
#include "tests/fault/launch.h"
#include "tests/fault/traffic.h"
#include "tests/support/stats.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static const launch_t huge_launches[] = {
    {NATIVE, 2, "NEARWIRE_STATS=1 NEARWIRE_COPY=pull", NULL},
    {OVER_MPI, 2, "NEARWIRE_STATS=1", NULL},
};

/* The kernel cuts a pull short at 2 GiB. */
START_TEST(a_message_over_2_gib_arrives_whole)
{
    const size_t size = 2 * GIB + 3 * MIB + 8;
    const outcome_t job = run_fault_case(huge_launches[_i], "huge", size);
    expect_silent_success(job);
    ck_assert_uint_ge(bytes_sent_by(job, 0), size);
    ck_assert(huge_launches[_i].way == OVER_MPI || stat_of(job, 1, "pull") == 1);
}
END_TEST

/* A message that takes no memory: one block over and over, whose size divides no power of two. */
enum {
    BLOCK = 100003
};

static char block[BLOCK];

static void pack_blocks(void *unused, size_t offset, void *packed, size_t size)
{
    (void)unused;
    for (size_t done = 0, piece = 0; done < size; done += piece) {
        const size_t start = (offset + done) % BLOCK;
        piece = nw_min_size(BLOCK - start, size - done);
        memcpy((char *)packed + done, block + start, piece);
    }
}

static void check_blocks(void *checked, size_t offset, const void *packed, size_t size)
{
    for (size_t done = 0, piece = 0; done < size; done += piece) {
        const size_t start = (offset + done) % BLOCK;
        piece = nw_min_size(BLOCK - start, size - done);
        REQUIRE(memcmp((const char *)packed + done, block + start, piece) == 0);
    }
    *(size_t *)checked += size;
}

RANK_BODY(pass_32_bits)
{
    size_t checked = 0;
    nw_request_t *request = NULL;
    const nw_layout_t layout = nw_layout_custom(&checked, 4 * GIB + MIB, pack_blocks, check_blocks);
    payload_fill(block, BLOCK, 1);
    carrier_join();
    const bool sends = carrier_rank() == 0;
    REQUIRE_OK(sends ? nw_isend_layout(nw_world(), 1, 0, &layout, 0, &request)
                     : nw_irecv_layout(nw_world(), 0, 0, &layout, &request));
    REQUIRE_OK(nw_wait(&request, NULL));
    REQUIRE(sends || checked == layout.size);
    carrier_leave();
}

START_TEST(offsets_past_4_gib_do_not_wrap)
{
    expect_silent_success(run_job(2, "pass_32_bits", ""));
}
END_TEST

static bool is_about_to_wrap(uint32_t counter)
{
    return counter > UINT32_MAX - 8;
}

RANK_BODY(cross_the_wrap)
{
    carrier_join();
    const nw_peer_t *peer = nw_peer_at(1 - carrier_rank());
    const nw_sm_endpoint_t *endpoint = nw_sm_endpoint_of(peer->endpoint);
    REQUIRE(is_about_to_wrap(NW_FIRST_COUNT) && is_about_to_wrap(endpoint->quota.allocated) &&
            is_about_to_wrap(peer->transfers.next_serial));
    exchange_round_the_ring(20);
    REQUIRE(endpoint->ring && nw_sm_ring_queue(endpoint->ring)->tail < NW_FIRST_COUNT);
    REQUIRE(endpoint->quota.allocated < NW_FIRST_COUNT);
    REQUIRE(peer->transfers.next_serial < NW_FIRST_COUNT);
    carrier_barrier();
    carrier_leave();
}

/* Only staged transfers take a serial number. */
START_TEST(counters_wrap_in_the_first_messages_and_nothing_is_lost)
{
    expect_silent_success(run_job(2, "cross_the_wrap", "NEARWIRE_COPY=cached"));
}
END_TEST

static const size_t flood_sizes[] = {8, 4 * KIB, 20 * KIB};

START_TEST(a_flood_takes_bounded_memory_and_blocks_nobody_else)
{
    const launch_t launch = {.way = _i % WAYS, .ranks = 3};
    expect_silent_success(run_fault_case(launch, "flood", flood_sizes[_i / WAYS]));
}
END_TEST

static const launch_t overflows[] = {
    {NATIVE, 3, "NEARWIRE_UNEXPECTED_LIMIT=64k", NULL},
    {NATIVE, 3, "NEARWIRE_UNEXPECTED_LIMIT=64k NEARWIRE_BTL=tcp NEARWIRE_TCP_INTERFACES=lo", NULL},
    {OVER_MPI, 3, NULL, NULL},
};

START_TEST(the_limit_gives_way_before_a_deadlock)
{
    const size_t size = overflows[_i].before ? 8 * MIB : 150 * MIB;
    expect_silent_success(run_fault_case(overflows[_i], "overflow", size));
}
END_TEST

START_TEST(a_flood_resumes_at_full_speed_once_there_is_room)
{
    const launch_t launch = {.way = NATIVE, .ranks = 2};
    expect_silent_success(run_fault_case(launch, "resume_flood", 70 * MIB));
}
END_TEST

START_TEST(the_limit_gives_way_beside_a_rank_that_waits_elsewhere)
{
    const launch_t launch = {NATIVE, 3, "NEARWIRE_UNEXPECTED_LIMIT=16m", NULL};
    expect_silent_success(run_fault_case(launch, "flood_beside_waiting", 19 * MIB));
}
END_TEST

START_TEST(a_sender_of_little_is_not_throttled_for_anothers_flood)
{
    const launch_t launch = {NATIVE, 3, "NEARWIRE_UNEXPECTED_LIMIT=2m", NULL};
    expect_silent_success(run_fault_case(launch, "trickle_beside_flood", 8 * MIB));
}
END_TEST

START_TEST(the_limit_holds_while_a_rank_computes)
{
    const launch_t launch = {.way = OVER_MPI, .ranks = 3};
    expect_silent_success(run_fault_case(launch, "flood_beside_computing", GIB));
}
END_TEST

static const size_t jam_sizes[] = {8, 1000, 20 * KIB, 300 * KIB};

START_TEST(full_queues_on_every_side_do_not_stop_progress)
{
    const launch_t launch = {.way = _i % WAYS, .ranks = 3};
    expect_silent_success(run_fault_case(launch, "jam", jam_sizes[_i / WAYS]));
}
END_TEST

START_TEST(many_ranks_exchange_all_to_all_within_their_memory)
{
    const size_t ranks = _i == NATIVE ? 300 : 40;
    prefer_private_ipc();
    const outcome_t job =
        run_fault_case((launch_t){.way = _i, .ranks = (int)ranks}, "all_to_all", KIB);
    expect_silent_success(job);
    const size_t shared = strtoul(job.out, NULL, 10);
    ck_assert_uint_gt(shared, 0);
    ck_assert_uint_le(shared, ranks * 4 * MIB + ranks * ranks * 256);
    expect_nothing_left();
}
END_TEST

/* The last, because a binding that ignored the set would start at the first. */
static size_t keep_last_cpu(void)
{
    cpu_set_t cpus;
    ck_assert_int_eq(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    size_t last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, &cpus))
        last--;
    CPU_ZERO(&cpus);
    CPU_SET(last, &cpus);
    ck_assert_int_eq(sched_setaffinity(0, sizeof cpus, &cpus), 0);
    return last;
}

/* Told of 8 slots, Open MPI sees no reason to yield. Its own binding ignores the allowed set. */
#define UNAWARE "--host localhost:8 --bind-to none"
#define BUSY_NEIGHBOUR "while :; do :; done &"

static const launch_t crowds[] = {
    {NATIVE, 1, NULL, NULL},
    {NATIVE, 8, NULL, NULL},
    {NATIVE, 2, BUSY_NEIGHBOUR, NULL},
    {OVER_MPI, 8, NULL, UNAWARE},
    {OVER_MPI, 2, BUSY_NEIGHBOUR, UNAWARE},
};

START_TEST(ranks_share_one_cpu_without_collapse_and_stay_on_it)
{
    char allowed[32];
    snprintf(allowed, sizeof allowed, "may run on CPU %zu\n", keep_last_cpu());
    const outcome_t job = run_fault_case(crowds[_i], "crowd", 300);
    expect_silent_success(job);
    ck_assert_int_eq(count_text(job.out, allowed), crowds[_i].ranks);
    ck_assert_int_eq(count_text(job.out, "\n"), crowds[_i].ranks);
}
END_TEST

Suite *make_suite(void)
{
    TCase *bytes = tcase_create("bytes");
    tcase_set_timeout(bytes, 180);
    tcase_set_tags(bytes, "heavy");
    tcase_add_loop_test(bytes, a_message_over_2_gib_arrives_whole, 0, NW_COUNT_OF(huge_launches));
    tcase_add_test(bytes, the_limit_holds_while_a_rank_computes);
    tcase_add_test(bytes, a_flood_resumes_at_full_speed_once_there_is_room);
    tcase_add_test(bytes, the_limit_gives_way_beside_a_rank_that_waits_elsewhere);
    tcase_add_test(bytes, offsets_past_4_gib_do_not_wrap);

    TCase *messages = tcase_create("messages");
    tcase_add_test(messages, counters_wrap_in_the_first_messages_and_nothing_is_lost);
    tcase_add_loop_test(messages, a_flood_takes_bounded_memory_and_blocks_nobody_else, 0,
                        WAYS * NW_COUNT_OF(flood_sizes));
    tcase_add_test(messages, a_sender_of_little_is_not_throttled_for_anothers_flood);
    tcase_add_loop_test(messages, the_limit_gives_way_before_a_deadlock, 0, NW_COUNT_OF(overflows));
    tcase_add_loop_test(messages, full_queues_on_every_side_do_not_stop_progress, 0,
                        WAYS * NW_COUNT_OF(jam_sizes));

    TCase *ranks = tcase_create("ranks");
    tcase_set_timeout(ranks, 180);
    tcase_set_tags(ranks, "heavy");
    tcase_add_loop_test(ranks, many_ranks_exchange_all_to_all_within_their_memory, 0, WAYS);
    tcase_add_loop_test(ranks, ranks_share_one_cpu_without_collapse_and_stay_on_it, 0,
                        NW_COUNT_OF(crowds));

    Suite *suite = suite_create("fault_load");
    suite_add_tcase(suite, bytes);
    suite_add_tcase(suite, messages);
    suite_add_tcase(suite, ranks);
    return suite;
}
