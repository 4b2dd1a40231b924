/* The parts of the one-sided plug-in. */
#ifndef NW_OPENMPI_OSC_H
#define NW_OPENMPI_OSC_H

#include "mpi/result.h"
#include "mpi/rma.h"
#include "openmpi/datatype.h"

#include "ompi/mca/osc/osc.h"
#include "ompi/win/win.h"

#include <stdatomic.h>

typedef struct nw_osc_module {
    ompi_osc_base_module_t base;
    nw_win_t *win;
    nw_win_kind_t kind;
    bool has_started_targets; /* whether the latest start named any */
    bool is_all_mapped;
    atomic_uint requests; /* spaces out the progress that they make */
    int units[];          /* each rank's displacement unit */
} nw_osc_module_t;

/* Data in a window: its address is an offset in the rank's part. */
typedef struct nw_osc_target {
    ompi_win_t *window;
    int rank;
    nw_ompi_buffer_t data;
} nw_osc_target_t;

static inline nw_osc_module_t *nw_osc_module(const ompi_win_t *window)
{
    return (nw_osc_module_t *)window->w_osc_module;
}

static inline nw_win_t *nw_osc_win(const ompi_win_t *window)
{
    return nw_osc_module(window)->win;
}

/* Open MPI serves such a window with osc/sm if it can, and any other with osc/rdma. Each lets
 * other mistakes through, on which programs have come to rely. */
static inline bool nw_osc_has_rules_of_sm(int flavor)
{
    return flavor == MPI_WIN_FLAVOR_ALLOCATE || flavor == MPI_WIN_FLAVOR_SHARED;
}

static inline int nw_osc_result(nw_result_t result)
{
    return result == NW_ERR_STATE ? MPI_ERR_RMA_SYNC : nw_mpi_result(result);
}

/* A displacement that overflows becomes one that no window holds. */
static inline size_t nw_osc_offset(const ompi_win_t *window, int rank, ptrdiff_t displacement)
{
    ptrdiff_t offset = 0;
    if (__builtin_mul_overflow(displacement, nw_osc_module(window)->units[rank], &offset))
        offset = PTRDIFF_MAX;
    return (size_t)offset;
}

static inline nw_osc_target_t nw_osc_target(ompi_win_t *window, int rank, ptrdiff_t displacement,
                                            int count, ompi_datatype_t *datatype)
{
    return (nw_osc_target_t){
        window, rank, {nw_osc_offset(window, rank, displacement), (size_t)count, datatype}};
}

/* Its data must have been prepared. */
static inline nw_mpi_target_t nw_osc_compiled(const nw_osc_target_t *target)
{
    return (nw_mpi_target_t){nw_osc_win(target->window), target->rank,
                             target->window->w_flavor == MPI_WIN_FLAVOR_DYNAMIC,
                             .data = nw_ompi_compiled(target->data)};
}

/* Each fills in its operations. */
void nw_osc_add_copies(ompi_osc_base_module_t *module);
void nw_osc_add_updates(ompi_osc_base_module_t *module);
void nw_osc_add_epochs(ompi_osc_base_module_t *module);

/* osc_request.c: hands out a request for an access that was started with this result. */
int nw_osc_request(int result, ompi_win_t *window, int rank, ompi_request_t **request);

#endif
