/* What Open MPI 5's thread-local storage expects of the back end that it does not install. */
#ifndef NW_OPENMPI_MISSING_TSD_H
#define NW_OPENMPI_MISSING_TSD_H

#include <pthread.h>

typedef pthread_key_t opal_tsd_key_t;

#define opal_tsd_get(key, place) (*(place) = pthread_getspecific(key), OPAL_SUCCESS)

#endif
