/* Runs a type's program. A range of bytes is a ragged head, whole rounds, and a ragged tail. The
 * ragged ends are found by division and binary search, and all between them takes a tight loop. */
#include "mpi/datatype.h"

#include "base/compiler.h"
#include "base/copy.h"
#include "mpi/datatype_list.h"

#include <string.h>

enum {
    LARGEST_MOVE = 32,
    /* From this size on, a block is worth a call to the library's copy kernels. */
    LONG_BLOCK = 256,
    /* The same for a block on its own. Beyond it, memcpy may pick slow string instructions. */
    LONG_LONE_BLOCK = 2 << 10,
    /* A tile of structs stays in the first-level cache while each of its fields is copied. */
    TILE_SIZE = 4 << 10,
    FEWEST_TILE_ROUNDS = 4,
    COLUMNS_AT_ONCE = 8,
};

/* The packed side of a copy. */
typedef struct stream {
    char *packed;
    bool is_packing;
} stream_t;

/* `count` places, `stride` bytes apart. */
typedef struct places {
    uintptr_t first;
    size_t count;
    ptrdiff_t stride;
} places_t;

static uintptr_t place_at(places_t places, size_t index)
{
    return places.first + index * (uintptr_t)places.stride;
}

static stream_t after(stream_t stream, size_t size)
{
    return (stream_t){stream.packed + size, stream.is_packing};
}

static NW_OUT_OF_LINE void copy_layout(stream_t stream, places_t places, size_t size)
{
    const nw_layout_t layout =
        nw_layout_strided(nw_mpi_at(places.first, 0), places.count, size, places.stride);
    if (stream.is_packing)
        nw_layout_pack(&layout, 0, stream.packed, layout.size);
    else
        nw_layout_unpack(&layout, 0, stream.packed, layout.size);
}

/* Copies with moves of a constant `width`, of which the last may overlap the one before. Only the
 * widest may need more than two. */
NW_INLINE void move(char *to, const char *from, size_t size, size_t width)
{
    memcpy(to, from, width);
    for (size_t done = width; width == LARGEST_MOVE && done + width < size; done += width)
        memcpy(to + done, from + done, width);
    if (!__builtin_constant_p(size) || size != width)
        memcpy(to + size - width, from + size - width, width);
}

/* Expands `loop(..., size, width)` for each class of size, so that no loop branches on it. */
#define BY_SIZE(size, loop, ...)                                      \
    ((size) == 8              ? loop(__VA_ARGS__, 8, 8)               \
     : (size) == 4            ? loop(__VA_ARGS__, 4, 4)               \
     : (size) == 16           ? loop(__VA_ARGS__, 16, 16)             \
     : (size) >= LARGEST_MOVE ? loop(__VA_ARGS__, size, LARGEST_MOVE) \
     : (size) > 16            ? loop(__VA_ARGS__, size, 16)           \
     : (size) > 8             ? loop(__VA_ARGS__, size, 8)            \
     : (size) > 4             ? loop(__VA_ARGS__, size, 4)            \
     : (size) > 1             ? loop(__VA_ARGS__, size, 2)            \
                              : loop(__VA_ARGS__, 1, 1))

NW_INLINE void copy_block(stream_t stream, uintptr_t place, size_t size)
{
    char *const to = stream.is_packing ? stream.packed : nw_mpi_at(place, 0);
    const char *const from = stream.is_packing ? nw_mpi_at(place, 0) : stream.packed;
    if (size <= NW_CACHE_LINE)
        nw_copy_short(to, from, size);
    else if (size <= LONG_LONE_BLOCK)
        memcpy(to, from, size);
    else
        copy_layout(stream, (places_t){place, 1, 0}, size);
}

NW_INLINE void move_strided(places_t to, places_t from, size_t size, size_t width)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < to.count; i++)
        move(nw_mpi_at(place_at(to, i), 0), nw_mpi_at(place_at(from, i), 0), size, width);
}

/* A block at each place, and every `step` bytes of the stream. */
NW_INLINE void copy_strided(stream_t stream, size_t step, places_t places, size_t size)
{
    const places_t packed = {(uintptr_t)stream.packed, places.count, (ptrdiff_t)step};
    const places_t to = stream.is_packing ? packed : places;
    const places_t from = stream.is_packing ? places : packed;
    BY_SIZE(size, move_strided, to, from);
}

NW_INLINE void move_units(stream_t stream, uintptr_t base, const ptrdiff_t *offsets, size_t count,
                          size_t size, size_t width)
{
    if (stream.is_packing)
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            move(stream.packed + i * size, nw_mpi_at(base, offsets[i]), size, width);
    else
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            move(nw_mpi_at(base, offsets[i]), stream.packed + i * size, size, width);
}

