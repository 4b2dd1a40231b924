/* MPI's sends. A ready send is a standard one. */
#include "openmpi/pml.h"

#include "ompi/mca/pml/base/pml_base_bsend.h"

/* Sends up to this size are buffered anyway, so their programs run without an attached buffer. */
enum {
    ALWAYS_BUFFERED = 4 << 10
};

static void free_buffered(void *copy, const nw_status_t *outcome)
{
    nw_mpi_result(outcome->result);
    if (copy)
        mca_pml_base_bsend_request_free(copy);
}

/* Earlier messages may have been received without this rank having looked since. */
static void *take_from_attached_buffer(size_t size)
{
    void *room = mca_pml_base_bsend_request_alloc_buf(size);
    if (room)
        return room;
    nw_progress();
    return mca_pml_base_bsend_request_alloc_buf(size);
}

static int send_buffered(nw_comm_t *comm, const nw_pml_call_t *call, const nw_layout_t *layout)
{
    void *copy = layout->size > 0 ? take_from_attached_buffer(layout->size) : NULL;
    nw_request_t *request = NULL;
    if (!copy && layout->size > 0) {
        if (layout->size > ALWAYS_BUFFERED)
            return MPI_ERR_BUFFER;
        const nw_result_t result =
            nw_isend_layout(comm, call->peer, call->tag, layout, 0, &request);
        return nw_mpi_result(result == NW_OK ? nw_wait(&request, NULL) : result);
    }
    nw_layout_pack(layout, 0, copy, layout->size);
    const nw_result_t result = nw_isend(comm, call->peer, call->tag, copy, layout->size, &request);
    nw_request_notify(request, free_buffered, copy);
    nw_request_free(request);
    return nw_mpi_result(result);
}

static int start_send(nw_comm_t *comm, const nw_pml_call_t *call, nw_mpi_walker_t *walker,
                      nw_request_t **request)
{
    if (!nw_ompi_prepare(call->buffer))
        return MPI_ERR_NO_MEM;
    const nw_layout_t layout = nw_mpi_layout(nw_ompi_compiled(call->buffer), walker);
    if (call->mode == MCA_PML_BASE_SEND_BUFFERED)
        return send_buffered(comm, call, &layout);
    const unsigned flags = call->mode == MCA_PML_BASE_SEND_SYNCHRONOUS ? NW_SEND_SYNC : 0;
    return nw_mpi_result(nw_isend_layout(comm, call->peer, call->tag, &layout, flags, request));
}

static int start_request(nw_pml_request_t *request)
{
    return start_send(nw_pml_comm(request->base.req_mpi_object.comm), &request->call,
                      &request->walker, &request->inner);
}

static bool is_plain(nw_ompi_buffer_t buffer, mca_pml_base_send_mode_t mode)
{
    return mode == MCA_PML_BASE_SEND_STANDARD && nw_ompi_is_contiguous(buffer);
}

__attribute__((noinline)) static int send_and_wait(nw_comm_t *comm, nw_pml_call_t call)
{
    nw_mpi_walker_t walker;
    nw_request_t *request = NULL;
    const int result = start_send(comm, &call, &walker, &request);
    return result == MPI_SUCCESS ? nw_mpi_result(nw_wait(&request, NULL)) : result;
}

int nw_pml_send(const void *data, size_t count, ompi_datatype_t *datatype, int dest, int tag,
                mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    const nw_ompi_buffer_t buffer = nw_ompi_buffer(data, count, datatype);
    if (!is_plain(buffer, mode))
        return send_and_wait(nw_pml_comm(comm), (nw_pml_call_t){buffer, dest, tag, mode});
    return nw_mpi_result(
        nw_send(nw_pml_comm(comm), dest, tag, nw_ompi_first_byte(buffer), nw_ompi_size(buffer)));
}

/* `started` is the send if it is under way already. */
__attribute__((noinline)) static int isend_with_request(ompi_communicator_t *comm,
                                                        nw_pml_call_t call, nw_request_t *started,
                                                        ompi_request_t **handle)
{
    nw_pml_request_t *request = nw_pml_request_new(comm, NULL, 0, call.buffer.datatype);
    if (!request) {
        nw_request_free(started);
        return MPI_ERR_NO_MEM;
    }
    request->call = call;
    request->inner = started;
    return nw_pml_request_launch(request, started ? MPI_SUCCESS : start_request(request), handle);
}

int nw_pml_isend(const void *data, size_t count, ompi_datatype_t *datatype, int dest, int tag,
                 mca_pml_base_send_mode_t mode, ompi_communicator_t *comm, ompi_request_t **handle)
{
    const nw_ompi_buffer_t buffer = nw_ompi_buffer(data, count, datatype);
    nw_request_t *started = NULL;
    if (is_plain(buffer, mode)) {
        const nw_result_t result =
            nw_isend(nw_pml_comm(comm), dest, tag, nw_ompi_first_byte(buffer), nw_ompi_size(buffer),
                     &started);
        if (!started) {
            *handle = &ompi_request_empty;
            return nw_mpi_result(result);
        }
    }
    return isend_with_request(comm, (nw_pml_call_t){buffer, dest, tag, mode}, started, handle);
}

int nw_pml_isend_init(const void *data, size_t count, ompi_datatype_t *datatype, int dest, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t *comm,
                      ompi_request_t **handle)
{
    const nw_pml_call_t call = {nw_ompi_buffer(data, count, datatype), dest, tag, mode};
    return nw_pml_request_persistent(comm, &call, start_request, handle);
}
