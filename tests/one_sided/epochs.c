/* Fences, posts and locks. */
#include "tests/one_sided/exposed.h"

#include <unistd.h>

/* Even and odd epochs write different words, so that no second fence is needed. */
static void fence_back_to_back(const exposed_t *e)
{
    const int64_t *own = e->own;
    OK(nw_win_fence(e->win, false));
    for (int64_t round = 1; round <= (int64_t)scaled(1000, 10); round++) {
        OK(nw_put(e->win, e->next, e->starts[e->next] + 8 * (size_t)(round % 2), &round, 8));
        if (round == 2 + me)
            stay_away();
        OK(nw_win_fence(e->win, false));
        CHECK_EQ(own[round % 2], round);
    }
}

TEST_CASE(fences_back_to_back, EVERYONE)
{
    with_each_kind(16, fence_back_to_back);
}

static void post_back_to_back(const exposed_t *e)
{
    int64_t *own = e->own;
    for (int64_t round = 1; round <= (int64_t)scaled(400, 10); round++) {
        const int distance = (int)(round % e->ranks);
        const int target = (me + distance) % e->ranks;
        const int origin = (me + e->ranks - distance) % e->ranks;
        if (round == 3 && me == 0)
            stay_away();
        *own = -1;
        OK(nw_win_post(e->win, &origin, 1));
        OK(nw_win_start(e->win, &target, 1));
        OK(nw_put(e->win, target, e->starts[target], &(int64_t){round * 100 + me}, 8));
        OK(nw_win_complete(e->win));
        for (bool done = round % 3 != 0; !done;)
            OK(nw_win_test(e->win, &done));
        if (round % 3 != 0)
            OK(nw_win_wait(e->win));
        CHECK_EQ(*own, round * 100 + origin);
    }
}

TEST_CASE(posts_back_to_back_with_changing_partners, EVERYONE)
{
    with_each_kind(8, post_back_to_back);
}

/* Writers keep two words equal, with plain gets and puts. */
static void read_and_write_under_locks(const exposed_t *e)
{
    const size_t rounds = scaled(200, 6);
    const int owner = e->ranks - 1;
    for (size_t round = 0; round < rounds; round++) {
        OK(nw_win_lock(e->win, owner, NW_LOCK_EXCLUSIVE));
        const int64_t value = read_word(e, owner, 0) + 1;
        write_word(e, owner, 0, value);
        if (round == 1 && me == 0)
            stay_away();
        OK(nw_put(e->win, owner, e->starts[owner] + 8, &value, 8));
        OK(nw_win_unlock(e->win, owner));

        const bool locks_all = round % 4 == 0;
        OK(locks_all ? nw_win_lock_all(e->win, NW_LOCK_SHARED)
                     : nw_win_lock(e->win, owner, NW_LOCK_SHARED));
        CHECK_EQ(read_word(e, owner, 0), read_word(e, owner, 1));
        OK(locks_all ? nw_win_unlock_all(e->win) : nw_win_unlock(e->win, owner));
    }
    OK(nw_win_fence(e->win, false));
    CHECK_EQ(read_word(e, owner, 1), rounds * e->ranks);
}

TEST_CASE(locks_exclude, EVERYONE)
{
    with_each_kind(16, read_and_write_under_locks);
}

static void hold_together(const exposed_t *e)
{
    OK(nw_win_lock(e->win, 0, NW_LOCK_SHARED));
    add_to_word(e, 0, 0, 1);
    while (add_to_word(e, 0, 0, 0) < e->ranks)
        continue;
    OK(nw_win_unlock(e->win, 0));
}

TEST_CASE(readers_share_a_lock, EVERYONE)
{
    with_each_kind(8, hold_together);
}

static void lock_shared(const exposed_t *e, bool locks_all)
{
    OK(locks_all ? nw_win_lock_all(e->win, NW_LOCK_SHARED)
                 : nw_win_lock(e->win, 1, NW_LOCK_SHARED));
}

