/* Start-up through real launchers. */
#include "base/error.h"
#include "rml_bcast/rml.h"
#include "rml_bcast/share.h"
#include "tests/support/harness.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PART ((size_t)64 << 10)
#define RANKS 3

static const char *const launchers[] = {"nearwire run", "mpirun.openmpi --oversubscribe"};

/* Runs a body on each rank; rank `odd` first runs `staging` in its shell. */
static outcome_t run_staged(const char *launcher, const char *body, int odd, const char *staging)
{
    return run_shell("%s -n %d sh -c 'if [ $PMIX_RANK = %d ]; then %s; fi; "
                     "exec \"$SELF\" --rank %s'",
                     launcher, RANKS, odd, staging, body);
}

/* The body `share` prints its outcome and succeeds, so that no launcher cuts a rank short. */
static outcome_t run_share(int odd, const char *staging)
{
    return run_staged("nearwire run --keep-going", "share", odd, staging);
}

static void expect_from_ranks(outcome_t outcome, int ranks, const char *text)
{
    ck_assert_msg(count_text(outcome.out, text) == ranks,
                  "expected %d times \"%s\"\nstdout: %.1500s\nstderr: %.1500s", ranks, text,
                  outcome.out, outcome.err);
    expect_nothing_left();
}

static nw_rml_t *open_rml(void)
{
    nw_rml_t *rml = NULL;
    REQUIRE_OK(nw_rml_open(&rml));
    return rml;
}

static void exchange_bytes(nw_team_t *team, size_t expected)
{
    nw_team_message_t message = {.size = team->index == 0 ? expected : 1};
    for (size_t i = 0; team->index == 0 && i < expected; i++)
        message.bytes[i] = (uint8_t)(i + expected);
    REQUIRE_OK(nw_team_bcast(team, 0, &message));
    REQUIRE(message.size == expected);
    for (size_t i = 0; i < expected; i++)
        REQUIRE(message.bytes[i] == (uint8_t)(i + expected));
}

/* Members from `first` up fail. */
static void agree_on_failure(nw_team_t *team, int first)
{
    const nw_result_t failure = team->index == first ? NW_ERR_SETTING : NW_ERR_SYSTEM;
    const nw_result_t own = team->index < first ? NW_OK : NW_FAIL(failure, "cause %d", team->index);
    const nw_result_t verdict = nw_team_agree(team, own);
    REQUIRE(!team->is_broken);
    char expected[64];
    sprintf(expected, "rank %d: cause %d", first, first);
    REQUIRE(verdict == (first < team->size ? NW_ERR_SETTING : NW_OK));
    REQUIRE(verdict == NW_OK || strcmp(nw_last_error(), expected) == 0);
}

RANK_BODY(exchange)
{
    nw_rml_t *rml = open_rml();
    REQUIRE(rml->node.size == rml->size && rml->node.ranks[rml->node.index] == rml->rank);
    exchange_bytes(&rml->node, 0);
    exchange_bytes(&rml->node, 7);
    exchange_bytes(&rml->node, NW_TEAM_MESSAGE_MAX);
    for (int first = 0; first <= rml->size; first++)
        agree_on_failure(&rml->node, first);
    printf("rank %d of %d\n", rml->rank, rml->size);
    nw_rml_close(rml);
}

/* A team that passes calls on to the real one, and misbehaves as the variables say. */
static nw_team_t *real_team;

static long staged(const char *variable)
{
    const char *value = getenv(variable);
    return value ? strtol(value, NULL, 10) : 0;
}

static void take_step(void)
{
    static long steps;
    if (++steps == staged("DIE_AT_STEP"))
        raise(SIGKILL);
}

static nw_result_t faulty_bcast(nw_team_t *team, int root, nw_team_message_t *message)
{
    (void)team;
    take_step();
    const nw_result_t result = real_team->bcast(real_team, root, message);
    take_step();
    if (getenv("DAMAGE_BYTE"))
        message->bytes[staged("DAMAGE_BYTE")] += 1;
    message->size -= (size_t)staged("CUT_BYTES");
    return result;
}

static nw_result_t faulty_minimum(nw_team_t *team, int *value)
{
    (void)team;
    take_step();
    const nw_result_t result = real_team->minimum(real_team, value);
    take_step();
    return result;
}

static int preparations;
static int abandonments;

