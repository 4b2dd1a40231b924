/* MPI's receives and probes. */
#ifndef NW_PRELOAD_RECEIVE_H
#define NW_PRELOAD_RECEIVE_H

#include "preload/transfer.h"

int nw_serve_recv(nw_served_comm_t *comm, nw_transfer_t transfer, MPI_Status *status);
int nw_serve_irecv(nw_served_comm_t *comm, nw_transfer_t transfer, MPI_Request *handle);
int nw_serve_recv_init(nw_served_comm_t *comm, nw_transfer_t transfer, MPI_Request *handle);

int nw_recv_checked(nw_served_comm_t *comm, const nw_checked_t *receive, MPI_Status *status);
int nw_irecv_checked(nw_served_comm_t *comm, const nw_checked_t *receive, MPI_Request *handle);

/* Starts the receive that a request from nw_request_for describes. */
nw_result_t nw_start_receive(nw_served_request_t *request);

int nw_serve_probe(nw_served_comm_t *comm, int source, int tag, MPI_Status *status);
int nw_serve_iprobe(nw_served_comm_t *comm, int source, int tag, int *found, MPI_Status *status);

/* It waits if `found` is NULL. */
int nw_serve_mprobe(nw_served_comm_t *comm, int source, int tag, int *found, MPI_Message *message,
                    MPI_Status *status);
int nw_serve_mrecv(nw_transfer_t transfer, MPI_Message *message, MPI_Status *status);
int nw_serve_imrecv(nw_transfer_t transfer, MPI_Message *message, MPI_Request *handle);

#endif
