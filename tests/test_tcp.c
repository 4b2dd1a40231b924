/* The TCP transport between the ranks of one host, over loopback. */
#include "base/compiler.h"
#include "base/siphash.h"
#include "job/engine.h"
#include "tests/fault/traffic.h"
#include "tests/support/stats.h"

#include <nearwire/nearwire.h>

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define OVER_TCP "NEARWIRE_BTL=tcp NEARWIRE_STATS=1 NEARWIRE_LINK_TIMEOUT=2"

enum {
    MOST_DESCRIPTORS = 1024
};

/* Odd rounds of a test run as under Docker's default filter. */
static void choose_engine(int round)
{
    if (round % 2 == 1)
        deny_system_call("io_uring_setup", EPERM);
}

static void expect_over_tcp(outcome_t job, int ranks)
{
    expect_success(job);
    expect_only_stats(job, ranks);
    ck_assert_int_eq(count_text(job.err, "shmem=none sm=0 "), ranks);
    ck_assert_uint_gt(stat_of(job, 0, "tcp"), 0);
}

static int rank(void)
{
    return nw_rank(nw_world());
}

START_TEST(info_names_the_engine)
{
    choose_engine(_i);
    expect_text(run_shell("nearwire info").out,
                _i == 0 ? "usable: io_uring, on 127.0.0.1" : "usable: epoll, on 127.0.0.1");
}
END_TEST

static const char *const programs[] = {"conformance/conformance --scale 8",
                                       "one_sided/one_sided --scale 20"};

START_TEST(the_api_keeps_its_promises)
{
    choose_engine(_i);
    const outcome_t job =
        run_shell(OVER_TCP " nearwire run -n 2 $BUILD/tests/%s", programs[_i / 2]);
    expect_over_tcp(job, 2);
    expect_cases_passed(job);
}
END_TEST

static bool is_listener(int descriptor)
{
    int is_listening = false;
    getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &(socklen_t){sizeof(int)});
    return is_listening;
}

static bool is_socket(int descriptor)
{
    return getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &(int){0}, &(socklen_t){sizeof(int)}) == 0;
}

static int count_descriptors(bool (*is_counted)(int descriptor))
{
    int count = 0;
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++)
        count += is_counted(descriptor);
    return count;
}

RANK_BODY(count_listeners)
{
    REQUIRE_OK(nw_init());
    exchange_round_the_ring(1);
    printf("%d\n", count_descriptors(is_listener));
    REQUIRE_OK(nw_finalize());
    REQUIRE(count_descriptors(is_listener) == 0);
}

START_TEST(a_port_is_open_only_where_it_is_needed)
{
    ck_assert_str_eq(run_job(2, "count_listeners", "").out, "0\n0\n");
    ck_assert_str_eq(
        run_job(2, "count_listeners", OVER_TCP " NEARWIRE_TCP_INTERFACES=127.0.0.0/8").out,
        "1\n1\n");
}
END_TEST

RANK_BODY(print_congestion_control)
{
    REQUIRE_OK(nw_init());
    exchange_round_the_ring(1);
    for (int descriptor = 0; descriptor < MOST_DESCRIPTORS; descriptor++) {
        char name[16] = "";
        getsockopt(descriptor, IPPROTO_TCP, TCP_CONGESTION, name, &(socklen_t){sizeof name - 1});
        int is_kept_alive = false; /* unlike the launcher's connection */
        getsockopt(descriptor, SOL_SOCKET, SO_KEEPALIVE, &is_kept_alive, &(socklen_t){sizeof(int)});
        if (is_kept_alive && !is_listener(descriptor))
            puts(name);
    }
    REQUIRE_OK(nw_barrier(nw_world()));
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_short_link_keeps_the_hosts_congestion_control_unless_that_is_bbr)
{
    const char *expected =
        run_shell("sed 's/^bbr.*/reno/' /proc/sys/net/ipv4/tcp_congestion_control").out;
    const outcome_t job = run_job(2, "print_congestion_control", OVER_TCP);
    expect_success(job);
    ck_assert_int_eq(count_text(job.out, expected), 2);
}
END_TEST

