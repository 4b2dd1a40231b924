/* Jobs that mpirun starts on several nodes, which scripts/nodes makes from namespaces. */
#include "base/compiler.h"
#include "job/progress.h"
#include "tests/fault/traffic.h"
#include "tests/support/hpcc.h"
#include "tests/support/stats.h"

#include <nearwire/nearwire.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NODES "env -u NEARWIRE_TCP_INTERFACES NEARWIRE_STATS=1 $SOURCE/scripts/nodes"
#define MPIRUN "nearwire mpirun -x SCRATCH"
#define PAIR MPIRUN " --host node1,node2 -n 2 "

/* `script` is for sh on the head of the cluster, and must hold no single quote. */
static outcome_t run_on(const char *cluster, const char *script)
{
    require_nodes();
    return run_shell(NODES " %s sh -ec '%s'", cluster, script);
}

static int rank(void)
{
    return nw_rank(nw_world());
}

static const struct {
    const char *cluster;
    const char *hosts;
    const char *program;
    int ranks;
    bool denies_uring;
} jobs[] = {
    {"--links 2", "node1:2,node2:2", "conformance/conformance --scale 20", 4, false},
    {"", "node1:2,node2:2", "conformance/conformance --scale 20", 4, true},
    {"--nodes 3", "node1:2,node2,node3", "one_sided/one_sided --scale 40", 4, false},
    {"--nodes 3 --links 2", "node1:2,node2,node3", "mpi/communicators --scale 4", 4, true},
    {"", "node1:2,node2", "mpi/windows --scale 4", 3, false},
};

START_TEST(memory_carries_bytes_within_a_node_and_tcp_between)
{
    require_nodes();
    if (jobs[_i].denies_uring)
        deny_system_call("io_uring_setup", EPERM);
    const outcome_t job =
        run_shell(NODES " %s " MPIRUN " --host %s -n %d $BUILD/tests/%s", jobs[_i].cluster,
                  jobs[_i].hosts, jobs[_i].ranks, jobs[_i].program);
    expect_cases_passed(job);
    expect_only_stats(job, jobs[_i].ranks);
    ck_assert_uint_gt(stat_of(job, 0, "sm"), 0);
    ck_assert_uint_gt(stat_of(job, 0, "tcp"), 0);
    const bool is_last_alone = jobs[_i].hosts[strlen(jobs[_i].hosts) - 2] != ':';
    ck_assert_int_eq(stat_of(job, jobs[_i].ranks - 1, "sm") == 0, is_last_alone);
}
END_TEST

/* Containers and batch systems often choose this store. */
START_TEST(ranks_find_their_neighbours_in_the_hash_store_of_pmix)
{
    const outcome_t job = run_on("--nodes 3", "PMIX_MCA_gds=hash " MPIRUN
                                              " --host node1:2,node2:2,node3 --map-by node -n 5 "
                                              "$BUILD/tests/mpi/collectives --scale 20");
    expect_cases_passed(job);
    for (int i = 0; i < 5; i++)
        ck_assert_int_eq(stat_of(job, i, "sm") == 0, i == 2);
}
END_TEST

START_TEST(hpcc_passes_its_own_checks)
{
    require_nodes();
    const outcome_t job = run_hpcc(NODES " " MPIRUN " --host node1:2,node2:2");
    for (int i = 0; i < 4; i++) {
        ck_assert_uint_gt(stat_of(job, i, "sm"), MIB);
        ck_assert_uint_gt(stat_of(job, i, "tcp"), MIB);
    }
}
END_TEST

START_TEST(a_job_grows_onto_other_nodes)
{
    const outcome_t job =
        run_on("--nodes 3", MPIRUN " --host node1:2,node2:2,node3:2 -n 2 $BUILD/tests/mpi/spawn");
    expect_success(job);
    ck_assert_int_eq(count_text(job.out, "one of 6\n"), 6);
}
END_TEST

/* Sends 64 MiB, each message into empty rails. Rank 0 then prints how many bytes each of its node's
 * two links has sent. */
RANK_BODY(send_and_count)
{
    REQUIRE_OK(nw_init());
    const size_t size = strtoul(rank_argument(0), NULL, 10);
    exchange_round_the_ring(1);
    for (uint64_t i = 0; i < 64 * MIB / size; i++) {
        (rank() == 0 ? send_payload : receive_payload)(1 - rank(), 0, size, i);
        REQUIRE_OK(nw_barrier(nw_world()));
    }
    if (rank() == 0)
        run_command("cat /sys/class/net/eth[01]/statistics/tx_bytes");
    REQUIRE_OK(nw_finalize());
}

