/* MPI's calls that both send and receive. */
#ifndef NW_PRELOAD_EXCHANGE_H
#define NW_PRELOAD_EXCHANGE_H

#include "preload/transfer.h"

int nw_serve_sendrecv(nw_served_comm_t *comm, nw_transfer_t outgoing, nw_transfer_t incoming,
                      MPI_Status *status);
int nw_serve_sendrecv_replace(nw_served_comm_t *comm, nw_transfer_t outgoing,
                              nw_transfer_t incoming, MPI_Status *status);
int nw_serve_isendrecv(nw_served_comm_t *comm, nw_transfer_t outgoing, nw_transfer_t incoming,
                       bool replaces, MPI_Request *handle);

#endif