static void copy_units(stream_t stream, uintptr_t base, const ptrdiff_t *offsets, size_t count,
                       size_t size)
{
    if (size < LONG_BLOCK)
        BY_SIZE(size, move_units, stream, base, offsets, count);
    else
        for (size_t i = 0; i < count; i++)
            copy_block(after(stream, i * size), base + (uintptr_t)offsets[i], size);
}

static void copy_blocks(stream_t stream, uintptr_t base, const ptrdiff_t *offsets,
                        const size_t *starts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const size_t size = starts[i + 1] - starts[i];
        copy_block(stream, base + (uintptr_t)offsets[i], size);
        stream.packed += size;
    }
}

/* An array of structs goes field by field, so that each is a strided copy of one size. */
static void copy_tiles(stream_t stream, const nw_mpi_list_t *list, places_t places, size_t rounds)
{
    const size_t size = list->starts[list->length];
    for (size_t done = 0; done < places.count; done += rounds)
        for (size_t i = 0; i < list->length; i++) {
            const places_t fields = {place_at(places, done) + (uintptr_t)list->offsets[i],
                                     nw_min_size(rounds, places.count - done), places.stride};
            copy_strided(after(stream, done * size + list->starts[i]), size, fields,
                         list->starts[i + 1] - list->starts[i]);
        }
}

/* The rounds in a tile, or 0. Tiles change the order of the copies, so rounds must not overlap. */
static size_t tile_rounds(const nw_mpi_list_t *list, places_t places)
{
    const ptrdiff_t step = labs(places.stride);
    if (list->kind != NW_MPI_BLOCKS || places.count < FEWEST_TILE_ROUNDS ||
        step < list->bounds.high - list->bounds.low || step > TILE_SIZE / FEWEST_TILE_ROUNDS)
        return 0;
    return (size_t)(TILE_SIZE / step);
}

/* The column, if the rounds are the columns of a matrix that each take a part of a cache line. */
static const nw_mpi_loop_t *column_of(const nw_mpi_list_t *list, places_t places)
{
    if (list->kind != NW_MPI_LOOPS || list->length > 1 || list->loops->list ||
        places.count < FEWEST_TILE_ROUNDS)
        return NULL;
    const size_t step = (size_t)labs(places.stride);
    return step >= list->loops->size && step <= NW_MPI_WIDEST_COLUMN &&
                   places.count * step <= (size_t)labs(list->loops->stride)
               ? list->loops
               : NULL;
}

NW_INLINE void move_rows(stream_t stream, const nw_mpi_loop_t *column, places_t row, size_t size,
                         size_t width)
{
    const nw_mpi_loop_t rows = *column;
    places_t packed = {(uintptr_t)stream.packed, row.count, (ptrdiff_t)(rows.count * size)};
    for (size_t i = 0; i < rows.count; i++) {
        move_strided(stream.is_packing ? packed : row, stream.is_packing ? row : packed, size,
                     width);
        packed.first += size;
        row.first += (uintptr_t)rows.stride;
    }
}

/* Element j of row i goes to element i of row j, two by two. The counts are even. */
static void transpose_words(places_t to, places_t from)
{
    typedef uint64_t pair_t
        __attribute__((vector_size(2 * sizeof(uint64_t)), aligned(1), may_alias));
    for (size_t i = 0; i < from.count; i += 2)
#pragma GCC unroll 4
        for (size_t j = 0; j < to.count; j += 2) {
            const pair_t upper = ((const pair_t *)nw_mpi_at(place_at(from, i), 0))[j / 2];
            const pair_t lower = ((const pair_t *)nw_mpi_at(place_at(from, i + 1), 0))[j / 2];
            ((pair_t *)nw_mpi_at(place_at(to, j), 0))[i / 2] = (pair_t){upper[0], lower[0]};
            ((pair_t *)nw_mpi_at(place_at(to, j + 1), 0))[i / 2] = (pair_t){upper[1], lower[1]};
        }
}

/* A transposition takes a few columns at a time, row by row, so that it fetches each line once. */
static void copy_columns(stream_t stream, const nw_mpi_loop_t *column, places_t places)
{
    for (size_t done = 0; done < places.count; done += COLUMNS_AT_ONCE) {
        const places_t row = {place_at(places, done) + (uintptr_t)column->offset,
                              nw_min_size(COLUMNS_AT_ONCE, places.count - done), places.stride};
        const stream_t part = after(stream, done * column->count * column->size);
        const places_t rows = {row.first, column->count, column->stride};
        const places_t packed = {(uintptr_t)part.packed, row.count,
                                 (ptrdiff_t)(column->count * column->size)};
        if (column->size == sizeof(uint64_t) && row.stride == sizeof(uint64_t) &&
            (rows.count | row.count) % 2 == 0)
            transpose_words(stream.is_packing ? packed : rows, stream.is_packing ? rows : packed);
        else
            BY_SIZE(column->size, move_rows, part, column, row);
    }
}

