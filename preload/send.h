/* MPI's sends. A ready send is a standard one. */
#ifndef NW_PRELOAD_SEND_H
#define NW_PRELOAD_SEND_H

#include "preload/transfer.h"

typedef enum nw_mode {
    NW_MODE_STANDARD,
    NW_MODE_SYNCHRONOUS,
    NW_MODE_BUFFERED,
} nw_mode_t;

int nw_serve_send(nw_served_comm_t *comm, nw_mode_t mode, nw_transfer_t transfer);
int nw_serve_isend(nw_served_comm_t *comm, nw_mode_t mode, nw_transfer_t transfer,
                   MPI_Request *handle);
int nw_serve_send_init(nw_served_comm_t *comm, nw_mode_t mode, nw_transfer_t transfer,
                       MPI_Request *handle);

int nw_send_checked(nw_served_comm_t *comm, nw_mode_t mode, const nw_checked_t *send);
int nw_isend_checked(nw_served_comm_t *comm, nw_mode_t mode, const nw_checked_t *send,
                     MPI_Request *handle);

/* As nw_request_for, with a copy of the data. */
nw_served_request_t *nw_request_for_copy(nw_served_comm_t *comm, int peer, int tag,
                                         const nw_layout_t *layout);

/* Starts the send that a request from either describes. */
nw_result_t nw_start_send(nw_served_request_t *request);

/* Sends a copy of the data, which nobody has to wait for. */
nw_result_t nw_send_copy(nw_served_comm_t *comm, int peer, int tag, const nw_layout_t *layout);

/* After the calls that attach or detach a buffer, whose `error` they return. */
int nw_note_buffer(int error, const void *buffer, MPI_Count size);
int nw_note_other_buffer(int error);

#endif
