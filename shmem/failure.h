/* Error messages for system calls on segments: the call, the cause, the limit and the remedy. Those
 * that name a call read errno. */
#ifndef NW_SHMEM_FAILURE_H
#define NW_SHMEM_FAILURE_H

#include "shmem/backing.h"

nw_result_t nw_fail_call(const char *call, const nw_segment_t *segment);
nw_result_t nw_fail_create_in(const char *directory);
nw_result_t nw_fail_shmget(const nw_segment_t *segment);

/* The name cannot be opened by this process. */
nw_result_t nw_fail_reach(const char *call, const nw_segment_t *segment);

/* The name leads to something else. */
nw_result_t nw_fail_foreign(const nw_segment_t *segment);

#endif