static const struct {
    const char *cluster;
    const char *script;
    int least_percent; /* of the bytes, on eth1 */
    int most_percent;
    size_t message_size;
} routes[] = {
    /* A full rail is passed over, so the shares of long messages follow the kernel's windows. Of
     * two stripes, the rail that is behind always gets the first. */
    {"--links 2", "", 45, 55, 128 * KIB},
    {"--rates 50,400", "", 65, 99, 64 * MIB},
    {"--links 2", "NEARWIRE_TCP_INTERFACES=\"^ ETH0\"", 99, 100, 64 * MIB},
    {"--links 2", "NEARWIRE_TCP_INTERFACES=10.0.0.0/16", 0, 1, 64 * MIB},
    {"--links 2", "NEARWIRE_TCP_INTERFACES=fd00:1::/64", 99, 100, 64 * MIB},
    /* Both hosts hold one address. */
    {"--links 2",
     "for n in node1 node2; do ip -n $n link add docker0 up type bridge; "
     "ip -n $n address add 172.17.0.1/16 dev docker0; done; NEARWIRE_TCP_INTERFACES=^eth0",
     99, 100, 64 * MIB},
    /* The first addresses are black holes, and no timeout would end before the test does. */
    {"--links 3",
     "ip link set n2l1 nomaster; NEARWIRE_LINK_TIMEOUT=1h NEARWIRE_TCP_INTERFACES=eth[12]", 0, 50,
     64 * MIB},
};

START_TEST(large_messages_take_every_link_that_may_be_used)
{
    char script[512];
    sprintf(script, "%s " PAIR "$SELF --rank send_and_count %zu", routes[_i].script,
            routes[_i].message_size);
    const outcome_t job = run_on(routes[_i].cluster, script);
    expect_success(job);
    ck_assert_uint_gt(stat_of(job, 0, "tcp"), 64 * MIB);
    char *second = NULL;
    const long first = strtol(job.out, &second, 10);
    const long percent = 100 * strtol(second, NULL, 10) / (first + strtol(second, NULL, 10));
    ck_assert_int_ge(percent, routes[_i].least_percent);
    ck_assert_int_le(percent, routes[_i].most_percent);
}
END_TEST

/* Rank 1's node stops answering: before any connection, in silence, or under a message. */
RANK_BODY(lose_the_link)
{
    REQUIRE_OK(nw_init());
    const char *when = rank_argument(0);
    if (strcmp(when, "first") != 0)
        exchange_round_the_ring(1);
    shared_state()->steps[rank()] = 1;
    await_step(0, 1);
    if (rank() == 1)
        run_command("ip route add blackhole 10.1.0.1");
    shared_state()->steps[rank()] = 2;
    await_step(1, 2);
    static char bytes[MIB];
    const nw_result_t result = rank() == 0 && strcmp(when, "busy") == 0
                                   ? nw_send(nw_world(), 1, 0, bytes, sizeof bytes)
                                   : nw_recv(nw_world(), 1 - rank(), 0, bytes, sizeof bytes, NULL);
    REQUIRE(result == NW_ERR_PEER_GONE);
    puts(nw_last_error());
    REQUIRE_OK(nw_finalize());
}

static const struct {
    const char *when;
    const char *error;
} cuts[] = {
    {"first", "rank 1 cannot be reached at 10.1.0.2 port "},
    {"idle", "rank 1 has not answered for 2 s"},
    {"busy", "rank 1 has not answered for 2 s"},
};

START_TEST(a_broken_link_is_an_error_that_names_the_peer)
{
    char script[256];
    sprintf(script,
            "NEARWIRE_TCP_INTERFACES=10.1.0.0/24 NEARWIRE_LINK_TIMEOUT=2s " PAIR
            "$SELF --rank lose_the_link %s",
            cuts[_i].when);
    const outcome_t job = run_on("--links 2", script);
    expect_success(job);
    expect_text(job.out, cuts[_i].error);
    expect_text(job.out, "rank 0 ");
}
END_TEST

/* Rank 1's node is silent for twice NEARWIRE_LINK_TIMEOUT, before or after the two have connected.
 */
RANK_BODY(outlast_an_outage)
{
    REQUIRE_OK(nw_init());
    nw_engine_lock();
    nw_engine.settings.silence_limit = 60;
    nw_engine_unlock();
    if (strcmp(rank_argument(0), "connected") == 0)
        exchange_round_the_ring(1);
    shared_state()->steps[rank()] = 1;
    await_step(0, 1);
    if (rank() == 1) {
        run_command("ip route add blackhole 10.1.0.1");
        shared_state()->steps[1] = 2;
        nap(4 * NW_SECOND);
        run_command("ip route del blackhole 10.1.0.1");
    }
    await_step(1, 2);
    (rank() == 0 ? send_payload : receive_payload)(1 - rank(), 0, MIB, 1);
    REQUIRE_OK(nw_finalize());
}

