/* Adjacent blocks merge, nested loops fuse, evenly spaced items become a loop, and short loops are
 * unrolled. Each step adds a bounded number of items, so a program is as long as the type's
 * description, however many elements that names. */
#include "mpi/datatype_builder.h"

#include "base/compiler.h"
#include "mpi/datatype_list.h"
#include "mpi/spare.h"

enum {
    /* A loop or list of at most this many items costs more to enter than to spell out. */
    MOST_UNROLLED = 8,
    /* A longer list is taken for an indexed type, and a shorter one for a struct. */
    MOST_FIELDS = 16,
    /* Short blocks of mixed sizes mispredict a branch each, which costs more than a few moves. */
    MOST_UNITS_PER_BLOCK = 4,
    LARGEST_SPLIT_UNIT = 32,
    FIRST_CAPACITY = 16,
};

static const nw_mpi_loop_t nothing = {.count = 1};

static bool is_block(const nw_mpi_loop_t *loop)
{
    return loop->count == 1 && !loop->list;
}

static nw_mpi_loop_t block_at(const nw_mpi_sequence_t *sequence, size_t index)
{
    return nw_mpi_block(sequence->entries[index].offset, sequence->entries[index].size);
}

static nw_mpi_loop_t item_at(const nw_mpi_sequence_t *sequence, size_t index)
{
    const nw_mpi_entry_t entry = sequence->entries[index];
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an entry of size 0 has its loop
    return entry.size > 0 ? block_at(sequence, index) : sequence->loops[entry.offset];
}

static void free_sequence(const nw_mpi_sequence_t *sequence)
{
    nw_mpi_give_back_memory(sequence->entries);
    free(sequence->loops);
}

/* An array with room for one more, if the builder has not failed. It doubles when it is full. */
static void *grown(nw_mpi_builder_t *builder, void *array, size_t length, size_t item_size)
{
    const bool is_full = length == 0 || (length >= FIRST_CAPACITY && (length & (length - 1)) == 0);
    if (!is_full || builder->has_failed)
        return array;
    void *larger = realloc(array, nw_max_size(2 * length, FIRST_CAPACITY) * item_size);
    builder->has_failed = !larger;
    return larger ? larger : array;
}

nw_mpi_sequence_t nw_mpi_sequence_for(nw_mpi_builder_t *builder, size_t length)
{
    size_t reserved = FIRST_CAPACITY; /* it stays a length at which `grown` doubles */
    while (reserved < length)
        reserved *= 2;
    nw_mpi_entry_t *const entries = nw_mpi_take_memory(reserved * sizeof *entries);
    builder->has_failed |= !entries;
    return (nw_mpi_sequence_t){.entries = entries, .reserved = entries ? reserved : 0};
}

NW_INLINE void push(nw_mpi_builder_t *builder, nw_mpi_sequence_t *sequence, nw_mpi_loop_t item)
{
    nw_mpi_entry_t entry = {item.offset, item.size};
    if (!is_block(&item)) {
        sequence->loops = grown(builder, sequence->loops, sequence->loop_count, sizeof item);
        if (builder->has_failed)
            return;
        entry = (nw_mpi_entry_t){(ptrdiff_t)sequence->loop_count, 0};
        sequence->loops[sequence->loop_count++] = item;
    } else if (sequence->length > 0) {
        nw_mpi_entry_t *last = &sequence->entries[sequence->length - 1];
        if (last->size > 0 && last->offset + (ptrdiff_t)last->size == item.offset) {
            last->size += item.size;
            return;
        }
    }
    if (sequence->length >= sequence->reserved)
        sequence->entries = grown(builder, sequence->entries, sequence->length, sizeof entry);
    if (!builder->has_failed)
        sequence->entries[sequence->length++] = entry;
}

static size_t items_in_round(const nw_mpi_loop_t *loop)
{
    return loop->list ? loop->list->length : 1;
}

