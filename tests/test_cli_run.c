/* `nearwire run`, mostly with shell scripts as ranks. */
#include "tests/support/harness.h"

#include "base/compiler.h"
#include "base/topology.h"
#include "rml_bcast/rml.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Outlasts the time limit, so a test fails if it has to wait for this. */
#define FOREVER "sleep 1000"
#define AWAIT_FILES(files) "until ls " files " >/dev/null 2>&1; do sleep 0.02; done; "

/* Ranks that are wrappers: each writes the pid of the program that it runs to a file. */
#define START_WRAPPED_JOB                                                                 \
    "cd $SCRATCH; nearwire run -n 2 sh -c 'echo $PPID >supervisor; setsid " FOREVER " & " \
    "echo $! >new$PMIX_RANK; mv new$PMIX_RANK pid$PMIX_RANK; wait' & " AWAIT_FILES("pid0 pid1")
#define AWAIT_WRAPPED_JOB_GONE \
    "for pid in $(cat pid0 pid1); do while kill -0 $pid 2>/dev/null; do sleep 0.02; done; done"

RANK_BODY(introduce)
{
    nw_rml_t *rml = NULL;
    REQUIRE_OK(nw_rml_open(&rml));
    REQUIRE_OK(nw_team_agree(&rml->node, NW_OK));
    REQUIRE(rml->node.index == rml->rank && rml->node.size == rml->size);
    printf("rank %d of %d\n", rml->rank, rml->size);
    nw_rml_close(rml);
}

/* Rank 2 connects, and keeps the others waiting in a fence. */
RANK_BODY(hold_up_a_fence)
{
    nw_rml_t *rml = NULL;
    REQUIRE_OK(nw_rml_open(&rml));
    char name[16];
    snprintf(name, sizeof name, "connected%d", rml->rank);
    REQUIRE(mkdir(name, S_IRWXU) == 0);
    if (rml->rank == 2)
        pause();
    REQUIRE(nw_team_agree(&rml->node, NW_OK) == NW_ERR_PEER_GONE && rml->node.is_broken);
    puts("survived");
    nw_rml_close(rml);
}

/* Writes long lines of one letter, in pieces, to both streams. */
enum {
    LINE_COUNT = 50,
    PIECE_COUNT = 20,
    PIECE_SIZE = 5000,
    WRITERS = 4
};
RANK_BODY(write_in_pieces)
{
    const char *rank = getenv("PMIX_RANK");
    REQUIRE(rank);
    char piece[PIECE_SIZE];
    memset(piece, rank[0], sizeof piece);
    for (int line = 0; line < LINE_COUNT; line++) {
        const int fd = line % 2 == 0 ? STDOUT_FILENO : STDERR_FILENO;
        for (int i = 0; i < PIECE_COUNT; i++)
            REQUIRE(write(fd, piece, sizeof piece) == sizeof piece);
        REQUIRE(write(fd, "\n", 1) == 1);
    }
}

START_TEST(ranks_learn_who_they_are)
{
    const outcome_t job = run_shell("nearwire run -np 3 $SELF --rank introduce | sort");
    ck_assert_str_eq(job.err, "");
    ck_assert_str_eq(job.out, "rank 0 of 3\nrank 1 of 3\nrank 2 of 3\n");
}
END_TEST

START_TEST(three_hundred_ranks_start_under_a_low_soft_limit)
{
    const outcome_t job = run_job(300, "introduce", "ulimit -Sn 256;");
    expect_success(job);
    ck_assert_int_eq(count_text(job.out, " of 300\n"), 300);
}
END_TEST

START_TEST(a_low_hard_limit_is_named)
{
    drop_privileges();
    expect_failure(run_shell("ulimit -n 100; nearwire run -n 50 true"), "hard limit is 100");
}
END_TEST

START_TEST(options_after_the_program_are_its_own)
{
    ck_assert_str_eq(run_shell("nearwire run -n 1 printf '[%%s]' --help -n 'a b' ''").out,
                     "[--help][-n][a b][]");
}
END_TEST

