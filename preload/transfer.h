/* The arguments of a send or a receive. */
#ifndef NW_PRELOAD_TRANSFER_H
#define NW_PRELOAD_TRANSFER_H

#include "preload/request.h"
#include "preload/type.h"

/* As the program has given them. */
typedef struct nw_transfer {
    const void *data;
    MPI_Count count;
    MPI_Datatype datatype;
    int peer;
    int tag;
} nw_transfer_t;

/* In nearwire's terms. `peer` may be NW_NO_RANK. */
typedef struct nw_checked {
    nw_mpi_buffer_t buffer;
    int peer;
    int tag;
} nw_checked_t;

/* These return false for what the host would refuse. Some hosts take any datatype for no data. */

NW_INLINE bool nw_check_buffer(nw_transfer_t transfer, nw_mpi_buffer_t *buffer)
{
    const nw_mpi_type_t *const type =
        nw_find_type(NW_LIKELY(transfer.count > 0) ? transfer.datatype : MPI_BYTE);
    *buffer = (nw_mpi_buffer_t){(uintptr_t)transfer.data, (size_t)transfer.count, type};
    return type && transfer.count >= 0;
}

NW_INLINE bool nw_check_envelope(const nw_served_comm_t *comm, int peer, int tag, bool is_receive,
                                 nw_checked_t *checked)
{
    checked->peer = peer;
    checked->tag = tag;
    if (NW_UNLIKELY((unsigned)peer >= (unsigned)comm->size)) {
        if (peer != MPI_PROC_NULL && !(is_receive && peer == MPI_ANY_SOURCE))
            return false;
        checked->peer = peer == MPI_PROC_NULL ? NW_NO_RANK : NW_ANY_SOURCE;
    }
    if (NW_LIKELY((unsigned)tag <= (unsigned)nw_host.highest_tag))
        return true;
    checked->tag = NW_ANY_TAG;
    return is_receive && tag == MPI_ANY_TAG;
}

NW_INLINE bool nw_check_transfer(const nw_served_comm_t *comm, nw_transfer_t transfer,
                                 bool is_receive, nw_checked_t *checked)
{
    return nw_check_envelope(comm, transfer.peer, transfer.tag, is_receive, checked) &&
           nw_check_buffer(transfer, &checked->buffer);
}

/* NULL stands for NW_ERR_NO_MEMORY. */
static inline nw_served_request_t *nw_request_for(nw_served_comm_t *comm,
                                                  const nw_checked_t *checked)
{
    nw_served_request_t *const request = nw_request_new(comm);
    if (request) {
        nw_request_set_buffer(request, &checked->buffer);
        request->peer = checked->peer;
        request->tag = checked->tag;
    }
    return request;
}

#endif
