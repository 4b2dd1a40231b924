/* MPI_Put and MPI_Get. */
#include "openmpi/osc.h"

__attribute__((always_inline)) static inline int copy_bytes(nw_ompi_buffer_t own,
                                                            nw_osc_target_t target, bool is_put)
{
    nw_win_t *win = nw_osc_win(target.window);
    const size_t offset = (uintptr_t)nw_ompi_first_byte(target.data);
    const size_t size = nw_ompi_size(own);
    return nw_osc_result(is_put ? nw_put(win, target.rank, offset, nw_ompi_first_byte(own), size)
                                : nw_get(win, target.rank, offset, nw_ompi_first_byte(own), size));
}

/* The data is larger than its destination. Without gaps, osc/rdma goes by the origin's size. */
static int copy_too_much(nw_ompi_buffer_t own, nw_osc_target_t target, bool is_put)
{
    if (nw_osc_has_rules_of_sm(target.window->w_flavor) || !nw_ompi_is_contiguous(own) ||
        !nw_ompi_is_contiguous(target.data))
        return MPI_ERR_TRUNCATE;
    return copy_bytes(own, target, is_put);
}

__attribute__((noinline)) static int copy_with_gaps(const nw_ompi_buffer_t *own,
                                                    const nw_osc_target_t *target, bool is_put)
{
    if (nw_ompi_size(is_put ? *own : target->data) > nw_ompi_size(is_put ? target->data : *own))
        return copy_too_much(*own, *target, is_put);
    if (!nw_ompi_prepare(*own) || !nw_ompi_prepare(target->data))
        return MPI_ERR_NO_MEM;
    const nw_mpi_buffer_t compiled = nw_ompi_compiled(*own);
    const nw_mpi_target_t place = nw_osc_compiled(target);
    return nw_osc_result(nw_mpi_copy(&compiled, &place, is_put));
}

__attribute__((always_inline)) static inline int copy(nw_ompi_buffer_t own, nw_osc_target_t target,
                                                      bool is_put)
{
    if (OPAL_UNLIKELY(!nw_ompi_is_contiguous(own) || !nw_ompi_is_contiguous(target.data) ||
                      nw_ompi_size(own) != nw_ompi_size(target.data)))
        return copy_with_gaps(&(nw_ompi_buffer_t){own.address, own.count, own.datatype},
                              &(nw_osc_target_t){target.window, target.rank, target.data}, is_put);
    return copy_bytes(own, target, is_put);
}

static int put(const void *data, int count, ompi_datatype_t *datatype, int rank,
               ptrdiff_t displacement, int target_count, ompi_datatype_t *target_datatype,
               ompi_win_t *window)
{
    return copy(nw_ompi_buffer(data, (size_t)count, datatype),
                nw_osc_target(window, rank, displacement, target_count, target_datatype), true);
}

static int get(void *data, int count, ompi_datatype_t *datatype, int rank, ptrdiff_t displacement,
               int target_count, ompi_datatype_t *target_datatype, ompi_win_t *window)
{
    return copy(nw_ompi_buffer(data, (size_t)count, datatype),
                nw_osc_target(window, rank, displacement, target_count, target_datatype), false);
}

/* The origin's buffer is free as soon as a put returns. */
static int rput(const void *data, int count, ompi_datatype_t *datatype, int rank,
                ptrdiff_t displacement, int target_count, ompi_datatype_t *target_datatype,
                ompi_win_t *window, ompi_request_t **request)
{
    *request = &ompi_request_empty;
    return put(data, count, datatype, rank, displacement, target_count, target_datatype, window);
}

static int rget(void *data, int count, ompi_datatype_t *datatype, int rank, ptrdiff_t displacement,
                int target_count, ompi_datatype_t *target_datatype, ompi_win_t *window,
                ompi_request_t **request)
{
    return nw_osc_request(
        get(data, count, datatype, rank, displacement, target_count, target_datatype, window),
        window, rank, request);
}

void nw_osc_add_copies(ompi_osc_base_module_t *module)
{
    module->osc_put = put;
    module->osc_get = get;
    module->osc_rput = rput;
    module->osc_rget = rget;
}
