/* What a rank's polling and waiting cost on a large or crowded node, in counts. */
#include "base/backoff.h"
#include "base/topology.h"
#include "job/progress.h"
#include "p2p/core/state.h"
#include "sm_btl/state.h"
#include "tests/support/harness.h"

#include <nearwire/nearwire.h>

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

static void send_number(int peer, int number)
{
    REQUIRE_OK(nw_send(nw_world(), peer, 0, &number, sizeof number));
}

static void expect_number(int peer, int number)
{
    int received = -1;
    REQUIRE_OK(nw_recv(nw_world(), peer, 0, &received, sizeof received, NULL));
    REQUIRE(received == number);
}

/* Without sleeping, which would park every ring. Returns the most that were polled meanwhile. */
static size_t poll_for_number(int peer, int number)
{
    size_t most = 0;
    for (bool is_there = false; !is_there;) {
        REQUIRE_OK(nw_iprobe(nw_world(), peer, 0, &is_there, NULL));
        nw_engine_lock();
        most = nw_max_size(most, nw_sm_of(nw_engine.sm)->polled_count);
        nw_engine_unlock();
    }
    expect_number(peer, number);
    return most;
}

RANK_BODY(gather)
{
    REQUIRE_OK(nw_init());
    const int senders = nw_engine.size - 1;
    size_t most = 0;
    for (int round = 0; round < 24; round++) {
        if (nw_engine.rank > 0) {
            expect_number(0, round);
            send_number(0, round);
            continue;
        }
        for (int peer = 1; peer <= senders; peer++)
            send_number(peer, round);
        for (int peer = 1; peer <= senders; peer++)
            most = nw_max_size(most, poll_for_number(peer, round));
    }
    REQUIRE(nw_engine.rank > 0 || most == nw_min_size((size_t)senders, NW_SM_MOST_POLLED));
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_halo_has_a_ring_for_each_neighbour_and_a_gather_has_no_more)
{
    expect_success(run_job(1 + 26, "gather", ""));
    expect_success(run_job(48, "gather", ""));
}
END_TEST

RANK_BODY(be_late)
{
    forbid_global_memory_barriers();
    REQUIRE_OK(nw_init());
    if (nw_engine.rank == 0) {
        const nw_sm_endpoint_t *to = nw_sm_endpoint_of(nw_engine.routes[1]->endpoint);
        int sent = 0;
        while (!to->ring || !nw_parking_is_unfenced(&to->ring->parking))
            send_number(1, sent++);
        while (!nw_parking_is_parked(&to->ring->parking))
            usleep(1000);
        send_number(1, -1);
    } else {
        for (int number = 0; number != -1;)
            REQUIRE_OK(nw_recv(nw_world(), 0, 0, &number, sizeof number, NULL));
    }
    for (int late = 0; late < nw_engine.size; late++) {
        if (late == nw_engine.rank)
            usleep(30 * 1000);
        REQUIRE_OK(nw_barrier(nw_world()));
    }
    REQUIRE_OK(nw_finalize());
}

START_TEST(waiting_for_a_late_rank_interrupts_no_other)
{
    expect_success(run_job(2, "be_late", ""));
}
END_TEST

/* A rank whose yields happen to switch to no other takes the crowd for gone. */
static void pass_in_a_crowd(int sender, char *data, size_t size)
{
    if (sender == nw_engine.rank) {
        REQUIRE_OK(nw_send(nw_world(), 1 - sender, 0, data, size));
        return;
    }
    REQUIRE_OK(nw_probe(nw_world(), sender, 0, NULL));
    nw_backoff_set_crowd((nw_crowd_t){.ranks = 1});
    REQUIRE_OK(nw_recv(nw_world(), sender, 0, data, size, NULL));
}

