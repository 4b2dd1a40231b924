#include "coll/algorithms/schedule.h"

#include <stdlib.h>

void nw_schedule_destroy(nw_schedule_t *schedule)
{
    free(schedule->steps);
    free(schedule->bounds);
}

NW_OUT_OF_LINE bool nw_schedule_grow(nw_schedule_t *schedule)
{
    const size_t capacity = nw_max_size(2 * schedule->step_capacity, NW_RADIX);
    nw_step_t *steps = reallocarray(schedule->steps, capacity, sizeof *steps);
    schedule->lacks_memory |= !steps;
    if (steps) {
        schedule->steps = steps;
        schedule->step_capacity = capacity;
    }
    return steps;
}

static bool is_followed_by(nw_span_t span, nw_span_t next)
{
    return span.layout == next.layout && span.offset + span.size == next.offset;
}

/* Blocks that lie in a row on both sides take one step. */
static bool extend_copy(nw_step_t *last, nw_span_t from, nw_span_t to)
{
    if (last->kind != NW_STEP_COPY || last->from.size != last->to.size ||
        from.layout == to.layout || !is_followed_by(last->from, from) ||
        !is_followed_by(last->to, to))
        return false;
    last->from.size += from.size;
    last->to.size += to.size;
    return true;
}

void nw_plan_copy(nw_schedule_t *schedule, nw_span_t from, nw_span_t to)
{
    if (nw_is_same_place(from, to) || (from.size == 0 && to.size == 0))
        return;
    if (schedule->step_count == 0 ||
        !extend_copy(&schedule->steps[schedule->step_count - 1], from, to))
        nw_plan(schedule, NW_STEP_COPY, 0, from, to);
}

const size_t *nw_plan_bounds(nw_schedule_t *schedule, const nw_coll_buffer_t *buffer, size_t offset,
                             size_t most)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const size_t count = (size_t)hierarchy->size + 1;
    if (count > schedule->bound_capacity) {
        free(schedule->bounds);
        schedule->bounds = calloc(count, sizeof *schedule->bounds);
        schedule->bound_capacity = schedule->bounds ? count : 0;
    }
    schedule->lacks_memory |= !schedule->bounds;
    for (int i = 0; schedule->bounds && i < hierarchy->size; i++) {
        const nw_span_t block = nw_block(buffer, hierarchy->size, hierarchy->ranks[i]);
        schedule->bounds[i + 1] = schedule->bounds[i] + nw_part(block, offset, most).size;
    }
    return schedule->bounds;
}

nw_block_survey_t nw_plan_survey(const nw_schedule_t *schedule, const nw_coll_buffer_t *buffer)
{
    const int size = schedule->hierarchy->size;
    if (!buffer->blocks)
        return (nw_block_survey_t){nw_block(buffer, size, 0).size, (size_t)size};
    nw_block_survey_t survey = {0};
    for (int rank = 0; rank < size; rank++) {
        survey.largest = nw_max_size(survey.largest, buffer->blocks[rank].size);
        survey.unfinished += buffer->blocks[rank].size > schedule->stage.offset;
    }
    survey.unfinished = nw_max_size(survey.unfinished, 1);
    return survey;
}
