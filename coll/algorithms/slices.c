/* Reductions in which every rank shares the work: a reduce-scatter, level by level.
 *
 * Each rank of a group owns one slice of that group's sum. It gets the operands of its slice from
 * those who own the same bytes in the group's parts. So each part's sum leaves it once. An
 * allreduce then sends the slices back down the same way. */
#include "coll/algorithms/algorithms.h"
#include "coll/algorithms/fold.h"

enum {
    /* Segments grow with the ranks, so that slices do not get shorter than this. */
    SHORTEST_SLICE = 2 << 10,
    LONGEST_SEGMENT = 4 << 20,
};

/* The array that a round reduces. */
typedef struct array {
    size_t size;
    size_t grain;         /* slices are multiples of it */
    const size_t *bounds; /* of the whole communicator's slices, unless they are even */
} array_t;

/* The array's slices among the ranks at positions [first, first + count). */
typedef struct cut {
    const array_t *array;
    int first;
    int count;
    size_t grains;
    const size_t *bounds;
} cut_t;

typedef struct range {
    size_t start;
    size_t end;
} range_t;

static cut_t cut_among(const array_t *array, int first, int end)
{
    return (cut_t){array, first, end - first, (array->size + array->grain - 1) / array->grain,
                   NULL};
}

static cut_t cut_of_part(const array_t *array, const nw_level_t *level, int part)
{
    return cut_among(array, level->starts[part], level->starts[part + 1]);
}

static cut_t cut_of_group(const nw_hierarchy_t *hierarchy, const array_t *array, int level)
{
    const nw_level_t *group = &hierarchy->levels[level];
    cut_t cut = cut_among(array, group->starts[0], group->starts[group->count]);
    cut.bounds = level == 0 ? array->bounds : NULL;
    return cut;
}

static size_t start_of(const cut_t *cut, int position)
{
    const size_t index = (size_t)(position - cut->first);
    if (cut->bounds)
        return cut->bounds[index];
    return nw_min_size(index * cut->grains / (size_t)cut->count * cut->array->grain,
                       cut->array->size);
}

static range_t slice_of(const cut_t *cut, int position)
{
    return (range_t){start_of(cut, position), start_of(cut, position + 1)};
}

/* The position whose slice holds that byte. */
static int owner_of(const cut_t *cut, size_t offset)
{
    int low = cut->first;
    for (int high = cut->first + cut->count; high - low > 1;) {
        const int middle = low + (high - low) / 2;
        *(start_of(cut, middle) <= offset ? &low : &high) = middle;
    }
    return low;
}

/* Bytes that have one owner in a group, and one in each of its parts. */
typedef struct piece {
    range_t range;
    int owner;
    int holders[NW_RADIX];
} piece_t;

static int take_owner(const nw_hierarchy_t *hierarchy, const cut_t *cut, range_t *range)
{
    if (cut->count == 1)
        return hierarchy->ranks[cut->first];
    const int position = owner_of(cut, range->start);
    range->end = nw_min_size(range->end, start_of(cut, position + 1));
    return hierarchy->ranks[position];
}

/* One level of the reduction, as this rank takes part in it. */
typedef struct exchange {
    const nw_hierarchy_t *hierarchy;
    const nw_level_t *level;
    cut_t whole;
    cut_t parts[NW_RADIX];
    range_t held;  /* its slice in its part */
    range_t owned; /* and in the group */
} exchange_t;

static void open_exchange(exchange_t *exchange, const nw_hierarchy_t *hierarchy,
                          const array_t *array, int level)
{
    exchange->hierarchy = hierarchy;
    exchange->level = &hierarchy->levels[level];
    exchange->whole = cut_of_group(hierarchy, array, level);
    for (int part = 0; part < exchange->level->count; part++)
        exchange->parts[part] = cut_of_part(array, exchange->level, part);
    const cut_t own_part = cut_of_part(array, exchange->level, exchange->level->own);
    exchange->held = slice_of(&own_part, hierarchy->position);
    exchange->owned = slice_of(&exchange->whole, hierarchy->position);
}

