/* MPI's receives and probes. */
#include "openmpi/pml.h"

static int report(nw_result_t result, const nw_status_t *outcome, ompi_status_public_t *status)
{
    nw_pml_set_status(status, outcome);
    return nw_mpi_result(result);
}

static int wait_for(nw_result_t started, nw_request_t *request, ompi_status_public_t *status)
{
    nw_status_t outcome = {0};
    return report(started == NW_OK ? nw_wait(&request, &outcome) : started, &outcome, status);
}

__attribute__((noinline)) static int receive_scattered(nw_comm_t *comm, nw_ompi_buffer_t buffer,
                                                       int source, int tag,
                                                       ompi_status_public_t *status)
{
    if (!nw_ompi_prepare(buffer))
        return MPI_ERR_NO_MEM;
    nw_mpi_walker_t walker;
    const nw_layout_t layout = nw_mpi_layout(nw_ompi_compiled(buffer), &walker);
    nw_request_t *request = NULL;
    const nw_result_t started = nw_irecv_layout(comm, source, tag, &layout, &request);
    return wait_for(started, request, status);
}

int nw_pml_recv(void *data, size_t count, ompi_datatype_t *datatype, int source, int tag,
                ompi_communicator_t *comm, ompi_status_public_t *status)
{
    const nw_ompi_buffer_t buffer = nw_ompi_buffer(data, count, datatype);
    if (!nw_ompi_is_contiguous(buffer))
        return receive_scattered(nw_pml_comm(comm), buffer, source, tag, status);
    nw_status_t outcome = {0};
    const nw_result_t result =
        nw_recv(nw_pml_comm(comm), source, tag, nw_ompi_first_byte(buffer), nw_ompi_size(buffer),
                status == MPI_STATUS_IGNORE ? NULL : &outcome);
    return report(result, &outcome, status);
}

__attribute__((noinline)) static int start_scattered(nw_pml_request_t *request, nw_comm_t *comm,
                                                     int source, int tag)
{
    if (!nw_ompi_prepare(request->call.buffer))
        return MPI_ERR_NO_MEM;
    const nw_layout_t layout =
        nw_mpi_layout(nw_ompi_compiled(request->call.buffer), &request->walker);
    return nw_mpi_result(nw_irecv_layout(comm, source, tag, &layout, &request->inner));
}

static inline int start_receive(nw_pml_request_t *request, int source, int tag)
{
    nw_comm_t *comm = nw_pml_comm(request->base.req_mpi_object.comm);
    const nw_ompi_buffer_t buffer = request->call.buffer;
    if (!nw_ompi_is_contiguous(buffer))
        return start_scattered(request, comm, source, tag);
    return nw_mpi_result(nw_irecv(comm, source, tag, nw_ompi_first_byte(buffer),
                                  nw_ompi_size(buffer), &request->inner));
}

int nw_pml_irecv(void *data, size_t count, ompi_datatype_t *datatype, int source, int tag,
                 ompi_communicator_t *comm, ompi_request_t **handle)
{
    nw_pml_request_t *request = nw_pml_request_new(comm, data, count, datatype);
    if (!request)
        return MPI_ERR_NO_MEM;
    return nw_pml_request_launch(request, start_receive(request, source, tag), handle);
}

static int start_persistent(nw_pml_request_t *request)
{
    return start_receive(request, request->call.peer, request->call.tag);
}

int nw_pml_irecv_init(void *data, size_t count, ompi_datatype_t *datatype, int source, int tag,
                      ompi_communicator_t *comm, ompi_request_t **handle)
{
    const nw_pml_call_t call = {
        .buffer = nw_ompi_buffer(data, count, datatype), .peer = source, .tag = tag};
    return nw_pml_request_persistent(comm, &call, start_persistent, handle);
}

int nw_pml_probe(int source, int tag, ompi_communicator_t *comm, ompi_status_public_t *status)
{
    nw_status_t outcome = {0};
    return report(nw_probe(nw_pml_comm(comm), source, tag, &outcome), &outcome, status);
}

int nw_pml_iprobe(int source, int tag, ompi_communicator_t *comm, int *found,
                  ompi_status_public_t *status)
{
    nw_status_t outcome;
    bool is_found = false;
    const nw_result_t result = nw_iprobe(nw_pml_comm(comm), source, tag, &is_found, &outcome);
    *found = is_found;
    return is_found ? report(result, &outcome, status) : nw_mpi_result(result);
}

/* The handle is made first, because a message once taken cannot be put back. */
static int probe_and_take(int source, int tag, ompi_communicator_t *comm, bool waits,
                          ompi_message_t **handle, ompi_status_public_t *status)
{
    *handle = MPI_MESSAGE_NULL;
    ompi_message_t *message = ompi_message_alloc();
    if (!message)
        return MPI_ERR_NO_MEM;
    nw_message_t *taken = NULL;
    nw_status_t outcome = {0};
    const nw_result_t result =
        (waits ? nw_mprobe : nw_improbe)(nw_pml_comm(comm), source, tag, &taken, &outcome);
    if (!taken) {
        ompi_message_return(message);
        return nw_mpi_result(result);
    }
    OBJ_RETAIN(comm);
    message->comm = comm;
    message->req_ptr = taken;
    message->peer = outcome.source;
    message->count = outcome.size;
    *handle = message;
    return report(result, &outcome, status);
}

int nw_pml_mprobe(int source, int tag, ompi_communicator_t *comm, ompi_message_t **message,
                  ompi_status_public_t *status)
{
    return probe_and_take(source, tag, comm, true, message, status);
}

int nw_pml_improbe(int source, int tag, ompi_communicator_t *comm, int *found,
                   ompi_message_t **message, ompi_status_public_t *status)
{
    const int result = probe_and_take(source, tag, comm, false, message, status);
    *found = *message != MPI_MESSAGE_NULL;
    return result;
}

static nw_result_t start_matched(ompi_message_t **handle, nw_ompi_buffer_t buffer,
                                 nw_mpi_walker_t *walker, nw_request_t **request)
{
    if (!nw_ompi_prepare(buffer))
        return NW_ERR_NO_MEMORY;
    ompi_message_t *message = *handle;
    const nw_layout_t layout = nw_mpi_layout(nw_ompi_compiled(buffer), walker);
    const nw_result_t result = nw_imrecv_layout(message->req_ptr, &layout, request);
    if (result == NW_OK) {
        OBJ_RELEASE(message->comm);
        ompi_message_return(message);
        *handle = MPI_MESSAGE_NULL;
    }
    return result;
}

int nw_pml_mrecv(void *data, size_t count, ompi_datatype_t *datatype, ompi_message_t **message,
                 ompi_status_public_t *status)
{
    nw_mpi_walker_t walker;
    nw_request_t *request = NULL;
    const nw_result_t started =
        start_matched(message, nw_ompi_buffer(data, count, datatype), &walker, &request);
    return wait_for(started, request, status);
}

int nw_pml_imrecv(void *data, size_t count, ompi_datatype_t *datatype, ompi_message_t **message,
                  ompi_request_t **handle)
{
    const nw_ompi_buffer_t buffer = nw_ompi_buffer(data, count, datatype);
    nw_pml_request_t *request = nw_pml_request_new((*message)->comm, data, count, datatype);
    if (!request)
        return MPI_ERR_NO_MEM;
    const nw_result_t started = start_matched(message, buffer, &request->walker, &request->inner);
    return nw_pml_request_launch(request, nw_mpi_result(started), handle);
}
