/* `nearwire ps`, on real jobs that are stuck in known ways. Each look is taken in a PID namespace
 * of its own, so that no other job shows. */
#include "cli/census_text.h"
#include "cli/diagnosis.h"
#include "cli/diagnosis_text.h"
#include "tests/fault/carrier.h"
#include "tests/fault/launch.h"
#include "tests/fault/traffic.h"

#include <nearwire/nearwire.h>

#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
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

/* Starts `jobs`, looks until jq finds `is_ready` true of the list of all ranks, and runs `then`.
 * A killed mpirun leaves a folder named by its pid, which the next namespace would use again. */
static outcome_t look_at(const char *jobs, const char *is_ready, const char *then)
{
    setenv("JOBS", jobs, 1);
    setenv("IS_READY", is_ready, 1);
    setenv("THEN", then, 1);
    const outcome_t look = run_shell(
        "cd \"$SCRATCH\" && TMPDIR=$PWD unshare --pid --fork --mount-proc sh -c 'eval \"$JOBS &\"; "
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
                "jq -c '.jobs[].ranks[] | [.rank, .backing, .traffic.sm, (.pending[0] | {kind, "
                "rank, tag, count})]' json; "
                "cat /proc/$(jq .jobs[0].ranks[2].pid json)/comm; nearwire ps");
    expect_text(look.out,
                "[0,\"sysv\",0,{\"kind\":\"receive\",\"rank\":1,\"tag\":5,\"count\":1}]\n"
                "[1,\"sysv\",1048576,{\"kind\":\"send\",\"rank\":0,\"tag\":6,\"count\":1}]\n");
    expect_text(look.out, "\nfault_scenes\nJob ");
    expect_text(look.out, ": fault_scenes, 3 ranks\n");
    expect_text(look.out, " receive from rank 1 (tag 5)");
    expect_text(look.out, "unreceived message from rank 1 (tag 6)");
    expect_text(look.out, "1.0 MiB  ");
    expect_text(look.out, " send to rank 0 (tag 6)");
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
                          "\"count\":3,\"comm\":null,\"comm_rank\":null}]]\n[\"finalize\",null,[{"
                          "\"kind\":\"send\",\"rank\":0,");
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

/* Stuck MPI programs */

typedef struct stuck_job {
    const char *way;
    const char *pattern; /* a glob for all that is printed */
} stuck_job_t;

static const stuck_job_t stuck_jobs[] = {
    {"crossed_sends",
     "*  in MPI_Send; send to rank 1 (tag 5) on MPI_COMM_WORLD; *"
     "  in MPI_Barrier on MPI_COMM_WORLD for rank *\n"
     "  Deadlock: a cycle of waits, rank 0 -> 1 -> 0. It holds up ranks 0-2.\n"
     "    Each sends before it receives, and these sends wait for their receives."},
    {"wrong_tag", "*  in MPI_Waitall; *  in MPI_Probe for rank 0\n*"
                  "  Deadlock: a cycle of waits, rank 0 -> 1 -> 0. It holds up ranks 0-1.\n"
                  "    Each waits for a message that the next has not sent.\n"
                  "    Rank 0 has a message that differs from its receive only in the tag:\n"
                  "      receive from rank 1 (tag 5) on MPI_COMM_WORLD\n"
                  "      unreceived message from rank 1 (tag 6) on MPI_COMM_WORLD"},
    {"wrong_comm",
     "*  in MPI_Recv; *  Deadlock: a cycle of waits, rank 0 -> 2 -> *0. It holds up ranks 0-2.\n"
     "    Rank 0 has a message that differs from its receive only in the communicator:\n"
     "      receive from rank 0 ?world 2? (tag 5) on halo\n"
     "      unreceived message from rank 2 (tag 5) on MPI_COMM_WORLD"},
    {"different_collectives",
     "*  Deadlock: a cycle of waits, rank *. It holds up ranks 0-2.\n"
     "    The ranks are in different collectives:\n"
     "      ranks 0, 2 in MPI_Barrier on communicator * (size 3, led by rank 2)\n"
     "      rank 1 in MPI_Gatherv on communicator * (size 3, led by rank 2)"},
    {"early_finalize",
     "* waiting * waiting *  in MPI_Finalize\n* running *\n"
     "  Deadlock: rank 0 waits for rank 1, which has gone on to MPI_Finalize. It holds up rank 0."},
    {"wildcard", "*  in MPI_Waitany; receive from any rank (tag 5) on MPI_COMM_WORLD\n*"
                 "  No deadlock found: ranks 0-1 are waiting for rank 2, which is running."},
    {"host_request",
     "*  No deadlock found: ranks 1-2 are waiting for rank 0, which is in a wait that may end."},
    {"threads", "*  Stalled, unless another thread acts: a cycle of waits, rank 0 -> 1 -> 0. It "
                "holds up ranks 0-2.*"},
};

