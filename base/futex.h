/* Sleeping on a word, which may be shared between processes. */
#ifndef NW_BASE_FUTEX_H
#define NW_BASE_FUTEX_H

#include <stdatomic.h>
#include <stdint.h>

/* Sleeps while the word holds `expected`, for at most `timeout` nanoseconds. May return early. */
void nw_futex_wait(_Atomic(uint32_t) *word, uint32_t expected, uint64_t timeout);
void nw_futex_wake_all(_Atomic(uint32_t) *word);

#endif