START_TEST(ranks_are_bound_apart_unless_told_not_to)
{
    int cpus[2];
    if (nw_topology_allowed_cpus(cpus, 2) < 2)
        skip_test("needs two CPUs");
    static const char show[] = "grep Cpus_allowed_list /proc/self/status";
    const char *own = run_shell("%s", show).out;
    const outcome_t bound = run_shell("nearwire run -n 2 %s | sort -u", show);
    ck_assert_int_eq(count_text(bound.out, "Cpus_allowed_list"), 2);
    expect_no_text(bound.out, own);
    ck_assert_str_eq(run_shell("nearwire run -n 2 --no-bind %s | sort -u", show).out, own);
}
END_TEST

START_TEST(lines_stay_whole_and_none_is_lost)
{
    const outcome_t job =
        run_shell("nearwire run -n %d $SELF --rank write_in_pieces 2>&1", WRITERS);
    expect_success(job);
    int lines = 0;
    for (const char *line = job.out; *line; line = strchr(line, '\n') + 1, lines++) {
        const char letter[] = {line[0], '\0'};
        ck_assert_uint_eq(strspn(line, letter), PIECE_COUNT * PIECE_SIZE);
    }
    ck_assert_int_eq(lines, WRITERS * LINE_COUNT);
}
END_TEST

START_TEST(streams_stay_apart_and_need_no_final_newline)
{
    const outcome_t job = run_shell("nearwire run -n 1 sh -c 'printf out; printf err >&2'");
    ck_assert_str_eq(job.out, "out");
    ck_assert_str_eq(job.err, "err");
}
END_TEST

START_TEST(rank_zero_alone_gets_stdin_and_any_bytes_pass)
{
    expect_success(run_shell("cd $SCRATCH; { head -c 3M /dev/zero; head -c 3M /dev/urandom; } >in;"
                             "cat in | nearwire run -n 3 cat | cmp - in"));
}
END_TEST

START_TEST(closed_standard_streams_do_no_harm)
{
    expect_success(run_shell("nearwire run -n 2 sh -c 'cat; echo a; echo b >&2' <&- >&- 2>&-"));
}
END_TEST

START_TEST(the_job_ends_when_its_output_has_nowhere_to_go)
{
    ck_assert_str_eq(run_shell("nearwire run -n 2 yes | head -n 1").out, "y\n");
    expect_failure(run_shell("nearwire run -n 2 yes >/dev/full"), "No space left on device");
}
END_TEST

START_TEST(the_first_failure_ends_the_job_and_gives_its_status)
{
    const outcome_t job = run_shell(
        "nearwire run -n 3 sh -c '[ $PMIX_RANK != 1 ] || { echo why >&2; exit 7; }; " FOREVER "'");
    ck_assert_int_eq(job.status, 7);
    ck_assert_str_eq(job.err, "why\nnearwire: rank 1 exited with status 7; ending the job\n");
}
END_TEST

START_TEST(a_death_is_named_and_ranks_that_ignore_sigterm_are_killed)
{
    const outcome_t job = run_shell(
        "nearwire run -n 3 sh -c 'trap \"\" TERM; [ $PMIX_RANK != 2 ] || kill -9 $$; " FOREVER "'");
    expect_failure(job, "rank 2 was killed by signal 9 (Killed)");
    ck_assert_int_eq(job.status, 128 + SIGKILL);
}
END_TEST

START_TEST(a_kill_outranks_the_exits_that_it_may_have_caused)
{
    const outcome_t job = run_shell("nearwire run -n 2 --keep-going sh -c "
                                    "'[ $PMIX_RANK != 0 ] || exit 1; sleep 0.2; kill -9 $$'");
    expect_failure(job, "rank 1 was killed by signal 9");
    ck_assert_int_eq(job.status, 128 + SIGKILL);
}
END_TEST

START_TEST(ranks_that_fail_alike_all_say_why)
{
    const outcome_t job = run_shell("nearwire run -n 16 sh -c 'echo no good >&2; exit 3'");
    ck_assert_int_eq(job.status, 3);
    ck_assert_int_eq(count_text(job.err, "no good\n"), 16);
    ck_assert_int_eq(count_text(job.err, "nearwire:"), 1);
}
END_TEST

START_TEST(keep_going_lets_survivors_finish)
{
    const outcome_t job = run_shell("nearwire run -n 3 --keep-going sh -c "
                                    "'[ $PMIX_RANK != 0 ] || exit 5; sleep 2.5; echo survived'");
    expect_failure(job, "rank 0 exited with status 5\n");
    ck_assert_int_eq(job.status, 5);
    ck_assert_int_eq(count_text(job.out, "survived\n"), 2);
}
END_TEST

