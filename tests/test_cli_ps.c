/* `nearwire ps`, on real jobs that are stuck in known ways. Each look is taken in a PID namespace
 * of its own, so that no other job shows. */
#include "job/ps_page.h"
#include "tests/fault/carrier.h"
#include "tests/fault/launch.h"
#include "tests/fault/traffic.h"

#include <nearwire/nearwire.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define CASES "\"$BUILD/tests/fault/fault_scenes\""
#define STUCK "\"$SELF\" --rank be_stuck"

static void isolate(void)
{
    use_private_ipc("");
}

/* Starts `jobs`, looks until jq finds `is_ready` true of the list of all ranks, and runs `then`. */
static outcome_t look_at(const char *jobs, const char *is_ready, const char *then)
{
    setenv("JOBS", jobs, 1);
    setenv("IS_READY", is_ready, 1);
    setenv("THEN", then, 1);
    const outcome_t look = run_shell(
        "cd \"$SCRATCH\" && unshare --pid --fork --mount-proc sh -c 'eval \"$JOBS &\"; "
        "until nearwire ps --json >json && jq -e \"[.jobs[].ranks[]] | $IS_READY\" json >/dev/null;"
        "do sleep 0.02; done; eval \"$THEN\"'");
    expect_success(look);
    return look;
}

#define STATES(list) "map(.state) == [" list "]"
#define WAITING "\"waiting\""
#define ALL_WAIT(count) "length == " #count " and all(.state == " WAITING ")"

START_TEST(no_job_is_no_error)
{
    const outcome_t look = look_at("true", "length == 0", "jq -c . json; nearwire ps");
    ck_assert_str_eq(look.out, "{\"jobs\":[]}\nYou have no job running on this node.\n");
}
END_TEST

static const char *const deadlocks[WAYS] = {
    "NEARWIRE_SHMEM=sysv nearwire run -n 3 " CASES " deadlock",
    "NEARWIRE_SHMEM=sysv nearwire mpirun --oversubscribe -n 3 \"$BUILD/tests/mpi/fault_scenes\" "
    "deadlock",
};

/* Open MPI also waits while it starts. */
START_TEST(a_deadlock_shows_who_waits_for_whom)
{
    const outcome_t look =
        look_at(deadlocks[_i], ALL_WAIT(3) " and all(.wait.milliseconds > 200 and .pending != [])",
                "jq -c '.jobs[].ranks[] | [.rank, .backing, .traffic.sm, .pending[0]]' json; "
                "cat /proc/$(jq .jobs[0].ranks[2].pid json)/comm; nearwire ps");
    expect_text(look.out,
                "[0,\"sysv\",0,{\"kind\":\"receive\",\"rank\":1,\"tag\":5,\"count\":1}]\n"
                "[1,\"sysv\",1048576,{\"kind\":\"send\",\"rank\":0,\"tag\":6,\"count\":1}]\n");
    expect_text(look.out, "\nfault_scenes\nJob ");
    expect_text(look.out, ": fault_scenes, 3 ranks\n");
    expect_text(look.out, "0 B    receive from rank 1 (tag 5); ");
    expect_text(look.out, "unreceived message from rank 1 (tag 6)");
    expect_text(look.out, "1.0 MiB  send to rank 0 (tag 6)");
    ck_assert(_i == OVER_MPI || strstr(look.out, "in barrier for rank "));
    ck_assert_int_eq(count_text(look.out, "sysv     waiting "), 3);
    expect_no_text(look.out, "Not found");
}
END_TEST

static void stay_for_ever(void)
{
    for (;;)
        pause();
}

static void pack_never(void *context, size_t offset, void *packed, size_t size)
{
    (void)context, (void)offset, (void)packed, (void)size;
    stay_for_ever();
}

static void probe_in_a_communicator(void)
{
    nw_comm_t *comm = NULL;
    REQUIRE_OK(nw_comm_create(1, (const int[]){3, 0}, 2, 1, &comm));
    nw_probe(comm, 0, 0, NULL);
}

static void post_receives_and_compute(void)
{
    nw_request_t *request = NULL;
    for (int i = 0; i < 3; i++)
        REQUIRE_OK(nw_irecv(nw_world(), NW_ANY_SOURCE, NW_ANY_TAG, NULL, 0, &request));
}

