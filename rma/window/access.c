/* The public accesses: checks their arguments and their epoch, and hands them to the region. */
#include "base/error.h"
#include "base/reduce.h"
#include "rma/access/copy.h"
#include "rma/access/ranges.h"
#include "rma/access/update.h"
#include "rma/completion/origin.h"
#include "rma/window/window.h"

nw_result_t nw_put(nw_win_t *win, int rank, size_t offset, const void *data, size_t size)
{
    return nw_win_may_access(win, rank) ? nw_region_put(win->region, rank, offset, data, size)
                                        : nw_win_refuse_access(win, rank);
}

nw_result_t nw_get(nw_win_t *win, int rank, size_t offset, void *data, size_t size)
{
    return nw_win_may_access(win, rank) ? nw_region_get(win->region, rank, offset, data, size)
                                        : nw_win_refuse_access(win, rank);
}

nw_result_t nw_win_reach(nw_win_t *win, int rank, size_t offset, size_t size, void **place)
{
    if (!place)
        return NW_FAIL(NW_ERR_ARGUMENT, "the address for the place is NULL");
    *place = NULL;
    if (!nw_win_may_access(win, rank))
        return nw_win_refuse_access(win, rank);
    nw_path_t path;
    path.place = size > 0 ? nw_path_mapped(win->region, rank, offset, size) : NULL;
    const nw_result_t result =
        path.place ? NW_OK : nw_path_find(win->region, rank, offset, size, false, &path);
    *place = result == NW_OK ? path.place : NULL;
    if (*place)
        nw_count_one_sided();
    return result;
}

nw_result_t nw_win_notify(nw_win_t *win, int rank, nw_notify_fn *notify, void *context)
{
    if (!notify)
        return NW_FAIL(NW_ERR_ARGUMENT, "the function to notify is NULL");
    return nw_win_may_access(win, rank) ? nw_origin_notify(win->region, rank, notify, context)
                                        : nw_win_refuse_access(win, rank);
}

NW_INLINE nw_result_t issue(nw_win_t *win, int rank, size_t offset, size_t count,
                            nw_update_t update, const void *operand, void *result)
{
    if (count > 0 && !operand && update.action != NW_ACTION_KEEP)
        return NW_FAIL(NW_ERR_ARGUMENT, "the operand is NULL");
    if (!nw_win_may_access(win, rank))
        return nw_win_refuse_access(win, rank);
    size_t size = 0;
    if (__builtin_mul_overflow(count, update.unit, &size))
        size = SIZE_MAX;
    return nw_region_update(win->region, rank, offset, size, update, operand, result);
}

static nw_result_t check_unit(size_t unit)
{
    if (unit == 0 || unit > NW_UNIT_MAX)
        return NW_FAIL(NW_ERR_ARGUMENT, "an element has 1 to %d bytes, not %zu", NW_UNIT_MAX, unit);
    return NW_OK;
}

NW_INLINE nw_update_t combination(nw_type_t type, nw_op_t op, size_t unit)
{
    return (nw_update_t){.type = (uint16_t)type,
                         .op = (uint16_t)op,
                         .action = NW_ACTION_COMBINE,
                         .unit = (uint16_t)unit};
}

NW_INLINE bool describe(nw_type_t type, nw_op_t op, nw_update_t *update)
{
    const bool combines = op != NW_REPLACE && op != NW_NO_OP;
    if (!nw_combiner(type, combines ? op : NW_SUM)) {
        nw_combiner_refuse(type, combines ? op : NW_SUM);
        return false;
    }
    *update = combination(type, op, nw_type_size(type));
    if (!combines)
        update->action = op == NW_REPLACE ? NW_ACTION_REPLACE : NW_ACTION_KEEP;
    return true;
}

NW_OUT_OF_LINE NW_FLATTEN static nw_result_t accumulate_any(nw_win_t *win, int rank, size_t offset,
                                                            const void *operand, void *result,
                                                            size_t count, nw_type_t type,
                                                            nw_op_t op)
{
    nw_update_t update;
    return describe(type, op, &update) ? issue(win, rank, offset, count, update, operand, result)
                                       : NW_ERR_ARGUMENT;
}

