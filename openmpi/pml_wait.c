/* Open MPI's waits spin for ever. These wait in nearwire's way until the outcome is certain, and
 * then let Open MPI's own function collect it. */
#include "openmpi/pml.h"

static ompi_request_fns_t stock;

static int progress(void)
{
    const bool has_news = nw_pml_watch_requests();
    return nw_progress() || has_news;
}

static bool run_other_components(void *unused)
{
    (void)unused;
    opal_progress();
    return false;
}

static bool is_active(const ompi_request_t *request)
{
    return request->req_state != OMPI_REQUEST_INACTIVE;
}

static bool is_ours(const ompi_request_t *request)
{
    return request->req_type == OMPI_REQUEST_PML;
}

static bool is_complete(void *context)
{
    const ompi_request_t *request = context;
    if (!is_ours(request) && !REQUEST_COMPLETE(request))
        opal_progress();
    return REQUEST_COMPLETE(request);
}

static void await(ompi_request_t *request)
{
    if (!REQUEST_COMPLETE(request) && is_active(request))
        nw_wait_until(is_complete, request);
}

/* Returns true if the request has succeeded and is ended, short of the status's error field. */
static inline bool collect(ompi_request_t **handle, ompi_status_public_t *status)
{
    ompi_request_t *request = *handle;
    if (request == &ompi_request_empty) {
        if (status != MPI_STATUS_IGNORE)
            OMPI_COPY_STATUS(status, request->req_status, false);
        *handle = MPI_REQUEST_NULL;
        return true;
    }
    if (is_ours(request) && ((nw_pml_request_t *)request)->pointer_to_it)
        return nw_pml_request_collect(handle, status);
    await(request);
    return false;
}

static int wait_one(ompi_request_t **request, ompi_status_public_t *status)
{
    return collect(request, status) ? MPI_SUCCESS : stock.req_wait(request, status);
}

/* From the first failure on, Open MPI tells which requests are done and which pending. */
static int wait_all(size_t count, ompi_request_t **requests, ompi_status_public_t *statuses)
{
    for (size_t i = 0; i < count; i++) {
        ompi_status_public_t *status = statuses ? &statuses[i] : MPI_STATUS_IGNORE;
        if (!collect(&requests[i], status)) {
            const bool has_failed =
                is_active(requests[i]) && requests[i]->req_status.MPI_ERROR != MPI_SUCCESS;
            if (has_failed)
                nw_pml_watch_requests();
            if (has_failed || stock.req_wait(&requests[i], status) != MPI_SUCCESS)
                return stock.req_wait_all(count - i, &requests[i], status);
        }
        if (statuses)
            status->MPI_ERROR = MPI_SUCCESS;
    }
    return MPI_SUCCESS;
}

typedef struct request_set {
    ompi_request_t **requests;
    size_t count;
    bool are_all_pending_and_ours;
    int32_t completions; /* when that was found */
} request_set_t;

static bool has_outcome(void *context)
{
    request_set_t *set = context;
    nw_pml_watch_requests();
    if (set->are_all_pending_and_ours && set->completions == nw_pml_completions)
        return false;
    set->completions = nw_pml_completions;
    opal_atomic_rmb();
    bool is_any_active = false;
    bool are_all_ours = true;
    for (size_t i = 0; i < set->count; i++) {
        const ompi_request_t *request = set->requests[i];
        if (!is_active(request))
            continue;
        if (REQUEST_COMPLETE(request)) {
            set->are_all_pending_and_ours = false;
            return true;
        }
        is_any_active = true;
        are_all_ours &= is_ours(request);
    }
    if (!are_all_ours)
        opal_progress();
    set->are_all_pending_and_ours = is_any_active && are_all_ours;
    return !is_any_active;
}

static int wait_any(size_t count, ompi_request_t **requests, int *index,
                    ompi_status_public_t *status)
{
    nw_wait_until(has_outcome, &(request_set_t){.requests = requests, .count = count});
    return stock.req_wait_any(count, requests, index, status);
}

static int wait_some(size_t count, ompi_request_t **requests, int *done, int *indices,
                     ompi_status_public_t *statuses)
{
    nw_wait_until(has_outcome, &(request_set_t){.requests = requests, .count = count});
    return stock.req_wait_some(count, requests, done, indices, statuses);
}

void nw_pml_take_over_waiting(void)
{
    stock = ompi_request_functions;
    ompi_request_functions.req_wait = wait_one;
    ompi_request_functions.req_wait_all = wait_all;
    ompi_request_functions.req_wait_any = wait_any;
    ompi_request_functions.req_wait_some = wait_some;
    opal_progress_register(progress);
    nw_set_idle_hook(run_other_components, NULL);
}

void nw_pml_give_back_waiting(void)
{
    if (!stock.req_wait)
        return;
    nw_set_idle_hook(NULL, NULL);
    opal_progress_unregister(progress);
    ompi_request_functions = stock;
}
