/* What the end of a rank, in each way that it can end, means for those that wait for it. */
#include "base/compiler.h"
#include "tests/fault/death.h"
#include "tests/fault/launch.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    UNUSED_TAG = 7
};

static char bytes[MIB];

static nw_result_t receive(void)
{
    return nw_recv(nw_world(), VICTIM, UNUSED_TAG, bytes, MIB, NULL);
}

static nw_result_t receive_from_any(void)
{
    nw_status_t status;
    const nw_result_t result = nw_recv(nw_world(), NW_ANY_SOURCE, UNUSED_TAG, bytes, MIB, &status);
    REQUIRE(status.source == VICTIM);
    return result;
}

static nw_result_t probe(void)
{
    return nw_probe(nw_world(), VICTIM, UNUSED_TAG, NULL);
}

static nw_result_t send_synchronously(void)
{
    return nw_ssend(nw_world(), VICTIM, UNUSED_TAG, bytes, 8);
}

static nw_result_t test_large_send(void)
{
    nw_request_t *request = NULL;
    nw_result_t result = nw_isend(nw_world(), VICTIM, UNUSED_TAG, bytes, MIB, &request);
    for (bool is_done = false; result == NW_OK && !is_done; nap(NW_MILLISECOND))
        result = nw_test(&request, &is_done, NULL);
    return result;
}

static nw_result_t send_until_blocked(void)
{
    nw_result_t result = NW_OK;
    while (result == NW_OK)
        result = nw_send(nw_world(), VICTIM, UNUSED_TAG, bytes, 4 * KIB);
    return result;
}

static nw_result_t enter_barrier(void)
{
    return nw_barrier(nw_world());
}

/* By rank. */
static nw_result_t (*const waits[])(void) = {
    receive, NULL, receive_from_any, probe, send_synchronously, test_large_send, send_until_blocked,
};

static void be_killed(void)
{
    raise(SIGKILL);
}

static void exit_without_finalizing(void)
{
    _exit(EXIT_SUCCESS);
}

static void become_another_program(void)
{
    execlp("true", "true", (char *)NULL);
}

/* The child keeps every descriptor and mapping of the rank. */
static void leave_a_child(void)
{
    if (fork() != 0)
        be_killed();
    await_step(0, 2);
    _exit(EXIT_SUCCESS);
}

static void stop_the_launcher_first(void)
{
    shared_state()->pids[VICTIM] = getppid();
    REQUIRE(kill(getppid(), SIGSTOP) == 0);
    be_killed();
}

static void (*const deaths[])(void) = {
    be_killed,     exit_without_finalizing, become_another_program,
    leave_a_child, stop_the_launcher_first,
};

/* The nap is long enough for the others to fall asleep. */
static void die_when_all_wait(void)
{
    for (int rank = 0; rank < carrier_size(); rank++)
        await_step(rank, rank != VICTIM);
    nap(50 * NW_MILLISECOND);
    announce_death();
    deaths[body_number()]();
}

static void require_every_call_to_fail(void)
{
    for (size_t i = 0; i < NW_COUNT_OF(waits); i++) {
        if (waits[i] && waits[i] != receive_from_any)
            REQUIRE(waits[i]() == NW_ERR_PEER_GONE && strstr(nw_last_error(), "rank 1 died"));
    }
    REQUIRE(enter_barrier() == NW_ERR_PEER_GONE && strstr(nw_last_error(), "rank 1 died"));
}

RANK_BODY(wait_in_every_way)
{
    carrier_join();
    const int rank = carrier_rank();
    if (rank == VICTIM)
        die_when_all_wait();
    REQUIRE(waits[rank]);
    shared_state()->steps[rank] = 1;
    require_death_reported(waits[rank]());
    shared_state()->steps[rank] = 2;
    if (rank == 0 && shared_state()->pids[VICTIM])
        REQUIRE(kill(shared_state()->pids[VICTIM], SIGCONT) == 0);
    require_every_call_to_fail();
    survive();
}

START_TEST(every_wait_for_a_dead_rank_fails_within_a_second_and_names_it)
{
    expect_survivors("NEARWIRE_UNEXPECTED_LIMIT=1M", NW_COUNT_OF(waits), "wait_in_every_way", _i);
}
END_TEST

RANK_BODY(miss_barrier)
{
    carrier_join();
    carrier_barrier();
    if (carrier_rank() == VICTIM)
        die_when_all_wait();
    shared_state()->steps[carrier_rank()] = 1;
    require_death_reported(enter_barrier());
    survive();
}

RANK_BODY(wait_on_freed_communicator)
{
    carrier_join();
    nw_comm_t *pair = NULL;
    nw_request_t *request = NULL;
    if (carrier_rank() == VICTIM)
        die_when_all_wait();
    REQUIRE_OK(nw_comm_create(1, (int[]){carrier_rank(), VICTIM}, 2, 0, &pair));
    REQUIRE_OK(nw_irecv(pair, NW_ANY_SOURCE, 0, NULL, 0, &request));
    nw_comm_free(pair);
    shared_state()->steps[carrier_rank()] = 1;
    require_death_reported(nw_wait(&request, NULL));
    survive();
}

START_TEST(a_receive_from_any_source_fails_after_its_communicator_is_freed)
{
    expect_survivors("", 3, "wait_on_freed_communicator", 0);
}
END_TEST

START_TEST(a_barrier_fails_on_every_rank)
{
    expect_survivors("", SHARED_STATE_RANKS, "miss_barrier", 0);
}
END_TEST