static void finalize_with_a_send(void)
{
    static char data[MIB];
    carrier_start_send(0, 9, data, sizeof data);
    carrier_leave();
}

static void stop(void)
{
    raise(SIGSTOP);
}

static void hang_with_the_lock(void)
{
    nw_request_t *request = NULL;
    const nw_layout_t layout = nw_layout_custom(NULL, KIB, pack_never, NULL);
    nw_isend_layout(nw_world(), 0, 0, &layout, 0, &request);
}

static void fork_a_child(void)
{
    REQUIRE(fork() >= 0);
}

RANK_BODY(be_stuck)
{
    static void (*const ways[])(void) = {
        probe_in_a_communicator, post_receives_and_compute,
        finalize_with_a_send,    stop,
        hang_with_the_lock,      fork_a_child,
    };
    carrier_join();
    ways[carrier_rank()]();
    stay_for_ever();
}

START_TEST(each_state_is_told_apart)
{
    const outcome_t look = look_at(
        "nearwire run -n 6 " STUCK,
        STATES(WAITING ", \"running\", " WAITING
                       ", \"stopped\", \"silent\", \"running\"") " and .[1].pending[0].count == 3",
        "jq -c '.jobs[].ranks[] | [.wait.call, .wait.rank, .pending]' json; nearwire ps");
    expect_text(look.out, "\n[null,null,[{\"kind\":\"receive\",\"rank\":null,\"tag\":null,"
                          "\"count\":3}]]\n[\"finalize\",null,[{\"kind\":\"send\",\"rank\":0,");
    expect_text(look.out, "[\"probe\",3,");
    expect_text(look.out, "\n[null,null,null]\n[null,null,null]\n[null,null,[]]\nJob ");
    expect_text(look.out, "in probe for rank 3; unreceived message from rank 2 (tag 9)\n");
    expect_text(look.out, "receive from any rank (any tag, and 2 more)\n");
    expect_text(look.out, "in finalize; send to rank 0 (tag 9)\n");
    expect_text(look.out, "mmap     stopped\n");
    expect_text(look.out, "mmap     silent\n");
}
END_TEST

START_TEST(ranks_that_start_up_show_who_is_missing)
{
    const outcome_t look = look_at(
        "nearwire run -n 6 sh -c 'case $PMIX_RANK in 0|3|4) exec sleep 100;; esac; exec " STUCK "'",
        STATES("\"starting\", \"starting\", \"starting\""), "nearwire ps");
    expect_text(look.out, "-        starting\n  Not found on this node: 0, 3-4\n");
}
END_TEST

START_TEST(a_job_without_shared_memory_has_no_backing)
{
    const outcome_t look = look_at("NEARWIRE_BTL=tcp nearwire run -n 6 " STUCK,
                                   "length == 6 and all(.state != \"starting\")",
                                   "jq -c '[.jobs[].ranks[].backing] | unique' json");
    ck_assert_str_eq(look.out, "[null]\n");
}
END_TEST

START_TEST(jobs_of_one_name_stay_apart)
{
    const outcome_t look =
        look_at("for job in 1 2; do unshare --pid --fork --mount-proc nearwire run -n 2 " CASES
                " deadlock & done",
                ALL_WAIT(4), "jq -c '.jobs | [.[0].name == .[1].name, .[].ranks[].rank]' json");
    ck_assert_str_eq(look.out, "[true,0,1,0,1]\n");
}
END_TEST

RANK_BODY(await_everyone)
{
    REQUIRE(prctl(PR_SET_NAME, "a) T \"\033[2J\xff") == 0);
    carrier_join();
    nw_request_t *request = NULL;
    for (int rank = 0; carrier_rank() == 0 && rank < carrier_size(); rank++)
        REQUIRE_OK(nw_irecv(nw_world(), rank, 0, NULL, 0, &request));
    nw_wait(&request, NULL);
    stay_for_ever();
}

