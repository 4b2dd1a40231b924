/* MPI's one-sided accesses. The straight paths are here, so that each call has its own copy. */
#ifndef NW_PRELOAD_ACCESS_H
#define NW_PRELOAD_ACCESS_H

#include "preload/epoch.h"
#include "preload/op.h"
#include "preload/type.h"

/* These two are as the program has given them. */
typedef struct nw_origin {
    const void *data;
    MPI_Count count;
    MPI_Datatype datatype;
} nw_origin_t;

typedef struct nw_target {
    int rank;
    MPI_Aint displacement;
    MPI_Count count;
    MPI_Datatype datatype;
} nw_target_t;

/* A displacement that overflows becomes one that no window holds. */
NW_INLINE size_t nw_window_offset(const nw_served_window_t *window, int rank, MPI_Aint displacement)
{
    MPI_Aint offset = 0;
    if (__builtin_mul_overflow(displacement, window->parts[rank].unit, &offset))
        offset = PTRDIFF_MAX;
    return window->parts[rank].start + (size_t)offset;
}

NW_INLINE bool nw_has_shape_of(nw_origin_t origin, nw_target_t target)
{
    return origin.datatype == target.datatype && origin.count == target.count;
}

/* The type of an access to an array of a common one, which may be made. Otherwise NULL. */
NW_INLINE const nw_mpi_type_t *nw_type_of_plain_access(nw_served_window_t *window,
                                                       nw_target_t target)
{
    return NW_LIKELY(nw_window_has_rank(window, target.rank) && target.count >= 0 &&
                     nw_window_admits_access(window))
               ? nw_find_common_type(target.datatype)
               : NULL;
}

int nw_serve_any_copy(nw_served_window_t *window, const nw_origin_t *own, const nw_target_t *target,
                      bool is_put);

NW_INLINE int nw_serve_copy(nw_served_window_t *window, nw_origin_t own, nw_target_t target,
                            bool is_put)
{
    const nw_mpi_type_t *const type = nw_type_of_plain_access(window, target);
    if (NW_UNLIKELY(!type || !nw_has_shape_of(own, target)))
        return nw_serve_any_copy(
            window, &(nw_origin_t){own.data, own.count, own.datatype},
            &(nw_target_t){target.rank, target.displacement, target.count, target.datatype},
            is_put);
    if (NW_UNLIKELY(target.count == 0))
        return MPI_SUCCESS;
    const size_t offset = nw_window_offset(window, target.rank, target.displacement);
    const size_t size = (size_t)target.count * type->size;
    return nw_window_conclude(
        window, is_put
                    ? nw_put(window->inner, target.rank, offset, own.data, size)
                    : nw_get(window->inner, target.rank, offset, nw_without_const(own.data), size));
}

/* `out` is NULL if the earlier values are not wanted. */
int nw_serve_any_update(nw_served_window_t *window, const nw_origin_t *in, const nw_origin_t *out,
                        const nw_target_t *target, MPI_Op op);

/* `out` counts only if `fetches`. */
NW_INLINE int nw_serve_update(nw_served_window_t *window, nw_origin_t in, nw_origin_t out,
                              bool fetches, nw_target_t target, MPI_Op op)
{
    const nw_mpi_type_t *const type = nw_type_of_plain_access(window, target);
    const nw_type_record_t *const record = type ? type->owner : NULL;
    const unsigned number = nw_number_of_op(op);
    if (NW_UNLIKELY(!record || !(record->update_ops & 1U << number) ||
                    (number == NW_NO_OP ? !fetches : !nw_has_shape_of(in, target)) ||
                    (fetches && (!nw_has_shape_of(out, target) ||
                                 (in.data == out.data && target.count * record->parts > 1)))))
        return nw_serve_any_update(
            window, &(nw_origin_t){in.data, in.count, in.datatype},
            fetches ? &(nw_origin_t){out.data, out.count, out.datatype} : NULL,
            &(nw_target_t){target.rank, target.displacement, target.count, target.datatype}, op);
    const size_t offset = nw_window_offset(window, target.rank, target.displacement);
    const size_t count = (size_t)target.count * record->parts;
    void *const earlier = fetches ? nw_without_const(out.data) : NULL;
    return nw_window_conclude(
        window, fetches && count == 1
                    ? nw_fetch_and_op(window->inner, target.rank, offset, in.data, earlier,
                                      record->element, (nw_op_t)number)
                    : nw_accumulate(window->inner, target.rank, offset, in.data, earlier, count,
                                    record->element, (nw_op_t)number));
}

int nw_serve_compare_and_swap(nw_served_window_t *window, const void *desired, const void *expected,
                              void *earlier, nw_target_t target);

/* These hand out the request of an access that has returned `error`, and return that. The origin's
 * buffer is free as soon as a put or an accumulate returns. */
int nw_request_of_store(int error, MPI_Request *handle);
int nw_request_of_fetch(int error, nw_served_window_t *window, int rank, MPI_Request *handle);

#endif