/* Every rank dials every other before any has polled. */
RANK_BODY(connect_all_at_once)
{
    REQUIRE_OK(nw_init());
    const int size = nw_size(nw_world());
    const int sockets = count_descriptors(is_socket);
    const int own = rank();
    nw_request_t *sends[SHARED_STATE_RANKS];
    shared_state()->steps[own] = 1;
    for (int other = 0; other < size; other++)
        await_step(other, 1);
    for (int other = 0; other < size; other++)
        REQUIRE_OK(nw_isend(nw_world(), other, 0, &own, sizeof own, &sends[other]));
    for (int other = 0; other < size; other++) {
        int sender = -1;
        REQUIRE_OK(nw_recv(nw_world(), other, 0, &sender, sizeof sender, NULL));
        REQUIRE(sender == other);
    }
    REQUIRE_OK(nw_waitall((size_t)size, sends, NULL));
    while (count_descriptors(is_socket) != sockets + size - 1)
        nw_progress();
    REQUIRE_OK(nw_barrier(nw_world()));
    REQUIRE_OK(nw_finalize());
}

START_TEST(simultaneous_calls_leave_one_connection_for_each_pair)
{
    choose_engine(_i);
    expect_over_tcp(run_job(SHARED_STATE_RANKS, "connect_all_at_once",
                            OVER_TCP " NEARWIRE_TCP_INTERFACES=127.0.0.1"),
                    SHARED_STATE_RANKS);
}
END_TEST

static int call_own_port(void)
{
    int listener = 0;
    while (!is_listener(listener))
        REQUIRE(++listener < MOST_DESCRIPTORS);
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    REQUIRE(getsockname(listener, (void *)&address, &size) == 0);
    const int stranger = socket(address.ss_family, SOCK_STREAM, 0);
    REQUIRE(stranger >= 0 && connect(stranger, (void *)&address, size) == 0);
    return stranger;
}

static void await_hang_up(int stranger)
{
    char bytes[256];
    for (ssize_t size = 1; size > 0 || (size < 0 && errno == EAGAIN); nap(100 * NW_MICROSECOND)) {
        nw_progress();
        size = recv(stranger, bytes, sizeof bytes, MSG_DONTWAIT);
    }
    close(stranger);
}

/* Strangers say nothing, a little, the largest lengths there are, or what they were told. */
RANK_BODY(meet_strangers)
{
    enum {
        STRANGERS = 300
    };
    REQUIRE_OK(nw_init());
    int strangers[STRANGERS];
    char garbage[4096];
    memset(garbage, 0xff, sizeof garbage);
    for (int i = 0; i < STRANGERS; i++) {
        strangers[i] = call_own_port();
        char echo[256];
        ssize_t size = 0;
        while (i % 4 == 3 && (size = recv(strangers[i], echo, sizeof echo, MSG_DONTWAIT)) < 0)
            nw_progress();
        const size_t sizes[] = {0, 7, sizeof garbage, (size_t)size};
        send(strangers[i], i % 4 == 3 ? echo : garbage, sizes[i % 4], MSG_NOSIGNAL);
    }
    exchange_round_the_ring(1);
    for (int i = 0; i < STRANGERS; i++)
        await_hang_up(strangers[i]);
    exchange_round_the_ring(1);
    REQUIRE_OK(nw_finalize());
}

START_TEST(strangers_are_dropped_and_disturb_nothing)
{
    expect_over_tcp(run_job(2, "meet_strangers", OVER_TCP), 2);
}
END_TEST

