/* Whether two ranks could copy straight from each other's memory (cross-memory attach). */
#ifndef NW_CLI_PROBE_CMA_H
#define NW_CLI_PROBE_CMA_H

#include <nearwire/result.h>

#define NO_YAMA (-1)

/* Has one child of this process read from another. A failure comes with its remedy. */
nw_result_t probe_cma(void);

/* kernel.yama.ptrace_scope, or NO_YAMA. */
int yama_scope(void);

#endif