static bool is_unrolled(const nw_mpi_loop_t *loop)
{
    return loop->count * items_in_round(loop) <= MOST_UNROLLED &&
           !(loop->list && loop->list->kind == NW_MPI_LOOPS);
}

void nw_mpi_append(nw_mpi_builder_t *builder, nw_mpi_sequence_t *sequence, nw_mpi_loop_t loop)
{
    if (loop.size == 0)
        return;
    if (!is_unrolled(&loop)) {
        push(builder, sequence, loop);
        return;
    }
    const size_t length = items_in_round(&loop);
    for (size_t round = 0; round < loop.count; round++)
        for (size_t i = 0; i < length; i++)
            push(builder, sequence,
                 nw_mpi_shift(loop.list ? nw_mpi_item(loop.list, i) : nw_mpi_block(0, loop.size),
                              loop.offset + (ptrdiff_t)round * loop.stride));
}

static size_t greatest_common_divisor(size_t a, size_t b)
{
    while (b != 0) {
        const size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Items are known to be disjoint only if each lies beyond all before it. */
static nw_mpi_bounds_t joint_bounds(nw_mpi_bounds_t a, nw_mpi_bounds_t b)
{
    return (nw_mpi_bounds_t){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high,
                             a.is_disjoint && b.is_disjoint &&
                                 (b.low >= a.high || b.high <= a.low)};
}

/* Without a division, which would take longer than all else that an item needs. */
static bool is_surely_multiple(size_t size, size_t unit)
{
    return size == unit || ((size | unit) & (unit - 1)) == 0;
}

/* The list that suits a sequence, without its arrays. */
NW_INLINE nw_mpi_list_t plan_list(const nw_mpi_sequence_t *sequence, bool has_loops, size_t *size)
{
    const size_t length = sequence->length;
    nw_mpi_list_t list = {has_loops ? NW_MPI_LOOPS : NW_MPI_BLOCKS, .length = length};
    size_t total = 0;
    for (size_t i = 0; i < length; i++) {
        const nw_mpi_loop_t item = has_loops ? item_at(sequence, i) : block_at(sequence, i);
        const nw_mpi_bounds_t bounds = nw_mpi_bounds(&item);
        list.bounds = i > 0 ? joint_bounds(list.bounds, bounds) : bounds;
        if (!is_surely_multiple(item.size, list.unit))
            list.unit = greatest_common_divisor(item.size, list.unit);
        total += item.count * item.size;
    }
    *size = total;
    const size_t most = list.unit <= LARGEST_SPLIT_UNIT ? MOST_UNITS_PER_BLOCK * length : length;
    if (list.kind == NW_MPI_BLOCKS && length > MOST_FIELDS && *size <= most * list.unit) {
        list.kind = NW_MPI_UNITS;
        list.length = *size / list.unit;
    }
    return list;
}

static nw_mpi_list_t *allocate_list(nw_mpi_builder_t *builder, nw_mpi_list_t plan)
{
    const size_t starts = plan.kind == NW_MPI_UNITS ? 0 : plan.length + 1;
    const size_t item_size = plan.kind == NW_MPI_LOOPS ? sizeof *plan.loops : sizeof *plan.offsets;
    nw_mpi_list_t *list =
        nw_mpi_take_memory(sizeof plan + starts * sizeof(size_t) + plan.length * item_size);
    if (!list)
        return NULL;
    *list = plan;
    list->starts = (void *)(list + 1);
    list->offsets = (void *)(list->starts + starts);
    list->loops = (void *)(list->starts + starts);
    list->next = builder->lists;
    builder->lists = list;
    return list;
}

static void fill_units(nw_mpi_list_t *list, const nw_mpi_sequence_t *sequence)
{
    const size_t unit = list->unit;
    const size_t length = sequence->length;
    ptrdiff_t *offset = list->offsets;
    for (size_t i = 0; i < length; i++) {
        const nw_mpi_entry_t block = sequence->entries[i];
        for (size_t done = 0; done < block.size; done += unit)
            *offset++ = block.offset + (ptrdiff_t)done;
    }
}

static void fill_items(nw_mpi_list_t *list, const nw_mpi_sequence_t *sequence)
{
    list->starts[0] = 0;
    for (size_t i = 0; i < sequence->length; i++) {
        const nw_mpi_loop_t item = item_at(sequence, i);
        list->starts[i + 1] = list->starts[i] + item.count * item.size;
        if (list->kind == NW_MPI_LOOPS)
            list->loops[i] = item;
        else
            list->offsets[i] = item.offset;
    }
}

/* One round of a new list. */
static NW_OUT_OF_LINE nw_mpi_loop_t make_list(nw_mpi_builder_t *builder,
                                              const nw_mpi_sequence_t *sequence)
{
    size_t size = 0;
    const nw_mpi_list_t plan =
        sequence->loops ? plan_list(sequence, true, &size) : plan_list(sequence, false, &size);
    nw_mpi_list_t *list = sequence->length > 0 ? allocate_list(builder, plan) : NULL;
    if (!list) {
        builder->has_failed = true;
        return nothing;
    }
    if (list->kind == NW_MPI_UNITS)
        fill_units(list, sequence);
    else
        fill_items(list, sequence);
    return (nw_mpi_loop_t){.count = 1, .size = size, .list = list};
}

/* The column of a matrix stays a loop however short it is, since columns are copied together. */
static NW_OUT_OF_LINE nw_mpi_loop_t enclose(nw_mpi_builder_t *builder, nw_mpi_loop_t loop,
                                            ptrdiff_t period)
{
    const bool is_column =
        !loop.list && labs(period) <= NW_MPI_WIDEST_COLUMN && labs(period) < labs(loop.stride);
    nw_mpi_entry_t entries[MOST_UNROLLED];
    nw_mpi_sequence_t body = {.entries = entries, .reserved = MOST_UNROLLED};
    if (is_column || !is_unrolled(&loop)) {
        entries[body.length++] = (nw_mpi_entry_t){0};
        body.loops = &loop;
    } else {
        nw_mpi_append(builder, &body, loop);
    }
    return make_list(builder, &body);
}

/* The same data as a loop that, if it went on, would begin again `period` bytes further. */
static nw_mpi_loop_t with_period(nw_mpi_builder_t *builder, nw_mpi_loop_t loop, ptrdiff_t period)
{
    if (loop.count > 1 && (ptrdiff_t)loop.count * loop.stride != period)
        loop = enclose(builder, loop, period);
    if (loop.count == 1)
        loop.stride = period;
    return loop;
}

nw_mpi_loop_t nw_mpi_repeat(nw_mpi_builder_t *builder, nw_mpi_loop_t loop, size_t count,
                            ptrdiff_t stride)
{
    if (count == 0 || loop.size == 0)
        return nothing;
    if (count == 1)
        return loop;
    loop = with_period(builder, loop, stride);
    loop.count *= count;
    if (!loop.list && loop.stride == (ptrdiff_t)loop.size)
        return nw_mpi_block(loop.offset, loop.count * loop.size);
    return loop;
}

static ptrdiff_t spacing(const nw_mpi_sequence_t *sequence)
{
    return sequence->length > 1 ? item_at(sequence, 1).offset - item_at(sequence, 0).offset : 0;
}

/* Whether the items are alike and evenly spaced. */
static bool is_regular(const nw_mpi_sequence_t *sequence)
{
    for (size_t i = 1; i < sequence->length; i++) {
        const nw_mpi_loop_t a = item_at(sequence, i - 1);
        const nw_mpi_loop_t b = item_at(sequence, i);
        if (a.count != b.count || a.stride != b.stride || a.size != b.size || a.list != b.list ||
            b.offset - a.offset != spacing(sequence))
            return false;
    }
    return true;
}

nw_mpi_loop_t nw_mpi_join(nw_mpi_builder_t *builder, nw_mpi_sequence_t *sequence)
{
    const nw_mpi_loop_t loop =
        sequence->length == 0 ? nothing
        : is_regular(sequence)
            ? nw_mpi_repeat(builder, item_at(sequence, 0), sequence->length, spacing(sequence))
            : make_list(builder, sequence);
    free_sequence(sequence);
    return loop;
}

/* Programs make long indexed types for a single message, and their elements seldom have gaps. */
static nw_mpi_sequence_t index_blocks(nw_mpi_builder_t *builder, nw_mpi_loop_t element,
                                      nw_mpi_index_t index)
{
    nw_mpi_sequence_t sequence = nw_mpi_sequence_for(builder, index.count);
    nw_mpi_entry_t *const entries = sequence.entries;
    size_t length = 0;
    ptrdiff_t end = 0;
    for (size_t i = 0; entries && i < index.count; i++) {
        const size_t size = (size_t)index.lengths[i * index.length_step] * element.size;
        const ptrdiff_t offset = element.offset + index.displacements[i] * index.unit;
        if (size == 0)
            continue;
        if (offset == end && length > 0)
            entries[length - 1].size += size;
        else
            entries[length++] = (nw_mpi_entry_t){offset, size};
        end = offset + (ptrdiff_t)size;
    }
    sequence.length = length;
    return sequence;
}

static nw_mpi_sequence_t index_loops(nw_mpi_builder_t *builder, nw_mpi_loop_t element,
                                     ptrdiff_t extent, nw_mpi_index_t index)
{
    nw_mpi_sequence_t sequence = {0};
    nw_mpi_loop_t block = {0};
    for (size_t i = 0; i < index.count; i++) {
        const int64_t *length = &index.lengths[i * index.length_step];
        if (i == 0 || *length != *(length - index.length_step))
            block = nw_mpi_repeat(builder, element, (size_t)*length, extent);
        nw_mpi_append(builder, &sequence, nw_mpi_shift(block, index.displacements[i] * index.unit));
    }
    return sequence;
}

nw_mpi_loop_t nw_mpi_join_indexed(nw_mpi_builder_t *builder, nw_mpi_loop_t element,
                                  ptrdiff_t extent, nw_mpi_index_t index)
{
    nw_mpi_sequence_t sequence = is_block(&element) && (ptrdiff_t)element.size == extent
                                     ? index_blocks(builder, element, index)
                                     : index_loops(builder, element, extent, index);
    return nw_mpi_join(builder, &sequence);
}

static void free_lists(nw_mpi_list_t *list)
{
    while (list) {
        nw_mpi_list_t *next = list->next;
        nw_mpi_give_back_memory(list);
        list = next;
    }
}

nw_mpi_type_t *nw_mpi_build(nw_mpi_builder_t *builder, nw_mpi_loop_t loop, ptrdiff_t extent)
{
    if (loop.size == 0)
        loop = nothing;
    const nw_mpi_loop_t array = with_period(builder, loop, extent);
    nw_mpi_type_t *type = builder->has_failed ? NULL : malloc(sizeof *type);
    if (!type) {
        free_lists(builder->lists);
        return NULL;
    }
    const nw_mpi_bounds_t bounds = nw_mpi_bounds(&loop);
    *type = (nw_mpi_type_t){
        .size = loop.count * loop.size,
        .extent = extent,
        .first = bounds.low,
        .span = (size_t)(bounds.high - bounds.low),
        .is_one_block = is_block(&loop),
        .is_dense = is_block(&loop) && (loop.size == 0 || (ptrdiff_t)loop.size == extent),
        .element = loop,
        .array = array,
        .lists = builder->lists,
    };
    return type;
}

void nw_mpi_type_free(nw_mpi_type_t *type)
{
    if (type)
        free_lists(type->lists);
    free(type);
}