static nw_result_t prepare(void *context, void *base)
{
    static long calls;
    if (++calls <= staged("FAILED_PREPARATIONS"))
        return NW_FAIL(NW_ERR_SYSTEM, "not prepared");
    ((int *)base)[(size_t)real_team->index * PART / sizeof(int)] = *(int *)context + 1;
    preparations++;
    return NW_OK;
}

static void abandon(void *context)
{
    (void)context;
    abandonments++;
}

static nw_result_t share_parts(nw_rml_t *rml, nw_segment_t **segment)
{
    nw_settings_t settings;
    REQUIRE_OK(nw_settings_load(&settings));
    real_team = &rml->node;
    nw_team_t team = rml->node;
    team.bcast = faulty_bcast;
    team.minimum = faulty_minimum;
    const nw_share_plan_t plan = {
        .message_id = (uint32_t)staged("MESSAGE_ID"),
        .size = (size_t)(team.size + staged("SPARE_PARTS")) * PART,
        .own_offset = (size_t)team.index * PART,
        .own_size = PART,
        .prepare = prepare,
        .abandon = abandon,
        .context = &rml->rank,
    };
    return nw_share_segment(&team, &settings, &plan, segment);
}

RANK_BODY(share)
{
    nw_rml_t *rml = open_rml();
    nw_segment_t *segment = NULL;
    const nw_result_t result = share_parts(rml, &segment);
    REQUIRE(preparations - abandonments == (result == NW_OK));
    if (result == NW_OK) {
        const int *words = nw_segment_base(segment);
        for (int rank = 0; rank < rml->size; rank++)
            REQUIRE(words[(size_t)rank * PART / sizeof(int)] == rank + 1);
        REQUIRE(nw_segment_backing(segment) != NW_BACKING_MMAP ||
                access(nw_segment_descriptor(segment)->name, F_OK) != 0);
        printf("shared on %s\n", nw_backing_name(nw_segment_backing(segment)));
    } else {
        printf("%s: %s\n", nw_result_name(result), nw_last_error());
    }
    fflush(stdout);
    nw_segment_detach(segment);
    nw_rml_close(rml);
}

RANK_BODY(take_signal)
{
    nw_rml_t *rml = open_rml();
    sigset_t user;
    sigset_t before;
    sigemptyset(&user);
    sigaddset(&user, SIGUSR1);
    REQUIRE(pthread_sigmask(SIG_BLOCK, &user, &before) == 0 && !sigismember(&before, SIGUSR1));
    /* Any other thread that accepts it would now end the process. */
    kill(getpid(), SIGUSR1);
    exchange_bytes(&rml->node, 1);
    REQUIRE(sigwaitinfo(&user, NULL) == SIGUSR1);
    nw_rml_close(rml);
}

/* Rank 1 leaves late, when the others already wait for it in their next program. */
/* Its only TCP socket is PMIx's. */
RANK_BODY(count_sockets_without_delay)
{
    nw_rml_t *rml = open_rml();
    int count = 0;
    for (int fd = 0; fd < 256; fd++) {
        int is_set = 0;
        socklen_t size = sizeof is_set;
        count += getsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &is_set, &size) == 0 && is_set;
    }
    REQUIRE(count == 1);
    nw_rml_close(rml);
}

RANK_BODY(exchange_and_linger)
{
    nw_rml_t *rml = open_rml();
    const size_t size = (size_t)staged("SIZE");
    exchange_bytes(&rml->node, size);
    exchange_bytes(&rml->node, size + 1);
    printf("%u earlier joins\n", rml->earlier_joins);
    if (rml->rank == 1)
        usleep(100000);
    nw_rml_close(rml);
}

START_TEST(ranks_broadcast_and_agree)
{
    const outcome_t run = run_staged(launchers[_i], "exchange", 0, ":");
    expect_success(run);
    expect_from_ranks(run, RANKS, " of 3\n");
    expect_text(run.out, "rank 2 of");
}
END_TEST

static outcome_t run_script(const char *sizes)
{
    return run_shell("nearwire run -n %d sh -ec 'for size in %s; do "
                     "SIZE=$size \"$SELF\" --rank exchange_and_linger; done'",
                     RANKS, sizes);
}

