/* Finding devices, doing without them, and using them to the full. */
#include "tests/verbs/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static const struct {
    const char *settings;
    const char *report;
} findings[] = {
    {"", "usable: RoCE v2 on IPv4, on rxe0:1 (GID 1, MTU 4096); 6192 KiB of buffers; regis"},
    {"NEARWIRE_VERBS_DEVICES=^lossy*", "on rxe0:1 (GID 1, MTU 4096) rxe1:1 (GID 1, MTU 4096);"},
    {"NEARWIRE_VERBS_DEVICES=10.1.0.0/24", "on rxe1:1 (GID 1, MTU 4096);"},
    {"NEARWIRE_VERBS_DEVICES=rxe1:1 NEARWIRE_VERBS_GID=0 NEARWIRE_VERBS_MTU=512",
     "link-local IPv6, on rxe1:1 (GID 0, MTU 512);"},
    {"NEARWIRE_VERBS_DEVICES=rxe0:2", "rxe0:1 is left out by NEARWIRE_VERBS_DEVICES"},
    {"NEARWIRE_VERBS_GID=9", "rxe0:1 has no address at the index NEARWIRE_VERBS_GID"},
    {"ip link set d1 mtu 1500; trap 'ip link set d1 mtu 9000' EXIT; "
     "NEARWIRE_VERBS_DEVICES=rxe1 NEARWIRE_VERBS_MTU=2048",
     "rxe1:1 takes only these values of NEARWIRE_VERBS_MTU: 256, 512, 1024"},
    {"touch $SCRATCH/libibverbs.so.1; LD_LIBRARY_PATH=$SCRATCH", "install libibverbs1"},
};

START_TEST(info_says_what_was_found_or_why_not)
{
    expect_text(run_shell("%s nearwire info", findings[_i].settings).out, findings[_i].report);
}
END_TEST

RANK_BODY(pass_round)
{
    join_and_connect();
    exchange_round_the_ring(1);
    carrier_leave();
}

static void limit_locked_memory(size_t size)
{
    ck_assert_int_eq(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){size, size}), 0);
    drop_privileges();
}

START_TEST(with_too_little_lockable_memory_the_job_uses_tcp)
{
    limit_locked_memory(64 * KIB);
    expect_text(run_shell("nearwire info").out, "the limit is 64 KiB; raise it with ulimit -l");
    const outcome_t job = run_job(2, "pass_round", "NEARWIRE_STATS=1 NEARWIRE_BTL=verbs,tcp");
    expect_success(job);
    ck_assert_int_eq(count_text(job.err, " verbs=0 "), 2);
    ck_assert_uint_gt(stat_of(job, 0, "tcp"), MIB);
}
END_TEST

/* The message of 100 KiB can be registered, and that of 1 MiB cannot. */
START_TEST(with_little_lockable_memory_buffers_shrink_and_large_messages_are_copied)
{
    limit_locked_memory(MIB);
    const outcome_t job = run_job(2, "pass_round", OVER_VERBS);
    expect_over_verbs(job, 2, RC);
    ck_assert_uint_eq(stat_of(job, 0, "rdma"), 100 * KIB + 1);
}
END_TEST

RANK_BODY(pass_round_with_no_descriptor_left)
{
    carrier_join();
    while (dup(STDIN_FILENO) >= 0)
        continue;
    exchange_round_the_ring(2);
    carrier_leave();
}

START_TEST(peers_and_registrations_need_no_descriptors)
{
    expect_over_verbs(
        run_job(2, "pass_round_with_no_descriptor_left", "ulimit -n 128; " OVER_VERBS), 2, RC);
}
END_TEST

START_TEST(ranks_may_differ_in_their_settings)
{
    static const char *const odd_ones[] = {"NEARWIRE_VERBS_RC_LIMIT=0", "NEARWIRE_VERBS_MTU=1024"};
    expect_over_verbs(run_shell(OVER_VERBS " nearwire run -n 2 sh -c '[ $PMIX_RANK = 0 ] || "
                                           "export %s; exec $SELF --rank pass_round'",
                                odd_ones[_i]),
                      2, _i == 0 ? UD : RC);
}
END_TEST

static uint64_t packets_sent_by(const char *device)
{
    const outcome_t count = run_shell(COUNT_PACKETS("%s"), device);
    expect_success(count);
    return strtoull(count.out, NULL, 10);
}