/* Ranks get stuck one by one, so it looks until the pattern fits. All looks go to stderr. */
static void expect_diagnosis(const char *launch, const stuck_job_t *stuck)
{
    char command[512];
    snprintf(command, sizeof command, "%s %s", launch, stuck->way);
    setenv("PATTERN", stuck->pattern, 1);
    const outcome_t look = look_at(
        command, ".",
        "end=$(($(date +%s) + 45)); while [ $(date +%s) -lt $end ]; do text=$(nearwire ps);"
        "echo \"$text\" | grep Deadlock >&2; case $text in $PATTERN) break;; esac; sleep 0.05;"
        "done; printf %s \"$text\"");
    ck_assert_msg(fnmatch(stuck->pattern, look.out, 0) == 0, "%s:\n%s\n%.999s", stuck->way,
                  look.out, look.err);
    if (!strstr(stuck->pattern, "Deadlock"))
        expect_no_text(look.err, "Deadlock");
}

START_TEST(a_stuck_job_is_diagnosed_under_the_plug_ins)
{
    expect_diagnosis("nearwire mpirun --oversubscribe -n 3 \"$BUILD/tests/mpi/stuck\"",
                     &stuck_jobs[_i]);
}
END_TEST

#define UNDER_MPICH                                                                            \
    "UCX_TLS=self,sm LD_PRELOAD=\"$BUILD/lib/libnearwire-preload.so\" \"$MPICH/bin/mpiexec\" " \
    "-launcher fork -localhost 127.0.0.1"

/* Debian's MPICH, and the program for it. */
static void prepare_mpich(void)
{
    const outcome_t install = run_shell("printf %%s \"$(\"$SOURCE/scripts/mpis\" mpich)\"");
    if (install.out[0] == '\0')
        skip_test(install.err);
    setenv("MPICH", install.out, 1);
    expect_success(
        run_shell("$CC \"$SOURCE/tests/mpi/stuck.c\" -o \"$SCRATCH/stuck\" "
                  "-I\"$MPICH/include\" -L\"$MPICH/lib\" -Wl,-rpath,\"$MPICH/lib\" -lmpi"));
    isolate();
}

START_TEST(a_stuck_job_is_diagnosed_under_mpich)
{
    prepare_mpich();
    expect_diagnosis(UNDER_MPICH " -n 3 ./stuck", &stuck_jobs[_i]);
}
END_TEST

/* MPICH can take the even and the odd ranks for two nodes. */
START_TEST(a_nodes_ranks_are_shown_as_the_worlds)
{
    static const stuck_job_t stuck = {
        "within_node",
        "*, 4 ranks\n*\n     1 * receive from rank 1 ?world 3? (tag 5) on node\n"
        "     3 * receive from rank 0 ?world 1? (tag 5) on node\n"
        "  Not found on this node: 0, 2\n  Deadlock: a cycle of waits, rank 1 -> 3 -> 1.*"};
    prepare_mpich();
    expect_diagnosis(
        "MPIR_CVAR_ODD_EVEN_CLIQUES=1 " UNDER_MPICH " -n 4 env -u MPI_LOCALNRANKS ./stuck", &stuck);
}
END_TEST

START_TEST(the_json_has_the_diagnosis)
{
    const outcome_t look =
        look_at("nearwire mpirun --oversubscribe -n 3 \"$BUILD/tests/mpi/stuck\" wrong_comm",
                "map(.mpi_call) == [\"MPI_Recv\", \"MPI_Barrier\", \"MPI_Barrier\"]",
                "until jq -e '.jobs[0].diagnosis.ranks == [0, 1, 2] and .jobs[0].diagnosis.verdict "
                "== \"deadlock\"' json >/dev/null; do "
                "nearwire ps --json >json; done; jq -c '.jobs[0] | .ranks[1].wait.comm, "
                "(.diagnosis | .path[:2], .awaited, .mismatches[])' json");
    ck_assert_str_eq(look.out, "\"MPI_COMM_WORLD\"\n[0,2]\n[]\n{\"rank\":0,\"differs\":\"comm\","
                               "\"receive\":{\"kind\":\"receive\",\"rank\":2,\"tag\":5,\"count\":1,"
                               "\"comm\":\"halo\",\"comm_rank\":0},"
                               "\"message\":{\"kind\":\"unreceived\",\"rank\":2,\"tag\":5,"
                               "\"count\":1,\"comm\":\"MPI_COMM_WORLD\",\"comm_rank\":2}}\n");
}
END_TEST

