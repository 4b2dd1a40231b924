#include "preload/access.h"

#include "base/tally.h"
#include "preload/custom_update.h"
#include "preload/mistakes.h"
#include "preload/request.h"
#include "preload/transfer.h"

#include <stdlib.h>

/* These three return the error that the host would give. */

NW_INLINE int check_buffer(uintptr_t address, MPI_Count count, MPI_Datatype datatype,
                           nw_mpi_buffer_t *buffer)
{
    if (count < 0)
        return MPI_ERR_COUNT;
    const nw_transfer_t given = {
        .data = nw_mpi_at(address, 0), .count = count, .datatype = datatype};
    return nw_check_buffer(given, buffer) ? MPI_SUCCESS : MPI_ERR_TYPE;
}

NW_INLINE int check_origin(const nw_origin_t *origin, nw_mpi_buffer_t *buffer)
{
    return check_buffer((uintptr_t)origin->data, origin->count, origin->datatype, buffer);
}

/* For a member. */
NW_INLINE int check_target(nw_served_window_t *window, const nw_target_t *given,
                           nw_mpi_target_t *target)
{
    target->win = window->inner;
    target->rank = given->rank;
    target->has_bursts = window->has_bursts;
    target->is_active = window->is_active;
    target->is_dynamic = window->parts[given->rank].has_no_base;
    const int error = check_buffer(nw_window_offset(window, given->rank, given->displacement),
                                   given->count, given->datatype, &target->data);
    return error == MPI_SUCCESS && !nw_window_admits_access(window) ? MPI_ERR_RMA_SYNC : error;
}

/* With more data than fits, MPICH copies what does. Open MPI and Intel MPI go by the origin's size
 * if nothing has gaps and the window is the program's memory, and otherwise Open MPI refuses. */
static nw_result_t copy(const nw_served_window_t *window, const nw_mpi_buffer_t *own,
                        const nw_mpi_target_t *target, bool is_put)
{
    const size_t own_size = nw_mpi_size(*own);
    const size_t target_size = nw_mpi_size(target->data);
    const bool has_gaps = !nw_mpi_is_contiguous(*own) || !nw_mpi_is_contiguous(target->data);
    size_t size = nw_min_size(own_size, target_size);
    if (NW_UNLIKELY(size < (is_put ? own_size : target_size))) {
        const bool is_plain = !has_gaps && !nw_window_is_allocated(window);
        if (is_plain && NW_BY_ABI(nw_is_host_intel(), true, false))
            size = own_size;
        else if (NW_BY_ABI(false, true, false))
            return NW_ERR_TRUNCATED;
    }
    if (has_gaps)
        return size > 0 ? nw_mpi_copy(own, target, is_put) : NW_OK;
    const size_t offset = (uintptr_t)nw_mpi_first_byte(target->data);
    return is_put ? nw_put(target->win, target->rank, offset, nw_mpi_first_byte(*own), size)
                  : nw_get(target->win, target->rank, offset, nw_mpi_first_byte(*own), size);
}

NW_OUT_OF_LINE int nw_serve_any_copy(nw_served_window_t *window, const nw_origin_t *own,
                                     const nw_target_t *target, bool is_put)
{
    if (!nw_window_has_rank(window, target->rank))
        return nw_window_conclude_no_member(window, target->rank);
    nw_mpi_buffer_t buffer;
    nw_mpi_target_t place;
    int error = check_origin(own, &buffer);
    if (error == MPI_SUCCESS)
        error = check_target(window, target, &place);
    return error == MPI_SUCCESS ? nw_window_conclude(window, copy(window, &buffer, &place, is_put))
                                : nw_window_raise(window, error);
}

/* `op` has its handle, and gets the rest. */
static int describe_update(const nw_mpi_type_t *type, nw_mpi_op_t *op, nw_mpi_update_t *update)
{
    const unsigned number = nw_number_of_op(op->handle);
    op->datatype = ((const nw_type_record_t *)type->owner)->contents.element;
    op->type = op->datatype == MPI_DATATYPE_NULL ? NULL : nw_find_type(op->datatype);
    if (number == NW_REPLACE || number == NW_NO_OP) {
        *update = nw_mpi_describe_copy((nw_op_t)number, op->type);
        return MPI_SUCCESS;
    }
    if (!op->type)
        return MPI_ERR_TYPE;
    const nw_type_record_t *const record = op->type->owner;
    if (record->update_ops & 1U << number)
        *update = (nw_mpi_update_t){
            .op = (nw_op_t)number, .type = record->element, .unit = op->type->size};
    else if (op->datatype == MPI_LOGICAL && nw_describe_logical_update(op, update))
        return MPI_SUCCESS;
    else if (nw_does_host_accept(op->handle, op->datatype, op->type->owner))
        *update = nw_describe_custom_update(op);
    else
        return MPI_ERR_OP;
    return MPI_SUCCESS;
}