/* Larger than the largest that Soft-RoCE takes in one piece. */
#define LARGE (9 * MIB)

RANK_BODY(send_one_large)
{
    join_and_connect();
    if (carrier_rank() == 0)
        send_payload(1, 0, LARGE, 1);
    else
        receive_payload(0, 0, LARGE, 1);
    carrier_leave();
}

START_TEST(two_devices_share_a_large_message)
{
    const uint64_t before[] = {packets_sent_by("rxe0"), packets_sent_by("rxe1")};
    const outcome_t job = run_job(2, "send_one_large", OVER_VERBS " NEARWIRE_VERBS_DEVICES=rxe*");
    expect_over_verbs(job, 2, RC);
    ck_assert_uint_eq(stat_of(job, 1, "rdma"), LARGE);
    ck_assert_uint_gt(packets_sent_by("rxe0") - before[0], LARGE / 4096 / 3);
    ck_assert_uint_gt(packets_sent_by("rxe1") - before[1], LARGE / 4096 / 3);
}
END_TEST

enum {
    STREAMED = 24
};

/* Prints MiB/s, which is the unit of ib_write_bw. */
RANK_BODY(stream)
{
    join_and_connect();
    char *data = new_payload(MIB, 0);
    nw_request_t *requests[STREAMED];
    uint64_t start = 0;
    for (size_t count = 1; count <= STREAMED; count += STREAMED - 1) {
        carrier_barrier();
        start = nw_clock_now();
        for (size_t i = 0; i < count; i++)
            REQUIRE_OK(carrier_rank() == 0 ? nw_isend(nw_world(), 1, 0, data, MIB, &requests[i])
                                           : nw_irecv(nw_world(), 0, 0, data, MIB, &requests[i]));
        REQUIRE_OK(nw_waitall(count, requests, NULL));
    }
    if (carrier_rank() == 0)
        printf("%f\n", (double)STREAMED * NW_SECOND / (double)(nw_clock_now() - start));
    free(data);
    carrier_leave();
}

static double speed_from(outcome_t run)
{
    expect_success(run);
    const double speed = strtod(run.out, NULL);
    ck_assert_msg(speed > 0, "no speed in: %.500s %.500s", run.out, run.err);
    return speed;
}

/* The emulator's speed swings with its host's load, so the two get a few tries side by side.
 * Neither is bound to a core: Soft-RoCE's work would have to share it. */
START_TEST(large_messages_keep_up_with_perftest)
{
    double ratio = 0;
    for (int try = 0; try < 5 && ratio < 0.8; try++) {
        const double theirs = speed_from(
            run_shell("run='ib_write_bw -d rxe0 -x 1 -s 1048576 -n %d -F -N'; $run >/dev/null & "
                      "until ss -ltn | grep -q :18515; do sleep 0.1; done; "
                      "$run 127.0.0.1 | awk '$1 == 1048576 { print $4 }'; wait",
                      STREAMED));
        ratio =
            speed_from(run_shell(OVER_VERBS " nearwire run --no-bind -n 2 $SELF --rank stream")) /
            theirs;
        printf("1 MiB messages move at %.2f times the speed of ib_write_bw\n", ratio);
        fflush(stdout);
    }
    ck_assert_double_ge(ratio, 0.8);
}
END_TEST

void add_device_tests(Suite *suite)
{
    TCase *devices = new_case(suite, "devices", "guest");
    tcase_add_loop_test(devices, info_says_what_was_found_or_why_not, 0, NW_COUNT_OF(findings));
    tcase_add_test(devices, two_devices_share_a_large_message);
    TCase *limits = new_case(suite, "limits", "");
    tcase_add_test(limits, with_too_little_lockable_memory_the_job_uses_tcp);
    tcase_add_test(limits,
                   with_little_lockable_memory_buffers_shrink_and_large_messages_are_copied);
    tcase_add_test(limits, peers_and_registrations_need_no_descriptors);
    tcase_add_loop_test(limits, ranks_may_differ_in_their_settings, 0, 2);
    /* A measurement, which a busy machine would fail: it runs only when it is asked for. */
    if (getenv("CK_RUN_CASE"))
        tcase_add_test(new_case(suite, "bandwidth", "guest"), large_messages_keep_up_with_perftest);
}
