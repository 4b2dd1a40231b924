/* Reductions in which every rank shares the work: a reduce-scatter, level by level.
 *
 * Each rank of a group owns slices of that group's sum, as coll/algorithms/cut.h says. It gets
 * their operands from those who own the same bytes in the other parts. So each part's sum leaves it
 * once. An allreduce then sends the slices back down the same way. */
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
    size_t grain; /* slices are multiples of it */
    size_t grains;
} array_t;

typedef struct range {
    size_t start;
    size_t end;
} range_t;

/* Who has which bytes of the array: a group's slices, or else the blocks of the call's result. */
typedef struct map {
    int count;
    const array_t *array;
    const nw_slice_t *slices;
    const size_t *bounds; /* block i is bytes [bounds[i], bounds[i + 1]), and goes to ranks[i] */
    const int *ranks;
} map_t;

static map_t map_of_cut(const nw_hierarchy_t *hierarchy, const array_t *array, nw_cut_t cut)
{
    return (map_t){.count = cut.count, .array = array, .slices = hierarchy->slices + cut.first};
}

static size_t end_of(const map_t *map, int index)
{
    if (!map->slices)
        return map->bounds[index + 1];
    const uint64_t grains = (uint64_t)map->slices[index].end * map->array->grains / NW_CUT_WHOLE;
    return nw_min_size(grains * map->array->grain, map->array->size);
}

static int owner_at(const map_t *map, int index)
{
    return map->slices ? map->slices[index].rank : map->ranks[index];
}

/* The owner of the range's first byte. The range ends with that one's slice at the latest. */
static int take_owner(const map_t *map, range_t *range)
{
    if (map->count == 1)
        return owner_at(map, 0);
    int low = -1;
    int high = map->count - 1;
    while (high - low > 1) {
        const int middle = low + (high - low) / 2;
        *(end_of(map, middle) <= range->start ? &low : &high) = middle;
    }
    range->end = nw_min_size(range->end, end_of(map, high));
    return owner_at(map, high);
}

/* Goes through one rank's bytes in a map. */
typedef struct cursor {
    const map_t *map;
    int rank;
    int next;
    range_t rest; /* of the slice before `next` */
    size_t passed;
} cursor_t;

static bool has_more(cursor_t *cursor)
{
    const map_t *map = cursor->map;
    for (; cursor->rest.start == cursor->rest.end && cursor->next < map->count; cursor->next++)
        if (owner_at(map, cursor->next) == cursor->rank)
            cursor->rest = (range_t){cursor->next > 0 ? end_of(map, cursor->next - 1) : 0,
                                     end_of(map, cursor->next)};
    return cursor->rest.start < cursor->rest.end;
}

/* Bytes move from their holders, one in each part, to their owner in the whole. */
typedef struct exchange {
    int rank;
    int count;
    int own; /* this rank's part */
    map_t whole;
    map_t parts[NW_RADIX];
} exchange_t;

static void open_exchange(exchange_t *exchange, const nw_hierarchy_t *hierarchy,
                          const array_t *array, int level)
{
    const nw_level_t *group = &hierarchy->levels[level];
    exchange->rank = hierarchy->rank;
    exchange->count = group->count;
    exchange->own = group->own;
    exchange->whole = map_of_cut(hierarchy, array, group->cut);
    for (int part = 0; part < group->count; part++)
        exchange->parts[part] = map_of_cut(hierarchy, array, group->part_cuts[part]);
}

static cursor_t held_in(const exchange_t *exchange)
{
    return (cursor_t){.map = &exchange->parts[exchange->own], .rank = exchange->rank};
}

static cursor_t owned_in(const exchange_t *exchange)
{
    return (cursor_t){.map = &exchange->whole, .rank = exchange->rank};
}

/* Bytes that have one owner, and one holder in each part. */
typedef struct piece {
    range_t range;
    size_t packed_start; /* among the bytes of its cursor */
    int owner;
    int holders[NW_RADIX];
} piece_t;