START_TEST(start_up_does_not_wait_for_a_rank_that_left)
{
    const outcome_t job =
        run_shell("nearwire run -n 3 sh -c '[ $PMIX_RANK = 1 ] || exec $SELF --rank introduce'");
    expect_failure(job, "rank 1");
}
END_TEST

/* While it is stopped, the server misses one death that ends the fence, and then another. The
 * variable, which ranks of `nearwire mpirun` inherit, would take it off epoll. */
START_TEST(the_launcher_survives_two_deaths_at_once_in_a_fence)
{
    const outcome_t job = run_shell(
        "cd $SCRATCH; EVENT_NOEPOLL=1 MALLOC_PERTURB_=85 nearwire run --keep-going -n 3 sh -c "
        "'echo $PPID >supervisor; echo $$ >pid$PMIX_RANK; exec $SELF --rank hold_up_a_fence' & %s "
        "sleep 0.2; "
        "kill -STOP $(cat supervisor); for pid in $(cat pid2 pid0); do sleep 0.1; kill -9 $pid; "
        "done; sleep 0.1; kill -CONT $(cat supervisor); wait $!",
        AWAIT_FILES("connected0 connected1 connected2"));
    ck_assert_int_eq(job.status, 128 + SIGKILL);
    ck_assert_str_eq(job.out, "survived\n");
}
END_TEST

static const char *const signal_names[] = {"HUP", "TERM", "USR1", "USR2"};

START_TEST(signals_reach_every_rank)
{
    const outcome_t job =
        run_shell("cd $SCRATCH; env --default-signal nearwire run -n 2 sh -c "
                  "'trap \"echo caught; kill \\$!; exit 0\" %s; " FOREVER
                  " & : >up$PMIX_RANK; wait' & " AWAIT_FILES("up0 up1") "kill -%s $!; wait $!",
                  signal_names[_i], signal_names[_i]);
    expect_success(job);
    ck_assert_str_eq(job.out, "caught\ncaught\n");
}
END_TEST

START_TEST(a_second_interrupt_kills_ranks_that_catch_the_first)
{
    const outcome_t job =
        run_shell("cd $SCRATCH; env --default-signal nearwire run -n 1 sh -c "
                  "'trap \": >caught\" INT; : >up; while :; do sleep 0.02; done' & " AWAIT_FILES(
                      "up") "kill -INT $!; " AWAIT_FILES("caught") "kill -INT $!; wait $!");
    ck_assert_int_eq(job.status, 128 + SIGKILL);
}
END_TEST

START_TEST(a_stopped_rank_is_not_taken_for_dead)
{
    const outcome_t job = run_shell(
        "nearwire run -n 2 sh -c '(sleep 0.3; while kill -CONT $$; do sleep 0.1; done 2>&-) & "
        "kill -STOP $$; echo resumed'");
    expect_success(job);
    ck_assert_str_eq(job.out, "resumed\nresumed\n");
}
END_TEST

static const char *const launcher_processes[] = {"$!", "$(cat supervisor)"};

START_TEST(killing_the_launcher_leaves_no_process)
{
    expect_success(
        run_shell(START_WRAPPED_JOB "kill -9 %s; " AWAIT_WRAPPED_JOB_GONE, launcher_processes[_i]));
}
END_TEST

START_TEST(what_ranks_leave_running_ends_with_the_job)
{
    expect_success(run_shell("pid=$(nearwire run -n 1 sh -c '" FOREVER " & echo $!') && "
                             "! kill -0 $pid"));
}
END_TEST

static const char *const shm_options[] = {"size=4k", "ro"};

START_TEST(the_launcher_needs_no_files)
{
    use_private_ipc(shm_options[_i]);
    const outcome_t job = run_shell("TMPDIR=$SCRATCH nearwire run -n 2 sh -c "
                                    "'$SELF --rank introduce >/dev/null && ls -A $SCRATCH' && "
                                    "ls -A $SCRATCH");
    expect_success(job);
    ck_assert_str_eq(job.out, "");
    ck_assert_str_eq(job.err, "");
    expect_nothing_left();
}
END_TEST

