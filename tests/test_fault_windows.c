/* What a rank that dies or stops, or a lack of shared memory, means for windows and heaps. */
#include "base/compiler.h"
#include "tests/fault/death.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static nw_win_t *win;
static nw_heap_t *heap;
static nw_heap_lock_t *heap_lock;
static int64_t memory[2];

static void die_in_the_update(uint32_t code, void *target, const void *operand, size_t size)
{
    (void)code, (void)target, (void)operand, (void)size;
    shared_state()->steps[VICTIM] = 1;
    nap(50 * NW_MILLISECOND);
    die_now(0);
}

static void do_nothing(void)
{
}

static void lock_rank_0(void)
{
    REQUIRE_OK(nw_win_lock(win, 0, NW_LOCK_EXCLUSIVE));
}

static void share_rank_0(void)
{
    REQUIRE_OK(nw_win_lock(win, 0, NW_LOCK_SHARED));
}

static void lock_the_heap(void)
{
    REQUIRE_OK(nw_heap_lock(heap, heap_lock));
}

static void update_own_part(void)
{
    REQUIRE_OK(nw_win_lock_all(win, NW_LOCK_UNCHECKED));
    REQUIRE_OK(nw_accumulate_custom(win, VICTIM, 0, memory, NULL, 1, 8, 0));
}

static nw_result_t fence(void)
{
    return nw_win_fence(win, true);
}

static nw_result_t wait_for_the_lock(void)
{
    return nw_win_lock(win, 0, NW_LOCK_EXCLUSIVE);
}

static nw_result_t wait_for_all_locks(void)
{
    return nw_win_lock_all(win, NW_LOCK_SHARED);
}

static nw_result_t post_or_start(void)
{
    const int victim = VICTIM;
    if (carrier_rank() == 0)
        return nw_win_start(win, &victim, 1);
    REQUIRE_OK(nw_win_post(win, &victim, 1));
    return nw_win_wait(win);
}

static nw_result_t keep_updating(void)
{
    nw_result_t result = nw_win_lock(win, VICTIM, NW_LOCK_SHARED);
    while (result == NW_OK) {
        result = nw_fetch_and_op(win, VICTIM, 0, &memory[1], &memory[1], NW_INT64, NW_MAX);
        if (result == NW_OK)
            result = nw_win_flush(win, VICTIM);
    }
    return result;
}

static nw_result_t wait_on_the_heap(void)
{
    if (carrier_rank() == 0)
        return nw_heap_wait_until(heap, &heap_lock->is_held, NW_EQUAL, 7);
    return nw_heap_lock(heap, heap_lock);
}

static nw_result_t allocate(void)
{
    void *block = NULL;
    return nw_heap_alloc(heap, 1, &block);
}

static nw_result_t create_another(void)
{
    nw_win_t *other = NULL;
    return nw_win_create(nw_world(), &(nw_win_options_t){.size = 1}, &other);
}

static const struct {
    void (*last_act)(void);
    nw_result_t (*wait)(void);
} plots[] = {
    {do_nothing, fence},
    {lock_rank_0, wait_for_the_lock},
    {share_rank_0, wait_for_the_lock},
    {lock_rank_0, wait_for_all_locks},
    {do_nothing, post_or_start},
    {update_own_part, keep_updating},
    {lock_the_heap, wait_on_the_heap},
    {do_nothing, allocate},
    {do_nothing, create_another},
};

static void open_window_and_heap(void)
{
    void *block = NULL;
    const nw_win_options_t options = {NW_WIN_OWN, sizeof *memory, memory, die_in_the_update};
    REQUIRE_OK(nw_win_create(nw_world(), &options, &win));
    REQUIRE_OK(nw_heap_create(nw_world(), &(nw_heap_options_t){.capacity = MIB}, &heap));
    REQUIRE_OK(nw_heap_alloc(heap, sizeof *heap_lock, &block));
    heap_lock = block;
}

