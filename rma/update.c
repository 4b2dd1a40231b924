#include "rma/update.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/reduce.h"
#include "rma/departure.h"
#include "rma/origin.h"
#include "rma/path.h"

enum {
    SPINS_BETWEEN_POLLS = 64,
};

/* Longer than the guard is held, unless the holder loses its CPU. */
static const uint64_t longest_pause = 50 * NW_MICROSECOND;

/* An update, or what is left of it. */
typedef struct work {
    nw_update_t update;
    const char *operand;
    char *result;
    size_t done;
    size_t size;
    const struct iovec *block; /* the next one, for NW_WAY_VECTORED */
    size_t within;             /* how much of it is done */
} work_t;

NW_INLINE bool try_guard(const nw_win_t *win, nw_control_t *control)
{
    uint32_t nobody = 0;
    /* Pairs with the release in nw_guard_leave: the last update is visible. */
    return atomic_compare_exchange_strong_explicit(&control->guard, &nobody,
                                                   (uint32_t)win->rank + 1, memory_order_acquire,
                                                   memory_order_relaxed);
}

bool nw_guard_is_lost(const nw_win_t *win, const nw_control_t *control)
{
    const uint32_t holder = control->guard;
    return holder != 0 && nw_member_is_gone(&win->members[holder - 1]) && control->guard == holder;
}

bool nw_guard_insist(const nw_win_t *win)
{
    nw_control_t *control = win->control;
    bool is_taken = try_guard(win, control);
    if (!is_taken && !atomic_load_explicit(&control->is_guard_wanted, memory_order_relaxed)) {
        atomic_store_explicit(&control->is_guard_wanted, true, memory_order_relaxed);
        for (const uint64_t end = nw_clock_now() + longest_pause;
             !is_taken && nw_clock_now() < end;)
            is_taken = control->guard == 0 && try_guard(win, control);
    }
    atomic_store_explicit(&control->is_guard_wanted, !is_taken, memory_order_relaxed);
    return is_taken;
}

NW_COLD static void give_way(const nw_control_t *control)
{
    const uint64_t end = nw_clock_now() + longest_pause;
    while (control->is_guard_wanted && nw_clock_now() < end)
        continue;
}

/* It is held so briefly that nobody sleeps for it. Its holder may be stopped all the same, so all
 * other work goes on meanwhile. */
static nw_result_t enter_guard(nw_win_t *win, nw_control_t *control)
{
    while (NW_UNLIKELY(!try_guard(win, control))) {
        for (unsigned spins = 1; atomic_load_explicit(&control->guard, memory_order_relaxed) != 0;
             spins++) {
            if (spins % SPINS_BETWEEN_POLLS != 0)
                continue;
            if (nw_guard_is_lost(win, control))
                return nw_win_blame(win);
            nw_progress();
        }
    }
    return NW_OK;
}

bool nw_update_apply(const nw_win_t *win, nw_update_t update, void *place, const void *operand,
                     void *earlier, size_t size)
{
    if (earlier)
        nw_store(earlier, place, size);
    switch ((nw_action_t)update.action) {
    case NW_ACTION_COMBINE:
        nw_combiners[update.code & UINT8_MAX][update.code >> CHAR_BIT](place, place, operand, size);
        break;
    case NW_ACTION_REPLACE:
        nw_store(place, operand, size);
        break;
    case NW_ACTION_COMPARE:
        if (memcmp(place, operand, size) != 0)
            return false;
        nw_store(place, (const char *)operand + size, size);
        break;
    case NW_ACTION_CUSTOM:
        win->custom(update.code, place, operand, size);
        break;
    case NW_ACTION_KEEP:
        return false;
    }
    return true;
}

static size_t next_piece(const work_t *work)
{
    const size_t left = work->size - work->done;
    const size_t most = NW_UPDATE_PIECE;
    return left <= most ? left : most - most % work->update.unit;
}

static void advance(work_t *work, size_t size)
{
    work->done += size;
    if (work->update.action != NW_ACTION_KEEP)
        work->operand += size;
    if (work->result)
        work->result += size;
}