/* Counters and scattered sums add one long word, for which most of the checks fold away. */
NW_INLINE bool adds_long_word(size_t count, nw_type_t type, nw_op_t op)
{
    return count == 1 && op == NW_SUM &&
           (type == NW_DOUBLE || type == NW_INT64 || type == NW_UINT64);
}

/* The operand is copied, since it may also be the result. */
NW_OUT_OF_LINE NW_FLATTEN static nw_result_t issue_long_word(nw_win_t *win, int rank, size_t offset,
                                                             const void *operand, void *result,
                                                             nw_type_t type)
{
    uint64_t copy = 0;
    return issue(win, rank, offset, 1, combination(type, NW_SUM, sizeof copy),
                 operand ? memcpy(&copy, operand, sizeof copy) : NULL, result);
}

NW_OUT_OF_LINE NW_FLATTEN static nw_result_t add_long_word(nw_win_t *win, int rank, size_t offset,
                                                           const void *operand, void *result,
                                                           nw_type_t type)
{
    return operand && nw_win_may_access(win, rank) &&
                   nw_region_try_add(win->region, rank, offset, type, operand, result)
               ? NW_OK
               : issue_long_word(win, rank, offset, operand, result, type);
}

NW_OUT_OF_LINE NW_FLATTEN static nw_result_t issue_combination(nw_win_t *win, int rank,
                                                               size_t offset, const void *operand,
                                                               void *result, size_t count,
                                                               nw_type_t type, nw_op_t op)
{
    return issue(win, rank, offset, count, combination(type, op, nw_type_size(type)), operand,
                 result);
}

NW_OUT_OF_LINE NW_FLATTEN static nw_result_t combine(nw_win_t *win, int rank, size_t offset,
                                                     const void *operand, void *result,
                                                     size_t count, nw_type_t type, nw_op_t op)
{
    const size_t size = count * nw_type_size(type);
    const bool is_short = count <= NW_UPDATE_PIECE && size <= NW_UPDATE_PIECE;
    return is_short && size > sizeof(uint64_t) && operand && !result &&
                   nw_win_may_access(win, rank) &&
                   nw_region_try_combine(win->region, rank, offset, size, nw_combiners[type][op],
                                         operand)
               ? NW_OK
               : issue_combination(win, rank, offset, operand, result, count, type, op);
}

nw_result_t nw_accumulate(nw_win_t *win, int rank, size_t offset, const void *operand, void *result,
                          size_t count, nw_type_t type, nw_op_t op)
{
    if (adds_long_word(count, type, op))
        return add_long_word(win, rank, offset, operand, result, type);
    return (nw_combiner(type, op) ? combine : accumulate_any)(win, rank, offset, operand, result,
                                                              count, type, op);
}

nw_result_t nw_accumulate_scattered(nw_win_t *win, int rank, const nw_layout_t *places,
                                    const void *operand, void *result, nw_type_t type, nw_op_t op)
{
    nw_update_t update;
    if (!describe(type, op, &update))
        return NW_ERR_ARGUMENT;
    if (!nw_win_may_access(win, rank))
        return nw_win_refuse_access(win, rank);
    if (!places || (!operand && op != NW_NO_OP) || places->size % nw_type_size(type) != 0)
        return NW_FAIL(NW_ERR_ARGUMENT,
                       "the operand or the layout is NULL, or the layout splits an element");
    return nw_region_update_scattered(win->region, rank, places, update, operand, result);
}

static nw_result_t check_ranges(const nw_win_t *win, int rank, const nw_win_range_t *ranges,
                                size_t count, nw_access_t access)
{
    if (!nw_win_may_access(win, rank))
        return nw_win_refuse_access(win, rank);
    const bool has_data = access.update.action == NW_ACTION_KEEP ? access.result || !access.is_copy
                                                                 : access.operand != NULL;
    if (count > 0 && !(ranges && has_data))
        return NW_FAIL(NW_ERR_ARGUMENT, "the ranges or the data are NULL");
    size_t sizes = 0;
    for (size_t i = 0; i < count; i++)
        sizes |= ranges[i].size;
    if (sizes % access.update.unit != 0) /* which is a power of two */
        return NW_FAIL(NW_ERR_ARGUMENT, "a range splits an element");
    return NW_OK;
}

