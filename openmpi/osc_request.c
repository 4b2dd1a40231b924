/* Requests for accesses that return data. The program holds one reference, and the notification
 * another. */
#include "base/compiler.h"
#include "base/tally.h"
#include "openmpi/osc.h"

#include "ompi/request/request.h"

static void release(ompi_request_t *request)
{
    OBJ_RELEASE(request);
}

static int free_request(ompi_request_t **handle)
{
    OMPI_REQUEST_FINI(*handle);
    release(*handle);
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

static void complete(void *context, const nw_status_t *status)
{
    ompi_request_t *request = context;
    request->req_status.MPI_ERROR = nw_osc_result(status->result);
    ompi_request_complete(request, true);
    release(request);
}

/* Both ways make some progress, since a program may poll with requests that never have to wait. */
NW_OUT_OF_LINE static int follow(ompi_win_t *window, int rank, ompi_request_t **request)
{
    if (nw_win_base(nw_osc_win(window), rank))
        return nw_osc_result(nw_win_flush_local(nw_osc_win(window), rank));
    nw_win_sync(nw_osc_win(window));
    ompi_request_t *made = OBJ_NEW(ompi_request_t);
    if (!made)
        return MPI_ERR_NO_MEM;
    OMPI_REQUEST_INIT(made, false);
    made->req_type = OMPI_REQUEST_WIN;
    made->req_state = OMPI_REQUEST_ACTIVE;
    made->req_status = ompi_request_empty.req_status;
    made->req_mpi_object.win = window;
    made->req_free = free_request;
    OBJ_RETAIN(made);
    const nw_result_t outcome = nw_win_notify(nw_osc_win(window), rank, complete, made);
    *request = outcome == NW_OK ? made : MPI_REQUEST_NULL;
    if (outcome != NW_OK) {
        OMPI_REQUEST_FINI(made);
        OBJ_DESTRUCT(made);
        free(made);
    }
    return nw_osc_result(outcome);
}

int nw_osc_request(int result, ompi_win_t *window, int rank, ompi_request_t **request)
{
    enum {
        REQUESTS_BETWEEN_POLLS = 64
    };
    *request = &ompi_request_empty;
    if (result != MPI_SUCCESS)
        return result;
    nw_osc_module_t *const module = nw_osc_module(window);
    if (!module->is_all_mapped)
        return follow(window, rank, request);
    if (nw_tally(&module->requests) % REQUESTS_BETWEEN_POLLS == 0)
        nw_progress();
    return MPI_SUCCESS;
}