START_TEST(each_program_of_a_script_gets_its_own_values)
{
    const outcome_t run = run_script("1 2 3");
    expect_success(run);
    expect_from_ranks(run, RANKS, "2 earlier joins\n");
}
END_TEST

START_TEST(a_rank_that_does_not_join_again_ends_the_wait)
{
    expect_failure(run_script("1 $([ $PMIX_RANK = 1 ] || echo 2)"), "rank 1 ended during start-up");
}
END_TEST

START_TEST(messages_to_the_launcher_are_not_delayed)
{
    expect_success(run_staged(launchers[_i], "count_sockets_without_delay", 0, ":"));
}
END_TEST

START_TEST(one_rank_needs_no_launcher)
{
    expect_from_ranks(run_shell("\"$SELF\" --rank exchange"), 1, "rank 0 of 1");
    expect_from_ranks(run_job(1, "exchange", ""), 1, "rank 0 of 1");
}
END_TEST

START_TEST(pmix_takes_no_signal_of_the_program)
{
    expect_success(run_job(2, "take_signal", ""));
}
END_TEST

START_TEST(a_launcher_that_has_gone_is_an_error)
{
    use_private_ipc("");
    /* In a network namespace, so that nothing else can have taken the old server's port. */
    const outcome_t run = run_shell(
        "unshare -n sh -c 'ip link set lo up && %s -n 1 env | grep ^PMIX_ >\"$SCRATCH/old\" && "
        "xargs -a \"$SCRATCH/old\" -d \"\\n\" sh -c \"exec env \\\"\\$@\\\" $SELF --rank "
        "exchange\" sh'",
        launchers[_i]);
    expect_failure(run, "PMIx server is gone");
}
END_TEST

START_TEST(a_launcher_without_pmix_is_an_error)
{
    use_private_ipc("");
    expect_failure(run_shell("PMI_SIZE=4 \"$SELF\" --rank exchange"), "offers no PMIx server");
    expect_failure(run_shell("PMIX_NAMESPACE=job PMIX_RANK=1 PMIX_SERVER_URI9=newer "
                             "unshare -n \"$SELF\" --rank exchange"),
                   "incompatible version");
}
END_TEST

START_TEST(the_library_path_chooses_pmix_and_only_a_launcher_needs_it)
{
    expect_success(
        run_shell("echo 'int old;' | $CC -shared -fPIC -o $SCRATCH/libpmix.so.2 -x c -"));
    expect_success(run_shell("LD_LIBRARY_PATH=$SCRATCH $SELF --rank exchange"));
    expect_failure(
        run_shell("nearwire run -n 1 env LD_LIBRARY_PATH=$SCRATCH $SELF --rank exchange"),
        "needs PMIx 4.2 or later");
}
END_TEST

START_TEST(a_rank_that_never_joins_ends_the_wait)
{
    /* The others start only when it has gone, which is when mpirun notices nothing. */
    const outcome_t run = run_shell(
        "cd \"$SCRATCH\" && %s -n 3 sh -c 'if [ $PMIX_RANK = %d ]; then echo $$ >pid; exit; fi; "
        "until [ -s pid ] && [ ! -e /proc/$(cat pid) ]; do sleep 0.05; done; "
        "exec \"$SELF\" --rank share'",
        launchers[_i % 2], _i / 2);
    expect_from_ranks(run, RANKS - 1,
                      _i / 2 ? "peer gone: rank 1 ended" : "peer gone: rank 0 ended");
}
END_TEST

START_TEST(a_slow_rank_is_waited_for)
{
    /* With its output closed, mpirun reports it just as it does a rank that has exited. */
    const outcome_t run = run_staged(launchers[_i], "share", 1, "exec >/dev/null 2>&1; sleep 1.5");
    expect_success(run);
    expect_from_ranks(run, RANKS - 1, "shared on mmap");
}
END_TEST

START_TEST(a_kill_at_any_step_ends_every_wait_and_leaves_nothing)
{
    use_private_ipc("");
    const int victim = _i % 2;
    const int step = 1 + _i / 2;
    char staging[64];
    sprintf(staging, "export DIE_AT_STEP=%d", step);
    const outcome_t killed = run_share(victim, staging);
    const char *gone = victim ? "peer gone: rank 1 ended" : "peer gone: rank 0 ended";
    ck_assert_int_eq(killed.status, 128 + SIGKILL);
    ck_assert_msg(count_text(killed.out, step < 4 ? gone : "shared on mmap") == RANKS - 1, "%s",
                  killed.out);
    expect_from_ranks(run_share(0, ":"), RANKS, "shared on mmap");
}
END_TEST

