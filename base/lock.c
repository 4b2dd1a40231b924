#include "base/lock.h"

#include <sched.h>

void nw_lock_init(nw_lock_t *lock, bool can_favour)
{
    *lock = (nw_lock_t){.mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    atomic_init(&lock->favourite, can_favour ? __builtin_thread_pointer() : NULL);
}

/* With the mutex held. Returns the thread whose favour has ended, if any. */
static void *exclude_favourite(nw_lock_t *lock)
{
    void *favourite = atomic_load_explicit(&lock->favourite, memory_order_relaxed);
    if (favourite == __builtin_thread_pointer())
        favourite = NULL;
    if (favourite) {
        atomic_store_explicit(&lock->favourite, NULL, memory_order_relaxed);
        nw_fence_heavy_private();
        /* Pairs with the release in nw_lock_leave: the favourite's writes are visible. */
        while (atomic_load_explicit(&lock->favourite_is_inside, memory_order_acquire))
            sched_yield();
    }
    lock->is_held_by_mutex = true;
    return favourite;
}

static void take_mutex(nw_lock_t *lock)
{
    if (pthread_mutex_trylock(&lock->mutex) == 0)
        return;
    atomic_fetch_add_explicit(&lock->queue_length, 1, memory_order_relaxed);
    pthread_mutex_lock(&lock->mutex);
    atomic_fetch_sub_explicit(&lock->queue_length, 1, memory_order_relaxed);
}

NW_OUT_OF_LINE void nw_lock_enter_by_mutex(nw_lock_t *lock)
{
    take_mutex(lock);
    exclude_favourite(lock);
}

NW_OUT_OF_LINE bool nw_lock_try_mutex(nw_lock_t *lock)
{
    if (nw_lock_is_wanted(lock) || pthread_mutex_trylock(&lock->mutex) != 0)
        return false;
    exclude_favourite(lock);
    return true;
}

void nw_lock_borrow(nw_lock_t *lock)
{
    take_mutex(lock);
    lock->lender = exclude_favourite(lock);
}

NW_OUT_OF_LINE void nw_lock_leave_by_mutex(nw_lock_t *lock)
{
    void *const lender = lock->lender;
    lock->lender = NULL;
    lock->is_held_by_mutex = false;
    if (lender)
        atomic_store_explicit(&lock->favourite, lender, memory_order_release);
    pthread_mutex_unlock(&lock->mutex);
}