RANK_BODY(take_turns_on_one_cpu)
{
    REQUIRE_OK(nw_init());
    static char data[1 << 20];
    const size_t medium = 700 << 10;
    /* While this is under way, the rank is in an exchange. */
    static char other[sizeof data];
    nw_request_t *send = NULL;
    REQUIRE_OK(nw_isend(nw_world(), 1 - nw_engine.rank, 1, other, sizeof other, &send));
    nw_topology_set_cache_share(sizeof data);
    for (int turn = 0; turn < 200; turn++) {
        pass_in_a_crowd(turn % 2, data, turn < 190 ? 16 << 10 : medium);
        REQUIRE(nw_sm_of(nw_engine.sm)->staging.cursor * NW_SM_STAGING_UNIT <
                2 * NW_SM_CROWDED_LAP);
    }
    REQUIRE(nw_engine.stats.transfers[NW_STRATEGY_PULL] == 5);

    nw_topology_set_cache_share(16 * sizeof data);
    REQUIRE_OK(nw_barrier(nw_world()));
    pass_in_a_crowd(1, data, medium);
    REQUIRE(nw_engine.stats.transfers[NW_STRATEGY_PULL] == 5);
    /* A long one would need several turns. */
    pass_in_a_crowd(1, data, sizeof data);
    REQUIRE(nw_engine.stats.transfers[NW_STRATEGY_PULL] == 5U + (nw_engine.rank == 0));

    REQUIRE_OK(nw_recv(nw_world(), 1 - nw_engine.rank, 1, data, sizeof data, NULL));
    REQUIRE_OK(nw_wait(&send, NULL));
    /* With nothing else to do, the rank would only wait for the sender's turn. */
    const uint64_t pulls = nw_engine.stats.transfers[NW_STRATEGY_PULL];
    pass_in_a_crowd(1, data, medium);
    REQUIRE(nw_engine.stats.transfers[NW_STRATEGY_PULL] == pulls + (nw_engine.rank == 0));
    REQUIRE_OK(nw_finalize());
}

/* Returns how many of the messages rank 0 has pulled. */
static uint64_t fan_in(size_t cache_share)
{
    enum {
        COUNT = 4 /* two from each sender */
    };
    static char data[COUNT][1 << 20];
    nw_request_t *requests[COUNT];
    const uint64_t before = nw_engine.stats.transfers[NW_STRATEGY_PULL];
    nw_topology_set_cache_share(cache_share);
    if (nw_engine.rank > 0) {
        memset(data[0], nw_engine.rank, sizeof *data);
        for (int tag = 0; tag < 2; tag++)
            REQUIRE_OK(nw_isend(nw_world(), 0, tag, data[0], sizeof *data, &requests[tag]));
        REQUIRE_OK(nw_waitall(2, requests, NULL));
        return 0;
    }
    memset(data, 0, sizeof data);
    for (int i = 0; i < COUNT; i++)
        REQUIRE_OK(nw_probe(nw_world(), 1 + i / 2, i % 2, NULL));
    nw_backoff_set_crowd((nw_crowd_t){.ranks = 1});
    for (int i = 0; i < COUNT; i++)
        REQUIRE_OK(nw_irecv(nw_world(), 1 + i / 2, i % 2, data[i], sizeof *data, &requests[i]));
    REQUIRE_OK(nw_waitall(COUNT, requests, NULL));
    for (int i = 0; i < COUNT; i++)
        REQUIRE(data[i][0] == 1 + i / 2 && memcmp(data[i], data[i] + 1, sizeof *data - 1) == 0);
    return nw_engine.stats.transfers[NW_STRATEGY_PULL] - before;
}

RANK_BODY(send_to_one)
{
    REQUIRE_OK(nw_init());
    const uint64_t with_large_cache = fan_in(64 << 20);
    const uint64_t with_small_cache = fan_in(1 << 20);
    REQUIRE(with_large_cache == 0 && with_small_cache == (nw_engine.rank == 0 ? 4 : 0));
    REQUIRE(nw_p2p()->peers_with_transfers == 0);
    REQUIRE_OK(nw_finalize());
}

static void keep_to_one_cpu(void)
{
    cpu_set_t one;
    int cpu = 0;
    REQUIRE(nw_topology_allowed_cpus(&cpu, 1) == 1);
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
}

START_TEST(crowded_ranks_stage_only_what_stays_in_cache)
{
    keep_to_one_cpu();
    expect_success(run_job(2, "take_turns_on_one_cpu", ""));
}
END_TEST

START_TEST(crowded_senders_to_one_rank_share_its_copies)
{
    keep_to_one_cpu();
    expect_success(run_job(3, "send_to_one", ""));
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("scale");
    TCase *all = tcase_create("scale");
    tcase_add_test(all, a_halo_has_a_ring_for_each_neighbour_and_a_gather_has_no_more);
    tcase_add_test(all, waiting_for_a_late_rank_interrupts_no_other);
    tcase_add_test(all, crowded_ranks_stage_only_what_stays_in_cache);
    tcase_add_test(all, crowded_senders_to_one_rank_share_its_copies);
    suite_add_tcase(suite, all);
    return suite;
}
