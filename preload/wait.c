/* Each call has an attempt that does not wait. A test repeats it if progress brings news, and
 * a wait until it succeeds. The host's requests are tested by the host's call of the same kind, on
 * a copy of the array in which ours are MPI_REQUEST_NULL. */
#include "preload/wait.h"

#include "preload/idle_array.h"
#include "preload/progress.h"
#include "preload/status.h"

#include <stdlib.h>

typedef struct set {
    nw_completion_t how;
    int count;
    MPI_Request *handles;
    MPI_Request *host_requests; /* the copy, or NULL if the host has none */
    bool *is_hosts; /* beside it: once the host has freed a handle, another thread may get it */
    MPI_Status *statuses;
    int *found; /* the index, or the number of them */
    int *indices;
    int next;                     /* those before it are complete */
    nw_served_request_t *awaited; /* that one, in MPI_Waitall */
    unsigned polls;
    bool needs_polls; /* a pending one does */
    bool is_over;
    int error;
    bool must_raise; /* the host has raised its own errors */
    MPI_Comm culprit;
} set_t;

NW_INLINE MPI_Status *status_at(const set_t *set, int index)
{
    return set->statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &set->statuses[index];
}

/* NULL unless it is ours. */
NW_INLINE nw_served_request_t *request_at(const set_t *set, int index)
{
    return set->is_hosts && set->is_hosts[index] ? NULL : nw_served_request(set->handles[index]);
}

NW_INLINE nw_served_request_t *active_request_at(const set_t *set, int index)
{
    nw_served_request_t *const request = request_at(set, index);
    return request && request->is_active ? request : NULL;
}

/* For a null or inactive request. Unlike any other status, this one always has MPI_ERROR set. */
static void set_empty_status(MPI_Status *status)
{
    nw_set_status(status, &nw_empty_outcome);
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = MPI_SUCCESS;
}

/* Reports a complete request, and ends it. Returns its error, and where to raise that. */
NW_INLINE int finish(nw_completion_t how, nw_served_request_t *request, MPI_Request *handle,
                     MPI_Status *status, MPI_Comm *culprit)
{
    nw_set_status(status, &request->outcome);
    const int error = NW_UNLIKELY(request->held_type) && request->outcome.result == NW_OK
                          ? nw_request_check_elements(request)
                          : nw_mpi_result(request->outcome.result);
    if (NW_UNLIKELY(error != MPI_SUCCESS))
        *culprit = request->comm->handle;
    if (request->is_persistent && !request->is_active)
        set_empty_status(status);
    if (how == NW_COMPLETION_LOOK)
        return error;
    if (request->is_persistent) {
        request->is_active = false;
        request->outcome = nw_empty_outcome;
    } else {
        nw_request_drop_stand_in(handle);
        nw_request_recycle(request);
        *handle = MPI_REQUEST_NULL;
    }
    return error;
}

NW_INLINE int finish_alone(nw_completion_t how, nw_served_request_t *request, MPI_Request *handle,
                           MPI_Status *status)
{
    MPI_Comm culprit = MPI_COMM_NULL;
    const int error = finish(how, request, handle, status, &culprit);
    return NW_LIKELY(error == MPI_SUCCESS) ? error : nw_raise(culprit, error);
}

NW_INLINE void finish_member(set_t *set, nw_served_request_t *request, int index,
                             MPI_Status *status)
{
    const int error = finish(set->how, request, &set->handles[index], status, &set->culprit);
    if (status != MPI_STATUS_IGNORE)
        status->MPI_ERROR = error;
    if (NW_UNLIKELY(error != MPI_SUCCESS) && set->error == MPI_SUCCESS) {
        set->error = MPI_ERR_IN_STATUS;
        set->must_raise = true;
    }
}