/* Returns false if there is none left. */
static bool take_piece(const exchange_t *exchange, cursor_t *cursor, piece_t *piece)
{
    if (!has_more(cursor))
        return false;
    piece->range = cursor->rest;
    piece->packed_start = cursor->passed;
    piece->owner = take_owner(&exchange->whole, &piece->range);
    for (int part = 0; part < exchange->count; part++)
        piece->holders[part] = take_owner(&exchange->parts[part], &piece->range);
    cursor->passed += piece->range.end - piece->range.start;
    cursor->rest.start = piece->range.end;
    return true;
}

/* Room for the whole array, or just for this rank's slices. */
typedef struct store {
    nw_span_t span;
    bool is_packed;
} store_t;

static store_t whole_store(nw_span_t span)
{
    return (store_t){span, false};
}

static store_t scratch_store(nw_schedule_t *schedule, cursor_t cursor)
{
    size_t size = 0;
    for (; has_more(&cursor); cursor.rest.start = cursor.rest.end)
        size += cursor.rest.end - cursor.rest.start;
    return (store_t){nw_plan_scratch(schedule, size), true};
}

static nw_span_t place_of(store_t store, const piece_t *piece)
{
    return nw_part(store.span, store.is_packed ? piece->packed_start : piece->range.start,
                   piece->range.end - piece->range.start);
}

/* This rank's own operand for a piece that it owns, if it has one. Pieces come in order. */
static nw_span_t find_operand(const exchange_t *exchange, cursor_t *cursor, store_t held,
                              const piece_t *owned)
{
    piece_t piece = {0};
    while (owned->holders[exchange->own] == exchange->rank && take_piece(exchange, cursor, &piece))
        if (piece.range.start == owned->range.start)
            return place_of(held, &piece);
    return (nw_span_t){0};
}

static void gather_to_owners(nw_schedule_t *schedule, const exchange_t *exchange, store_t held,
                             store_t owned)
{
    piece_t piece = {0};
    for (cursor_t cursor = held_in(exchange); take_piece(exchange, &cursor, &piece);)
        if (piece.owner != exchange->rank)
            nw_plan_multicast(schedule, piece.owner, place_of(held, &piece));
    cursor_t operands = held_in(exchange);
    for (cursor_t cursor = owned_in(exchange); take_piece(exchange, &cursor, &piece);) {
        const nw_span_t own = find_operand(exchange, &operands, held, &piece);
        if (exchange->count > 1)
            nw_plan_fold_slice(schedule, piece.holders, exchange->count, own,
                               place_of(owned, &piece));
        else if (own.layout)
            nw_plan_copy(schedule, own, place_of(owned, &piece));
        else
            nw_plan_receive(schedule, piece.holders[0], place_of(owned, &piece));
    }
}

/* Reduces all levels but the topmost, and opens the exchange of that one. Returns its operand. */
static store_t reduce_parts(nw_schedule_t *schedule, const array_t *array, nw_span_t operand,
                            exchange_t *exchange)
{
    store_t held = whole_store(operand);
    for (int level = schedule->hierarchy->depth - 1; level > 0; level--) {
        open_exchange(exchange, schedule->hierarchy, array, level);
        const store_t owned = scratch_store(schedule, owned_in(exchange));
        gather_to_owners(schedule, exchange, held, owned);
        held = owned;
    }
    open_exchange(exchange, schedule->hierarchy, array, 0);
    return held;
}

/* The topmost level, and then from the owners of its slices to those of the result's blocks. */
static void reduce_and_deliver(nw_schedule_t *schedule, exchange_t *top, store_t held, map_t blocks,
                               store_t out)
{
    const store_t sum =
        out.is_packed || nw_has_gaps(out.span) ? scratch_store(schedule, owned_in(top)) : out;
    gather_to_owners(schedule, top, held, sum);
    top->count = 1;
    top->own = 0;
    top->parts[0] = top->whole;
    top->whole = blocks;
    gather_to_owners(schedule, top, sum, out);
    nw_plan_wait(schedule, NW_STEP_WAIT_RECEIVES);
}

