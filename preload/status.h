/* nearwire's outcomes as MPI's statuses. */
#ifndef NW_PRELOAD_STATUS_H
#define NW_PRELOAD_STATUS_H

#include "preload/request.h"

/* Only the standard ABI keeps these private. */
NW_INLINE void nw_set_status_size(MPI_Status *status, size_t size, bool is_cancelled)
{
#if defined(NW_ABI_MPICH)
    status->low_count = (uint32_t)size;
    status->high_count_and_cancelled = (uint32_t)(size >> 32) << 1 | is_cancelled;
#elif defined(NW_ABI_OPENMPI)
    status->count = size;
    status->is_cancelled = is_cancelled;
#else
    nw_pmpi.Status_set_elements_x(status, MPI_BYTE, (MPI_Count)size);
    nw_pmpi.Status_set_cancelled(status, is_cancelled);
#endif
}

/* All but MPI_ERROR. */
NW_INLINE void nw_set_status(MPI_Status *status, const nw_status_t *outcome)
{
    if (status == MPI_STATUS_IGNORE)
        return;
    const bool is_cancelled = outcome->result == NW_ERR_CANCELLED;
    status->MPI_SOURCE = NW_LIKELY(outcome->source >= 0) ? outcome->source
                         : outcome->source == NW_NO_RANK ? MPI_PROC_NULL
                                                         : MPI_ANY_SOURCE;
    status->MPI_TAG = outcome->tag >= 0 ? outcome->tag : MPI_ANY_TAG;
    nw_set_status_size(status, is_cancelled ? 0 : outcome->size, is_cancelled);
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
