/* A region's update lock. Each sharer has a word of its own, in place of an atomic instruction, and
 * an exclusive holder writes them all. So a breach is a data race on `words`. */
#include "rma/region/update_lock.h"

#include "tests/relacy/checker.h"

static nw_update_lock_t locks[CHECKER_THREADS];
static const nw_update_locks_t all = {locks, sizeof *locks, CHECKER_THREADS};
static size_t words[CHECKER_THREADS];

static void start_biased(void)
{
    atomic_init(&locks->mode, NW_UPDATE_BIASED);
}

static void start_one_word_from_the_bias(void)
{
    atomic_init(&locks->mode, NW_UPDATE_BIASED - 1);
}

static void update_shared(int rank)
{
    if (!nw_update_try_lock_shared(locks, &locks[rank]))
        return;
    words[rank]++;
    nw_update_unlock_shared(&locks[rank]);
}

static void update_exclusively(int rank, bool is_word)
{
    const uint32_t holder = nw_update_holder(rank, is_word);
    if (!nw_update_try_lock_unbiased(locks, holder) && !nw_update_try_lock(locks, holder, &all))
        return;
    for (size_t i = 0; i < CHECKER_THREADS; i++)
        words[i]++;
    nw_update_unlock(locks, holder);
}

static void count_up_and_share(void)
{
    update_exclusively(0, true);
    update_shared(0);
}

static void share_twice(void)
{
    update_shared(1);
    update_shared(1);
}

static void revoke_twice(void)
{
    update_exclusively(2, false);
    update_exclusively(2, false);
}

SCENARIO(update_lock_loses_its_bias, 3, start_biased, count_up_and_share, share_twice,
         revoke_twice);
SCENARIO(update_lock_regains_its_bias, 3, start_one_word_from_the_bias, count_up_and_share,
         share_twice, revoke_twice);