/* The rank in the argument has no descriptor left when rank 0 calls rank 1. */
RANK_BODY(run_out_of_descriptors)
{
    REQUIRE_OK(nw_init());
    REQUIRE(shared_state() && setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    int last = 0;
    for (int next = 0; rank() == *rank_argument(0) - '0' && (next = dup(0)) >= 0;)
        last = next;
    shared_state()->steps[rank()] = 1;
    await_step(1 - rank(), 1);
    if (rank() == 0) {
        REQUIRE(nw_ssend(nw_world(), 1, 0, NULL, 0) == NW_ERR_PEER_GONE);
        puts(nw_last_error());
        shared_state()->steps[0] = 2;
    }
    await_step(0, 2);
    for (; last > 32; last--)
        close(last);
    /* Rank 0 has given rank 1 up, and must tell it so if it calls. */
    REQUIRE(rank() == 0 || nw_ssend(nw_world(), 0, 0, NULL, 0) == NW_ERR_PEER_GONE);
    shared_state()->steps[rank()] = 3;
    await_step(1, 3);
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_low_file_limit_is_named)
{
    const outcome_t job =
        run_job(2, _i ? "run_out_of_descriptors 1" : "run_out_of_descriptors 0", OVER_TCP);
    expect_success(job);
    expect_text(job.out, "rank 1 ");
    expect_text(job.out, "`ulimit -n`");
}
END_TEST

/* Both ranks are at their soft limit before they connect. */
RANK_BODY(reach_the_soft_limit)
{
    REQUIRE_OK(nw_init());
    REQUIRE(shared_state() && setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 100}) == 0);
    while (dup(0) >= 0)
        continue;
    shared_state()->steps[rank()] = 1;
    await_step(1 - rank(), 1);
    /* Only rank 0 calls, so rank 1 needs its descriptor to accept. */
    if (rank() == 0)
        REQUIRE_OK(nw_ssend(nw_world(), 1, 0, "x", 1));
    else
        REQUIRE_OK(nw_recv(nw_world(), NW_ANY_SOURCE, 0, &(char){0}, 1, NULL));
    exchange_round_the_ring(1);
    REQUIRE_OK(nw_finalize());
}

START_TEST(the_soft_file_limit_gives_way)
{
    expect_over_tcp(run_job(2, "reach_the_soft_limit", OVER_TCP), 2);
}
END_TEST

RANK_BODY(print_silence_limit)
{
    const bool has_host = rank_argument(0);
    if (has_host)
        REQUIRE_OK(nw_host_open(&(nw_host_t){0}));
    REQUIRE_OK(nw_init());
    printf("%zu\n", nw_engine.settings.silence_limit);
    REQUIRE_OK(nw_finalize());
    if (has_host)
        nw_host_close();
}

START_TEST(under_a_host_an_outage_may_last_longer_unless_the_timeout_is_set)
{
    ck_assert_str_eq(run_job(1, "print_silence_limit", "").out, "30\n");
    ck_assert_str_eq(run_job(1, "print_silence_limit hosted", "").out, "900\n");
    ck_assert_str_eq(run_job(1, "print_silence_limit hosted", "NEARWIRE_LINK_TIMEOUT=30").out,
                     "30\n");
}
END_TEST

RANK_BODY(pass_round)
{
    REQUIRE_OK(nw_init());
    exchange_round_the_ring(2);
    REQUIRE_OK(nw_finalize());
}

START_TEST(no_memory_need_be_locked)
{
    drop_privileges();
    expect_over_tcp(run_job(2, "pass_round", "ulimit -l 0; " OVER_TCP), 2);
}
END_TEST

RANK_BODY(lose_a_peer)
{
    REQUIRE_OK(nw_init());
    if (*rank_argument(0) == 'y')
        exchange_round_the_ring(1);
    if (rank() == 1) {
        shared_state()->pids[1] = getpid();
        raise(SIGKILL);
    }
    REQUIRE(nw_recv(nw_world(), 1, 0, NULL, 0, NULL) == NW_ERR_PEER_GONE);
    puts(nw_last_error());
    REQUIRE(nw_ssend(nw_world(), 1, 0, NULL, 0) == NW_ERR_PEER_GONE);
    exchange_every_size(2 - rank(), 2 - rank(), 0);
    REQUIRE_OK(nw_finalize());
    puts("survived");
}

START_TEST(a_death_is_named_with_or_without_a_connection)
{
    choose_engine(_i);
    const outcome_t job =
        run_shell(OVER_TCP " nearwire run --keep-going -n 3 $SELF --rank lose_a_peer %s",
                  _i < 2 ? "yes" : "no");
    ck_assert_int_eq(count_text(job.out, "rank 1 "), 2);
    ck_assert_int_eq(count_text(job.out, "survived"), 2);
}
END_TEST

