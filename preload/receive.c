#include "preload/receive.h"

#include "preload/status.h"
#include "preload/wait.h"

nw_result_t nw_start_receive(nw_served_request_t *request)
{
    if (request->peer != NW_NO_RANK)
        return nw_irecv_layout(request->comm->inner, request->peer, request->tag, &request->layout,
                               &request->inner);
    request->outcome = nw_outcome_of_no_rank;
    return NW_OK;
}

NW_OUT_OF_LINE static int receive_and_wait(nw_served_comm_t *comm, const nw_checked_t *receive,
                                           MPI_Status *status)
{
    nw_served_request_t request = {.comm = comm, .peer = receive->peer, .tag = receive->tag};
    nw_request_set_buffer(&request, &receive->buffer);
    nw_result_t result = nw_start_receive(&request);
    if (request.inner)
        result = nw_wait(&request.inner, &request.outcome);
    const int mistake =
        request.held_type && result == NW_OK ? nw_request_check_elements(&request) : MPI_SUCCESS;
    nw_request_drop_buffer(&request);
    const int error = nw_report(comm, result, &request.outcome, status);
    return mistake ? nw_raise(comm->handle, mistake) : error;
}

inline int nw_recv_checked(nw_served_comm_t *comm, const nw_checked_t *receive, MPI_Status *status)
{
    if (NW_UNLIKELY(receive->peer == NW_NO_RANK))
        return nw_report(comm, NW_OK, &nw_outcome_of_no_rank, status);
    if (!nw_mpi_is_contiguous(receive->buffer))
        return receive_and_wait(comm, receive, status);
    nw_status_t outcome = {0};
    const nw_result_t result =
        nw_recv(comm->inner, receive->peer, receive->tag, nw_mpi_first_byte(receive->buffer),
                nw_mpi_size(receive->buffer), status == MPI_STATUS_IGNORE ? NULL : &outcome);
    return nw_report(comm, result, &outcome, status);
}

inline int nw_serve_recv(nw_served_comm_t *comm, nw_transfer_t transfer, MPI_Status *status)
{
    nw_checked_t receive;
    if (NW_UNLIKELY(!nw_is_status(status) || !nw_check_transfer(comm, transfer, true, &receive)))
        return NW_PASS;
    return nw_recv_checked(comm, &receive, status);
}

inline int nw_irecv_checked(nw_served_comm_t *comm, const nw_checked_t *receive,
                            MPI_Request *handle)
{
    if (NW_UNLIKELY(receive->peer == NW_NO_RANK)) {
        *handle = nw_handle_of(NW_NUMBER_OF_NO_RANK);
        return MPI_SUCCESS;
    }
    const bool plain = nw_mpi_is_contiguous(receive->buffer);
    nw_served_request_t *const request =
        plain ? nw_request_new(comm) : nw_request_for(comm, receive);
    if (NW_UNLIKELY(!request))
        return nw_conclude(comm, NW_ERR_NO_MEMORY);
    const nw_result_t result = plain ? nw_irecv(comm->inner, receive->peer, receive->tag,
                                                nw_mpi_first_byte(receive->buffer),
                                                nw_mpi_size(receive->buffer), &request->inner)
                                     : nw_start_receive(request);
    return nw_request_launch(request, result, handle);
}

inline int nw_serve_irecv(nw_served_comm_t *comm, nw_transfer_t transfer, MPI_Request *handle)
{
    nw_checked_t receive;
    if (NW_UNLIKELY(!handle || !nw_check_transfer(comm, transfer, true, &receive)))
        return NW_PASS;
    return nw_irecv_checked(comm, &receive, handle);
}

int nw_serve_recv_init(nw_served_comm_t *comm, nw_transfer_t transfer, MPI_Request *handle)
{
    static const nw_request_ops_t ops = {.start = nw_start_receive};
    nw_checked_t receive;
    if (!handle || !nw_check_transfer(comm, transfer, true, &receive))
        return NW_PASS;
    nw_served_request_t *const request = nw_request_for(comm, &receive);
    if (!request)
        return nw_conclude(comm, NW_ERR_NO_MEMORY);
    request->ops = &ops;
    return nw_request_persist(request, NW_OK, handle);
}

/* The host answers for MPI_PROC_NULL. */
NW_INLINE bool check_probe(const nw_served_comm_t *comm, int source, int tag,
                           const MPI_Status *status, nw_checked_t *probe)
{
    return nw_is_status(status) && nw_check_envelope(comm, source, tag, true, probe) &&
           probe->peer != NW_NO_RANK;
}

