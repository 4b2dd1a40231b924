#include "preload/coll.h"

#include "mpi/front_end.h"
#include "preload/mistakes.h"
#include "preload/progress.h"
#include "preload/type.h"

#include <stdlib.h>
#include <string.h>

NW_INLINE int conclude_meeting(const nw_served_comm_t *comm, nw_result_t result)
{
    nw_take_in_puts();
    return nw_conclude(comm, result);
}

int nw_serve_barrier(const nw_served_comm_t *comm)
{
    return comm->size == 1 ? MPI_SUCCESS : conclude_meeting(comm, nw_barrier(comm->inner));
}

NW_INLINE int reduce_alone(const void *in, void *out, size_t size)
{
    if (!in || !out)
        return NW_PASS;
    if (in != MPI_IN_PLACE)
        memmove(out, in, size);
    return MPI_SUCCESS;
}

inline int nw_serve_short_allreduce(const nw_served_comm_t *comm, const void *in, void *out,
                                    MPI_Count count, MPI_Datatype datatype, MPI_Op op)
{
    nw_reduction_t kernel;
    if (count < 0 || count > NW_MPI_SHORT_COUNT || in == out || out == MPI_IN_PLACE ||
        !nw_mpi_find_kernel(datatype, op, &kernel))
        return NW_PASS;
    if (NW_UNLIKELY(count == 0))
        return MPI_SUCCESS;
    const size_t size = nw_find_type(datatype)->size;
    if (NW_UNLIKELY(comm->size == 1))
        return reduce_alone(in, out, (size_t)count * size);
    const size_t parts = nw_mpi_parts(size, kernel.type);
    return conclude_meeting(comm, nw_allreduce(comm->inner, in == MPI_IN_PLACE ? out : in, out,
                                               parts * (size_t)count, kernel.type, kernel.op));
}

NW_INLINE bool is_empty(const nw_served_comm_t *comm, const nw_mpi_blocks_t *blocks)
{
    return NW_UNLIKELY(blocks->varies
                           ? blocks->displacements.items && nw_mpi_are_empty(blocks, comm->size)
                           : blocks->count == 0) &&
           blocks->address != MPI_IN_PLACE && nw_handle_peek(&nw_common_types, blocks->datatype);
}

inline int nw_serve_empty_bcast(const nw_served_comm_t *comm, const nw_mpi_blocks_t *data, int root)
{
    return is_empty(comm, data) && root >= 0 && root < comm->size ? MPI_SUCCESS : NW_PASS;
}

inline int nw_serve_idle_bcast(const nw_served_comm_t *comm, const nw_mpi_blocks_t *data, int root)
{
    if (NW_LIKELY(comm->size > 1))
        return nw_serve_empty_bcast(comm, data, root);
    return root == 0 && data->count >= 0 && data->address && data->address != MPI_IN_PLACE &&
                   nw_handle_peek(&nw_common_types, data->datatype)
               ? MPI_SUCCESS
               : NW_PASS;
}

inline int nw_serve_empty_reduce(const nw_served_comm_t *comm, const nw_mpi_blocks_t *in,
                                 const void *out, MPI_Op op, int root)
{
    return in->count == 0 && out != MPI_IN_PLACE &&
                   nw_mpi_find_kernel(in->datatype, op, &(nw_reduction_t){0})
               ? nw_serve_empty_bcast(comm, in, root)
               : NW_PASS;
}

inline int nw_serve_empty_exchange(const nw_served_comm_t *comm, const nw_mpi_blocks_t *in,
                                   const nw_mpi_blocks_t *out)
{
    return is_empty(comm, in) && is_empty(comm, out) ? MPI_SUCCESS : NW_PASS;
}

/* A host that does not refuse the arguments makes the call, with messages of its own. */
static int conclude(const nw_mpi_call_t *call, nw_result_t result)
{
    if (NW_UNLIKELY(result == NW_ERR_ARGUMENT))
        nw_note_host_traffic();
    return nw_conclude(call->comm, result);
}

static nw_result_t check(const nw_mpi_call_t *call)
{
    return NW_UNLIKELY(call->is_aliased) && nw_does_host_refuse_aliases() ? NW_ERR_ARGUMENT
                                                                          : call->result;
}

int nw_run_collective(nw_mpi_call_t *call)
{
    const nw_served_comm_t *const comm = call->comm;
    if (nw_mpi_is_over(call))
        return MPI_SUCCESS;
    nw_result_t result = check(call);
    if (nw_host.has_threads)
        nw_mpi_call_hold_types(call, true);
    if (NW_LIKELY(result == NW_OK))
        result = nw_collective_run(comm->inner, &call->collective);
    if (nw_host.has_threads)
        nw_mpi_call_hold_types(call, false);
    nw_mpi_call_end(call);
    nw_take_in_puts();
    return conclude(call, result);
}

static nw_result_t start(nw_served_request_t *request)
{
    const nw_mpi_call_t *const call = request->state;
    const nw_result_t result =
        nw_collective_start(request->comm->inner, &call->collective, &request->inner);
    /* Any other failure is for the wait to report, even if it is known at once. */
    request->outcome.result = result;
    return result == NW_ERR_ARGUMENT ? result : NW_OK;
}

static void end(nw_served_request_t *request)
{
    nw_mpi_call_hold_types(request->state, false);
    nw_mpi_call_end(request->state);
    free(request->state);
}

nw_served_request_t *nw_collective_request(nw_served_comm_t *comm)
{
    static const nw_request_ops_t ops = {.start = start, .end = end};
    nw_served_request_t *const request = nw_request_new_with(comm, &ops, sizeof(nw_mpi_call_t));
    if (request)
        nw_mpi_call_begin(request->state, comm, comm->rank, comm->size);
    return request;
}

/* Open MPI's Fortran bindings keep the arrays of a v or w call in its request. They free them at
 * once if that looks complete, as a stand-in does, but never those of a persistent one. */
static bool is_read_by_fortran(const nw_mpi_call_t *call)
{
    return NW_BY_ABI(false, true, false) && call->collective.flags & NW_COLL_VARYING;
}

/* An operation that the host applies could not go on in nearwire's thread, or within the host's
 * progress loop. All ranks give the same one, so all come to the same answer. */
static bool is_for_host(const nw_mpi_call_t *call, nw_form_t form)
{
    return call->collective.reduction.function ||
           (form == NW_FORM_PERSISTENT && is_read_by_fortran(call));
}

int nw_launch_collective(nw_served_request_t *request, nw_form_t form, MPI_Request *handle)
{
    nw_mpi_call_t *const call = request->state;
    nw_mpi_call_hold_types(call, true);
    nw_result_t result = handle ? check(call) : NW_ERR_ARGUMENT;
    if (result == NW_ERR_ARGUMENT || is_for_host(call, form)) {
        nw_request_recycle(request);
        nw_note_host_traffic();
        return NW_PASS;
    }
    if (form == NW_FORM_PERSISTENT)
        return nw_request_persist(
            request,
            result == NW_OK ? nw_collective_prepare(request->comm->inner, &call->collective)
                            : result,
            handle);
    if (call->collective.kind == NW_COLL_BCAST && nw_is_host_strict())
        call->collective.flags |= NW_COLL_EXACT;
    result = result == NW_OK ? start(request) : result;
    return is_read_by_fortran(call) ? nw_request_launch_with_stand_in(request, result, handle)
                                    : nw_request_launch(request, result, handle);
}
