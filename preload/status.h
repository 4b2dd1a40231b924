/* nearwire's outcomes as MPI's statuses. */
#ifndef NW_PRELOAD_STATUS_H
#define NW_PRELOAD_STATUS_H

#include "preload/request.h"

/* All but MPI_ERROR. The count and the flag are the host's to store. */
NW_INLINE void nw_set_status(MPI_Status *status, const nw_status_t *outcome)
{
    if (status == MPI_STATUS_IGNORE)
        return;
    const bool is_cancelled = outcome->result == NW_ERR_CANCELLED;
    status->MPI_SOURCE = NW_LIKELY(outcome->source >= 0) ? outcome->source
                         : outcome->source == NW_NO_RANK ? MPI_PROC_NULL
                                                         : MPI_ANY_SOURCE;
    status->MPI_TAG = outcome->tag >= 0 ? outcome->tag : MPI_ANY_TAG;
    nw_pmpi.Status_set_elements_x(status, MPI_BYTE, is_cancelled ? 0 : (MPI_Count)outcome->size);
    nw_pmpi.Status_set_cancelled(status, is_cancelled);
}

/* MPICH refuses NULL where the others ignore it. */
NW_INLINE bool nw_is_status(const MPI_Status *status)
{
    return status || status == MPI_STATUS_IGNORE;
}

/* The end of a blocking receive or probe. */
NW_INLINE int nw_report(const nw_served_comm_t *comm, nw_result_t result,
                        const nw_status_t *outcome, MPI_Status *status)
{
    if (NW_LIKELY(result != NW_ERR_ARGUMENT))
        nw_set_status(status, outcome);
    return nw_conclude(comm, result);
}

#endif
