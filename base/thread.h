/* The library's own threads. */
#ifndef NW_BASE_THREAD_H
#define NW_BASE_THREAD_H

#include <nearwire/result.h>

#include <pthread.h>

/* The thread blocks all signals but synchronous faults, which kill the process if blocked. A
 * garbage collector's handler may have to unprotect a buffer that the thread copies into. */
nw_result_t nw_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                            void *argument);

#endif