NW_OUT_OF_LINE static bool copy_host_requests(set_t *set)
{
    set->host_requests = malloc((size_t)set->count * (sizeof(MPI_Request) + sizeof(bool)));
    if (!set->host_requests) {
        nw_end_job("memory has run out");
        return false;
    }
    set->is_hosts = (bool *)(set->host_requests + set->count);
    for (int i = 0; i < set->count; i++) {
        set->is_hosts[i] = !nw_served_request(set->handles[i]);
        set->host_requests[i] = set->is_hosts[i] ? set->handles[i] : MPI_REQUEST_NULL;
    }
    nw_progress_state.host_objects++;
    return true;
}

NW_OUT_OF_LINE static bool has_ours(const set_t *set)
{
    for (int i = 0; i < set->count; i++)
        if (nw_served_request(set->handles[i]))
            return true;
    return false;
}

/* Returns false if the call is for the host. */
NW_INLINE bool open_set(set_t *set)
{
    if (!set->handles || !nw_is_status(set->statuses))
        return false;
    const MPI_Request null = MPI_REQUEST_NULL;
    for (int i = 0; i < set->count; i++) {
        const MPI_Request handle = set->handles[i];
        if (NW_UNLIKELY(!nw_is_own(handle) && handle != null && !nw_served_request(handle)))
            return (nw_needs_own_loop() || has_ours(set)) && copy_host_requests(set);
    }
    return set->count > 0;
}

NW_INLINE int close_set(set_t *set)
{
    if (NW_UNLIKELY(set->host_requests)) {
        for (int i = 0; i < set->count; i++)
            if (set->is_hosts[i] && set->handles[i] != set->host_requests[i])
                set->handles[i] = set->host_requests[i];
        free(set->host_requests);
        nw_progress_state.host_objects--;
    }
    return NW_UNLIKELY(set->must_raise) ? nw_raise(set->culprit, set->error) : set->error;
}

/* Passes over null requests and those of ours that are plainly pending, which it notes. Programs
 * poll long arrays of such, so this loop does nothing else. */
NW_INLINE int skip_idle(const set_t *set, int index, bool *has_pending)
{
    const MPI_Request null = MPI_REQUEST_NULL;
    /* With threads the map may change, and a handle that the host has freed may become ours. */
    const bool may_peek = !nw_host.has_threads && !set->host_requests;
    const MPI_Request *const end = set->handles + set->count;
    const MPI_Request *handle = set->handles + index;
    for (; handle < end; handle++) {
        if (*handle == null)
            continue;
        const nw_served_request_t *const request =
            NW_LIKELY(nw_is_own(*handle)) ? nw_own_request(*handle)
            : may_peek                    ? nw_handle_peek(&nw_stand_ins, *handle)
                                          : NULL;
        if (!request || nw_request_is_done(request->inner))
            break;
        *has_pending = true;
    }
    return (int)(handle - set->handles);
}

/* For an active request. */
NW_INLINE bool poll_member(set_t *set, nw_served_request_t *request)
{
    set->needs_polls |= request->ops && request->ops->poll;
    return nw_request_poll(request);
}

NW_INLINE bool is_still_idle(const set_t *set)
{
    return !set->host_requests && nw_array_is_still_idle(set->count, set->handles);
}

/* After a scan that has found some pending, and none complete. */
NW_INLINE void note_idle(const set_t *set)
{
    if (!set->host_requests && !set->needs_polls)
        nw_array_note_idle(set->count, set->handles);
}

/* After an attempt that has failed. */
NW_INLINE void try_again(set_t *set, nw_condition_fn *attempt)
{
    if (set->how == NW_COMPLETION_WAIT)
        nw_wait_until(attempt, set);
    else if (nw_progress_towards(attempt, set) || set->host_requests)
        attempt(set);
}

NW_INLINE void try_until_over(set_t *set, nw_condition_fn *attempt)
{
    if (!attempt(set))
        try_again(set, attempt);
}

// NOLINTBEGIN(readability-non-const-parameter): it misses the sets' initializers

/* Any */

static bool is_host_over_for_any(set_t *set)
{
    int is_done = false;
    set->error =
        (set->how == NW_COMPLETION_LOOK ? nw_pmpi.Request_get_status_any : nw_pmpi.Testany)(
            set->count, set->host_requests, set->found, &is_done, set->statuses);
    return is_done || set->error != MPI_SUCCESS;
}

