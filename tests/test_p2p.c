/* The C API through shared memory: the conformance suite under each setting that changes a
 * message's way, and what only a whole process can show. */
#include "base/compiler.h"
#include "p2p/core/peer.h"
#include "tests/support/pattern.h"
#include "tests/support/stats.h"

#include <nearwire/nearwire.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define CONFORMANCE "$BUILD/tests/conformance/conformance"

static outcome_t run_conformance(const char *settings, int ranks, const char *arguments)
{
    prefer_private_ipc();
    const outcome_t job = run_shell("NEARWIRE_STATS=1 %s nearwire run -n %d " CONFORMANCE " %s",
                                    settings, ranks, arguments);
    expect_cases_passed(job);
    ck_assert_int_eq(count_text(job.err, "\n"), ranks);
    ck_assert_uint_gt(stat_of(job, 0, "sm"), 0);
    expect_nothing_left();
    return job;
}

START_TEST(the_api_keeps_its_promises_at_full_size)
{
    run_conformance("", 2, "");
}
END_TEST

static const struct {
    const char *settings;
    int ranks;
    const char *arguments;
} jobs[] = {
    {"", 5, "--scale 20"},
    {"NEARWIRE_EAGER_LIMIT=1m", 2, "--scale 8 ^only_a_few_large_sends_end_before_their_receives"},
    {"NEARWIRE_EAGER_LIMIT=4k NEARWIRE_UNEXPECTED_LIMIT=64k", 3,
     "--scale 8 ^small_sends_do_not_wait"},
};

START_TEST(the_api_keeps_its_promises)
{
    run_conformance(jobs[_i].settings, jobs[_i].ranks, jobs[_i].arguments);
}
END_TEST

static const char *const strategies[] = {"cached", "streaming", "string", "pull", "split"};

START_TEST(a_named_strategy_carries_large_messages)
{
    char setting[64];
    sprintf(setting, "NEARWIRE_COPY=%s", strategies[_i]);
    const outcome_t job = run_conformance(setting, 2, "--scale 6");
    ck_assert_uint_gt(stat_of(job, 1, strategies[_i]), 0);
    /* The first is the last resort of the others. */
    for (int other = 1; other < (int)NW_COUNT_OF(strategies); other++)
        if (other != _i)
            ck_assert_uint_eq(stat_of(job, 1, strategies[other]), 0);
}
END_TEST

START_TEST(mpirun_can_start_it_too)
{
    const outcome_t job =
        run_shell("mpirun.openmpi --oversubscribe -n 2 " CONFORMANCE " --scale 1000");
    expect_cases_passed(job);
}
END_TEST

START_TEST(a_process_without_a_launcher_talks_to_itself)
{
    const outcome_t job = run_shell(CONFORMANCE " --scale 4 messages_to_oneself sizes");
    expect_success(job);
    ck_assert_str_eq(job.out, "1 cases passed, 1 skipped\n");
}
END_TEST

RANK_BODY(print_why_init_fails)
{
    REQUIRE(nw_init() == NW_ERR_SETTING && !nw_world());
    puts(nw_last_error());
}

static const struct {
    const char *setting;
    const char *cause;
} bad_settings[] = {
    {"NEARWIRE_SHMEM=tape", "mmap, posix, sysv, memfd"},
    {"NEARWIRE_COPY=carbon", "cached, streaming, string, pull, split"},
};

/* The launcher checks its own settings, so these are set behind its back. */
START_TEST(one_ranks_bad_setting_is_named_on_all)
{
    prefer_private_ipc();
    const outcome_t job = run_shell("nearwire run -n 3 sh -c '[ $PMIX_RANK != 1 ] || export %s; "
                                    "exec $SELF --rank print_why_init_fails'",
                                    bad_settings[_i].setting);
    expect_success(job);
    ck_assert_int_eq(count_text(job.out, bad_settings[_i].setting), 3);
    ck_assert_int_eq(count_text(job.out, bad_settings[_i].cause), 3);
    expect_nothing_left();
}
END_TEST