/* Takes the first piece off the range. Returns false if there is none. */
static bool take_piece(const exchange_t *exchange, range_t *range, piece_t *piece)
{
    if (range->start == range->end)
        return false;
    piece->range = *range;
    piece->owner = take_owner(exchange->hierarchy, &exchange->whole, &piece->range);
    for (int part = 0; part < exchange->level->count; part++)
        piece->holders[part] =
            take_owner(exchange->hierarchy, &exchange->parts[part], &piece->range);
    range->start = piece->range.end;
    return true;
}

/* A range of the array, in a span that holds the array from `base` on. */
static nw_span_t within(nw_span_t span, size_t base, range_t range)
{
    return nw_part(span, range.start - base, range.end - range.start);
}

static void reduce_level(nw_schedule_t *schedule, const exchange_t *exchange, nw_span_t held,
                         nw_span_t owned)
{
    piece_t piece = {0};
    for (range_t rest = exchange->held; take_piece(exchange, &rest, &piece);)
        if (piece.owner != exchange->hierarchy->rank)
            nw_plan_share(schedule, piece.owner, within(held, exchange->held.start, piece.range));
    for (range_t rest = exchange->owned; take_piece(exchange, &rest, &piece);)
        nw_plan_fold(schedule, piece.holders, exchange->level->count,
                     within(held, exchange->held.start, piece.range),
                     within(owned, exchange->owned.start, piece.range));
}

static void reduce_scatter(nw_schedule_t *schedule, const array_t *array, nw_span_t operand,
                           nw_span_t own_slice)
{
    /* In place, a lower level has sent the bytes under this rank's slice. Only its whole sum proves
     * that they have been read. */
    const bool is_being_sent = schedule->hierarchy->depth > 1 &&
                               own_slice.layout == operand.layout &&
                               operand.layout != &schedule->scratch;
    exchange_t exchange;
    for (int level = schedule->hierarchy->depth - 1; level >= 0; level--) {
        open_exchange(&exchange, schedule->hierarchy, array, level);
        const size_t size = exchange.owned.end - exchange.owned.start;
        const nw_span_t sum =
            level == 0 && !is_being_sent ? own_slice : nw_plan_scratch(schedule, size);
        reduce_level(schedule, &exchange, operand, sum);
        operand = sum;
    }
    nw_plan_copy(schedule, operand, own_slice);
}

static void spread_level(nw_schedule_t *schedule, const exchange_t *exchange, nw_span_t result)
{
    const int rank = exchange->hierarchy->rank;
    piece_t piece = {0};
    for (range_t rest = exchange->owned; take_piece(exchange, &rest, &piece);)
        for (int part = 0; part < exchange->level->count; part++)
            if (piece.holders[part] != rank)
                nw_plan_multicast(schedule, piece.holders[part], within(result, 0, piece.range));
    for (range_t rest = exchange->held; take_piece(exchange, &rest, &piece);)
        if (piece.owner != rank)
            nw_plan_receive(schedule, piece.owner, within(result, 0, piece.range));
    nw_plan_wait(schedule, NW_STEP_WAIT_RECEIVES);
}

static size_t segment_size(const nw_hierarchy_t *hierarchy)
{
    const size_t size = nw_max_size((size_t)hierarchy->size * SHORTEST_SLICE, NW_LONG_SEGMENT);
    return nw_min_size(size, LONGEST_SEGMENT);
}

/* Slices of whole cache lines, where elements allow it. */
static array_t array_of(const nw_collective_t *call, size_t size)
{
    return (array_t){size, nw_whole_elements(call, NW_CACHE_LINE), NULL};
}

/* This round's part of a reduce or an allreduce. */
typedef struct segment {
    array_t array;
    nw_span_t operand;
    nw_span_t out;
} segment_t;

static segment_t next_segment(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const size_t most = nw_whole_elements(call, segment_size(schedule->hierarchy));
    const size_t offset = nw_plan_segment(schedule, most, nw_operand_of(call).size);
    const nw_span_t operand = nw_part(nw_operand_of(call), offset, most);
    return (segment_t){array_of(call, operand.size), nw_plan_dense_input(schedule, operand),
                       (nw_span_t){&call->out.layout, offset, operand.size}};
}

