/* The lock that favours one thread. A breach of it is a data race on `visits`. */
#include "base/lock.h"
#include "tests/relacy/checker.h"

static nw_lock_t lock;
static size_t visits;

static void favour_the_first_thread(void)
{
    nw_lock_init(&lock, nw_fence_enable());
}

static void favour_nobody(void)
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

static void borrow(void)
{
    nw_lock_borrow(&lock);
    visit_and_leave();
}

static void borrow_twice(void)
{
    borrow();
    borrow();
}

SCENARIO(lock_loses_its_favourite, 3, favour_the_first_thread, enter_twice, enter_twice);
SCENARIO(lock_is_borrowed, 3, favour_the_first_thread, enter_twice, borrow_twice);
SCENARIO(lock_is_borrowed_and_tried, 2, favour_the_first_thread, enter_twice, borrow, try_to_enter);
SCENARIO(lock_has_no_favourite, 2, favour_nobody, enter, borrow, try_to_enter);