/* Rank 1 leaves a child behind, which lives until rank 0 has heard of the death. */
RANK_BODY(die_before_a_child)
{
    REQUIRE_OK(nw_init());
    exchange_round_the_ring(1);
    if (rank() == 1) {
        REQUIRE(shared_state());
        if (fork() == 0) {
            setsid();
            shared_state()->steps[1] = 1;
            await_step(0, 1);
            _exit(0);
        }
        await_step(1, 1);
        raise(SIGKILL);
    }
    REQUIRE(nw_recv(nw_world(), 1, 0, NULL, 0, NULL) == NW_ERR_PEER_GONE);
    puts(nw_last_error());
    shared_state()->steps[0] = 1;
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_forked_child_does_not_hide_a_death)
{
    choose_engine(_i);
    expect_text(
        run_shell(OVER_TCP " nearwire run --keep-going -n 2 $SELF --rank die_before_a_child").out,
        "rank 1 died");
}
END_TEST

/* Rank 0 fills the connection while rank 1 is stopped for longer than a link may be silent. */
RANK_BODY(outlast_a_stop)
{
    enum {
        COUNT = 1000,
        SIZE = 30 << 10
    };
    REQUIRE_OK(nw_init());
    shared_state()->pids[rank()] = getpid();
    exchange_round_the_ring(1);
    static nw_request_t *sends[COUNT];
    void *payload = new_payload(SIZE, 1);
    if (rank() == 1) {
        raise(SIGSTOP);
        for (int i = 0; i < COUNT; i++)
            receive_payload(0, i, SIZE, 1);
    } else {
        await_state(shared_state()->pids[1], 'T');
        for (int i = 0; i < COUNT; i++)
            REQUIRE_OK(nw_isend(nw_world(), 1, i, payload, SIZE, &sends[i]));
        nap(3500 * NW_MILLISECOND);
        kill(shared_state()->pids[1], SIGCONT);
        REQUIRE_OK(nw_waitall(COUNT, sends, NULL));
    }
    free(payload);
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_stopped_rank_is_not_taken_for_dead)
{
    expect_over_tcp(run_job(2, "outlast_a_stop", OVER_TCP), 2);
}
END_TEST

/* Rank 0 leaves with messages unread, which is when closing a socket resets it. */
RANK_BODY(send_and_leave)
{
    enum {
        COUNT = 2000,
        SIZE = 4 << 10
    };
    REQUIRE_OK(nw_init());
    const int own = rank();
    for (int i = 0; i < COUNT && own == 0; i++)
        send_payload(1, i, SIZE, (uint64_t)i);
    while (own == 1 && shared_state()->steps[0] == 0) {
        nw_send(nw_world(), 0, 0, NULL, 0);
        nap(100 * NW_MICROSECOND);
    }
    for (int i = 0; i < COUNT && own == 1; i++)
        receive_payload(0, i, SIZE, (uint64_t)i);
    if (own == 1) {
        REQUIRE(nw_recv(nw_world(), 0, 0, NULL, 0, NULL) == NW_ERR_PEER_GONE);
        REQUIRE(strcmp(nw_last_error(), "rank 0 has already finalized") == 0);
    }
    REQUIRE_OK(nw_finalize());
    shared_state()->steps[own] = 1;
}

START_TEST(closing_loses_nothing)
{
    choose_engine(_i);
    expect_over_tcp(run_job(2, "send_and_leave", OVER_TCP), 2);
}
END_TEST

/* The first burst has to open the connection, and the second is gathered for one system call. */
RANK_BODY(send_and_stay_away)
{
    REQUIRE_OK(nw_init());
    for (uint64_t burst = 1; burst <= 2; burst++) {
        for (int i = 0; i < 50; i++)
            REQUIRE_OK(rank() == 0
                           ? nw_send(nw_world(), 1, i, &i, sizeof i)
                           : nw_recv(nw_world(), NW_ANY_SOURCE, i, &(int){0}, sizeof i, NULL));
        shared_state()->steps[rank()] = burst;
        await_step(1, burst);
    }
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_burst_arrives_while_its_sender_computes)
{
    choose_engine(_i);
    expect_over_tcp(run_job(2, "send_and_stay_away", OVER_TCP), 2);
}
END_TEST

