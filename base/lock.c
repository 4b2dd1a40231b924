#include "base/lock.h"

#include <sched.h>

void nw_lock_init(nw_lock_t *lock, bool can_bias)
{
    *lock = (nw_lock_t){.mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    atomic_init(&lock->owner, can_bias ? __builtin_thread_pointer() : NULL);
}

/* With the mutex held. Returns the owner whose bias was revoked, if any. */
static void *revoke_bias(nw_lock_t *lock)
{
    void *owner = atomic_load_explicit(&lock->owner, memory_order_relaxed);
    if (owner == __builtin_thread_pointer())
        owner = NULL;
    if (owner) {
        atomic_store_explicit(&lock->owner, NULL, memory_order_relaxed);
        nw_fence_heavy_private();
        /* Pairs with the release in nw_lock_leave: the owner's writes are visible. */
        while (atomic_load_explicit(&lock->owner_is_inside, memory_order_acquire))
            sched_yield();
    }
    lock->is_held_by_mutex = true;
    return owner;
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
    revoke_bias(lock);
}

NW_OUT_OF_LINE bool nw_lock_try_mutex(nw_lock_t *lock)
{
    if (nw_lock_is_wanted(lock) || pthread_mutex_trylock(&lock->mutex) != 0)
        return false;
    revoke_bias(lock);
    return true;
}

void nw_lock_enter_keeping_bias(nw_lock_t *lock)
{
    take_mutex(lock);
    lock->suspended_owner = revoke_bias(lock);
}

NW_OUT_OF_LINE void nw_lock_leave_by_mutex(nw_lock_t *lock)
{
    void *const suspended_owner = lock->suspended_owner;
    lock->suspended_owner = NULL;
    lock->is_held_by_mutex = false;
    if (suspended_owner)
        atomic_store_explicit(&lock->owner, suspended_owner, memory_order_release);
    pthread_mutex_unlock(&lock->mutex);
}