START_TEST(long_lists_are_cut_and_odd_names_stay_text)
{
    ck_assert_int_eq(NW_PENDING_MAX, 64);
    const outcome_t look = look_at(
        "nearwire run -n 66 \"$SELF\" --rank await_everyone", ".[0].state == " WAITING,
        "jq -c '.jobs[0].ranks[0] | [.program, (.pending | length), .unlisted]' json; nearwire ps");
    expect_text(look.out, "[\"a) T \\\"\\u001b[2J?\",64,2]\n");
    expect_text(look.out, ": a) T \"?[2J\xff, 66 ranks\n");
    expect_text(look.out, "(tag 0); 62 more\n");
}
END_TEST

RANK_BODY(exchange_until_told)
{
    carrier_join();
    for (bool is_over = false; !is_over;) {
        exchange_round_the_ring(1);
        is_over = access("enough", F_OK) == 0;
        if (carrier_rank() == 0)
            carrier_send(1, 0, &is_over, sizeof is_over);
        else
            carrier_receive(0, 0, &is_over, sizeof is_over);
    }
    carrier_leave();
}

START_TEST(a_busy_job_is_counted_and_not_disturbed)
{
    const outcome_t look = look_at(
        "nearwire run -n 2 \"$SELF\" --rank exchange_until_told",
        "length == 2 and all(.traffic.sm > 0)",
        "for look in 1 2 3; do nearwire ps --json >more$look & nearwire ps >/dev/null; done; "
        "touch enough; wait; jq -s 'map(.jobs[0].ranks[0].traffic.sm) | max > min' "
        "json more*; nearwire ps");
    ck_assert_str_eq(look.out, "true\nYou have no job running on this node.\n");
    ck_assert_str_eq(look.err, "");
}
END_TEST

START_TEST(another_release_is_named_and_another_users_job_is_not_shown)
{
    if (run_shell("chown 65534 \"$SCRATCH\"").status != 0)
        skip_test("only root can make another user's files");
    const outcome_t look =
        look_at("nearwire run -n 2 " CASES " deadlock", ALL_WAIT(2),
                "page() { find /proc/$(jq .jobs[0].ranks[$1].pid json)/fd -lname '*" NW_PS_PAGE_NAME
                "*'; };"
                "printf '\\377' 1<>$(page 0); chown 65534 $(page 1); nearwire ps");
    ck_assert_int_eq(count_text(look.err, "runs another release of nearwire"), 1);
    expect_text(look.out, "no job");
}
END_TEST

START_TEST(a_job_runs_even_if_it_cannot_be_listed)
{
    expect_silent_success(run_shell("ulimit -f 0; NEARWIRE_SHMEM=sysv " CASES " ring 1"));
}
END_TEST

START_TEST(without_proc_the_error_says_so)
{
    expect_failure(run_shell("unshare --mount sh -c 'mount -t tmpfs none /proc && nearwire ps'"),
                   "cannot list processes: /proc");
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("ps");
    tcase_add_checked_fixture(tests, isolate, NULL);
    tcase_add_test(tests, no_job_is_no_error);
    tcase_add_loop_test(tests, a_deadlock_shows_who_waits_for_whom, 0, WAYS);
    tcase_add_test(tests, each_state_is_told_apart);
    tcase_add_test(tests, ranks_that_start_up_show_who_is_missing);
    tcase_add_test(tests, a_job_without_shared_memory_has_no_backing);
    tcase_add_test(tests, jobs_of_one_name_stay_apart);
    tcase_add_test(tests, a_busy_job_is_counted_and_not_disturbed);
    tcase_add_test(tests, another_release_is_named_and_another_users_job_is_not_shown);
    tcase_add_test(tests, a_job_runs_even_if_it_cannot_be_listed);

    /* The sanitizers need /proc, and start ranks slowly. */
    TCase *heavy = tcase_create("heavy");
    tcase_set_tags(heavy, "heavy");
    tcase_add_checked_fixture(heavy, isolate, NULL);
    tcase_add_test(heavy, long_lists_are_cut_and_odd_names_stay_text);
    tcase_add_test(heavy, without_proc_the_error_says_so);

    Suite *suite = suite_create("cli_ps");
    suite_add_tcase(suite, tests);
    suite_add_tcase(suite, heavy);
    return suite;
}
