/* MPI requests for nonblocking and persistent collectives. */
#include "mpi/result.h"
#include "openmpi/coll.h"
#include "openmpi/comm.h"

static opal_free_list_t pool;
static bool is_open;
static nw_mpi_counter_t under_way;

static nw_coll_request_t *request_of(ompi_request_t *base)
{
    return (nw_coll_request_t *)base;
}

static void recycle(nw_coll_request_t *request)
{
    ompi_request_t *base = &request->base.super;
    nw_coll_hold_objects(&request->call, false);
    nw_mpi_call_end(&request->call);
    OBJ_RELEASE(base->req_mpi_object.comm);
    OMPI_REQUEST_FINI(base);
    opal_free_list_return(&pool, &base->super);
}

static void complete(nw_coll_request_t *request, nw_result_t result)
{
    request->base.super.req_status.MPI_TAG = MPI_ANY_TAG;
    request->base.super.req_status.MPI_ERROR = nw_mpi_result(result);
    ompi_request_complete(&request->base.super, true);
}

/* One is cancelled only if the program has left it behind, and MPI is being taken down. */
static void on_completion(void *request, const nw_status_t *outcome)
{
    OPAL_THREAD_ADD_FETCH32(&under_way, -1);
    if (outcome->result != NW_ERR_CANCELLED)
        complete(request, outcome->result);
}

/* A failure is for the wait to report, even if it is known at once. */
static void follow(nw_coll_request_t *request, nw_result_t result, nw_request_t *inner)
{
    ompi_request_t *base = &request->base.super;
    base->req_state = OMPI_REQUEST_ACTIVE;
    base->req_complete = REQUEST_PENDING;
    base->req_status =
        (ompi_status_public_t){.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = NW_MPI_OWN_COLLECTIVE};
    if (!inner) {
        complete(request, result);
        return;
    }
    OPAL_THREAD_ADD_FETCH32(&under_way, 1);
    nw_request_notify(inner, on_completion, request);
    nw_request_free(inner);
}

static int start_persistent(size_t count, ompi_request_t **requests)
{
    for (size_t i = 0; i < count; i++) {
        nw_coll_request_t *request = request_of(requests[i]);
        nw_request_t *inner = NULL;
        const nw_result_t result =
            nw_collective_start(nw_coll_comm(&request->call), &request->call.collective, &inner);
        follow(request, result, inner);
    }
    return MPI_SUCCESS;
}

static int free_request(ompi_request_t **handle)
{
    if (!REQUEST_COMPLETE(*handle))
        return MPI_ERR_REQUEST;
    recycle(request_of(*handle));
    *handle = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

static int refuse_to_cancel(ompi_request_t *request, int unused)
{
    (void)request, (void)unused;
    return MPI_ERR_REQUEST;
}

static OBJ_CLASS_INSTANCE(nw_coll_request_t, ompi_coll_base_nbc_request_t, NULL, NULL);

/* MPI's layer may have put functions of its own in the last user's request. */
nw_coll_request_t *nw_coll_request_new(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    nw_coll_request_t *request = (nw_coll_request_t *)opal_free_list_get(&pool);
    if (!request)
        return NULL;
    ompi_request_t *base = &request->base.super;
    OMPI_REQUEST_INIT(base, false);
    memset(&request->base.cb, 0, sizeof request->base - offsetof(ompi_coll_base_nbc_request_t, cb));
    base->req_type = OMPI_REQUEST_COLL;
    base->req_start = start_persistent;
    base->req_free = free_request;
    base->req_cancel = refuse_to_cancel;
    base->req_mpi_object.comm = comm;
    OBJ_RETAIN(comm);
    nw_coll_begin(&request->call, module, comm);
    return request;
}

int nw_coll_request_start(nw_coll_request_t *request, ompi_request_t **handle)
{
    nw_mpi_call_t *call = &request->call;
    nw_coll_hold_objects(call, true);
    nw_request_t *inner = NULL;
    const nw_result_t result =
        call->result != NW_OK ? call->result
                              : nw_collective_start(nw_coll_comm(call), &call->collective, &inner);
    if (result == NW_OK && !inner) {
        recycle(request);
        *handle = &ompi_request_empty;
        return MPI_SUCCESS;
    }
    *handle = &request->base.super;
    follow(request, result, inner);
    return MPI_SUCCESS;
}

int nw_coll_request_prepare(nw_coll_request_t *request, ompi_request_t **handle)
{
    nw_mpi_call_t *call = &request->call;
    nw_coll_hold_objects(call, true);
    const nw_result_t result = call->result != NW_OK
                                   ? call->result
                                   : nw_collective_prepare(nw_coll_comm(call), &call->collective);
    if (result != NW_OK) {
        recycle(request);
        return nw_mpi_result(result);
    }
    OMPI_REQUEST_INIT(&request->base.super, true);
    request->base.super.req_status = (ompi_status_public_t){0};
    *handle = &request->base.super;
    return MPI_SUCCESS;
}

static int progress(void)
{
    return under_way > 0 && nw_progress();
}

int nw_coll_requests_open(bool makes_progress)
{
    enum {
        BATCH = 16,
        NO_LIMIT = -1
    };
    OBJ_CONSTRUCT(&pool, opal_free_list_t);
    is_open = true;
    if (makes_progress)
        opal_progress_register(progress);
    return opal_free_list_init(&pool, sizeof(nw_coll_request_t), (size_t)opal_cache_line_size,
                               OBJ_CLASS(nw_coll_request_t), 0, 0, 0, NO_LIMIT, BATCH, NULL, 0,
                               NULL, NULL, NULL);
}

void nw_coll_requests_close(void)
{
    if (!is_open)
        return;
    is_open = false;
    opal_progress_unregister(progress);
    OBJ_DESTRUCT(&pool);
}
