#include "preload/send.h"

#include "mpi/spare.h"

#include <stdlib.h>

/* Hosts send this much at once, so their programs run without an attached buffer. */
enum {
    ALWAYS_BUFFERED = 4 << 10
};

/* The buffer is the host's, so a buffered send is copied to the heap. Only its size counts here. */
static _Atomic(size_t) attached_size;
static atomic_bool has_other_buffers;

/* MPI_BUFFER_AUTOMATIC is an address next to 0 under every ABI that has it. */
int nw_note_buffer(int error, const void *buffer, MPI_Count size)
{
    if (error != MPI_SUCCESS)
        return error;
    const bool is_automatic = buffer && labs((intptr_t)buffer) <= 4;
    attached_size = is_automatic ? SIZE_MAX : (size_t)size;
    /* Twice, since a copy may be made before the news that an earlier one has been received. */
    nw_mpi_keep_more_memory(is_automatic ? 0 : 2 * (size_t)size);
    return MPI_SUCCESS;
}

int nw_note_other_buffer(int error)
{
    has_other_buffers = true;
    return error;
}

static bool has_room(nw_mode_t mode, const nw_checked_t *send)
{
    return mode != NW_MODE_BUFFERED || has_other_buffers ||
           nw_mpi_size(send->buffer) <= nw_max_size(attached_size, ALWAYS_BUFFERED);
}

static void free_copy(nw_served_request_t *request)
{
    nw_mpi_give_back_memory(request->state);
}

nw_served_request_t *nw_request_for_copy(nw_served_comm_t *comm, int peer, int tag,
                                         const nw_layout_t *layout)
{
    static const nw_request_ops_t ops = {.end = free_copy};
    const size_t size = peer == NW_NO_RANK ? 0 : layout->size;
    nw_served_request_t *const copy = nw_request_new_with(comm, &ops, size + 1);
    if (!copy)
        return NULL;
    nw_layout_pack(layout, 0, copy->state, size);
    copy->layout = nw_layout_contiguous(copy->state, size);
    copy->peer = peer;
    copy->tag = tag;
    return copy;
}

static nw_result_t start_with(nw_served_request_t *request, unsigned flags)
{
    return request->peer == NW_NO_RANK
               ? NW_OK
               : nw_isend_layout(request->comm->inner, request->peer, request->tag,
                                 &request->layout, flags, &request->inner);
}

nw_result_t nw_start_send(nw_served_request_t *request)
{
    if (request->peer == NW_NO_RANK || request->layout.kind != NW_LAYOUT_CONTIGUOUS)
        return start_with(request, 0);
    return nw_isend(request->comm->inner, request->peer, request->tag, request->layout.base,
                    request->layout.size, &request->inner);
}

nw_result_t nw_send_copy(nw_served_comm_t *comm, int peer, int tag, const nw_layout_t *layout)
{
    nw_served_request_t *const copy = nw_request_for_copy(comm, peer, tag, layout);
    if (!copy)
        return NW_ERR_NO_MEMORY;
    const nw_result_t result = nw_start_send(copy);
    nw_request_abandon(copy);
    return result;
}

static nw_result_t start_synchronous(nw_served_request_t *request)
{
    return start_with(request, NW_SEND_SYNC);
}

static nw_result_t start_buffered(nw_served_request_t *request)
{
    return nw_send_copy(request->comm, request->peer, request->tag, &request->layout);
}

static const nw_request_ops_t ops_of[] = {
    [NW_MODE_STANDARD] = {.start = nw_start_send},
    [NW_MODE_SYNCHRONOUS] = {.start = start_synchronous},
    [NW_MODE_BUFFERED] = {.start = start_buffered},
};

NW_INLINE bool is_plain(nw_mode_t mode, const nw_checked_t *send)
{
    return mode == NW_MODE_STANDARD && send->peer >= 0 && nw_mpi_is_contiguous(send->buffer);
}

NW_OUT_OF_LINE static int send_and_wait(nw_served_comm_t *comm, nw_mode_t mode,
                                        const nw_checked_t *send)
{
    if (!has_room(mode, send))
        return nw_raise(comm->handle, MPI_ERR_BUFFER);
    nw_served_request_t request = {.comm = comm, .peer = send->peer, .tag = send->tag};
    nw_request_set_buffer(&request, &send->buffer);
    nw_result_t result = ops_of[mode].start(&request);
    if (request.inner)
        result = nw_wait(&request.inner, NULL);
    nw_request_drop_buffer(&request);
    return nw_conclude(comm, result);
}

inline int nw_send_checked(nw_served_comm_t *comm, nw_mode_t mode, const nw_checked_t *send)
{
    if (!is_plain(mode, send))
        return send->peer == NW_NO_RANK ? MPI_SUCCESS : send_and_wait(comm, mode, send);
    return nw_conclude(comm, nw_send(comm->inner, send->peer, send->tag,
                                     nw_mpi_first_byte(send->buffer), nw_mpi_size(send->buffer)));
}

inline int nw_serve_send(nw_served_comm_t *comm, nw_mode_t mode, nw_transfer_t transfer)
{
    nw_checked_t send;
    if (NW_UNLIKELY(!nw_check_transfer(comm, transfer, false, &send)))
        return NW_PASS;
    return nw_send_checked(comm, mode, &send);
}

/* `started` is the send if it is under way already. */
NW_OUT_OF_LINE static int isend_with_request(nw_served_comm_t *comm, nw_mode_t mode,
                                             const nw_checked_t *send, nw_request_t *started,
                                             MPI_Request *handle)
{
    if (!has_room(mode, send))
        return nw_raise(comm->handle, MPI_ERR_BUFFER);
    nw_served_request_t *const request =
        started ? nw_request_new(comm) : nw_request_for(comm, send);
    if (!request) {
        nw_request_free(started);
        return nw_conclude(comm, NW_ERR_NO_MEMORY);
    }
    request->inner = started;
    return nw_request_launch(request, started ? NW_OK : ops_of[mode].start(request), handle);
}

inline int nw_isend_checked(nw_served_comm_t *comm, nw_mode_t mode, const nw_checked_t *send,
                            MPI_Request *handle)
{
    nw_request_t *started = NULL;
    nw_result_t result = NW_OK;
    const bool plain = is_plain(mode, send);
    if (plain)
        result = nw_isend(comm->inner, send->peer, send->tag, nw_mpi_first_byte(send->buffer),
                          nw_mpi_size(send->buffer), &started);
    if (started || (!plain && send->peer != NW_NO_RANK))
        return isend_with_request(comm, mode, send, started, handle);
    *handle = nw_handle_of(NW_NUMBER_OF_DONE);
    return nw_conclude(comm, result);
}

inline int nw_serve_isend(nw_served_comm_t *comm, nw_mode_t mode, nw_transfer_t transfer,
                          MPI_Request *handle)
{
    nw_checked_t send;
    if (NW_UNLIKELY(!handle || !nw_check_transfer(comm, transfer, false, &send)))
        return NW_PASS;
    return nw_isend_checked(comm, mode, &send, handle);
}

int nw_serve_send_init(nw_served_comm_t *comm, nw_mode_t mode, nw_transfer_t transfer,
                       MPI_Request *handle)
{
    nw_checked_t send;
    if (!handle || !nw_check_transfer(comm, transfer, false, &send))
        return NW_PASS;
    nw_served_request_t *const request = nw_request_for(comm, &send);
    if (!request)
        return nw_conclude(comm, NW_ERR_NO_MEMORY);
    request->ops = &ops_of[mode];
    return nw_request_persist(request, NW_OK, handle);
}