typedef struct seen {
    bool pending; /* requests of ours */
    bool hosts;
} seen_t;

/* Ends the first of ours that is complete, and then looks no further. Until the set is open, it
 * also stops at one of the host's. */
NW_INLINE seen_t scan_for_any(set_t *set)
{
    if (is_still_idle(set))
        return (seen_t){.pending = true};
    seen_t seen = {0};
    for (int i = 0; !set->is_over && (i = skip_idle(set, i, &seen.pending)) < set->count; i++) {
        nw_served_request_t *const request = request_at(set, i);
        if (!request && !set->host_requests)
            return (seen_t){.hosts = true};
        if (!request || !request->is_active)
            continue;
        seen.pending = true;
        if (!poll_member(set, request))
            continue;
        *set->found = i;
        set->error = finish(set->how, request, &set->handles[i], set->statuses, &set->culprit);
        set->must_raise = set->error != MPI_SUCCESS;
        set->is_over = true;
    }
    if (seen.pending && !set->is_over)
        note_idle(set);
    return seen;
}

static bool attempt_any(void *context)
{
    set_t *const set = context;
    const bool is_any_pending = scan_for_any(set).pending;
    if (set->is_over)
        return true;
    *set->found = MPI_UNDEFINED;
    if (set->host_requests)
        set->is_over = is_host_over_for_any(set) &&
                       (*set->found != MPI_UNDEFINED || set->error || !is_any_pending);
    else if ((set->is_over = !is_any_pending))
        set_empty_status(set->statuses);
    return set->is_over;
}

int nw_serve_any(nw_completion_t how, int count, MPI_Request *handles, int *index, int *is_done,
                 MPI_Status *status)
{
    if (!handles || !index || !is_done || !nw_is_status(status))
        return NW_PASS;
    set_t set = {
        .how = how, .count = count, .handles = handles, .statuses = status, .found = index};
    const seen_t seen = scan_for_any(&set);
    if (!set.is_over && seen.pending && !seen.hosts) {
        *index = MPI_UNDEFINED;
        try_again(&set, attempt_any);
    } else if (!set.is_over) {
        if (!open_set(&set))
            return NW_PASS;
        try_until_over(&set, attempt_any);
    }
    *is_done = set.is_over;
    return close_set(&set);
}

/* Some */

static bool attempt_some(void *context)
{
    set_t *const set = context;
    if (set->is_over)
        return true;
    *set->found = 0;
    if (is_still_idle(set))
        return false;
    int done = MPI_UNDEFINED;
    if (set->host_requests)
        set->error =
            (set->how == NW_COMPLETION_LOOK ? nw_pmpi.Request_get_status_some : nw_pmpi.Testsome)(
                set->count, set->host_requests, &done, set->indices, set->statuses);
    bool is_any_active = done != MPI_UNDEFINED;
    done = is_any_active ? done : 0;
    for (int i = 0; (i = skip_idle(set, i, &is_any_active)) < set->count; i++) {
        nw_served_request_t *const request = active_request_at(set, i);
        is_any_active |= request != NULL;
        if (request && poll_member(set, request)) {
            set->indices[done] = i;
            finish_member(set, request, i, status_at(set, done++));
        }
    }
    *set->found = is_any_active ? done : MPI_UNDEFINED;
    if (*set->found == 0)
        note_idle(set);
    return set->is_over = *set->found != 0 || set->error != MPI_SUCCESS;
}

int nw_serve_some(nw_completion_t how, int count, MPI_Request *handles, int *done_count,
                  int *indices, MPI_Status *statuses)
{
    set_t set = {.how = how,
                 .count = count,
                 .handles = handles,
                 .statuses = statuses,
                 .found = done_count,
                 .indices = indices};
    if (!done_count || !indices || !handles || !nw_is_status(statuses))
        return NW_PASS;
    *done_count = 0;
    if (is_still_idle(&set))
        try_again(&set, attempt_some);
    else if (open_set(&set))
        try_until_over(&set, attempt_some);
    else
        return NW_PASS;
    return close_set(&set);
}

