/* The library's own threads. */
#ifndef NW_BASE_THREAD_H
#define NW_BASE_THREAD_H

#include <nearwire/result.h>

#include <pthread.h>

/* The thread blocks every signal, so that the program's handlers never run on it. */
nw_result_t nw_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                            void *argument);

#endif
