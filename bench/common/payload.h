/* Message contents in which a lost, stale or misplaced byte shows. */
#ifndef NW_BENCH_PAYLOAD_H
#define NW_BENCH_PAYLOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void payload_fill(void *data, size_t size, uint64_t seed);
bool payload_matches(const void *data, size_t size, uint64_t seed);

#endif