/* All */

static bool attempt_hosts(set_t *set)
{
    int is_done = set->is_over || !set->host_requests;
    if (!is_done)
        set->error =
            (set->how == NW_COMPLETION_LOOK ? nw_pmpi.Request_get_status_all : nw_pmpi.Testall)(
                set->count, set->host_requests, &is_done, set->statuses);
    return set->is_over = is_done || set->error != MPI_SUCCESS;
}

/* The host's call has filled in the statuses of all that are not ours. */
NW_INLINE void finish_at(set_t *set, nw_served_request_t *request, int index)
{
    MPI_Status *const status = status_at(set, index);
    if (request)
        finish_member(set, request, index, status);
    else if (!set->host_requests)
        set_empty_status(status);
}

static bool attempt_all(void *context)
{
    set_t *const set = context;
    for (; set->next < set->count; set->next++) {
        nw_served_request_t *const request = request_at(set, set->next);
        if (request && !nw_request_poll(request))
            return false;
    }
    return attempt_hosts(set);
}

static bool poll_request(void *request)
{
    return nw_request_poll(request);
}

/* One pending request answers MPI_Testall, unless one of the host's may need to be tested. */
static bool stays_pending(const set_t *set)
{
    for (int i = 0; i < set->count && !nw_host_has_work(); i++) {
        nw_served_request_t *const request = nw_served_request(set->handles[i]);
        if (!request && set->handles[i] != MPI_REQUEST_NULL)
            return false;
        if (request && !nw_request_poll(request))
            return !nw_progress_towards(poll_request, request);
    }
    return false;
}

/* Some of the host's requests, such as those for files, move only while they are tested. Beside an
 * endless one, its call ends none of them unless one has failed. */
NW_OUT_OF_LINE static void poll_hosts_behind_ours(set_t *set)
{
    set->host_requests[set->next] = nw_endless_request();
    if (set->host_requests[set->next] != MPI_REQUEST_NULL)
        attempt_hosts(set);
}

NW_INLINE void finish_or_leave_pending(set_t *set, int index)
{
    nw_served_request_t *const request = request_at(set, index);
    if (index < set->next || !request || nw_request_poll(request))
        finish_at(set, request, index);
    else if (set->statuses != MPI_STATUSES_IGNORE)
        set->statuses[index].MPI_ERROR = MPI_ERR_PENDING;
}

int nw_serve_testall(nw_completion_t how, int count, MPI_Request *handles, int *is_done,
                     MPI_Status *statuses)
{
    set_t set = {.how = how, .count = count, .handles = handles, .statuses = statuses};
    if (!is_done || !handles || !nw_is_status(statuses))
        return NW_PASS;
    *is_done = false;
    if (stays_pending(&set))
        return MPI_SUCCESS;
    if (!open_set(&set))
        return NW_PASS;
    try_until_over(&set, attempt_all);
    *is_done = set.is_over;
    if (set.host_requests && set.next < count)
        poll_hosts_behind_ours(&set);
    for (int i = 0; i < count && set.is_over; i++)
        finish_or_leave_pending(&set, i);
    return close_set(&set);
}

static bool has_any_failed(const set_t *set)
{
    for (int i = set->next; i < set->count; i++) {
        nw_served_request_t *const request = active_request_at(set, i);
        if (request && nw_request_poll(request) && request->outcome.result != NW_OK &&
            request->outcome.result != NW_ERR_CANCELLED)
            return true;
    }
    return false;
}

/* After a failure Open MPI leaves the others pending, since it may be why they never end. */
static bool is_next_over(void *context)
{
    enum {
        GIVES_UP = NW_BY_ABI(false, true, false),
        POLLS_BEFORE_SEARCH = 1024,
    };
    set_t *const set = context;
    if (nw_request_poll(set->awaited))
        return true;
    return GIVES_UP && (set->error != MPI_SUCCESS ||
                        (++set->polls > POLLS_BEFORE_SEARCH && has_any_failed(set)));
}