static void unlock_shared(const exposed_t *e, bool locks_all)
{
    OK(locks_all ? nw_win_unlock_all(e->win) : nw_win_unlock(e->win, 1));
}

/* Ranks 0 and 1 hold the lock in turn, each until the other has it too. Rank 2 waits to write. */
static void hand_over_past_a_writer(const exposed_t *e)
{
    enum {
        HANDOVERS = 100
    };
    if (me == 0)
        lock_shared(e, false);
    OK(nw_barrier(comm));
    if (me == 2) {
        OK(nw_win_lock(e->win, 1, NW_LOCK_EXCLUSIVE));
        CHECK_EQ(read_word(e, 1, 0), HANDOVERS);
        OK(nw_win_unlock(e->win, 1));
    }
    if (me > 1)
        return;
    stay_away();
    for (int turn = 1; turn <= HANDOVERS; turn++) {
        if (turn % 2 == me) {
            lock_shared(e, me == 1);
            add_to_word(e, 1, 0, 1);
            OK(nw_send(comm, 1 - me, 0, NULL, 0));
        } else {
            OK(nw_recv(comm, 1 - me, 0, NULL, 0, NULL));
            unlock_shared(e, me == 1);
        }
    }
    if (me == 0)
        unlock_shared(e, false);
}

TEST_CASE(readers_can_wait_for_each_other_while_a_writer_waits, EVERYONE)
{
    if (nw_size(comm) > 2)
        with_each_kind(8, hand_over_past_a_writer);
}

/* The readers' holds overlap, and end only when the writer has had its turn. */
static void write_among_readers(const exposed_t *e)
{
    if (me == 0) {
        stay_away();
        OK(nw_win_lock(e->win, 1, NW_LOCK_EXCLUSIVE));
        write_word(e, 1, 0, 1);
        OK(nw_win_unlock(e->win, 1));
    }
    for (bool is_written = me == 0; !is_written;) {
        lock_shared(e, me % 2);
        usleep(1000 + 300 * (unsigned)me);
        is_written = read_word(e, 1, 0);
        unlock_shared(e, me % 2);
    }
}

TEST_CASE(readers_do_not_starve_a_writer, EVERYONE)
{
    if (nw_size(comm) > 1)
        with_each_kind(8, write_among_readers);
}

static void read_among_writers(const exposed_t *e)
{
    if (me == 0) {
        stay_away();
        OK(nw_win_lock_all(e->win, NW_LOCK_SHARED));
        for (int rank = 0; rank < e->ranks; rank++)
            write_word(e, rank, 0, 1);
        OK(nw_win_unlock_all(e->win));
    }
    for (bool is_written = me == 0; !is_written;) {
        OK(nw_win_lock(e->win, me, NW_LOCK_EXCLUSIVE));
        usleep(3000);
        is_written = read_word(e, me, 0);
        OK(nw_win_unlock(e->win, me));
    }
}

TEST_CASE(writers_do_not_starve_a_lock_of_all, EVERYONE)
{
    with_each_kind(8, read_among_writers);
}

/* Rank 1 takes both locks in the order opposite to rank 0's. */
static void lock_all_against_a_writer(const exposed_t *e)
{
    if (me == 1)
        OK(nw_win_lock(e->win, 1, NW_LOCK_EXCLUSIVE));
    OK(nw_barrier(comm));
    if (me == 0) {
        OK(nw_win_lock_all(e->win, NW_LOCK_SHARED));
        CHECK_EQ(read_word(e, 0, 0), 7);
        OK(nw_win_unlock_all(e->win));
        return;
    }
    stay_away();
    OK(nw_win_lock(e->win, 0, NW_LOCK_EXCLUSIVE));
    write_word(e, 0, 0, 7);
    OK(nw_win_unlock(e->win, 0));
    OK(nw_win_unlock(e->win, 1));
}

