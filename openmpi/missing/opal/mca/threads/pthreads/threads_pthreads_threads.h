/* What Open MPI 5's threads.h expects of the back end that it does not install. */
#ifndef NW_OPENMPI_MISSING_THREADS_H
#define NW_OPENMPI_MISSING_THREADS_H

#include <sched.h>

static inline void opal_thread_yield(void)
{
    sched_yield();
}

#endif