START_TEST(ranks_that_finish_first_do_not_fail_the_rest)
{
    for (int round = 0; round < 5; round++)
        expect_from_ranks(run_shell("%s -n 12 \"$SELF\" --rank share", launchers[_i]), 12,
                          "shared on mmap");
}
END_TEST

START_TEST(three_hundred_ranks_start)
{
    use_private_ipc("");
    expect_from_ranks(run_job(300, "share", ""), 300, "shared on mmap");
}
END_TEST

static const struct {
    const char *staging;
    const char *outcome;
} differences[] = {
    {"export NEARWIRE_SHMEM=memfd,mmap", "shared on mmap"},
    {"export NEARWIRE_SHMEM=^mmap,posix", "shared on sysv"},
    {"export FAILED_PREPARATIONS=3", "shared on memfd"},
    {"export FAILED_PREPARATIONS=4", "\n  memfd: rank 2: not prepared"},
    {"export SPARE_PARTS=1", "rank 2: expected a segment of 262144 bytes, but rank 0 made one"},
    {"export MESSAGE_ID=7", "rank 2: the leader's message has id 0, not 0x7"},
    {"export DAMAGE_BYTE=0", "rank 2: the leader's message has version 2, not 1"},
    {"export DAMAGE_BYTE=12", "rank 2: the segment descriptor has version 2, not 1"},
    {"export DAMAGE_BYTE=30", "is truncated or corrupt"},
    {"export CUT_BYTES=1", "is truncated or corrupt"},
};

START_TEST(all_ranks_get_the_same_outcome_when_one_differs)
{
    const outcome_t run = run_share(2, differences[_i].staging);
    expect_success(run);
    expect_from_ranks(run, RANKS, differences[_i].outcome);
}
END_TEST

START_TEST(ranks_with_no_backing_in_common_are_told_so)
{
    setenv("NEARWIRE_SHMEM", "sysv", 1);
    expect_from_ranks(run_share(1, "NEARWIRE_SHMEM=posix"), RANKS,
                      "sysv: rank 1: its NEARWIRE_SHMEM leaves this backing out");
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("rml");
    TCase *tests = tcase_create("rml");
    const int each = NW_COUNT_OF(launchers);
    tcase_add_checked_fixture(tests, prefer_private_ipc, NULL);
    tcase_add_loop_test(tests, ranks_broadcast_and_agree, 0, each);
    tcase_add_test(tests, each_program_of_a_script_gets_its_own_values);
    tcase_add_test(tests, a_rank_that_does_not_join_again_ends_the_wait);
    tcase_add_loop_test(tests, messages_to_the_launcher_are_not_delayed, 0, each);
    tcase_add_test(tests, one_rank_needs_no_launcher);
    tcase_add_test(tests, pmix_takes_no_signal_of_the_program);
    tcase_add_loop_test(tests, a_launcher_that_has_gone_is_an_error, 0, each);
    tcase_add_test(tests, a_launcher_without_pmix_is_an_error);
    tcase_add_test(tests, the_library_path_chooses_pmix_and_only_a_launcher_needs_it);
    tcase_add_loop_test(tests, a_rank_that_never_joins_ends_the_wait, 0, 2 * each);
    tcase_add_loop_test(tests, a_slow_rank_is_waited_for, 0, each);
    tcase_add_loop_test(tests, a_kill_at_any_step_ends_every_wait_and_leaves_nothing, 0, 8);
    tcase_add_loop_test(tests, ranks_that_finish_first_do_not_fail_the_rest, 0, each);
    tcase_add_loop_test(tests, all_ranks_get_the_same_outcome_when_one_differs, 0,
                        NW_COUNT_OF(differences));
    tcase_add_test(tests, ranks_with_no_backing_in_common_are_told_so);
    suite_add_tcase(suite, tests);

    TCase *crowd = tcase_create("crowd");
    tcase_set_tags(crowd, "heavy");
    tcase_add_checked_fixture(crowd, prefer_private_ipc, NULL);
    tcase_add_test(crowd, three_hundred_ranks_start);
    suite_add_tcase(suite, crowd);
    return suite;
}
