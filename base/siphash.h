/* SipHash-2-4, a keyed hash: only who holds the key can compute it. */
#ifndef NW_BASE_SIPHASH_H
#define NW_BASE_SIPHASH_H

#include <stddef.h>
#include <stdint.h>

uint64_t nw_siphash(const uint64_t key[2], const void *bytes, size_t size);

#endif
