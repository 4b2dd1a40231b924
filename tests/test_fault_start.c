/* Whole jobs whose start-up meets a kill, a neighbour, a disk, a container or an odd rank. Every
 * test has a /dev/shm and a SysV namespace of its own. */
#include "base/compiler.h"
#include "shmem/order.h"
#include "tests/fault/launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RING "\"$BUILD/tests/fault/fault_scenes\" ring"

static void isolate(void)
{
    use_private_ipc("");
}

/* Rank 1 first runs `staging` in its shell, where "$@" is the program. */
static outcome_t run_with_odd_rank(int way, const char *settings, const char *staging)
{
    char wrapper[512];
    snprintf(wrapper, sizeof wrapper, "sh -c 'if [ $PMIX_RANK = 1 ]; then %s; fi; exec \"$@\"' sh",
             staging);
    return run_fault_case((launch_t){way, 3, settings, wrapper}, "ring", 2);
}

/* mpirun ends the other ranks as soon as one has failed, so only that one is sure to say why. */
static void expect_error_on_every_rank(int way, outcome_t job, const char *error)
{
    expect_failure(job, error);
    ck_assert_msg(way == OVER_MPI || count_text(job.err, error) == 3, "stderr: %.1500s", job.err);
    expect_nothing_left();
}

/* die_at CALL PROGRAM CASE NUMBER */
RANK_BODY(die_at)
{
    trap_system_call(rank_argument(0));
    execl(rank_argument(1), rank_argument(1), rank_argument(2), rank_argument(3), (char *)NULL);
    REQUIRE(!"the program can be executed");
}

/* The calls between which a segment has a name that no peer knows yet. */
static const struct {
    int way;
    const char *settings;
    const char *wrapper;
} early_deaths[] = {
    {NATIVE, "NEARWIRE_SHMEM=mmap", "\"$SELF\" --rank die_at flock"},
    {NATIVE, "NEARWIRE_SHMEM=mmap", "\"$SELF\" --rank die_at pwrite64"},
    {NATIVE, "NEARWIRE_SHMEM=posix", "\"$SELF\" --rank die_at pwrite64"},
    {NATIVE, "NEARWIRE_SHMEM=sysv", "\"$SELF\" --rank die_at shmat"},
    {OVER_MPI, NULL, "\"$SELF\" --rank die_at flock"},
};

START_TEST(what_a_killed_start_leaves_the_next_job_removes)
{
    launch_t launch = {early_deaths[_i].way, 3, early_deaths[_i].settings,
                       early_deaths[_i].wrapper};
    expect_failure(run_fault_case(launch, "ring", 1), "Bad system call");
    const outcome_t left = run_shell("ls /dev/shm | grep nearwire; tail -n +2 /proc/sysvipc/shm");
    ck_assert_int_eq(count_text(left.out, "\n"), 1);
    launch.wrapper = NULL;
    expect_silent_success(run_fault_case(launch, "ring", 1));
    expect_nothing_left();
}
END_TEST

/* The launcher is stopped, so the rank is dead by the time that its request to connect is read. */
START_TEST(a_rank_that_dies_while_it_connects_does_not_upset_the_launcher)
{
    const outcome_t job = run_with_odd_rank(
        NATIVE, "",
        "kill -STOP $PPID; \"$SELF\" --rank die_at recvfrom \"$@\"; kill -CONT $PPID; exit 7");
    expect_failure(job, "Bad system call");
    expect_no_text(job.err, "PMIX ERROR");
    ck_assert_int_eq(count_text(job.err, "rank 1 ended during start-up"), 2);
    ck_assert_int_eq(job.status, 7);
}
END_TEST

/* A job's name holds its launcher's pid, which is the same in each new PID namespace. */
START_TEST(jobs_of_one_name_and_of_two_users_run_side_by_side)
{
    static const char other_user[] = "setpriv --reuid 65534 --inh-caps +dac_read_search "
                                     "--ambient-caps +dac_read_search";
    if (run_shell("%s true", other_user).status != 0)
        skip_test("only root can run a job as another user");
    const outcome_t jobs =
        run_shell("for user in env env '%s' '%s'; do "
                  "NEARWIRE_SHMEM=%s unshare --pid --fork --mount-proc $user nearwire run -n 2 "
                  "sh -c '\"$@\" && echo $PMIX_NAMESPACE' sh " RING " 10 & done | sort | uniq -c",
                  other_user, other_user, nw_backing_name((nw_backing_t)_i));
    expect_silent_success(jobs);
    ck_assert_int_eq(strtol(jobs.out, NULL, 10), 8);
    expect_nothing_left();
}
END_TEST

START_TEST(a_planted_link_or_file_is_left_alone)
{
    static const char listing[] = "ls -lA --full-time /dev/shm \"$SCRATCH\" && cat /dev/shm/*";
    const outcome_t before =
        run_shell("echo precious | tee \"$SCRATCH/target\" >/dev/shm/nearwire-0 && "
                  "ln -s \"$SCRATCH/target\" /dev/shm/nearwire-%032d && %s",
                  0, listing);
    expect_success(before);
    expect_silent_success(run_fault_case((launch_t){.way = _i, .ranks = 2}, "ring", 1));
    ck_assert_str_eq(run_shell("%s", listing).out, before.out);
}
END_TEST

