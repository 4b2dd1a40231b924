/* MPI requests that follow nearwire requests.
 *
 * Open MPI expects a request to complete by itself, which takes a notification. But most requests
 * go straight to a wait, and whoever else looks for completions calls opal_progress. So in a
 * program with one thread, a request stays unwatched until then. */
#include "openmpi/pml.h"

nw_mpi_counter_t nw_pml_completions;
nw_mpi_counter_t nw_pml_failures;

static opal_free_list_t pool;
static nw_pml_request_t *unwatched;
static nw_pml_request_t **end_of_unwatched = &unwatched;

static nw_pml_request_t *request_of(ompi_request_t *base)
{
    return (nw_pml_request_t *)base;
}

static inline void recycle(nw_pml_request_t *request)
{
    OMPI_DATATYPE_RELEASE(request->call.buffer.datatype);
    OBJ_RELEASE(request->base.req_mpi_object.comm);
    OMPI_REQUEST_FINI(&request->base);
    opal_free_list_return(&pool, &request->base.super);
}

static void let_go(nw_pml_request_t *request)
{
    if (OPAL_THREAD_ADD_FETCH32(&request->holders, -1) > 0)
        return;
    nw_request_free(request->inner);
    recycle(request);
}

static void complete(nw_pml_request_t *request, const nw_status_t *outcome)
{
    const int error = nw_mpi_result(outcome->result);
    nw_pml_set_status(&request->base.req_status, outcome);
    request->base.req_status.MPI_ERROR = error;
    ompi_request_complete(&request->base, true);
    if (error != MPI_SUCCESS)
        OPAL_THREAD_ADD_FETCH32(&nw_pml_failures, 1);
    OPAL_THREAD_ADD_FETCH32(&nw_pml_completions, 1);
}

static void on_completion(void *request, const nw_status_t *outcome)
{
    complete(request, outcome);
    let_go(request);
}

static void watch(nw_pml_request_t *request)
{
    OPAL_THREAD_ADD_FETCH32(&request->holders, 1);
    nw_request_notify(request->inner, on_completion, request);
}

static void take_from_unwatched(nw_pml_request_t *request)
{
    nw_pml_request_t **const place = request->pointer_to_it;
    nw_pml_request_t *const next = request->next_unwatched;
    *place = next;
    if (next)
        next->pointer_to_it = place;
    else
        end_of_unwatched = place;
    request->pointer_to_it = NULL;
}

void nw_pml_watch_requests(void)
{
    while (unwatched) {
        nw_pml_request_t *request = unwatched;
        take_from_unwatched(request);
        watch(request);
    }
}

bool nw_pml_request_collect(ompi_request_t **handle, ompi_status_public_t *status)
{
    nw_pml_request_t *request = request_of(*handle);
    take_from_unwatched(request);
    nw_status_t outcome;
    if (nw_wait(&request->inner, &outcome) != NW_OK || request->base.req_complete_cb) {
        complete(request, &outcome);
        return false;
    }
    nw_pml_set_status(status, &outcome);
    if (request->base.req_persistent) {
        request->base.req_complete = REQUEST_COMPLETED;
        request->base.req_state = OMPI_REQUEST_INACTIVE;
    } else {
        recycle(request);
        *handle = MPI_REQUEST_NULL;
    }
    return true;
}

static int free_request(ompi_request_t **handle)
{
    nw_pml_request_t *request = request_of(*handle);
    *handle = MPI_REQUEST_NULL;
    if (request->pointer_to_it) {
        take_from_unwatched(request);
        watch(request);
    }
    let_go(request);
    return OMPI_SUCCESS;
}

static int cancel_request(ompi_request_t *base, int unused)
{
    (void)unused;
    nw_cancel(request_of(base)->inner);
    return OMPI_SUCCESS;
}

static void construct(nw_pml_request_t *request)
{
    request->base.req_type = OMPI_REQUEST_PML;
    request->base.req_start = nw_pml_start;
    request->base.req_free = free_request;
    request->base.req_cancel = cancel_request;
    request->pointer_to_it = NULL;
}

static OBJ_CLASS_INSTANCE(nw_pml_request_t, ompi_request_t, construct, NULL);

int nw_pml_requests_open(void)
{
    enum {
        BATCH = 128,
        NO_LIMIT = -1
    };
    OBJ_CONSTRUCT(&pool, opal_free_list_t);
    return opal_free_list_init(&pool, sizeof(nw_pml_request_t), (size_t)opal_cache_line_size,
                               OBJ_CLASS(nw_pml_request_t), 0, 0, BATCH, NO_LIMIT, BATCH, NULL, 0,
                               NULL, NULL, NULL);
}

void nw_pml_requests_close(void)
{
    OBJ_DESTRUCT(&pool);
}

inline nw_pml_request_t *nw_pml_request_new(ompi_communicator_t *comm, const void *data,
                                            size_t count, ompi_datatype_t *datatype)
{
    nw_pml_request_t *request = (nw_pml_request_t *)opal_free_list_get(&pool);
    if (!request)
        return NULL;
    OMPI_REQUEST_INIT(&request->base, false);
    request->base.req_status.MPI_ERROR = MPI_SUCCESS;
    request->base.req_mpi_object.comm = comm;
    request->holders = 1;
    request->inner = NULL;
    request->call.buffer = nw_ompi_buffer(data, count, datatype);
    OBJ_RETAIN(comm);
    OMPI_DATATYPE_RETAIN(datatype);
    return request;
}

static inline void activate(nw_pml_request_t *request)
{
    request->base.req_state = OMPI_REQUEST_ACTIVE;
    request->base.req_complete = REQUEST_PENDING;
    if (opal_using_threads()) {
        watch(request);
        return;
    }
    request->next_unwatched = NULL;
    request->pointer_to_it = end_of_unwatched;
    *end_of_unwatched = request;
    end_of_unwatched = &request->next_unwatched;
}

inline int nw_pml_request_launch(nw_pml_request_t *request, int result, ompi_request_t **handle)
{
    if (result != MPI_SUCCESS) {
        let_go(request);
        return result;
    }
    *handle = &request->base;
    activate(request);
    return MPI_SUCCESS;
}

int nw_pml_request_persistent(ompi_communicator_t *comm, const nw_pml_call_t *call,
                              nw_pml_start_fn *start, ompi_request_t **handle)
{
    nw_pml_request_t *request = nw_pml_request_new(comm, NULL, 0, call->buffer.datatype);
    if (!request)
        return MPI_ERR_NO_MEM;
    OMPI_REQUEST_INIT(&request->base, true);
    request->call = *call;
    request->start = start;
    *handle = &request->base;
    return MPI_SUCCESS;
}

int nw_pml_start(size_t count, ompi_request_t **requests)
{
    for (size_t i = 0; i < count; i++) {
        if (!requests[i] || requests[i]->req_type != OMPI_REQUEST_PML)
            continue;
        nw_pml_request_t *request = request_of(requests[i]);
        nw_request_free(request->inner);
        request->inner = NULL;
        request->base.req_status.MPI_ERROR = MPI_SUCCESS;
        const int result = request->start(request);
        if (result != MPI_SUCCESS)
            return result;
        activate(request);
    }
    return MPI_SUCCESS;
}