/* The nap is long enough for the others to fall asleep. */
RANK_BODY(outlive_a_member)
{
    REQUIRE_OK(nw_init());
    open_window_and_heap();
    if (carrier_rank() == VICTIM) {
        plots[body_number()].last_act();
        die_in_the_update(0, NULL, NULL, 0);
    }
    await_step(VICTIM, 1);
    require_death_reported(plots[body_number()].wait());
    REQUIRE(nw_win_free(win) == NW_ERR_PEER_GONE && nw_heap_destroy(heap) == NW_ERR_PEER_GONE);
    survive();
}

static const char *const transports[] = {"", "NEARWIRE_BTL=tcp"};

START_TEST(a_death_is_an_error_for_all_who_wait)
{
    prefer_private_ipc();
    expect_survivors(transports[_i % 2], 4, "outlive_a_member", _i / 2);
    expect_nothing_left();
}
END_TEST

/* The survivors' locks and accesses never involve it. */
RANK_BODY(go_on_without_a_member)
{
    REQUIRE_OK(nw_init());
    open_window_and_heap();
    if (carrier_rank() == VICTIM) {
        lock_rank_0();
        REQUIRE_OK(nw_win_unlock(win, 0));
        die_now(0);
    }
    require_death_reported(nw_recv(nw_world(), VICTIM, 0, NULL, 0, NULL));
    for (int round = 0; round < 100; round++) {
        lock_rank_0();
        REQUIRE_OK(nw_fetch_and_op(win, 0, 0, &(int64_t){1}, NULL, NW_INT64, NW_SUM));
        REQUIRE_OK(nw_win_unlock(win, 0));
    }
    talk_among_survivors();
    REQUIRE(nw_win_free(win) == NW_ERR_PEER_GONE);
    REQUIRE(carrier_rank() != 0 || memory[0] == 200);
    survive();
}

START_TEST(a_death_spares_locks_that_the_dead_did_not_hold)
{
    expect_survivors(transports[_i], 3, "go_on_without_a_member", 0);
}
END_TEST

/* The victim dies somewhere in a run of fences, and each of the others frees the window after its
 * own first failure. */
RANK_BODY(free_after_failing)
{
    REQUIRE_OK(nw_init());
    open_window_and_heap();
    if (carrier_rank() == VICTIM) {
        REQUIRE(sigaction(SIGALRM, &(struct sigaction){.sa_handler = die_now}, NULL) == 0);
        ualarm(2000, 0);
    }
    while (nw_win_fence(win, false) == NW_OK)
        continue;
    REQUIRE(nw_win_free(win) == NW_ERR_PEER_GONE);
    survive();
}

START_TEST(members_that_fail_in_different_fences_can_all_free_the_window)
{
    expect_survivors(transports[_i % 2], 5, "free_after_failing", 0);
}
END_TEST

enum {
    OWNER = 0,
    ORIGIN = 2,
    FLOOD_WORDS = 1 << 10,
    FLOOD_UPDATES = 4 << 10,
};

static int64_t sums[FLOOD_WORDS];

static void stop_in_the_update(uint32_t code, void *target, const void *operand, size_t size)
{
    (void)code, (void)target, (void)operand, (void)size;
    shared_state()->pids[VICTIM] = getpid();
    shared_state()->steps[VICTIM] = 1;
    raise(SIGSTOP);
}

static void get_and_check(nw_win_t *from, int rank)
{
    int64_t word = 0;
    REQUIRE_OK(nw_get(from, rank, 0, &word, sizeof word));
    REQUIRE_OK(nw_win_flush(from, rank));
    REQUIRE(word == 100 + rank);
}

static nw_result_t flood_the_owner(void)
{
    static int64_t ones[FLOOD_WORDS];
    for (size_t i = 0; i < FLOOD_WORDS; i++)
        ones[i] = 1;
    for (uint64_t step = 1; step <= FLOOD_UPDATES; step++) {
        shared_state()->steps[ORIGIN] = step;
        REQUIRE_OK(nw_accumulate(win, OWNER, 0, ones, NULL, FLOOD_WORDS, NW_INT64, NW_SUM));
    }
    return nw_win_flush(win, OWNER);
}

