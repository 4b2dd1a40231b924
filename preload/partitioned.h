/* MPI's partitioned sends and receives. In a transfer, `count` is that of one partition. */
#ifndef NW_PRELOAD_PARTITIONED_H
#define NW_PRELOAD_PARTITIONED_H

#include "preload/transfer.h"

int nw_serve_psend_init(nw_served_comm_t *comm, nw_transfer_t transfer, int partitions,
                        MPI_Request *handle);
int nw_serve_precv_init(nw_served_comm_t *comm, nw_transfer_t transfer, int partitions,
                        MPI_Request *handle);

/* Marks `count` partitions: those in the list, or without one, those from `first` on. */
int nw_serve_pready(MPI_Request handle, MPI_Count count, const int *list, int first);
int nw_serve_parrived(MPI_Request handle, int partition, int *has_arrived);

#endif