static void put_segments_on_disk(void)
{
    const char *const folders[] = {getenv("SCRATCH_ROOT"), getenv("BUILD"), "/var/tmp"};
    for (size_t i = 0; i < NW_COUNT_OF(folders); i++)
        if (folders[i] && !nw_directory_is_memory(folders[i]) &&
            setenv("NEARWIRE_SHMEM_DIR", folders[i], 1) == 0)
            return;
    skip_test("no folder here is on a disk");
}

START_TEST(a_directory_on_disk_is_used_only_on_request_and_with_one_warning)
{
    put_segments_on_disk();
    const outcome_t unasked =
        run_fault_case((launch_t){_i, 3, "NEARWIRE_STATS=1", NULL}, "ring", 1);
    expect_silent_success(unasked);
    ck_assert_int_eq(count_text(unasked.err, " shmem=posix "), 3);

    const outcome_t asked =
        run_fault_case((launch_t){_i, 3, "NEARWIRE_SHMEM=mmap", NULL}, "ring", 1);
    expect_success(asked);
    expect_text(asked.err, "is not in memory");
    ck_assert_int_eq(count_text(asked.err, "\n"), 1);
    expect_no_text(run_shell("ls \"$NEARWIRE_SHMEM_DIR\"").out, "nearwire-");
}
END_TEST

START_TEST(ranks_that_share_a_host_name_but_no_memory_are_told_so)
{
    const outcome_t job =
        run_with_odd_rank(_i, "NEARWIRE_BTL=sm",
                          "exec unshare --mount --ipc --pid --fork --mount-proc sh -c "
                          "\"mount -t tmpfs none /dev/shm && exec \\\"\\$@\\\"\" sh \"$@\"");
    for (int backing = 0; backing < NW_BACKING_COUNT; backing++) {
        char reason[32];
        snprintf(reason, sizeof reason, "\n  %s: rank 1: ", nw_backing_name((nw_backing_t)backing));
        expect_error_on_every_rank(_i, job, reason);
    }
    expect_text(job.err, "the processes must share");
}
END_TEST

START_TEST(ranks_whose_launcher_has_gone_do_not_run_alone)
{
    /* In a network namespace, the launcher's address leads nowhere. */
    const outcome_t job = run_fault_case((launch_t){NATIVE, 3, NULL, "unshare --net"}, "ring", 1);
    expect_error_on_every_rank(NATIVE, job, "PMIx server is gone");
}
END_TEST

static const struct {
    const char *staging;
    const char *error;
} odd_settings[] = {
    {"export NEARWIRE_EAGER_LIMIT=lots", "rank 1: NEARWIRE_EAGER_LIMIT"},
    {"export NEARWIRE_SHMEM=sysv", "mmap: rank 1: its NEARWIRE_SHMEM leaves this backing out"},
};

START_TEST(one_ranks_bad_setting_is_an_error_on_all)
{
    const int way = _i % WAYS;
    const outcome_t job = run_with_odd_rank(way, "NEARWIRE_SHMEM=mmap NEARWIRE_BTL=sm",
                                            odd_settings[_i / WAYS].staging);
    expect_error_on_every_rank(way, job, odd_settings[_i / WAYS].error);
}
END_TEST

START_TEST(settings_that_need_no_agreement_may_differ)
{
    expect_silent_success(run_with_odd_rank(_i, "NEARWIRE_COPY=split NEARWIRE_EAGER_LIMIT=4k",
                                            "export NEARWIRE_COPY=streaming "
                                            "NEARWIRE_EAGER_LIMIT=1M "
                                            "NEARWIRE_UNEXPECTED_LIMIT=64k"));
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("start");
    tcase_add_checked_fixture(tests, isolate, NULL);
    tcase_add_loop_test(tests, what_a_killed_start_leaves_the_next_job_removes, 0,
                        NW_COUNT_OF(early_deaths));
    tcase_add_test(tests, a_rank_that_dies_while_it_connects_does_not_upset_the_launcher);
    tcase_add_loop_test(tests, jobs_of_one_name_and_of_two_users_run_side_by_side, 0,
                        NW_BACKING_COUNT);
    tcase_add_loop_test(tests, a_planted_link_or_file_is_left_alone, 0, WAYS);
    tcase_add_loop_test(tests, a_directory_on_disk_is_used_only_on_request_and_with_one_warning, 0,
                        WAYS);
    tcase_add_loop_test(tests, ranks_that_share_a_host_name_but_no_memory_are_told_so, 0, WAYS);
    tcase_add_test(tests, ranks_whose_launcher_has_gone_do_not_run_alone);
    tcase_add_loop_test(tests, one_ranks_bad_setting_is_an_error_on_all, 0,
                        WAYS * NW_COUNT_OF(odd_settings));
    tcase_add_loop_test(tests, settings_that_need_no_agreement_may_differ, 0, WAYS);
    Suite *suite = suite_create("fault_start");
    suite_add_tcase(suite, tests);
    return suite;
}