NW_OUT_OF_LINE static bool update_a_copy(const nw_win_t *win, const nw_path_t *path,
                                         const work_t *work, size_t size)
{
    alignas(NW_CACHE_LINE) char copy[NW_UPDATE_PIECE];
    const bool needs_earlier = work->result || work->update.action != NW_ACTION_REPLACE;
    if (needs_earlier && !nw_path_read(path, work->done, copy, size))
        return false;
    /* Writing back what a failed comparison has read would undo a put made since. */
    const bool has_stored =
        nw_update_apply(win, work->update, copy, work->operand, work->result, size);
    return !has_stored || nw_path_write(path, work->done, copy, size);
}

/* Block by block and in place, so that a place that comes twice is updated twice. */
NW_OUT_OF_LINE static void update_blocks(const nw_win_t *win, work_t *work, size_t size)
{
    work_t rest = *work;
    for (const size_t end = rest.done + size; rest.done < end;) {
        const size_t step = nw_min_size(rest.block->iov_len - rest.within, end - rest.done);
        if (step > 0)
            nw_update_apply(win, rest.update, (char *)rest.block->iov_base + rest.within,
                            rest.operand, rest.result, step);
        advance(&rest, step);
        rest.within += step;
        if (rest.within == rest.block->iov_len) {
            rest.block++;
            rest.within = 0;
        }
    }
    work->block = rest.block;
    work->within = rest.within;
}

/* Leaves the rest of the work undone if the transport fails. */
NW_INLINE nw_result_t update_directly(nw_win_t *win, const nw_path_t *path, work_t *work)
{
    nw_control_t *control = path->target->control;
    while (work->done < work->size) {
        const size_t size = next_piece(work);
        const nw_result_t result = enter_guard(win, control);
        if (result != NW_OK)
            return result;
        bool is_done = true;
        if (path->way == NW_WAY_MAPPED)
            nw_update_apply(win, work->update, path->place + work->done, work->operand,
                            work->result, size);
        else if (path->way == NW_WAY_VECTORED)
            update_blocks(win, work, size);
        else
            is_done = update_a_copy(win, path, work, size);
        nw_guard_leave(control);
        if (NW_UNLIKELY(atomic_load_explicit(&control->is_guard_wanted, memory_order_relaxed)) &&
            control != win->control)
            give_way(control);
        if (!is_done)
            break;
        advance(work, size);
    }
    if (win->is_heap)
        nw_member_nudge(path->target);
    return NW_OK;
}

static nw_result_t update(nw_win_t *win, int rank, size_t offset, size_t count, work_t *work)
{
    if (count > 0 && !work->operand && work->update.action != NW_ACTION_KEEP)
        return NW_FAIL(NW_ERR_ARGUMENT, "the operand is NULL");
    if (__builtin_mul_overflow(count, work->update.unit, &work->size))
        work->size = SIZE_MAX;
    nw_path_t path;
    nw_result_t result = nw_path_find(win, rank, offset, work->size, true, &path);
    if (result != NW_OK)
        return result;
    nw_count_one_sided();
    if (path.way != NW_WAY_COMMANDS)
        result = update_directly(win, &path, work);
    while (result == NW_OK && work->done < work->size) {
        nw_command_t command = {.kind = work->result ? NW_COMMAND_FETCH : NW_COMMAND_UPDATE,
                                .size = (uint32_t)next_piece(work),
                                .offset = offset + work->done,
                                .update = work->update};
        result = nw_origin_send(win, path.target, &command, work->operand, work->result);
        advance(work, command.size);
    }
    return result;
}

static nw_result_t check_unit(size_t unit)
{
    if (unit == 0 || unit > NW_UNIT_MAX)
        return NW_FAIL(NW_ERR_ARGUMENT, "an element has 1 to %d bytes, not %zu", NW_UNIT_MAX, unit);
    return NW_OK;
}

