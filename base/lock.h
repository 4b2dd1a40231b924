/* A biased lock: its owner, the thread that it is biased to, needs no atomic instruction.
 *
 * The owner enters by setting a flag and checking that it is still the owner. Any other thread
 * takes the mutex, revokes the bias, and waits for the flag to clear. The asymmetric fence makes
 * sure that one of the two sees the other. From then on all threads use the mutex, unless the bias
 * is restored. */
#ifndef NW_BASE_LOCK_H
#define NW_BASE_LOCK_H

#include "base/fence.h"

#include <pthread.h>

typedef struct nw_lock {
    _Atomic(void *) owner;
    atomic_bool owner_is_inside;
    bool is_held_by_mutex;
    void *suspended_owner;
    atomic_int queue_length;
    pthread_mutex_t mutex;
} nw_lock_t;

/* Biases the lock to the calling thread. `can_bias` is the result of nw_fence_enable. */
void nw_lock_init(nw_lock_t *lock, bool can_bias);

void nw_lock_enter_by_mutex(nw_lock_t *lock);
bool nw_lock_try_mutex(nw_lock_t *lock);
void nw_lock_leave_by_mutex(nw_lock_t *lock);

/* Enters, and restores the bias on leaving. Each call costs a membarrier, so keep them rare. */
void nw_lock_enter_keeping_bias(nw_lock_t *lock);

/* Hints, which may be out of date at once. */
static inline bool nw_lock_is_owner_inside(const nw_lock_t *lock)
{
    return atomic_load_explicit(&lock->owner_is_inside, memory_order_relaxed);
}

static inline bool nw_lock_is_biased_to_caller(const nw_lock_t *lock)
{
    return atomic_load_explicit(&lock->owner, memory_order_relaxed) == __builtin_thread_pointer();
}

static inline bool nw_lock_is_wanted(const nw_lock_t *lock)
{
    return atomic_load_explicit(&lock->queue_length, memory_order_relaxed) > 0;
}

NW_INLINE void nw_lock_leave_as_owner(nw_lock_t *lock)
{
    atomic_store_explicit(&lock->owner_is_inside, false, memory_order_release);
}

NW_INLINE bool nw_lock_enter_as_owner(nw_lock_t *lock)
{
    const void *const self = __builtin_thread_pointer();
    if (NW_UNLIKELY(atomic_load_explicit(&lock->owner, memory_order_relaxed) != self))
        return false;
    atomic_store_explicit(&lock->owner_is_inside, true, memory_order_relaxed);
    nw_fence_light();
    /* Pairs with the release that restores the bias: the other thread's writes are visible. */
    if (NW_LIKELY(atomic_load_explicit(&lock->owner, memory_order_acquire) == self))
        return true;
    nw_lock_leave_as_owner(lock);
    return false;
}

NW_INLINE void nw_lock_enter(nw_lock_t *lock)
{
    if (NW_UNLIKELY(!nw_lock_enter_as_owner(lock)))
        nw_lock_enter_by_mutex(lock);
}

/* For polling: gives way to threads that have work to do. */
NW_INLINE bool nw_lock_try_enter(nw_lock_t *lock)
{
    return NW_LIKELY(nw_lock_enter_as_owner(lock)) || nw_lock_try_mutex(lock);
}

NW_INLINE void nw_lock_leave(nw_lock_t *lock)
{
    if (NW_UNLIKELY(lock->is_held_by_mutex))
        nw_lock_leave_by_mutex(lock);
    else
        nw_lock_leave_as_owner(lock);
}

#endif