START_TEST(an_outage_within_the_silence_limit_loses_nothing)
{
    char script[256];
    sprintf(script,
            "NEARWIRE_TCP_INTERFACES=10.1.0.0/24 NEARWIRE_LINK_TIMEOUT=2s " PAIR
            "$SELF --rank outlast_an_outage %s",
            _i ? "connected" : "unconnected");
    expect_success(run_on("--links 2", script));
}
END_TEST

/* Ranks 0 and 1 share a node. Each of 0's peers in turn fills the way to it, while the message
 * that lets it receive comes from the other, and late enough to find it asleep. */
RANK_BODY(fill_one_transport)
{
    enum {
        COUNT = 600,
        SIZE = 30 << 10
    };
    REQUIRE_OK(nw_init());
    for (int flooder = 1; flooder <= 2; flooder++) {
        const int other = 3 - flooder;
        if (rank() == other) {
            nap(300 * NW_MILLISECOND);
            send_payload(0, 1, MIB, 0);
        }
        if (rank() == 0)
            receive_payload(other, 1, MIB, 0);
        for (uint64_t i = 0; i < COUNT && rank() != other; i++)
            (rank() == 0 ? receive_payload : send_payload)(flooder - rank(), 0, SIZE, i);
        REQUIRE_OK(nw_barrier(nw_world()));
    }
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_full_transport_does_not_hold_up_the_other)
{
    const outcome_t job = run_on("", "NEARWIRE_UNEXPECTED_LIMIT=64k " MPIRUN
                                     " --host node1:2,node2 -n 3 $SELF --rank fill_one_transport");
    expect_success(job);
    ck_assert_uint_gt(stat_of(job, 1, "sm"), 16 * MIB);
    ck_assert_uint_gt(stat_of(job, 2, "tcp"), 16 * MIB);
}
END_TEST

RANK_BODY(print_first_failure)
{
    const bool has_joined = nw_init() == NW_OK;
    REQUIRE(!has_joined || nw_send(nw_world(), 1 - rank(), 0, NULL, 0) == NW_ERR_UNREACHABLE);
    puts(nw_last_error());
    REQUIRE(!has_joined || nw_finalize() == NW_OK);
}

static const struct {
    const char *setting;
    const char *errors[2];
} mistakes[] = {
    {"NEARWIRE_BTL=sm",
     {"tcp: there, NEARWIRE_BTL leaves it out", "tcp: here, NEARWIRE_BTL leaves it out"}},
    {"NEARWIRE_TCP_INTERFACES=lo",
     {"tcp: no address leads to it from here", "tcp: no address leads from it to here"}},
    {"NEARWIRE_LINK_TIMEOUT=soon", {"NEARWIRE_LINK_TIMEOUT=soon is not valid", "2 s to 86400 s"}},
};

START_TEST(one_nodes_mistake_is_named_on_both)
{
    char script[256];
    sprintf(script,
            MPIRUN " --host node1 -n 1 $SELF --rank print_first_failure : "
                   "--host node2 -n 1 env %s $SELF --rank print_first_failure",
            mistakes[_i].setting);
    const outcome_t job = run_on("", script);
    expect_success(job);
    ck_assert_int_eq(count_text(job.out, "rank "), 2);
    expect_text(job.out, mistakes[_i].errors[0]);
    expect_text(job.out, mistakes[_i].errors[1]);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("nodes");
    TCase *programs = tcase_create("programs");
    tcase_set_timeout(programs, 120);
    tcase_add_loop_test(programs, memory_carries_bytes_within_a_node_and_tcp_between, 0,
                        NW_COUNT_OF(jobs));
    tcase_add_test(programs, ranks_find_their_neighbours_in_the_hash_store_of_pmix);
    tcase_add_test(programs, hpcc_passes_its_own_checks);
    tcase_add_test(programs, a_job_grows_onto_other_nodes);
    suite_add_tcase(suite, programs);

    TCase *links = tcase_create("links");
    tcase_add_loop_test(links, large_messages_take_every_link_that_may_be_used, 0,
                        NW_COUNT_OF(routes));
    suite_add_tcase(suite, links);

    TCase *faults = tcase_create("faults");
    tcase_set_tags(faults, "heavy");
    tcase_add_loop_test(faults, a_broken_link_is_an_error_that_names_the_peer, 0,
                        NW_COUNT_OF(cuts));
    tcase_add_loop_test(faults, an_outage_within_the_silence_limit_loses_nothing, 0, 2);
    tcase_add_test(faults, a_full_transport_does_not_hold_up_the_other);
    tcase_add_loop_test(faults, one_nodes_mistake_is_named_on_both, 0, NW_COUNT_OF(mistakes));
    suite_add_tcase(suite, faults);
    return suite;
}