static const struct {
    const char *program;
    const char *message;
    int status;
} bad_programs[] = {
    {"no-such-program", "program not found: no-such-program", 127},
    {"./absent", "program not found: ./absent", 127},
    {"garbage", "for the one in this folder, give ./garbage", 127},
    {"./plain", "cannot execute ./plain: Permission denied", 126},
    {"./", "cannot execute ./: Permission denied", 126},
    {"./garbage", "cannot execute ./garbage: Exec format error", 126},
    {"./orphan", "cannot execute ./orphan: its interpreter is missing", 126},
    {"NPopenmpi", "nearwire mpirun -n 4", 2},
};

START_TEST(a_program_that_cannot_run_gives_one_error)
{
    const outcome_t job =
        run_shell("cd $SCRATCH; echo x | tee plain >garbage; echo '#!/no' >orphan;"
                  "chmod +x garbage orphan; nearwire run -n 4 %s",
                  bad_programs[_i].program);
    expect_failure(job, bad_programs[_i].message);
    ck_assert_int_eq(job.status, bad_programs[_i].status);
    ck_assert_int_eq(count_text(job.err, "\n"), 1);
}
END_TEST

START_TEST(a_program_that_loads_open_mpi_late_is_pointed_to_mpirun)
{
    expect_failure(run_shell("nearwire run -n 2 /usr/bin/python3 -c 'from mpi4py import MPI'"),
                   "nearwire mpirun");
}
END_TEST

Suite *make_suite(void)
{
    TCase *start = tcase_create("start");
    tcase_add_test(start, ranks_learn_who_they_are);
    tcase_add_test(start, a_low_hard_limit_is_named);
    tcase_add_test(start, options_after_the_program_are_its_own);
    tcase_add_test(start, ranks_are_bound_apart_unless_told_not_to);
    tcase_add_loop_test(start, the_launcher_needs_no_files, 0, NW_COUNT_OF(shm_options));
    tcase_add_loop_test(start, a_program_that_cannot_run_gives_one_error, 0,
                        NW_COUNT_OF(bad_programs));
    tcase_add_test(start, a_program_that_loads_open_mpi_late_is_pointed_to_mpirun);

    TCase *crowd = tcase_create("crowd");
    tcase_set_tags(crowd, "heavy");
    tcase_add_test(crowd, three_hundred_ranks_start_under_a_low_soft_limit);

    TCase *streams = tcase_create("streams");
    tcase_add_test(streams, lines_stay_whole_and_none_is_lost);
    tcase_add_test(streams, streams_stay_apart_and_need_no_final_newline);
    tcase_add_test(streams, rank_zero_alone_gets_stdin_and_any_bytes_pass);
    tcase_add_test(streams, closed_standard_streams_do_no_harm);
    tcase_add_test(streams, the_job_ends_when_its_output_has_nowhere_to_go);

    TCase *end = tcase_create("end");
    tcase_add_test(end, the_first_failure_ends_the_job_and_gives_its_status);
    tcase_add_test(end, a_death_is_named_and_ranks_that_ignore_sigterm_are_killed);
    tcase_add_test(end, a_kill_outranks_the_exits_that_it_may_have_caused);
    tcase_add_test(end, ranks_that_fail_alike_all_say_why);
    tcase_add_test(end, keep_going_lets_survivors_finish);
    tcase_add_test(end, start_up_does_not_wait_for_a_rank_that_left);
    tcase_add_test(end, the_launcher_survives_two_deaths_at_once_in_a_fence);
    tcase_add_loop_test(end, signals_reach_every_rank, 0, NW_COUNT_OF(signal_names));
    tcase_add_test(end, a_second_interrupt_kills_ranks_that_catch_the_first);
    tcase_add_test(end, a_stopped_rank_is_not_taken_for_dead);
    tcase_add_loop_test(end, killing_the_launcher_leaves_no_process, 0,
                        NW_COUNT_OF(launcher_processes));
    tcase_add_test(end, what_ranks_leave_running_ends_with_the_job);

    Suite *suite = suite_create("cli_run");
    suite_add_tcase(suite, start);
    suite_add_tcase(suite, crowd);
    suite_add_tcase(suite, streams);
    suite_add_tcase(suite, end);
    return suite;
}
