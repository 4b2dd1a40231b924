/* MPI requests that follow nearwire requests. */
#include "openmpi/pml.h"

volatile int32_t nw_pml_completions;

static opal_free_list_t pool;

static nw_pml_request_t *request_of(ompi_request_t *base)
{
    return (nw_pml_request_t *)base;
}

static void let_go(nw_pml_request_t *request)
{
    if (OPAL_THREAD_ADD_FETCH32(&request->holders, -1) > 0)
        return;
    nw_request_free(request->inner);
    OMPI_DATATYPE_RELEASE(request->call.buffer.datatype);
    OBJ_RELEASE(request->base.req_mpi_object.comm);
    OMPI_REQUEST_FINI(&request->base);
    opal_free_list_return(&pool, &request->base.super);
}

static int free_request(ompi_request_t **handle)
{
    nw_pml_request_t *request = request_of(*handle);
    *handle = MPI_REQUEST_NULL;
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

nw_pml_request_t *nw_pml_request_new(ompi_communicator_t *comm, nw_mpi_buffer_t buffer,
                                     bool is_persistent)
{
    nw_pml_request_t *request = (nw_pml_request_t *)opal_free_list_get(&pool);
    if (!request)
        return NULL;
    OMPI_REQUEST_INIT(&request->base, is_persistent);
    request->base.req_status.MPI_ERROR = MPI_SUCCESS;
    request->base.req_mpi_object.comm = comm;
    request->holders = 1;
    request->inner = NULL;
    request->call.buffer = buffer;
    OBJ_RETAIN(comm);
    OMPI_DATATYPE_RETAIN(buffer.datatype);
    return request;
}

static void on_completion(void *context, const nw_status_t *outcome)
{
    nw_pml_request_t *request = context;
    nw_pml_set_status(&request->base.req_status, outcome);
    request->base.req_status.MPI_ERROR = nw_mpi_result(outcome->result);
    ompi_request_complete(&request->base, true);
    OPAL_THREAD_ADD_FETCH32(&nw_pml_completions, 1);
    let_go(request);
}

static void activate(nw_pml_request_t *request)
{
    request->base.req_state = OMPI_REQUEST_ACTIVE;
    request->base.req_complete = REQUEST_PENDING;
    OPAL_THREAD_ADD_FETCH32(&request->holders, 1);
    nw_request_notify(request->inner, on_completion, request);
}

int nw_pml_request_launch(nw_pml_request_t *request, int result, ompi_request_t **handle)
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
    nw_pml_request_t *request = nw_pml_request_new(comm, call->buffer, true);
    if (!request)
        return MPI_ERR_NO_MEM;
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
        const int result = request->start(request);
        if (result != MPI_SUCCESS)
            return result;
        activate(request);
    }
    return MPI_SUCCESS;
}
