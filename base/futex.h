/* Sleeping on a word, which may be shared between processes. */
#ifndef NW_BASE_FUTEX_H
#define NW_BASE_FUTEX_H

#include <stdatomic.h>
#include <stdint.h>

/* Sleeps while the word holds `expected`, for at most `timeout` nanoseconds. May return early. */
void nw_futex_wait(_Atomic(uint32_t) *word, uint32_t expected, uint64_t timeout);

/* Adds one to the word and wakes all who sleep on it. No signal can come between the two. */
void nw_futex_add_and_wake(_Atomic(uint32_t) *word);

#endif
