/* Message sizes as people write them. */
#ifndef NW_BENCH_SIZES_H
#define NW_BENCH_SIZES_H

#include "bench/node/options.h"

#define SIZE_TEXT_MAX 32

/* Replaces the plan's sizes with a list such as "8,1k,64 KiB:4M". */
nw_result_t sizes_parse(const char *text, plan_t *plan);

/* Such as "64 KiB". Returns `text`. */
const char *size_text(size_t size, char text[SIZE_TEXT_MAX]);

#endif