// NOLINTBEGIN(misc-no-recursion): as deep as the type's nesting
static void copy_rounds(stream_t stream, const nw_mpi_loop_t *loop, uintptr_t first, size_t count);
static void copy_range(stream_t stream, const nw_mpi_loop_t *loop, uintptr_t base, size_t skip,
                       size_t size);

static void copy_items(stream_t stream, const nw_mpi_list_t *list, uintptr_t base, size_t first,
                       size_t end)
{
    if (list->kind == NW_MPI_UNITS)
        copy_units(stream, base, list->offsets + first, end - first, list->unit);
    else if (list->kind == NW_MPI_BLOCKS)
        copy_blocks(stream, base, list->offsets + first, list->starts + first, end - first);
    else
        for (const nw_mpi_loop_t *loop = list->loops + first; loop < list->loops + end; loop++) {
            copy_rounds(stream, loop, base + (uintptr_t)loop->offset, loop->count);
            stream.packed += loop->count * loop->size;
        }
}

/* Whole rounds, of which the first is at `first`. */
static void copy_rounds(stream_t stream, const nw_mpi_loop_t *loop, uintptr_t first, size_t count)
{
    const places_t places = {first, count, loop->stride};
    const nw_mpi_list_t *list = loop->list;
    const size_t tile = list ? tile_rounds(list, places) : 0;
    const nw_mpi_loop_t *column = list ? column_of(list, places) : NULL;
    if (tile > 0)
        copy_tiles(stream, list, places, tile);
    else if (column)
        copy_columns(stream, column, places);
    else if (list)
        for (size_t i = 0; i < count; i++)
            copy_items(after(stream, i * loop->size), list, place_at(places, i), 0, list->length);
    else if (loop->size < LONG_BLOCK)
        copy_strided(stream, loop->size, places, loop->size);
    else
        copy_layout(stream, places, loop->size);
}

/* The item that holds a byte of a list's data. */
static size_t find_item(const nw_mpi_list_t *list, size_t byte)
{
    if (list->kind == NW_MPI_UNITS)
        return byte / list->unit;
    size_t index = 0;
    for (size_t rest = list->length; rest > 1; rest -= rest / 2)
        index += list->starts[index + rest / 2] <= byte ? rest / 2 : 0;
    return index;
}

/* Some bytes of the round at `base`. */
static void copy_part(stream_t stream, const nw_mpi_list_t *list, uintptr_t base, size_t skip,
                      size_t size)
{
    if (!list) {
        copy_block(stream, base + skip, size);
        return;
    }
    const size_t end = skip + size;
    const size_t first = find_item(list, skip);
    const size_t last = find_item(list, end - 1);
    const size_t head = nw_min_size(size, nw_mpi_item_start(list, first + 1) - skip);
    nw_mpi_loop_t item = nw_mpi_item(list, first);
    copy_range(stream, &item, base, skip - nw_mpi_item_start(list, first), head);
    if (first == last)
        return;
    copy_items(after(stream, head), list, base, first + 1, last);
    const size_t tail = end - nw_mpi_item_start(list, last);
    item = nw_mpi_item(list, last);
    copy_range(after(stream, size - tail), &item, base, 0, tail);
}

static void copy_range(stream_t stream, const nw_mpi_loop_t *loop, uintptr_t base, size_t skip,
                       size_t size)
{
    const places_t places = {base + (uintptr_t)loop->offset, loop->count, loop->stride};
    if (size == loop->count * loop->size) {
        copy_rounds(stream, loop, places.first, loop->count);
        return;
    }
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the range is not empty, and lies in the loop
    size_t round = skip / loop->size;
    const size_t within = skip % loop->size;
    const size_t head = within > 0 ? nw_min_size(size, loop->size - within) : 0;
    const size_t whole = (size - head) / loop->size;
    const size_t tail = (size - head) % loop->size;
    if (head > 0)
        copy_part(stream, loop->list, place_at(places, round++), within, head);
    if (whole > 0)
        copy_rounds(after(stream, head), loop, place_at(places, round), whole);
    if (tail > 0)
        copy_part(after(stream, size - tail), loop->list, place_at(places, round + whole), 0, tail);
}
// NOLINTEND(misc-no-recursion)