/* The put fails over to a command, and the updates may not overtake that. */
static void update_behind_the_victim(nw_win_t *other, bool is_killed)
{
    int64_t earlier[2] = {0};
    REQUIRE_OK(nw_put(win, OWNER, 8, &earlier[0], 8));
    for (int i = 0; i < 2; i++)
        REQUIRE_OK(
            nw_fetch_and_op(win, OWNER, 0, &(int64_t){i}, &earlier[i], NW_INT64, NW_REPLACE));
    talk_among_survivors();
    get_and_check(other, OWNER);
    if (is_killed) {
        require_death_reported(flood_the_owner());
    } else {
        REQUIRE_OK(flood_the_owner());
        REQUIRE(earlier[0] == 100 + OWNER && earlier[1] == 0);
    }
}

static void hold_the_flood_and_end_the_stop(bool is_killed)
{
    talk_among_survivors();
    get_and_check(win, ORIGIN);
    await_step(ORIGIN, 1);
    for (const uint64_t end = nw_clock_now() + 200 * NW_MILLISECOND; nw_clock_now() < end;)
        nw_progress();
    REQUIRE(shared_state()->steps[ORIGIN] * sizeof sums < 3 * MIB && sums[0] == 100 + OWNER);
    await_state(shared_state()->pids[VICTIM], 'T');
    announce_death();
    REQUIRE(kill(shared_state()->pids[VICTIM], is_killed ? SIGKILL : SIGCONT) == 0);
}

/* Only the victim can reach the others' memory by itself. */
RANK_BODY(go_on_beside_a_stopped_update)
{
    const bool is_killed = body_number();
    if (number_from("PMIX_RANK", 0) != VICTIM) {
        deny_system_call("process_vm_readv", EPERM);
        deny_system_call("process_vm_writev", EPERM);
    }
    REQUIRE_OK(nw_init());
    const int rank = carrier_rank();
    nw_win_t *other = NULL;
    sums[0] = memory[0] = 100 + rank;
    const nw_win_options_t options[] = {{NW_WIN_OWN, sizeof sums, sums, stop_in_the_update},
                                        {NW_WIN_OWN, sizeof memory, memory, NULL}};
    REQUIRE_OK(nw_win_create(nw_world(), &options[0], &win));
    REQUIRE_OK(nw_win_create(nw_world(), &options[1], &other));
    REQUIRE_OK(nw_win_fence(other, false));
    REQUIRE_OK(nw_win_fence(win, false));
    if (rank == VICTIM)
        REQUIRE_OK(nw_accumulate_custom(win, OWNER, 16, memory, NULL, 1, 8, 0));
    await_step(VICTIM, 1);
    if (rank == OWNER)
        hold_the_flood_and_end_the_stop(is_killed);
    else if (rank == ORIGIN)
        update_behind_the_victim(other, is_killed);
    else if (rank != VICTIM)
        talk_among_survivors();
    REQUIRE(nw_win_free(win) == (is_killed ? NW_ERR_PEER_GONE : NW_OK));
    REQUIRE(rank != OWNER || is_killed ||
            (sums[0] == FLOOD_UPDATES + 1 && sums[2] == FLOOD_UPDATES));
    if (rank == VICTIM)
        carrier_leave();
    else
        survive();
}

START_TEST(a_rank_that_stops_in_an_update_holds_up_only_updates_of_that_part)
{
    expect_survivors("", 4, "go_on_beside_a_stopped_update", _i);
}
END_TEST

static void stop_in_the_atomic(int signal)
{
    (void)signal;
    stop_in_the_update(0, NULL, NULL, 0);
    mprotect(nw_win_base(win, OWNER), sizeof memory, PROT_READ | PROT_WRITE);
}

static void add_one_to_the_owner(size_t words)
{
    REQUIRE_OK(nw_accumulate(win, OWNER, 0, (int64_t[]){1, 1}, NULL, words, NW_INT64, NW_SUM));
}

/* Words that pass the lock between ranks earn it its bias. */
static void contend_for_a_word(int rank)
{
    for (int turn = 0; turn < 400; turn++) {
        if (rank == turn % 2)
            REQUIRE_OK(nw_accumulate(win, OWNER, 0, &(int64_t){0}, NULL, 1, NW_INT64, NW_SUM));
        REQUIRE_OK(nw_win_fence(win, false));
    }
}

