/* The send starts first, since the peer is waiting for it, unless the peer is this rank. */
#include "preload/exchange.h"

#include "preload/receive.h"
#include "preload/send.h"
#include "preload/status.h"
#include "preload/wait.h"

/* Once the send has started it is too late to pass the call on, so a NULL buffer is found here. */
NW_INLINE bool check_both(const nw_served_comm_t *comm, nw_transfer_t outgoing,
                          nw_transfer_t incoming, nw_checked_t *send, nw_checked_t *receive)
{
    return nw_check_transfer(comm, outgoing, false, send) &&
           nw_check_transfer(comm, incoming, true, receive) &&
           (nw_mpi_first_byte(receive->buffer) || nw_mpi_size(receive->buffer) == 0 ||
            receive->peer == NW_NO_RANK);
}

/* Here the receive comes first, so that the bytes are copied once. */
NW_OUT_OF_LINE static int exchange_with_self(nw_served_comm_t *comm, const nw_checked_t *send,
                                             const nw_checked_t *receive, MPI_Status *status)
{
    MPI_Request receiving = MPI_REQUEST_NULL;
    const int started = nw_irecv_checked(comm, receive, &receiving);
    if (started != MPI_SUCCESS)
        return started;
    const int sent = nw_send_checked(comm, NW_MODE_STANDARD, send);
    if (sent != MPI_SUCCESS)
        nw_serve_cancel(&receiving);
    const int received = nw_serve_wait(&receiving, status);
    return sent != MPI_SUCCESS ? sent : received;
}

int nw_serve_sendrecv(nw_served_comm_t *comm, nw_transfer_t outgoing, nw_transfer_t incoming,
                      MPI_Status *status)
{
    nw_checked_t send;
    nw_checked_t receive;
    if (!nw_is_status(status) || !check_both(comm, outgoing, incoming, &send, &receive))
        return NW_PASS;
    if (send.peer == comm->rank)
        return exchange_with_self(comm, &send, &receive, status);
    MPI_Request sending = MPI_REQUEST_NULL;
    const int started = nw_isend_checked(comm, NW_MODE_STANDARD, &send, &sending);
    if (started != MPI_SUCCESS)
        return started;
    const int received = nw_recv_checked(comm, &receive, status);
    const int sent = sending == nw_handle_of(NW_NUMBER_OF_DONE)
                         ? MPI_SUCCESS
                         : nw_serve_wait(&sending, MPI_STATUS_IGNORE);
    return received != MPI_SUCCESS ? received : sent;
}

/* The receive's request has the send's as its state. */
static bool poll_send(nw_served_request_t *receive)
{
    nw_served_request_t *const send = receive->state;
    if (!nw_request_poll(send))
        return false;
    if (receive->outcome.result == NW_OK)
        receive->outcome.result = send->outcome.result;
    return true;
}

static void end_send(nw_served_request_t *receive)
{
    nw_request_abandon(receive->state);
}

int nw_serve_isendrecv(nw_served_comm_t *comm, nw_transfer_t outgoing, nw_transfer_t incoming,
                       bool replaces, MPI_Request *handle)
{
    static const nw_request_ops_t ops = {
        .poll = poll_send, .end = end_send, .refuses_cancel = true};
    nw_checked_t send;
    nw_checked_t receive;
    if (!handle || !check_both(comm, outgoing, incoming, &send, &receive))
        return NW_PASS;
    nw_served_request_t *const request = nw_request_for(comm, &receive);
    if (!request)
        return nw_conclude(comm, NW_ERR_NO_MEMORY);
    request->state = replaces ? nw_request_for_copy(comm, send.peer, send.tag, &request->layout)
                              : nw_request_for(comm, &send);
    if (!request->state)
        return nw_request_launch(request, NW_ERR_NO_MEMORY, handle);
    request->ops = &ops;
    const nw_result_t result = nw_start_send(request->state);
    return nw_request_launch(request, result == NW_OK ? nw_start_receive(request) : result, handle);
}

int nw_serve_sendrecv_replace(nw_served_comm_t *comm, nw_transfer_t outgoing,
                              nw_transfer_t incoming, MPI_Status *status)
{
    if (outgoing.peer == MPI_PROC_NULL || incoming.peer == MPI_PROC_NULL)
        return nw_serve_sendrecv(comm, outgoing, incoming, status);
    MPI_Request handle = MPI_REQUEST_NULL;
    const int error =
        nw_serve_isendrecv(comm, outgoing, incoming, true, nw_is_status(status) ? &handle : NULL);
    return error == MPI_SUCCESS ? nw_serve_wait(&handle, status) : error;
}
