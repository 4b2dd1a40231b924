/* Open MPI's waits spin for ever. These wait in nearwire's way until the outcome is certain, and
 * then let Open MPI's own function collect it. */
#include "openmpi/pml.h"

#include "openmpi/view.h"

static ompi_request_fns_t stock;

/* Open MPI's progress loop and nearwire's each run the other, but not back again. */
static _Thread_local enum {
    IN_ONE_LOOP,
    HAS_JUST_POLLED, /* nearwire's loop has called Open MPI's, which has yet to get here */
    IN_BOTH_LOOPS,
} nesting;

/* Open MPI may yield after a turn without news. This always claims some, since nearwire yields. */
static int progress(void)
{
    const bool is_nested = nesting != IN_ONE_LOOP;
    const bool has_polled = nesting == HAS_JUST_POLLED;
    nesting = IN_BOTH_LOOPS;
    nw_pml_watch_requests();
    if (!has_polled)
        nw_progress();
    if (!is_nested)
        nesting = IN_ONE_LOOP;
    return true;
}

static bool run_other_components(void *unused)
{
    (void)unused;
    if (nesting == IN_ONE_LOOP) {
        nesting = HAS_JUST_POLLED;
        opal_progress();
        nesting = IN_ONE_LOOP;
    }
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

static bool is_unwatched(const ompi_request_t *request)
{
    return is_ours(request) && ((const nw_pml_request_t *)request)->pointer_to_it;
}

/* Whether it can be ended without waiting. */
static inline bool is_ready(const ompi_request_t *request)
{
    if (is_unwatched(request))
        return nw_request_is_done(((const nw_pml_request_t *)request)->inner);
    return REQUEST_COMPLETE(request) || !is_active(request);
}

static bool needs_host(const ompi_request_t *request)
{
    return !is_ours(request) && !(request->req_type == OMPI_REQUEST_COLL &&
                                  request->req_status.MPI_TAG == NW_MPI_OWN_COLLECTIVE);
}

static bool poll_request(void *request)
{
    if (!is_ready(request) && needs_host(request))
        opal_progress();
    return is_ready(request);
}

/* As MPI_Wait, short of the status's error field. A request that has failed stays, for Open MPI to
 * find its error handler by. */
static inline int wait_one(ompi_request_t **handle, ompi_status_public_t *status)
{
    ompi_request_t *request = *handle;
    if (request == &ompi_request_empty) {
        if (status != MPI_STATUS_IGNORE)
            OMPI_COPY_STATUS(status, request->req_status, false);
        *handle = MPI_REQUEST_NULL;
        return MPI_SUCCESS;
    }
    if (is_unwatched(request) && nw_pml_request_collect(handle, status))
        return MPI_SUCCESS;
    if (!is_ready(request))
        nw_wait_until(poll_request, request);
    return stock.req_wait(handle, status);
}

/* The requests that MPI_Waitall has yet to end. */
typedef struct remaining {
    ompi_request_t **first;
    ompi_request_t **end;
    int32_t failures; /* of all requests, when these were last looked through */
    bool has_failure;
} remaining_t;

static bool has_failed(const ompi_request_t *request)
{
    return is_active(request) && REQUEST_COMPLETE(request) &&
           request->req_status.MPI_ERROR != MPI_SUCCESS;
}

static bool is_first_ready_or_any_failed(void *context)
{
    remaining_t *remaining = context;
    if (remaining->failures != nw_pml_failures) {
        remaining->failures = nw_pml_failures;
        opal_atomic_rmb();
        for (ompi_request_t **request = remaining->first; request < remaining->end; request++)
            remaining->has_failure |= has_failed(*request);
    }
    return remaining->has_failure || poll_request(*remaining->first);
}

/* Once an operation has failed, those that are not complete are left pending, as on Open MPI: the
 * failure may be why they never end. A generalized request whose query fails holds up nothing. */
static int wait_all(size_t count, ompi_request_t **requests, ompi_status_public_t *statuses)
{
    remaining_t remaining = {.end = requests + count};
    int result = MPI_SUCCESS;
    for (size_t i = 0; i < count; i++) {
        ompi_status_public_t *status = statuses ? &statuses[i] : MPI_STATUS_IGNORE;
        remaining.first = &requests[i];
        if (!is_ready(requests[i]) && !remaining.has_failure)
            nw_wait_until(is_first_ready_or_any_failed, &remaining);
        const bool is_generalized = requests[i]->req_type == OMPI_REQUEST_GEN;
        const int error = remaining.has_failure && !is_ready(requests[i])
                              ? MPI_ERR_PENDING
                              : wait_one(&requests[i], status);
        if (error != MPI_SUCCESS) {
            remaining.has_failure |= !is_generalized;
            result = MPI_ERR_IN_STATUS;
        }
        if (statuses)
            status->MPI_ERROR = error;
    }
    return result;
}

typedef struct request_set {
    ompi_request_t **requests;
    size_t count;
    size_t first_complete; /* 0 if none is */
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
            set->first_complete = i;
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

/* To ask a few requests in each turn costs less than their notifications. Some must be active. */
static bool is_cheap_to_ask(const request_set_t *set)
{
    enum {
        MOST_ASKED = 16
    };
    if (set->count > MOST_ASKED || opal_using_threads())
        return false;
    bool is_any_active = false;
    for (size_t i = 0; i < set->count; i++) {
        const ompi_request_t *request = set->requests[i];
        if (is_active(request) && !is_ours(request) && request != &ompi_request_empty)
            return false;
        is_any_active |= is_active(request);
    }
    return is_any_active;
}

static bool has_ended(const ompi_request_t *request)
{
    return is_active(request) && is_ready(request);
}

static bool has_any_ended(void *context)
{
    request_set_t *set = context;
    for (set->first_complete = 0; set->first_complete < set->count; set->first_complete++)
        if (has_ended(set->requests[set->first_complete]))
            return true;
    return false;
}

static size_t await_first_to_end(request_set_t *set)
{
    if (!has_any_ended(set))
        nw_wait_until(has_any_ended, set);
    return set->first_complete;
}

static int wait_any(size_t count, ompi_request_t **requests, int *index,
                    ompi_status_public_t *status)
{
    request_set_t set = {.requests = requests, .count = count};
    if (is_cheap_to_ask(&set)) {
        *index = (int)await_first_to_end(&set);
        return wait_one(&requests[*index], status);
    }
    nw_wait_until(has_outcome, &set);
    const size_t first = set.first_complete;
    const int result = stock.req_wait_any(count - first, &requests[first], index, status);
    if (*index != MPI_UNDEFINED)
        *index += (int)first;
    return result;
}

static int wait_some(size_t count, ompi_request_t **requests, int *done, int *indices,
                     ompi_status_public_t *statuses)
{
    request_set_t set = {.requests = requests, .count = count};
    if (!is_cheap_to_ask(&set)) {
        nw_wait_until(has_outcome, &set);
        return stock.req_wait_some(count, requests, done, indices, statuses);
    }
    int result = MPI_SUCCESS;
    *done = 0;
    for (size_t i = await_first_to_end(&set); i < count; i++) {
        if (!has_ended(requests[i]))
            continue;
        const int error = wait_one(&requests[i], statuses ? &statuses[*done] : MPI_STATUS_IGNORE);
        if (error != MPI_SUCCESS)
            result = MPI_ERR_IN_STATUS;
        if (statuses)
            statuses[*done].MPI_ERROR = error;
        indices[(*done)++] = (int)i;
    }
    return result;
}

static bool is_request_ready(void *request)
{
    return is_ready(request);
}

/* Open MPI's own poll would go on to look for more, at the cost of a cache miss. */
static bool stays_pending(ompi_request_t *request)
{
    if (!is_ours(request) || is_ready(request))
        return false;
    nw_progress_towards(is_request_ready, request);
    return !is_ready(request);
}

static int test_one(ompi_request_t **handle, int *is_done, ompi_status_public_t *status)
{
    *is_done = !stays_pending(*handle);
    if (!*is_done)
        return MPI_SUCCESS;
    return is_unwatched(*handle) ? wait_one(handle, status)
                                 : stock.req_test(handle, is_done, status);
}

static int test_all(size_t count, ompi_request_t **requests, int *are_done,
                    ompi_status_public_t *statuses)
{
    *are_done = false;
    bool are_all_plain = true;
    for (size_t i = 0; i < count; i++) {
        if (stays_pending(requests[i]))
            return MPI_SUCCESS;
        /* Open MPI's own test lets a persistent request's failure pass, unlike its wait. */
        are_all_plain &= (is_ours(requests[i]) && !requests[i]->req_persistent) ||
                         requests[i] == &ompi_request_empty || requests[i] == MPI_REQUEST_NULL;
    }
    *are_done = are_all_plain;
    if (are_all_plain)
        return wait_all(count, requests, statuses);
    nw_pml_watch_requests();
    return stock.req_test_all(count, requests, are_done, statuses);
}

static bool awaits_requests(nw_condition_fn *condition, void *context, const void **awaited)
{
    if (condition == has_any_ended)
        return true;
    if (condition == has_outcome)
        return ((const request_set_t *)context)->are_all_pending_and_ours;
    if (condition != poll_request && condition != is_first_ready_or_any_failed)
        return false;
    const ompi_request_t *request =
        condition == poll_request ? context : *((const remaining_t *)context)->first;
    if (is_ours(request))
        *awaited = ((const nw_pml_request_t *)request)->inner;
    return !needs_host(request);
}

void nw_pml_take_over_waiting(void)
{
    stock = ompi_request_functions;
    ompi_request_functions.req_wait = wait_one;
    ompi_request_functions.req_wait_all = wait_all;
    ompi_request_functions.req_wait_any = wait_any;
    ompi_request_functions.req_wait_some = wait_some;
    ompi_request_functions.req_test = test_one;
    ompi_request_functions.req_test_all = test_all;
    opal_progress_register(progress);
    nw_set_idle_hook(run_other_components, NULL);
    /* Open MPI's own windows and collectives may need every poll. */
    nw_set_idle_hook_lazy(nw_serves(NW_SERVICE_WINDOWS) && nw_serves(NW_SERVICE_COLLECTIVES));
    nw_ompi_view.awaits_requests = awaits_requests;
    nw_host_set_view(&nw_ompi_view);
}

void nw_pml_give_back_waiting(void)
{
    if (!stock.req_wait)
        return;
    nw_host_set_view(NULL);
    nw_set_idle_hook(NULL, NULL);
    opal_progress_unregister(progress);
    ompi_request_functions = stock;
}