static void spread_to_holders(nw_schedule_t *schedule, const exchange_t *exchange, store_t result)
{
    piece_t piece = {0};
    for (cursor_t cursor = owned_in(exchange); take_piece(exchange, &cursor, &piece);)
        for (int part = 0; part < exchange->count; part++)
            if (part != exchange->own)
                nw_plan_multicast(schedule, piece.holders[part], place_of(result, &piece));
    for (cursor_t cursor = held_in(exchange); take_piece(exchange, &cursor, &piece);)
        if (piece.owner != exchange->rank)
            nw_plan_receive(schedule, piece.owner, place_of(result, &piece));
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
    const size_t grain = nw_whole_elements(call, NW_CACHE_LINE);
    return (array_t){size, grain, (size + grain - 1) / grain};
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

/* In place, the sums overwrite only bytes that this rank has never sent, since cuts nest. */
void nw_allreduce_slices(nw_schedule_t *schedule)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const segment_t segment = next_segment(schedule);
    const store_t result = whole_store(nw_plan_dense_output(schedule, segment.out));
    exchange_t exchange;
    const store_t held = reduce_parts(schedule, &segment.array, segment.operand, &exchange);
    gather_to_owners(schedule, &exchange, held, result);
    for (int level = 0; level < hierarchy->depth; level++) {
        open_exchange(&exchange, hierarchy, &segment.array, level);
        spread_to_holders(schedule, &exchange, result);
    }
    nw_plan_copy(schedule, result.span, segment.out);
}

void nw_reduce_slices(nw_schedule_t *schedule)
{
    const int root = schedule->call->root;
    const segment_t segment = next_segment(schedule);
    const size_t bounds[] = {0, segment.array.size};
    exchange_t top;
    const store_t held = reduce_parts(schedule, &segment.array, segment.operand, &top);
    reduce_and_deliver(schedule, &top, held, (map_t){.count = 1, .bounds = bounds, .ranks = &root},
                       (store_t){segment.out, .is_packed = schedule->hierarchy->rank != root});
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
            nw_plan_multicast(schedule, to, piece);
    }
    const nw_span_t own = nw_plan_dense_input(
        schedule, nw_part(nw_block(in, hierarchy->size, hierarchy->rank), offset, most));
    if (hierarchy->size == 1)
        nw_plan_copy(schedule, own, sum);
    else if (own.size > 0)
        nw_plan_fold_slice(schedule, hierarchy->ranks, hierarchy->size, own, sum);
}

/* A block's owner saves a hand-over if it takes the topmost operands itself. It does so unless they
 * are long, and over half an array. */
static void reduce_scatter_packed(nw_schedule_t *schedule, size_t offset, size_t most,
                                  nw_span_t sum)
{
    const nw_hierarchy_t *hierarchy = schedule->hierarchy;
    const nw_coll_buffer_t *in = &schedule->call->in;
    const size_t *bounds = nw_plan_bounds(schedule, in, offset, most);
    if (!bounds)
        return;
    const array_t array = array_of(schedule->call, bounds[hierarchy->size]);
    const nw_span_t packed = nw_plan_scratch(schedule, array.size);
    size_t largest = 0;
    for (int i = 0; i < hierarchy->size; i++) {
        const nw_span_t piece =
            nw_part(nw_block(in, hierarchy->size, hierarchy->ranks[i]), offset, most);
        nw_plan_copy(schedule, piece, nw_part(packed, bounds[i], piece.size));
        largest = nw_max_size(largest, piece.size);
    }
    const map_t blocks = {.count = hierarchy->size, .bounds = bounds, .ranks = hierarchy->ranks};
    const store_t out = {sum, .is_packed = true};
    exchange_t top;
    const store_t held = reduce_parts(schedule, &array, packed, &top);
    if (largest * (size_t)top.count > nw_max_size(array.size / 2, NW_SHORT_SEGMENT)) {
        reduce_and_deliver(schedule, &top, held, blocks, out);
    } else {
        top.whole = blocks;
        gather_to_owners(schedule, &top, held, out);
    }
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