/* The victim's store faults, and it stops there. With the bias, words go on and a longer update
 * waits for it. Either way, its death leaves nothing half done. */
RANK_BODY(go_on_beside_a_stopped_atomic)
{
    const bool is_killed = body_number() % 2;
    const bool is_biased = body_number() / 2;
    REQUIRE_OK(nw_init());
    const int rank = carrier_rank();
    REQUIRE_OK(nw_win_create(nw_world(), &(nw_win_options_t){.size = sizeof memory}, &win));
    REQUIRE_OK(nw_win_fence(win, false));
    if (is_biased)
        contend_for_a_word(rank);
    volatile int64_t *words = nw_win_base(win, OWNER);
    if (rank == VICTIM) {
        REQUIRE(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = stop_in_the_atomic}, NULL) ==
                0);
        REQUIRE(mprotect(nw_win_base(win, OWNER), sizeof memory, PROT_READ) == 0);
    } else {
        await_step(VICTIM, 1);
    }
    if (rank == ORIGIN && !is_biased)
        shared_state()->steps[ORIGIN] = 1;
    if (rank != OWNER)
        add_one_to_the_owner(1);
    if (rank == ORIGIN) {
        shared_state()->steps[ORIGIN] = 1;
        add_one_to_the_owner(2);
        REQUIRE(words[0] == (is_killed ? 2 : 3) && words[1] == 1);
    } else if (rank == OWNER) {
        await_step(ORIGIN, 1);
        await_state(shared_state()->pids[VICTIM], 'T');
        nap(50 * NW_MILLISECOND);
        REQUIRE(words[0] == is_biased && words[1] == 0);
        announce_death();
        REQUIRE(kill(shared_state()->pids[VICTIM], is_killed ? SIGKILL : SIGCONT) == 0);
    }
    REQUIRE(nw_win_free(win) == (is_killed ? NW_ERR_PEER_GONE : NW_OK));
    if (rank == VICTIM)
        carrier_leave();
    else
        survive();
}

START_TEST(a_rank_that_stops_or_dies_in_an_atomic_spoils_nothing)
{
    expect_survivors("", 3, "go_on_beside_a_stopped_atomic", _i);
}
END_TEST

/* Rank 1 holds the owner's update lock nearly all the time, while the owner makes no call. */
RANK_BODY(update_beside_a_busy_neighbour)
{
    enum {
        ROUNDS = 500
    };
    static const int64_t zeros[FLOOD_WORDS];
    if (number_from("PMIX_RANK", 0) == ORIGIN)
        deny_system_call("process_vm_readv", EPERM);
    REQUIRE_OK(nw_init());
    const int rank = carrier_rank();
    REQUIRE_OK(
        nw_win_create(nw_world(), &(nw_win_options_t){NW_WIN_OWN, sizeof sums, sums, NULL}, &win));
    REQUIRE_OK(nw_win_fence(win, false));
    while (rank == 1 && shared_state()->steps[ORIGIN] < ROUNDS)
        REQUIRE_OK(nw_accumulate(win, OWNER, 0, zeros, NULL, FLOOD_WORDS, NW_INT64, NW_SUM));
    for (; rank == ORIGIN && shared_state()->steps[ORIGIN] < ROUNDS;
         shared_state()->steps[ORIGIN]++) {
        REQUIRE_OK(nw_fetch_and_op(win, OWNER, 0, &(int64_t){1}, NULL, NW_INT64, NW_SUM));
        REQUIRE_OK(nw_win_flush(win, OWNER));
    }
    await_step(ORIGIN, ROUNDS);
    REQUIRE_OK(nw_win_free(win));
    REQUIRE(rank != OWNER || sums[0] == ROUNDS);
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_busy_neighbour_does_not_starve_updates_by_command)
{
    expect_success(run_job(3, "update_beside_a_busy_neighbour", ""));
}
END_TEST

