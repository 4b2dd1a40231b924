/* The biased lock. A breach of it is a data race on `visits`. */
#include "base/lock.h"
#include "tests/relacy/checker.h"

static nw_lock_t lock;
static size_t visits;

static void bias_to_first_thread(void)
{
    nw_lock_init(&lock, true);
}

static void leave_unbiased(void)
{
    nw_lock_init(&lock, false);
}

static void visit_and_leave(void)
{
    visits++;
    nw_lock_leave(&lock);
}

static void enter(void)
{
    nw_lock_enter(&lock);
    visit_and_leave();
}

static void enter_twice(void)
{
    enter();
    enter();
}

static void try_to_enter(void)
{
    if (nw_lock_try_enter(&lock))
        visit_and_leave();
}

static void keep_bias(void)
{
    nw_lock_enter_keeping_bias(&lock);
    visit_and_leave();
}

static void keep_bias_twice(void)
{
    keep_bias();
    keep_bias();
}

SCENARIO(lock_bias_is_revoked, 3, bias_to_first_thread, enter_twice, enter_twice);
SCENARIO(lock_bias_is_kept, 3, bias_to_first_thread, enter_twice, keep_bias_twice);
SCENARIO(lock_bias_is_kept_and_tried, 2, bias_to_first_thread, enter_twice, keep_bias,
         try_to_enter);
SCENARIO(lock_is_unbiased, 2, leave_unbiased, enter, keep_bias, try_to_enter);