NW_INLINE nw_result_t describe(nw_type_t type, nw_op_t op, nw_update_t *update)
{
    const bool combines = op != NW_REPLACE && op != NW_NO_OP;
    if (!nw_combiner(type, combines ? op : NW_SUM)) {
        nw_combiner_refuse(type, combines ? op : NW_SUM);
        return NW_ERR_ARGUMENT;
    }
    *update = (nw_update_t){type | op << CHAR_BIT, NW_ACTION_COMBINE, (uint16_t)nw_type_size(type)};
    if (!combines)
        update->action = op == NW_REPLACE ? NW_ACTION_REPLACE : NW_ACTION_KEEP;
    return NW_OK;
}

nw_result_t nw_accumulate(nw_win_t *win, int rank, size_t offset, const void *operand, void *result,
                          size_t count, nw_type_t type, nw_op_t op)
{
    work_t work = {.operand = operand, .result = result};
    const nw_result_t outcome = describe(type, op, &work.update);
    return outcome == NW_OK ? update(win, rank, offset, count, &work) : outcome;
}

static bool is_vector_of_elements(const nw_layout_t *places, size_t unit)
{
    if (places->kind != NW_LAYOUT_VECTORED)
        return false;
    size_t lengths = 0;
    const struct iovec *block = places->base;
    for (size_t left = places->size; left > 0; left -= block++->iov_len)
        lengths |= block->iov_len;
    return lengths % unit == 0; /* which is a power of two */
}

nw_result_t nw_accumulate_scattered(nw_win_t *win, int rank, const nw_layout_t *places,
                                    const void *operand, void *result, nw_type_t type, nw_op_t op)
{
    work_t work = {.operand = operand, .result = result};
    nw_path_t path;
    nw_result_t outcome = describe(type, op, &work.update);
    if (outcome == NW_OK)
        outcome = nw_path_find_scattered(win, rank, places, &path);
    if (outcome != NW_OK)
        return outcome;
    if ((!operand && op != NW_NO_OP) || places->size % nw_type_size(type) != 0)
        return NW_FAIL(NW_ERR_ARGUMENT, "the operand is NULL, or the layout splits an element");
    work.size = places->size;
    work.block = places->base;
    if (is_vector_of_elements(places, work.update.unit))
        path.way = NW_WAY_VECTORED;
    nw_count_one_sided();
    return update_directly(win, &path, &work);
}

nw_result_t nw_accumulate_custom(nw_win_t *win, int rank, size_t offset, const void *operand,
                                 void *result, size_t count, size_t unit, uint32_t code)
{
    if (!win)
        return nw_win_refuse_null();
    if (!win->custom)
        return NW_FAIL(NW_ERR_ARGUMENT, "the window was made without a custom function");
    if (check_unit(unit) != NW_OK)
        return NW_ERR_ARGUMENT;
    work_t work = {{code, NW_ACTION_CUSTOM, (uint16_t)unit}, .operand = operand, .result = result};
    return update(win, rank, offset, count, &work);
}

nw_result_t nw_fetch_and_op(nw_win_t *win, int rank, size_t offset, const void *operand,
                            void *result, nw_type_t type, nw_op_t op)
{
    uint64_t copy = 0;
    if (operand && op != NW_NO_OP && nw_combiner(type, NW_SUM))
        nw_store(&copy, operand, nw_type_size(type));
    return nw_accumulate(win, rank, offset, operand ? &copy : NULL, result, 1, type, op);
}

nw_result_t nw_compare_and_swap(nw_win_t *win, int rank, size_t offset, const void *expected,
                                const void *desired, void *result, size_t size)
{
    if (check_unit(size) != NW_OK)
        return NW_ERR_ARGUMENT;
    if (!expected || !desired)
        return NW_FAIL(NW_ERR_ARGUMENT, "an operand of the comparison is NULL");
    char both[2 * NW_UNIT_MAX];
    nw_store(both, expected, size);
    nw_store(both + size, desired, size);
    work_t work = {{0, NW_ACTION_COMPARE, (uint16_t)size}, .operand = both, .result = result};
    return update(win, rank, offset, 1, &work);
}