/* A census that is made up */

enum {
    MANY = 256,
    ODD_ONE = 100,
};

static rank_info_t many[MANY];
static census_t job = {many, MANY};
static diagnosis_t diagnosis;

static void block(int rank, const char *call, nw_pending_kind_t kind, int peer, int tag)
{
    const nw_pending_t awaited = {kind, peer, tag, .count = 1, .comm_rank = peer};
    many[rank] = (rank_info_t){
        .pid = 1000 + rank,
        .program = "solver",
        .state = RANK_WAITING,
        .is_steady = true,
        .identity = {.job = "1", .rank = rank, .size = MANY},
        .snapshot = {.waited = 1,
                     .flags = NW_PS_IS_MPI | NW_PS_IS_IDLE | NW_PS_IS_BLOCKED,
                     .awaited_peer = -1,
                     .awaited = awaited,
                     .pending_count = 1,
                     .pending = {awaited},
                     .comm_count = 1,
                     .comms = {{1, 0, MANY, "MPI_COMM_WORLD"}}},
    };
    snprintf(many[rank].snapshot.mpi_call, sizeof many[rank].snapshot.mpi_call, "%s", call);
    nw_rank_set_add(&many[rank].snapshot.needed, peer);
}

static void make_ring(void)
{
    for (int rank = 0; rank < MANY; rank++)
        block(rank, "MPI_Send", NW_PENDING_SEND, (rank + 1) % MANY, 0);
}

/* A tree in which each waits for its parent, and the root for the odd one. */
static void make_barrier(void)
{
    for (int rank = 0; rank < MANY; rank++)
        block(rank, "MPI_Barrier", NW_PENDING_RECEIVE, rank ? rank / 8 : ODD_ONE, INT_MIN);
}

static void expect_verdict(verdict_t verdict, int ranks, int first_awaited)
{
    diagnose(&job, &diagnosis);
    ck_assert_int_eq(diagnosis.verdict, verdict);
    ck_assert_int_eq(nw_rank_set_count(&diagnosis.ranks), ranks);
    ck_assert_int_eq(nw_rank_set_next(&diagnosis.awaited, 0), first_awaited);
}

START_TEST(a_ring_of_sends_is_one_cycle)
{
    make_ring();
    expect_verdict(VERDICT_DEADLOCK, MANY, -1);
    ck_assert_int_eq(diagnosis.cause, CAUSE_SENDS);
    ck_assert_uint_eq(diagnosis.path_length, MANY);
    many[ODD_ONE].snapshot.flags |= NW_PS_HAS_THREADS;
    expect_verdict(VERDICT_STALLED, MANY, -1);
}
END_TEST

START_TEST(one_rank_that_may_go_on_is_no_deadlock)
{
    rank_info_t *odd = &many[ODD_ONE];
    for (rank_state_t state = 0; state < RANK_WAITING; state++) {
        make_ring();
        odd->state = state;
        expect_verdict(VERDICT_WAITING, MANY - 1, ODD_ONE);
    }
    const uint32_t flags[] = {NW_PS_IS_IDLE, NW_PS_IS_BLOCKED, NW_PS_IS_MOVING};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
        make_ring();
        odd->snapshot.flags ^= flags[i];
        expect_verdict(VERDICT_WAITING, MANY - 1, ODD_ONE);
    }
    make_ring();
    odd->is_steady = false;
    expect_verdict(VERDICT_WAITING, MANY - 1, ODD_ONE);
}
END_TEST

START_TEST(a_wildcard_may_be_served_from_another_node)
{
    make_ring();
    block(ODD_ONE, "MPI_Recv", NW_PENDING_RECEIVE, -1, 0);
    for (int rank = 0; rank < MANY; rank++)
        nw_rank_set_add(&many[ODD_ONE].snapshot.needed, rank);
    nw_rank_set_remove(&many[ODD_ONE].snapshot.needed, ODD_ONE);
    expect_verdict(VERDICT_DEADLOCK, MANY, -1);
    ck_assert_int_eq(diagnosis.cause, CAUSE_UNKNOWN);
    nw_rank_set_add(&many[ODD_ONE].snapshot.needed, MANY);
    expect_verdict(VERDICT_WAITING, MANY, MANY);
}
END_TEST

