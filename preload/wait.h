/* MPI's waits and tests, over any mix of our requests and the host's. */
#ifndef NW_PRELOAD_WAIT_H
#define NW_PRELOAD_WAIT_H

#include "preload/host.h"

#include <nearwire/job.h>

typedef enum nw_completion {
    NW_COMPLETION_WAIT,
    NW_COMPLETION_TEST,
    NW_COMPLETION_LOOK, /* as a test, but the requests stay as they are */
} nw_completion_t;

int nw_serve_wait(MPI_Request *handle, MPI_Status *status);
int nw_serve_test(nw_completion_t how, MPI_Request *handle, int *is_done, MPI_Status *status);

int nw_serve_waitall(int count, MPI_Request *handles, MPI_Status *statuses);
int nw_serve_testall(nw_completion_t how, int count, MPI_Request *handles, int *is_done,
                     MPI_Status *statuses);

int nw_serve_any(nw_completion_t how, int count, MPI_Request *handles, int *index, int *is_done,
                 MPI_Status *status);
int nw_serve_some(nw_completion_t how, int count, MPI_Request *handles, int *done_count,
                  int *indices, MPI_Status *statuses);

/* The `awaits_requests` of nw_host_view_t. */
bool nw_awaits_own_requests(nw_condition_fn *condition, void *context, const void **request);

#endif