static nw_result_t issue_ranges(nw_win_t *win, int rank, const nw_win_range_t *ranges, size_t count,
                                nw_access_t access)
{
    const nw_result_t result = check_ranges(win, rank, ranges, count, access);
    return result == NW_OK ? nw_region_access_ranges(win->region, rank, ranges, count, access)
                           : result;
}

nw_result_t nw_put_ranges(nw_win_t *win, int rank, const nw_win_range_t *ranges, size_t count,
                          const void *data)
{
    return issue_ranges(win, rank, ranges, count, nw_access_of_put(data));
}

nw_result_t nw_get_ranges(nw_win_t *win, int rank, const nw_win_range_t *ranges, size_t count,
                          void *data)
{
    return issue_ranges(win, rank, ranges, count, nw_access_of_get(data));
}

nw_result_t nw_get_ranges_now(nw_win_t *win, int rank, const nw_win_range_t *ranges, size_t count,
                              void *data)
{
    const nw_result_t result = check_ranges(win, rank, ranges, count, nw_access_of_get(data));
    return result == NW_OK ? nw_region_get_ranges_now(win->region, rank, ranges, count, data)
                           : result;
}

nw_result_t nw_accumulate_ranges(nw_win_t *win, int rank, const nw_win_range_t *ranges,
                                 size_t count, const void *operand, void *result, nw_type_t type,
                                 nw_op_t op)
{
    nw_access_t access = {.operand = operand, .result = result};
    return describe(type, op, &access.update) ? issue_ranges(win, rank, ranges, count, access)
                                              : NW_ERR_ARGUMENT;
}

nw_result_t nw_accumulate_custom(nw_win_t *win, int rank, size_t offset, const void *operand,
                                 void *result, size_t count, size_t unit, uint32_t code)
{
    if (!win)
        return nw_win_refuse_null();
    if (!win->region->custom)
        return NW_FAIL(NW_ERR_ARGUMENT, "the window was made without a custom function");
    if (check_unit(unit & ~(size_t)NW_UNIT_HAS_GAPS) != NW_OK)
        return NW_ERR_ARGUMENT;
    const nw_update_t update = {.code = code,
                                .action = NW_ACTION_CUSTOM,
                                .has_gaps = unit & NW_UNIT_HAS_GAPS,
                                .unit = (uint16_t)unit};
    return issue(win, rank, offset, count, update, operand, result);
}

NW_OUT_OF_LINE static nw_result_t fetch_and_op_any(nw_win_t *win, int rank, size_t offset,
                                                   const void *operand, void *result,
                                                   nw_type_t type, nw_op_t op)
{
    uint64_t copy = 0;
    if (operand && op != NW_NO_OP && nw_combiner(type, NW_SUM))
        nw_store(&copy, operand, nw_type_size(type));
    return accumulate_any(win, rank, offset, operand ? &copy : NULL, result, 1, type, op);
}

nw_result_t nw_fetch_and_op(nw_win_t *win, int rank, size_t offset, const void *operand,
                            void *result, nw_type_t type, nw_op_t op)
{
    return adds_long_word(1, type, op)
               ? add_long_word(win, rank, offset, operand, result, type)
               : fetch_and_op_any(win, rank, offset, operand, result, type, op);
}

NW_FLATTEN nw_result_t nw_compare_and_swap(nw_win_t *win, int rank, size_t offset,
                                           const void *expected, const void *desired, void *result,
                                           size_t size)
{
    if (check_unit(size) != NW_OK)
        return NW_ERR_ARGUMENT;
    if (!expected || !desired)
        return NW_FAIL(NW_ERR_ARGUMENT, "an operand of the comparison is NULL");
    char both[2 * NW_UNIT_MAX];
    nw_store(both, expected, size);
    nw_store(both + size, desired, size);
    const nw_update_t update = {.action = NW_ACTION_COMPARE, .unit = (uint16_t)size};
    return issue(win, rank, offset, 1, update, both, result);
}