RANK_BODY(run_out_of_memory)
{
    enum {
        MOST = 1 << 20
    };
    static nw_request_t *requests[MOST];
    struct rlimit usual;
    REQUIRE_OK(nw_init());
    nw_comm_t *world = nw_world();
    REQUIRE(getrlimit(RLIMIT_DATA, &usual) == 0);
    REQUIRE(setrlimit(RLIMIT_DATA, &(struct rlimit){1, usual.rlim_max}) == 0);

    size_t count = 0;
    nw_result_t result = NW_OK;
    while ((result = nw_irecv(world, 0, (int)count, NULL, 0, &requests[count])) == NW_OK)
        REQUIRE(++count < MOST);
    REQUIRE(result == NW_ERR_NO_MEMORY && strstr(nw_last_error(), "no memory"));
    const nw_layout_t nothing = nw_layout_contiguous(NULL, 0);
    REQUIRE(nw_isend_layout(world, 0, 0, &nothing, NW_SEND_SYNC, &requests[count]) == result);

    REQUIRE(setrlimit(RLIMIT_DATA, &usual) == 0);
    for (size_t tag = 0; tag <= count; tag++)
        REQUIRE_OK(nw_send(world, 0, (int)tag, NULL, 0));
    REQUIRE_OK(nw_waitall(count, requests, NULL));
    REQUIRE_OK(nw_recv(world, 0, (int)count, NULL, 0, NULL));
    bool found = true;
    REQUIRE(nw_iprobe(world, 0, NW_ANY_TAG, &found, NULL) == NW_OK && !found);
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_call_without_memory_does_nothing)
{
    expect_success(run_job(1, "run_out_of_memory", ""));
}
END_TEST

/* In odd turns the receiver first takes a later message, so the probed one has to move aside. The
 * first turns go through the inbox, which postpones nothing. */
RANK_BODY(probe_long_messages)
{
    enum {
        SIZE = 20 << 10,
        TURNS = 40
    };
    REQUIRE_OK(nw_init());
    nw_comm_t *const world = nw_world();
    static char data[SIZE];
    int left_in_place = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        if (nw_rank(world) == 0) {
            fill_pattern(data, SIZE, (uint64_t)turn);
            REQUIRE_OK(nw_recv(world, 1, 0, NULL, 0, NULL));
            REQUIRE_OK(nw_send(world, 1, 0, data, SIZE));
            REQUIRE_OK(nw_send(world, 1, 1, NULL, 0));
            continue;
        }
        REQUIRE_OK(nw_send(world, 0, 0, NULL, 0));
        REQUIRE_OK(nw_probe(world, 0, 0, NULL));
        nw_engine_lock();
        left_in_place += nw_peer_at(0)->incoming.is_postponed;
        nw_engine_unlock();
        if (turn % 2 == 1)
            REQUIRE_OK(nw_recv(world, 0, 1, NULL, 0, NULL));
        REQUIRE_OK(nw_recv(world, 0, 0, data, SIZE, NULL));
        REQUIRE(has_pattern(data, SIZE, (uint64_t)turn));
        if (turn % 2 == 0)
            REQUIRE_OK(nw_recv(world, 0, 1, NULL, 0, NULL));
    }
    REQUIRE(nw_rank(world) == 0 || left_in_place > 0);
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_probed_message_waits_in_the_transport_for_its_receive)
{
    expect_success(run_job(2, "probe_long_messages", ""));
}
END_TEST

START_TEST(the_examples_run)
{
    ck_assert_str_eq(run_shell("$BUILD/examples/ring").out, "3 hops in 3 laps of 1 ranks\n");
    const outcome_t ring = run_shell("nearwire run -n 4 $BUILD/examples/ring");
    expect_success(ring);
    ck_assert_str_eq(ring.out, "12 hops in 3 laps of 4 ranks\n");

    const outcome_t pingpong = run_shell("nearwire run -n 2 $BUILD/examples/pingpong");
    expect_success(pingpong);
    ck_assert_int_eq(count_text(pingpong.out, " us one way\n"), 6);
    expect_failure(run_shell("nearwire run -n 3 $BUILD/examples/pingpong"), "needs 2 ranks, not 3");
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("p2p");
    TCase *full_size = tcase_create("full_size");
    tcase_set_tags(full_size, "heavy");
    tcase_add_test(full_size, the_api_keeps_its_promises_at_full_size);
    suite_add_tcase(suite, full_size);

    TCase *conformance = tcase_create("conformance");
    tcase_add_loop_test(conformance, the_api_keeps_its_promises, 0, NW_COUNT_OF(jobs));
    tcase_add_loop_test(conformance, a_named_strategy_carries_large_messages, 0,
                        NW_COUNT_OF(strategies));
    tcase_add_test(conformance, mpirun_can_start_it_too);
    tcase_add_test(conformance, a_process_without_a_launcher_talks_to_itself);
    suite_add_tcase(suite, conformance);

    TCase *process = tcase_create("process");
    tcase_add_loop_test(process, one_ranks_bad_setting_is_named_on_all, 0,
                        NW_COUNT_OF(bad_settings));
    /* A sanitizer's allocator ends the process when it is refused memory. */
    const char *flags = getenv("CFLAGS");
    if (!flags || !strstr(flags, "-fsanitize"))
        tcase_add_test(process, a_call_without_memory_does_nothing);
    tcase_add_test(process, a_probed_message_waits_in_the_transport_for_its_receive);
    tcase_add_test(process, the_examples_run);
    suite_add_tcase(suite, process);
    return suite;
}