START_TEST(ranks_that_finalize_wait_for_the_rest)
{
    make_barrier();
    many[ODD_ONE].snapshot.flags = NW_PS_IS_FINALIZING;
    expect_verdict(VERDICT_DEADLOCK, MANY - 1, ODD_ONE);
    ck_assert_int_eq(diagnosis.cause, CAUSE_FINALIZE);
    for (int rank = 0; rank < MANY; rank++)
        many[rank].snapshot.flags = NW_PS_IS_FINALIZING;
    expect_verdict(VERDICT_NONE, 0, -1);
    many[ODD_ONE].state = RANK_RUNNING;
    expect_verdict(VERDICT_WAITING, MANY - 1, ODD_ONE);
}
END_TEST

RANK_BODY(print_made_up_jobs)
{
    make_barrier();
    block(ODD_ONE, "MPI_Bcast", NW_PENDING_RECEIVE, 0, INT_MIN);
    print_job(&job);
    print_diagnosis(&job);
    make_ring();
    print_diagnosis(&job);
    many[ODD_ONE].state = RANK_STOPPED;
    job.count--;
    print_diagnosis(&job);
}

START_TEST(ranks_that_are_alike_are_grouped)
{
    ck_assert_str_eq(
        run_shell("\"$SELF\" --rank print_made_up_jobs").out,
        "Job 1: solver, 256 ranks\n"
        "  RANK      PID  BACKING  STATE                 SENT  PENDING\n"
        "     0     1000  -        waiting 0.0 s        0 B    in MPI_Barrier on MPI_COMM_WORLD "
        "for rank 100\n"
        "         and 254 alike: ranks 1-99, 101-255\n"
        "   100     1100  -        waiting 0.0 s        0 B    in MPI_Bcast on MPI_COMM_WORLD for "
        "rank 0\n"
        "  Deadlock: a cycle of waits, rank 0 -> 100 -> 0. It holds up ranks 0-255.\n"
        "    The ranks are in different collectives:\n"
        "      ranks 0-99, 101-255 in MPI_Barrier on MPI_COMM_WORLD\n"
        "      rank 100 in MPI_Bcast on MPI_COMM_WORLD\n"
        "  Deadlock: a cycle of waits, rank 0 -> 1 -> 2 -> 3 -> 4 -> 5 -> ... -> 255 -> 0. It "
        "holds up ranks 0-255.\n"
        "    Each sends before it receives, and these sends wait for their receives.\n"
        "  No deadlock found: ranks 0-99, 101-254 are waiting for rank 100, which is stopped, and "
        "for rank 255, which is not on this node.\n");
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

    const int stuck_count = sizeof stuck_jobs / sizeof *stuck_jobs;
    TCase *plug_ins = tcase_create("plug_ins");
    tcase_add_checked_fixture(plug_ins, isolate, NULL);
    tcase_add_loop_test(plug_ins, a_stuck_job_is_diagnosed_under_the_plug_ins, 0, stuck_count);
    tcase_add_test(plug_ins, the_json_has_the_diagnosis);

    /* A sanitized back end cannot be loaded into a plain program. The first run installs MPICH. */
    TCase *mpich = tcase_create("mpich");
    tcase_set_tags(mpich, "heavy");
    tcase_set_timeout(mpich, 300);
    tcase_add_loop_test(mpich, a_stuck_job_is_diagnosed_under_mpich, 0, stuck_count);
    tcase_add_test(mpich, a_nodes_ranks_are_shown_as_the_worlds);

    TCase *made_up = tcase_create("diagnosis");
    tcase_add_test(made_up, a_ring_of_sends_is_one_cycle);
    tcase_add_test(made_up, one_rank_that_may_go_on_is_no_deadlock);
    tcase_add_test(made_up, a_wildcard_may_be_served_from_another_node);
    tcase_add_test(made_up, ranks_that_finalize_wait_for_the_rest);
    tcase_add_test(made_up, ranks_that_are_alike_are_grouped);

    Suite *suite = suite_create("cli_ps");
    suite_add_tcase(suite, made_up);
    suite_add_tcase(suite, plug_ins);
    suite_add_tcase(suite, mpich);
    suite_add_tcase(suite, tests);
    suite_add_tcase(suite, heavy);
    return suite;
}