TEST_CASE(a_lock_of_all_keeps_none_while_it_waits, PAIRS)
{
    with_each_kind(8, lock_all_against_a_writer);
}

__attribute__((no_sanitize("thread"))) static bool is_set(const volatile int64_t *flag)
{
    return *flag != 0;
}

/* The others queue for the lock and update a word, while its owner makes no call at all. */
static void serve_while_away(const exposed_t *e)
{
    if (me == 0) {
        while (!is_set((int64_t *)e->own + 1))
            stay_away();
        return;
    }
    OK(nw_win_lock(e->win, 0, NW_LOCK_EXCLUSIVE));
    stay_away();
    if (add_to_word(e, 0, 0, 1) == e->ranks - 2)
        write_word(e, 0, 1, 1);
    OK(nw_win_unlock(e->win, 0));
}

TEST_CASE(a_target_that_computes_is_served, EVERYONE)
{
    with_each_kind(16, serve_while_away);
}

static void break_the_rules_of_epochs(const exposed_t *e)
{
    nw_win_t *win = e->win;
    const size_t start = e->starts[peer];
    int64_t word = 1;
    bool done = false;
    FAILS(nw_put(win, peer, start, &word, 8), NW_ERR_STATE, "no epoch");
    FAILS(nw_win_flush(win, peer), NW_ERR_STATE, "no epoch");
    FAILS(nw_win_flush(win, NW_ALL_TARGETS), NW_ERR_STATE, "no epoch");
    FAILS(nw_win_unlock(win, peer), NW_ERR_STATE, "no lock");
    FAILS(nw_win_unlock_all(win), NW_ERR_STATE, "not locked");
    FAILS(nw_win_complete(win), NW_ERR_STATE, "no start");
    FAILS(nw_win_wait(win), NW_ERR_STATE, "no post");
    FAILS(nw_win_test(win, &done), NW_ERR_STATE, "no post");

    OK(nw_win_lock(win, me, NW_LOCK_EXCLUSIVE));
    FAILS(nw_get(win, peer, start, &word, 8), NW_ERR_STATE, "no epoch");
    FAILS(nw_win_lock(win, me, NW_LOCK_SHARED), NW_ERR_STATE, "already");
    FAILS(nw_win_lock_all(win, NW_LOCK_SHARED), NW_ERR_STATE, "already");
    FAILS(nw_win_start(win, &peer, 1), NW_ERR_STATE, "inside a lock");
    FAILS(nw_win_fence(win, false), NW_ERR_STATE, "inside a lock");
    OK(nw_win_unlock(win, me));

    OK(nw_win_post(win, NULL, 0));
    OK(nw_win_start(win, NULL, 0));
    FAILS(nw_win_post(win, NULL, 0), NW_ERR_STATE, "already");
    FAILS(nw_win_lock(win, peer, NW_LOCK_SHARED), NW_ERR_STATE, "inside a start");
    FAILS(nw_put(win, peer, start, &word, 8), NW_ERR_STATE, "no epoch");
    OK(nw_win_complete(win));
    OK(nw_win_wait(win));

    OK(nw_win_fence(win, true));
    FAILS(nw_fetch_and_op(win, peer, start, &word, NULL, NW_INT64, NW_SUM), NW_ERR_STATE, "epoch");
    CHECK_EQ(*(int64_t *)e->own, 0);
}

TEST_CASE(a_call_in_the_wrong_epoch_is_refused, PAIRS)
{
    with_each_kind(8, break_the_rules_of_epochs);
}

static void keep_the_lock(const exposed_t *e)
{
    OK(nw_win_lock(e->win, 0, NW_LOCK_EXCLUSIVE));
    CHECK(add_to_word(e, 0, 0, 1) < e->ranks);
}

TEST_CASE(freeing_a_window_releases_its_locks, EVERYONE)
{
    with_each_kind(8, keep_the_lock);
}