/* Returns false if it is still pending. */
NW_OUT_OF_LINE static bool await_next(set_t *set, nw_served_request_t *request)
{
    set->awaited = request;
    set->polls = 0;
    nw_wait_until(is_next_over, set);
    return nw_request_poll(request);
}

/* Not by MPI_Testall, in which MPICH fails the requests of files and of persistent collectives. */
NW_OUT_OF_LINE static void await_hosts(set_t *set)
{
    if (nw_progress_state.has_hook) {
        set->error = nw_pmpi.Waitall(set->count, set->host_requests, set->statuses);
        return;
    }
    for (int i = 0; i < set->count; i++) {
        MPI_Status *const status = status_at(set, i);
        const int error = nw_await_host(MPI_SUCCESS, &set->host_requests[i], status);
        if (status != MPI_STATUS_IGNORE)
            status->MPI_ERROR = error;
        if (error != MPI_SUCCESS)
            set->error = MPI_ERR_IN_STATUS;
    }
}

int nw_serve_waitall(int count, MPI_Request *handles, MPI_Status *statuses)
{
    set_t set = {.count = count, .handles = handles, .statuses = statuses};
    if (!open_set(&set))
        return NW_PASS;
    if (NW_UNLIKELY(set.host_requests))
        await_hosts(&set);
    for (; set.next < count; set.next++) {
        nw_served_request_t *const request = request_at(&set, set.next);
        if (!request || nw_request_poll(request) || await_next(&set, request))
            finish_at(&set, request, set.next);
        else if (statuses != MPI_STATUSES_IGNORE)
            statuses[set.next].MPI_ERROR = MPI_ERR_PENDING;
    }
    return close_set(&set);
}

// NOLINTEND(readability-non-const-parameter)

/* One */

NW_OUT_OF_LINE static int wait_for_one(MPI_Request *handle, MPI_Status *status)
{
    nw_served_request_t *const request = nw_served_request(*handle);
    if (NW_UNLIKELY(!request))
        return nw_needs_own_loop() ? nw_await_host(MPI_SUCCESS, handle, status) : NW_PASS;
    if (request->inner)
        nw_wait(&request->inner, &request->outcome);
    if (NW_UNLIKELY(request->ops))
        nw_wait_until(poll_request, request);
    return finish_alone(NW_COMPLETION_WAIT, request, handle, status);
}

inline int nw_serve_wait(MPI_Request *handle, MPI_Status *status)
{
    if (!handle || !nw_is_status(status) ||
        (nw_progress_state.requests == 0 && !nw_is_own(*handle)))
        return NW_PASS;
    return wait_for_one(handle, status);
}

int nw_serve_test(nw_completion_t how, MPI_Request *handle, int *is_done, MPI_Status *status)
{
    if (!handle || !is_done || !nw_is_status(status))
        return NW_PASS;
    nw_served_request_t *const request = nw_served_request(*handle);
    if (!request) {
        if (nw_needs_own_loop())
            nw_progress();
        return NW_PASS;
    }
    if (!nw_request_poll(request))
        nw_progress_towards(poll_request, request);
    *is_done = nw_request_poll(request);
    return *is_done ? finish_alone(how, request, handle, status) : MPI_SUCCESS;
}

/* A request with operations of its own may be waiting for the host. */
bool nw_awaits_own_requests(nw_condition_fn *condition, void *context, const void **request)
{
    if (condition != attempt_any && condition != attempt_some && condition != is_next_over)
        return false;
    const set_t *const set = context;
    const int end = condition == is_next_over ? set->next + 1 : set->count;
    for (int i = set->next; i < end; i++) {
        const nw_served_request_t *const member = active_request_at(set, i);
        if (member && member->ops)
            return false;
        if (member && end - set->next == 1)
            *request = member->inner;
    }
    return condition == is_next_over || !set->host_requests;
}