void nw_allreduce_slices(nw_schedule_t *schedule)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const segment_t segment = next_segment(schedule);
    const cut_t cut = cut_of_group(hierarchy, &segment.array, 0);
    const nw_span_t result = nw_plan_dense_output(schedule, segment.out);
    reduce_scatter(schedule, &segment.array, segment.operand,
                   within(result, 0, slice_of(&cut, hierarchy->position)));
    exchange_t exchange;
    for (int level = 0; level < hierarchy->depth; level++) {
        open_exchange(&exchange, hierarchy, &segment.array, level);
        spread_level(schedule, &exchange, result);
    }
    nw_plan_copy(schedule, result, segment.out);
}

void nw_reduce_slices(nw_schedule_t *schedule)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const int root = schedule->call->root;
    const segment_t segment = next_segment(schedule);
    const cut_t cut = cut_of_group(hierarchy, &segment.array, 0);
    const nw_span_t own = within(segment.out, 0, slice_of(&cut, hierarchy->position));
    const nw_span_t sum = hierarchy->rank == root ? nw_plan_dense_output(schedule, own)
                                                  : nw_plan_scratch(schedule, own.size);
    reduce_scatter(schedule, &segment.array, segment.operand, sum);
    if (hierarchy->rank != root) {
        if (sum.size > 0)
            nw_plan_share(schedule, root, sum);
        return;
    }
    for (int position = 0; position < hierarchy->size; position++) {
        const nw_span_t slice = within(segment.out, 0, slice_of(&cut, position));
        if (position != hierarchy->position && slice.size > 0)
            nw_plan_receive(schedule, hierarchy->ranks[position], slice);
    }
    nw_plan_copy(schedule, sum, own);
}

/* With one level, each block's piece goes from where it lies. */
static void reduce_scatter_flat(nw_schedule_t *schedule, size_t offset, size_t most, nw_span_t sum)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const nw_coll_buffer_t *in = &schedule->call->in;
    for (int i = 1; i < hierarchy->size; i++) {
        const int to = (hierarchy->rank + i) % hierarchy->size;
        const nw_span_t piece = nw_part(nw_block(in, hierarchy->size, to), offset, most);
        if (piece.size > 0)
            nw_plan_share(schedule, to, piece);
    }
    const nw_span_t own = nw_plan_dense_input(
        schedule, nw_part(nw_block(in, hierarchy->size, hierarchy->rank), offset, most));
    if (hierarchy->size == 1)
        nw_plan_copy(schedule, own, sum);
    else if (own.size > 0)
        nw_plan_fold(schedule, hierarchy->ranks, hierarchy->size, own, sum);
}

static void reduce_scatter_packed(nw_schedule_t *schedule, size_t offset, size_t most,
                                  nw_span_t sum)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const nw_coll_buffer_t *in = &schedule->call->in;
    const size_t *bounds = nw_plan_bounds(schedule, in, offset, most);
    if (!bounds)
        return;
    array_t array = array_of(schedule->call, bounds[hierarchy->size]);
    array.bounds = bounds;
    const nw_span_t packed = nw_plan_scratch(schedule, array.size);
    for (int i = 0; i < hierarchy->size; i++)
        nw_plan_copy(schedule,
                     nw_part(nw_block(in, hierarchy->size, hierarchy->ranks[i]), offset, most),
                     within(packed, 0, (range_t){bounds[i], bounds[i + 1]}));
    reduce_scatter(schedule, &array, packed, sum);
}

/* A round takes a piece of every block. In place, its result overwrites only input that this round
 * or an earlier one has taken. */
void nw_reduce_scatter_slices(nw_schedule_t *schedule)
{
    const nw_collective_t *call = schedule->call;
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const nw_block_survey_t blocks = nw_plan_survey(schedule, &call->in);
    const size_t most = nw_whole_elements(call, segment_size(hierarchy) / blocks.unfinished);
    const size_t offset = nw_plan_segment(schedule, most, blocks.largest);
    const nw_span_t out = nw_part(nw_whole(&call->out.layout), offset, most);
    const nw_span_t sum = nw_is_in_place(call) ? nw_plan_scratch(schedule, out.size)
                                               : nw_plan_dense_output(schedule, out);
    if (hierarchy->size == 1 || hierarchy->levels[0].count == hierarchy->size)
        reduce_scatter_flat(schedule, offset, most, sum);
    else
        reduce_scatter_packed(schedule, offset, most, sum);
    if (nw_is_in_place(call))
        nw_plan_wait(schedule, NW_STEP_WAIT_ALL);
    nw_plan_copy(schedule, sum, out);
}