enum {
    LAST_WORDS = 40
};

static void say_last_words(void)
{
    for (uint64_t i = 0; i < LAST_WORDS; i++)
        send_payload(0, 0, i * i, i);
}

/* The first receive fails only once the end is known, so the others all come after that. */
static void hear_last_words(const char *cause)
{
    REQUIRE(receive() == NW_ERR_PEER_GONE && strstr(nw_last_error(), cause));
    for (uint64_t i = 0; i < LAST_WORDS; i++)
        receive_payload(VICTIM, 0, i * i, i);
    REQUIRE(nw_recv(nw_world(), VICTIM, 0, bytes, MIB, NULL) == NW_ERR_PEER_GONE);
}

RANK_BODY(outlive_sender)
{
    const bool finalizes = body_number();
    carrier_join();
    if (carrier_rank() != VICTIM) {
        nap(300 * NW_MILLISECOND);
        hear_last_words(finalizes ? "rank 1 has already finalized" : "rank 1 died");
        survive();
        return;
    }
    say_last_words();
    if (!finalizes)
        be_killed();
    carrier_leave();
}

START_TEST(what_a_rank_sent_is_delivered_after_it_has_gone)
{
    expect_survivors("", 2, "outlive_sender", _i);
}
END_TEST

START_TEST(finalize_delivers_more_than_the_queues_hold)
{
    expect_silent_success(run_fault_case((launch_t){.way = _i, .ranks = 2}, "part", 10000));
}
END_TEST

START_TEST(by_default_a_death_ends_the_job_and_leaves_nothing)
{
    use_private_ipc("");
    const outcome_t job = run_fault_case((launch_t){.way = _i, .ranks = 3}, "kill", 2);
    expect_failure(job, _i == NATIVE ? "rank 1 was killed by signal 9" : "rank 1 ");
    ck_assert(_i == OVER_MPI || job.status == 128 + SIGKILL);
    ck_assert(_i == OVER_MPI || strstr(job.err, "rank 1 died"));
    expect_nothing_left();
}
END_TEST

/* Rank 2 hears of the death first, and waits for orders instead of joining the call. */
RANK_BODY(wait_for_the_living)
{
    static char bytes[3][64 << 10];
    nw_win_t *win = NULL;
    carrier_join();
    REQUIRE_OK(nw_win_create(nw_world(), &(nw_win_options_t){.size = 8}, &win));
    if (carrier_rank() == VICTIM) {
        nap(50 * NW_MILLISECOND);
        die_now(0);
    }
    if (carrier_rank() == 0) {
        require_death_reported(nw_recv(nw_world(), VICTIM, 0, NULL, 0, NULL));
        REQUIRE_OK(nw_recv(nw_world(), 2, 0, NULL, 0, NULL));
    } else {
        const int call = body_number();
        require_death_reported(call == 0   ? nw_barrier(nw_world())
                               : call == 1 ? nw_alltoall(nw_world(), bytes, bytes, sizeof *bytes)
                               : call == 2 ? nw_bcast(nw_world(), 0, bytes, 8)
                                           : nw_win_fence(win, true));
        REQUIRE_OK(nw_send(nw_world(), 0, 0, NULL, 0));
    }
    survive();
}

START_TEST(a_death_ends_a_collective_that_waits_for_a_living_rank)
{
    expect_survivors("", 3, "wait_for_the_living", _i);
}
END_TEST

/* A put is gathered whenever the death is announced, so that two tasks end in one step. */
RANK_BODY(put_to_the_dying)
{
    static int64_t part;
    nw_win_t *win = NULL;
    carrier_join();
    const nw_win_options_t options = {.kind = NW_WIN_OWN, .size = sizeof part, .base = &part};
    REQUIRE_OK(nw_win_create(nw_world(), &options, &win));
    REQUIRE_OK(nw_win_lock_all(win, NW_LOCK_UNCHECKED));
    carrier_barrier();
    if (carrier_rank() == VICTIM) {
        nap(50 * NW_MILLISECOND);
        die_now(0);
    }
    nw_result_t result = NW_OK;
    for (; result == NW_OK; nw_progress()) {
        nap(5 * NW_MILLISECOND);
        result = nw_put(win, VICTIM, 0, &part, sizeof part);
    }
    require_death_reported(result);
    survive();
}

START_TEST(a_target_may_die_between_a_put_and_progress)
{
    expect_survivors("", 2, "put_to_the_dying", 0);
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("death");
    tcase_add_loop_test(tests, every_wait_for_a_dead_rank_fails_within_a_second_and_names_it, 0,
                        NW_COUNT_OF(deaths));
    tcase_add_test(tests, a_barrier_fails_on_every_rank);
    tcase_add_loop_test(tests, a_death_ends_a_collective_that_waits_for_a_living_rank, 0, 4);
    tcase_add_test(tests, a_target_may_die_between_a_put_and_progress);
    tcase_add_test(tests, a_receive_from_any_source_fails_after_its_communicator_is_freed);
    tcase_add_loop_test(tests, what_a_rank_sent_is_delivered_after_it_has_gone, 0, 2);
    tcase_add_loop_test(tests, finalize_delivers_more_than_the_queues_hold, 0, WAYS);
    tcase_add_loop_test(tests, by_default_a_death_ends_the_job_and_leaves_nothing, 0, WAYS);
    Suite *suite = suite_create("fault_death");
    suite_add_tcase(suite, tests);
    return suite;
}