int nw_serve_probe(nw_served_comm_t *comm, int source, int tag, MPI_Status *status)
{
    nw_checked_t probe;
    if (!check_probe(comm, source, tag, status, &probe))
        return NW_PASS;
    nw_status_t outcome = {0};
    return nw_report(comm, nw_probe(comm->inner, probe.peer, probe.tag, &outcome), &outcome,
                     status);
}

inline int nw_serve_iprobe(nw_served_comm_t *comm, int source, int tag, int *found,
                           MPI_Status *status)
{
    nw_checked_t probe;
    if (!found || !check_probe(comm, source, tag, status, &probe))
        return NW_PASS;
    nw_status_t outcome;
    bool is_found = false;
    const nw_result_t result = nw_iprobe(comm->inner, probe.peer, probe.tag, &is_found, &outcome);
    *found = is_found;
    if (is_found)
        nw_set_status(status, &outcome);
    return nw_conclude(comm, result);
}

/* A message's handle is that of the request that will receive it. That is made first, because a
 * message once taken cannot be put back. */
int nw_serve_mprobe(nw_served_comm_t *comm, int source, int tag, int *found, MPI_Message *message,
                    MPI_Status *status)
{
    nw_checked_t probe;
    if (!message || !check_probe(comm, source, tag, status, &probe))
        return NW_PASS;
    nw_served_request_t *const request = nw_request_new(comm);
    if (!request)
        return nw_conclude(comm, NW_ERR_NO_MEMORY);
    nw_message_t *taken = NULL;
    nw_status_t outcome = {0};
    const nw_result_t result =
        (found ? nw_improbe : nw_mprobe)(comm->inner, probe.peer, probe.tag, &taken, &outcome);
    if (found)
        *found = taken != NULL;
    request->state = taken;
    *message = taken ? nw_handle_of(request->number) : MPI_MESSAGE_NULL;
    if (!taken)
        nw_request_recycle(request);
    return nw_report(comm, result, &outcome, taken ? status : MPI_STATUS_IGNORE);
}

/* The host does not know the handle, so it cannot be left to refuse the other arguments. */
int nw_serve_imrecv(nw_transfer_t transfer, MPI_Message *message, MPI_Request *handle)
{
    if (!message || !nw_is_own(*message))
        return NW_PASS;
    nw_served_request_t *const request = nw_own_request(*message);
    nw_mpi_buffer_t buffer;
    if (!handle || !nw_check_buffer(transfer, &buffer))
        return nw_raise(request->comm->handle, !handle              ? MPI_ERR_ARG
                                               : transfer.count < 0 ? MPI_ERR_COUNT
                                                                    : MPI_ERR_TYPE);
    nw_request_set_buffer(request, &buffer);
    const nw_result_t result = nw_imrecv_layout(request->state, &request->layout, &request->inner);
    if (result != NW_OK)
        return nw_raise(request->comm->handle, nw_mpi_error_of(result));
    *handle = *message;
    *message = MPI_MESSAGE_NULL;
    return MPI_SUCCESS;
}

static int mrecv_contiguous(nw_mpi_buffer_t buffer, MPI_Message *message, MPI_Status *status)
{
    nw_served_request_t *const request = nw_own_request(*message);
    const MPI_Comm comm = request->comm->handle;
    const nw_result_t result =
        nw_mrecv(request->state, nw_mpi_first_byte(buffer), nw_mpi_size(buffer), &request->outcome);
    if (result != NW_ERR_ARGUMENT) {
        nw_set_status(status, &request->outcome);
        nw_request_recycle(request);
        *message = MPI_MESSAGE_NULL;
    }
    return NW_LIKELY(result == NW_OK) ? MPI_SUCCESS : nw_raise(comm, nw_mpi_error_of(result));
}

int nw_serve_mrecv(nw_transfer_t transfer, MPI_Message *message, MPI_Status *status)
{
    nw_mpi_buffer_t buffer;
    if (message && nw_is_own(*message) && nw_is_status(status) &&
        nw_check_buffer(transfer, &buffer) && nw_mpi_is_contiguous(buffer))
        return mrecv_contiguous(buffer, message, status);
    MPI_Request handle = MPI_REQUEST_NULL;
    const int error = nw_serve_imrecv(transfer, message, nw_is_status(status) ? &handle : NULL);
    return error == MPI_SUCCESS ? nw_serve_wait(&handle, status) : error;
}