static bool holds_the_second_time(void *count)
{
    return ++*(int *)count > 1;
}

/* Rank 1 calls too often for the progress thread to stand in. Each wait ends after one poll, as
 * when a neighbour's message is there already. */
RANK_BODY(call_a_rank_that_seldom_polls)
{
    REQUIRE_OK(nw_init());
    nw_request_t *receive = NULL;
    if (rank() == 0) {
        await_step(1, 30);
        REQUIRE_OK(nw_ssend(nw_world(), 1, 0, NULL, 0));
        shared_state()->is_over = true;
    } else {
        REQUIRE_OK(nw_irecv(nw_world(), NW_ANY_SOURCE, 0, NULL, 0, &receive));
        for (; !shared_state()->is_over; nap(10 * NW_MILLISECOND)) {
            REQUIRE(shared_state()->steps[1]++ < 2000);
            nw_wait_until(holds_the_second_time, &(int){0});
        }
        REQUIRE_OK(nw_waitall(1, &receive, NULL));
    }
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_rank_that_makes_only_short_calls_still_answers)
{
    choose_engine(_i);
    expect_success(run_job(2, "call_a_rank_that_seldom_polls", OVER_TCP));
}
END_TEST

START_TEST(an_interface_that_is_not_there_is_named)
{
    expect_failure(run_job(2, "pass_round", OVER_TCP " NEARWIRE_TCP_INTERFACES=nosuch0"),
                   "no interface that NEARWIRE_TCP_INTERFACES allows");
}
END_TEST

/* The example in appendix A of Aumasson and Bernstein's paper. */
START_TEST(the_mac_is_siphash)
{
    const uint64_t key[2] = {0x0706050403020100, 0x0f0e0d0c0b0a0908};
    ck_assert_uint_eq(nw_siphash(key, "\0\1\2\3\4\5\6\7\10\11\12\13\14\15\16", 15),
                      0xa129ca6149be45e5);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("tcp");
    TCase *traffic = tcase_create("traffic");
    tcase_add_loop_test(traffic, info_names_the_engine, 0, 2);
    tcase_add_loop_test(traffic, the_api_keeps_its_promises, 0, 2 * NW_COUNT_OF(programs));
    tcase_add_loop_test(traffic, closing_loses_nothing, 0, 2);
    tcase_add_loop_test(traffic, a_burst_arrives_while_its_sender_computes, 0, 2);
    suite_add_tcase(suite, traffic);

    TCase *connections = tcase_create("connections");
    tcase_add_test(connections, a_port_is_open_only_where_it_is_needed);
    tcase_add_loop_test(connections, simultaneous_calls_leave_one_connection_for_each_pair, 0, 4);
    tcase_add_loop_test(connections, a_rank_that_makes_only_short_calls_still_answers, 0, 2);
    tcase_add_test(connections, a_short_link_keeps_the_hosts_congestion_control_unless_that_is_bbr);
    tcase_add_test(connections, strangers_are_dropped_and_disturb_nothing);
    tcase_add_test(connections, the_mac_is_siphash);
    suite_add_tcase(suite, connections);

    TCase *faults = tcase_create("faults");
    tcase_add_loop_test(faults, a_low_file_limit_is_named, 0, 2);
    tcase_add_test(faults, the_soft_file_limit_gives_way);
    tcase_add_test(faults, under_a_host_an_outage_may_last_longer_unless_the_timeout_is_set);
    tcase_add_test(faults, no_memory_need_be_locked);
    tcase_add_loop_test(faults, a_death_is_named_with_or_without_a_connection, 0, 3);
    tcase_add_loop_test(faults, a_forked_child_does_not_hide_a_death, 0, 2);
    tcase_add_test(faults, a_stopped_rank_is_not_taken_for_dead);
    tcase_add_test(faults, an_interface_that_is_not_there_is_named);
    suite_add_tcase(suite, faults);
    return suite;
}