NW_INLINE nw_mpi_loop_t loop_of(nw_mpi_buffer_t buffer)
{
    if (buffer.count == 0 || nw_mpi_is_contiguous(buffer))
        return (nw_mpi_loop_t){buffer.type->first, 1, .size = nw_mpi_size(buffer)};
    nw_mpi_loop_t loop = buffer.count == 1 ? buffer.type->element : buffer.type->array;
    loop.count *= buffer.count;
    return loop;
}

NW_INLINE void copy(stream_t stream, nw_mpi_buffer_t buffer, size_t offset, size_t size)
{
    const nw_mpi_loop_t loop = loop_of(buffer);
    if (size > 0)
        copy_range(stream, &loop, buffer.address, offset, size);
}

void nw_mpi_pack(nw_mpi_buffer_t buffer, size_t offset, void *packed, size_t size)
{
    copy((stream_t){packed, true}, buffer, offset, size);
}

void nw_mpi_unpack(nw_mpi_buffer_t buffer, size_t offset, const void *packed, size_t size)
{
    copy((stream_t){nw_without_const(packed), false}, buffer, offset, size);
}

static void pack(void *walker, size_t offset, void *packed, size_t size)
{
    nw_mpi_pack(((const nw_mpi_walker_t *)walker)->buffer, offset, packed, size);
}

static void unpack(void *walker, size_t offset, const void *packed, size_t size)
{
    nw_mpi_unpack(((const nw_mpi_walker_t *)walker)->buffer, offset, packed, size);
}

static nw_layout_t layout_of_blocks(const nw_mpi_loop_t *loop, uintptr_t base)
{
    return nw_layout_strided(nw_mpi_at(base, loop->offset), loop->count, loop->size, loop->stride);
}

nw_layout_t nw_mpi_layout(nw_mpi_buffer_t buffer, nw_mpi_walker_t *walker)
{
    const nw_mpi_loop_t loop = loop_of(buffer);
    if (!loop.list)
        return layout_of_blocks(&loop, buffer.address);
    walker->buffer = buffer;
    return nw_layout_custom(walker, nw_mpi_size(buffer), pack, unpack);
}

bool nw_mpi_is_disjoint(nw_mpi_buffer_t buffer)
{
    const nw_mpi_loop_t loop = loop_of(buffer);
    return nw_mpi_bounds(&loop).is_disjoint;
}

typedef struct visitor {
    nw_mpi_visit_fn *visit;
    void *context;
    size_t size; /* still to be visited */
} visitor_t;

/* The item at *index, and with it the units into which the builder has split the same block. */
NW_INLINE nw_mpi_loop_t take_item(const nw_mpi_list_t *list, size_t *index)
{
    nw_mpi_loop_t item = nw_mpi_item(list, (*index)++);
    for (; list->kind == NW_MPI_UNITS && *index < list->length &&
           list->offsets[*index] == item.offset + (ptrdiff_t)item.size;
         ++*index)
        item.size += list->unit;
    return item;
}

static void visit_block(visitor_t *visitor, uintptr_t place, size_t size)
{
    nw_layout_t run;
    run.kind = NW_LAYOUT_CONTIGUOUS;
    run.base = nw_mpi_at(place, 0);
    run.size = nw_min_size(size, visitor->size);
    run.stride = 0;
    visitor->size -= run.size;
    visitor->visit(visitor->context, &run);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the type's nesting
static void visit_loop(visitor_t *visitor, nw_mpi_loop_t loop, uintptr_t base)
{
    if (!loop.list) {
        nw_layout_t run = layout_of_blocks(&loop, base);
        run.size = nw_min_size(run.size, visitor->size);
        visitor->size -= run.size;
        visitor->visit(visitor->context, &run);
        return;
    }
    const places_t places = {base + (uintptr_t)loop.offset, loop.count, loop.stride};
    for (size_t round = 0; round < loop.count && visitor->size > 0; round++)
        for (size_t i = 0; i < loop.list->length && visitor->size > 0;) {
            const nw_mpi_loop_t item = take_item(loop.list, &i);
            if (loop.list->kind == NW_MPI_LOOPS)
                visit_loop(visitor, item, place_at(places, round));
            else
                visit_block(visitor, place_at(places, round) + (uintptr_t)item.offset, item.size);
        }
}

void nw_mpi_visit(nw_mpi_buffer_t buffer, size_t size, nw_mpi_visit_fn *visit, void *context)
{
    visit_loop(&(visitor_t){visit, context, size}, loop_of(buffer), buffer.address);
}