/* /dev/shm has room for the job and for a part of the heap. */
RANK_BODY(run_out_of_shared_memory)
{
    const size_t large = 16 * MIB;
    void *block = NULL;
    REQUIRE_OK(nw_init());
    const int other = 1 - carrier_rank();
    const nw_win_options_t shared = {.kind = NW_WIN_SHARED, .size = large};
    REQUIRE(nw_win_create(nw_world(), &shared, &win) == NW_ERR_NO_MEMORY);
    REQUIRE(strstr(nw_last_error(), "/dev/shm"));

    REQUIRE_OK(nw_win_create(nw_world(), &(nw_win_options_t){.size = large}, &win));
    REQUIRE(!nw_win_base(win, other));
    REQUIRE_OK(nw_win_lock(win, other, NW_LOCK_EXCLUSIVE));
    REQUIRE_OK(nw_put(win, other, large - 1, "x", 1));
    REQUIRE_OK(nw_win_unlock(win, other));
    REQUIRE_OK(nw_win_fence(win, true));
    REQUIRE(((char *)nw_win_base(win, carrier_rank()))[large - 1] == 'x');

    REQUIRE_OK(nw_heap_create(nw_world(), &(nw_heap_options_t){.capacity = GIB}, &heap));
    REQUIRE_OK(nw_heap_alloc(heap, MIB, &block));
    REQUIRE(nw_heap_realloc(heap, large, &block) == NW_ERR_NO_MEMORY);
    memset(nw_heap_peer(heap, block, other), 1, MIB);
    REQUIRE_OK(nw_heap_barrier(heap));
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_full_backing_means_private_memory_or_an_error)
{
    use_private_ipc("size=16m");
    expect_success(run_job(2, "run_out_of_shared_memory", "NEARWIRE_SHMEM=mmap"));
    expect_nothing_left();
}
END_TEST

/* Either rank's part alone would fit. The alarm keeps a failure from filling the node. */
RANK_BODY(ask_for_more_than_memory)
{
    struct sysinfo node;
    REQUIRE(sysinfo(&node) == 0);
    const size_t size = (node.totalram + node.totalswap) * node.mem_unit / 4 * 3;
    REQUIRE_OK(nw_init());
    alarm(5);
    for (nw_win_kind_t kind = NW_WIN_ALLOCATED; kind <= NW_WIN_CONTIGUOUS; kind++) {
        const nw_win_options_t options = {.kind = kind, .size = size};
        REQUIRE(nw_win_create(nw_world(), &options, &win) == NW_ERR_NO_MEMORY);
        REQUIRE(strstr(nw_last_error(), "no memory"));
    }
    void *block = NULL;
    REQUIRE_OK(nw_heap_create(nw_world(), &(nw_heap_options_t){.capacity = size}, &heap));
    REQUIRE(nw_heap_alloc(heap, size, &block) == NW_ERR_NO_MEMORY);
    alarm(0);
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_window_larger_than_memory_is_refused)
{
    use_private_ipc("size=64m");
    expect_success(run_job(2, "ask_for_more_than_memory", ""));
    expect_nothing_left();
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("fault_windows");
    TCase *deaths = tcase_create("deaths");
    tcase_add_loop_test(deaths, a_death_is_an_error_for_all_who_wait, 0, 2 * NW_COUNT_OF(plots));
    tcase_add_loop_test(deaths, a_death_spares_locks_that_the_dead_did_not_hold, 0, 2);
    tcase_add_loop_test(deaths, members_that_fail_in_different_fences_can_all_free_the_window, 0,
                        6);
    suite_add_tcase(suite, deaths);

    TCase *stops = tcase_create("stops");
    tcase_add_loop_test(stops, a_rank_that_stops_in_an_update_holds_up_only_updates_of_that_part, 0,
                        2);
    tcase_add_loop_test(stops, a_rank_that_stops_or_dies_in_an_atomic_spoils_nothing, 0, 4);
    suite_add_tcase(suite, stops);

    TCase *contention = tcase_create("contention");
    tcase_add_test(contention, a_busy_neighbour_does_not_starve_updates_by_command);
    suite_add_tcase(suite, contention);

    TCase *room = tcase_create("room");
    tcase_add_test(room, a_full_backing_means_private_memory_or_an_error);
    tcase_add_test(room, a_window_larger_than_memory_is_refused);
    suite_add_tcase(suite, room);
    return suite;
}
