/* Included ahead of every checked source. An operation that is missing here fails to link. */
#ifndef NW_TESTS_RELACY_REDIRECT_H
#define NW_TESTS_RELACY_REDIRECT_H

#include "tests/relacy/checker.h"
#include "tests/relacy/hooks.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#undef atomic_load_explicit
#undef atomic_store_explicit
#undef atomic_exchange_explicit
#undef atomic_fetch_add_explicit
#undef atomic_fetch_sub_explicit
#undef atomic_fetch_or_explicit
#undef atomic_compare_exchange_strong_explicit
#undef atomic_compare_exchange_weak_explicit
#undef atomic_thread_fence
#undef atomic_signal_fence

#define CHECKED(operation, object, operand, order)                                             \
    __extension__({                                                                            \
        (__typeof__((void)0, *(object)))checker_atomic(SITE(operation, order, 0), (object),    \
                                                       sizeof *(object), (uint64_t)(operand)); \
    })
#define CHECKED_CAS(operation, object, expected, desired, order, failure_order)                 \
    checker_compare_exchange(SITE(operation, order, failure_order), (object), sizeof *(object), \
                             (expected), (uint64_t)(desired))

#define atomic_load_explicit(object, order) CHECKED(OPERATION_LOAD, object, 0, order)
#define atomic_store_explicit(...) CHECKED(OPERATION_STORE, __VA_ARGS__)
#define atomic_exchange_explicit(...) CHECKED(OPERATION_EXCHANGE, __VA_ARGS__)
#define atomic_fetch_add_explicit(...) CHECKED(OPERATION_ADD, __VA_ARGS__)
#define atomic_fetch_sub_explicit(object, operand, order) \
    CHECKED(OPERATION_ADD, object, -(uint64_t)(operand), order)
#define atomic_fetch_or_explicit(...) CHECKED(OPERATION_OR, __VA_ARGS__)
#define atomic_compare_exchange_strong_explicit(...) CHECKED_CAS(OPERATION_STRONG_CAS, __VA_ARGS__)
#define atomic_compare_exchange_weak_explicit(...) CHECKED_CAS(OPERATION_WEAK_CAS, __VA_ARGS__)
#define atomic_thread_fence(order) checker_fence(SITE(OPERATION_FENCE, order, 0))
#define atomic_signal_fence(order) checker_fence(SITE(OPERATION_SIGNAL_FENCE, order, 0))

#define clock_gettime modelled_clock_gettime

/* So that each use can be removed by itself. */
#include "base/fence.h"
#define nw_fence_light()                                                                 \
    (checker_is_removed(SITE(OPERATION_SIGNAL_FENCE, memory_order_seq_cst, 0)) ? (void)0 \
                                                                               : nw_fence_light())

#define memcpy checked_memcpy
#define memset checked_memset
#define syscall modelled_syscall
#define sched_yield checker_yield
#define __builtin_thread_pointer checker_thread_pointer

/* A scenario has one mutex. */
#define pthread_mutex_lock(mutex) ((void)(mutex), checker_lock())
#define pthread_mutex_trylock(mutex) ((void)(mutex), checker_try_lock())
#define pthread_mutex_unlock(mutex) ((void)(mutex), checker_unlock())

#endif
