/* Open MPI 5 does not install its threading back end. These are the names that its other headers
 * expect of it, on POSIX threads. */
#ifndef NW_OPENMPI_MISSING_MUTEX_H
#define NW_OPENMPI_MISSING_MUTEX_H

#include <pthread.h>

typedef pthread_mutex_t opal_thread_internal_mutex_t;
typedef pthread_cond_t opal_thread_internal_cond_t;

#define OPAL_THREAD_INTERNAL_MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#define OPAL_THREAD_INTERNAL_COND_INITIALIZER PTHREAD_COND_INITIALIZER

#define opal_thread_internal_mutex_lock pthread_mutex_lock
#define opal_thread_internal_mutex_trylock pthread_mutex_trylock
#define opal_thread_internal_mutex_unlock pthread_mutex_unlock
#define opal_thread_internal_mutex_destroy pthread_mutex_destroy
#define opal_thread_internal_cond_wait pthread_cond_wait
#define opal_thread_internal_cond_signal pthread_cond_signal
#define opal_thread_internal_cond_destroy pthread_cond_destroy

/* Only inline waits that the plug-ins never call use these, so using one fails to link. */
int opal_thread_internal_mutex_init(pthread_mutex_t *mutex, bool is_recursive);
int opal_thread_internal_cond_init(pthread_cond_t *condition);

#endif