NW_OUT_OF_LINE int nw_serve_any_update(nw_served_window_t *window, const nw_origin_t *in,
                                       const nw_origin_t *out, const nw_target_t *target, MPI_Op op)
{
    const bool has_operand = op != MPI_NO_OP;
    if (nw_number_of_op(op) == NW_USERS_OP || (!has_operand && !out))
        return nw_window_raise(window, MPI_ERR_OP);
    if (!nw_window_has_rank(window, target->rank))
        return nw_window_conclude_no_member(window, target->rank);
    nw_mpi_buffer_t operand;
    nw_mpi_buffer_t earlier;
    nw_mpi_target_t place;
    nw_mpi_update_t update = {0};
    nw_mpi_op_t described = {.handle = op};
    int error = check_target(window, target, &place);
    if (error == MPI_SUCCESS && has_operand)
        error = check_origin(in, &operand);
    if (error == MPI_SUCCESS && out)
        error = check_origin(out, &earlier);
    if (error == MPI_SUCCESS && nw_mpi_size(place.data) > 0)
        error = describe_update(place.data.type, &described, &update);
    if (error != MPI_SUCCESS)
        return nw_window_raise(window, error);
    return nw_window_conclude(window, nw_mpi_update(&update, has_operand ? &operand : NULL,
                                                    out ? &earlier : NULL, &place));
}

/* Hosts differ in what they take beside integers. For no rank, the stand-in only checks. */
NW_OUT_OF_LINE static int compare_and_swap_any(nw_served_window_t *window, const void *desired,
                                               const void *expected, void *earlier,
                                               const nw_target_t *target)
{
    int error = nw_pmpi.Compare_and_swap(desired, expected, earlier, target->datatype,
                                         MPI_PROC_NULL, target->displacement, window->handle);
    if (error != MPI_SUCCESS)
        return error;
    if (!nw_window_has_rank(window, target->rank))
        return nw_window_conclude_no_member(window, target->rank);
    nw_mpi_target_t place;
    error = check_target(window, target, &place);
    if (error == MPI_SUCCESS && (!place.data.type->is_one_block || place.data.type->first != 0))
        error = MPI_ERR_TYPE;
    if (error != MPI_SUCCESS)
        return nw_window_raise(window, error);
    return nw_window_conclude(window, nw_compare_and_swap(place.win, place.rank, place.data.address,
                                                          expected, desired, earlier,
                                                          place.data.type->size));
}

inline int nw_serve_compare_and_swap(nw_served_window_t *window, const void *desired,
                                     const void *expected, void *earlier, nw_target_t target)
{
    const nw_mpi_type_t *const type = nw_type_of_plain_access(window, target);
    if (NW_UNLIKELY(!type || ((const nw_type_record_t *)type->owner)->element >= NW_FLOAT))
        return compare_and_swap_any(
            window, desired, expected, earlier,
            &(nw_target_t){target.rank, target.displacement, target.count, target.datatype});
    const size_t offset = nw_window_offset(window, target.rank, target.displacement);
    return nw_window_conclude(window, nw_compare_and_swap(window->inner, target.rank, offset,
                                                          expected, desired, earlier, type->size));
}

inline int nw_request_of_store(int error, MPI_Request *handle)
{
    if (error == MPI_SUCCESS)
        *handle = nw_handle_of(NW_NUMBER_OF_DONE);
    return error;
}

/* A fetch that the target has yet to answer. The request and the notification each hold it. */
typedef struct fetch {
    atomic_int holders;
    nw_result_t result;
} fetch_t;

static void let_go(fetch_t *fetch)
{
    if (atomic_fetch_sub(&fetch->holders, 1) == 1)
        free(fetch);
}

static void note_answer(void *context, const nw_status_t *status)
{
    fetch_t *const fetch = context;
    fetch->result = status->result;
    let_go(fetch);
}

static bool poll_fetch(nw_served_request_t *request)
{
    const fetch_t *const fetch = request->state;
    if (fetch->holders > 1)
        return false;
    request->outcome.result = fetch->result;
    return true;
}

static void end_fetch(nw_served_request_t *request)
{
    let_go(request->state);
}

NW_OUT_OF_LINE static int follow_fetch(nw_served_window_t *window, int rank, MPI_Request *handle)
{
    static const nw_request_ops_t ops = {.poll = poll_fetch, .end = end_fetch};
    nw_served_request_t *const request = nw_request_new_with(window->comm, &ops, sizeof(fetch_t));
    if (!request)
        return nw_window_raise(window, MPI_ERR_NO_MEM);
    fetch_t *const fetch = request->state;
    atomic_init(&fetch->holders, 2);
    const nw_result_t result = nw_win_notify(window->inner, rank, note_answer, fetch);
    if (result != NW_OK)
        note_answer(fetch, &(nw_status_t){.result = result});
    return nw_request_launch(request, NW_OK, handle);
}

/* A program may poll with requests that never have to wait. */
inline int nw_request_of_fetch(int error, nw_served_window_t *window, int rank, MPI_Request *handle)
{
    enum {
        REQUESTS_BETWEEN_POLLS = 64
    };
    if (error != MPI_SUCCESS || rank == MPI_PROC_NULL)
        return nw_request_of_store(error, handle);
    if (nw_tally(&window->requests) % REQUESTS_BETWEEN_POLLS == 0)
        nw_progress();
    return window->is_mapped ? nw_request_of_store(error, handle)
                             : follow_fetch(window, rank, handle);
}
