/* Reads Open MPI's optimised description of a datatype: a list of elements, each a run of equal
 * blocks, and of loops around such lists. Open MPI's own convertor cannot stop or resume inside a
 * basic type, which nearwire's fragments do. */
#include "openmpi/datatype.h"

#include "opal/datatype/opal_datatype_internal.h"

#include <stdlib.h>

/* The bytes still to be copied, and how many of the data ahead come before them. */
typedef struct walk {
    nw_mpi_walker_t *walker;
    char *to;
    const char *from;
    size_t skip;
    size_t size;
    nw_mpi_visit_fn *visit; /* in place of copying, with nothing skipped */
    void *context;
} walk_t;

static bool is_loop(const dt_elem_desc_t *item)
{
    return item->elem.common.type == OPAL_DATATYPE_LOOP;
}

static size_t block_size(const ddt_elem_desc_t *element)
{
    return element->blocklen * opal_datatype_basicDatatypes[element->common.type]->size;
}

static const ddt_endloop_desc_t *end_of_loop(const dt_elem_desc_t *loop)
{
    return &loop[loop->loop.items].end_loop;
}

static size_t size_of(const dt_elem_desc_t *item)
{
    return is_loop(item) ? item->loop.loops * end_of_loop(item)->size
                         : item->elem.count * block_size(&item->elem);
}

static const dt_elem_desc_t *item_after(const dt_elem_desc_t *item)
{
    return item + 1 + (is_loop(item) ? item->loop.items : 0);
}

static nw_layout_t layout_of_element(const ddt_elem_desc_t *element, uintptr_t base)
{
    return nw_layout_strided(nw_mpi_at(base, element->disp), element->count, block_size(element),
                             element->extent);
}

static void copy_element(walk_t *walk, const ddt_elem_desc_t *element, uintptr_t base)
{
    nw_layout_t layout = layout_of_element(element, base);
    const size_t size =
        layout.size - walk->skip < walk->size ? layout.size - walk->skip : walk->size;
    if (walk->visit) {
        layout.size = size;
        walk->visit(walk->context, &layout);
    } else if (walk->to) {
        nw_layout_pack(&layout, walk->skip, walk->to, size);
        walk->to += size;
    } else {
        nw_layout_unpack(&layout, walk->skip, walk->from, size);
        walk->from += size;
    }
    walk->skip = 0;
    walk->size -= size;
}

/* A list of items, repeated. */
typedef struct repetition {
    const dt_elem_desc_t *list;
    const dt_elem_desc_t *end;
    size_t count;
    size_t size; /* of the data in one round */
    ptrdiff_t extent;
} repetition_t;

static void copy_rounds(walk_t *walk, const repetition_t *rounds, uintptr_t base, size_t depth);

// NOLINTNEXTLINE(misc-no-recursion): as deep as the datatype's nesting
static void copy_item(walk_t *walk, const dt_elem_desc_t *item, uintptr_t base, size_t depth)
{
    if (!is_loop(item)) {
        copy_element(walk, &item->elem, base);
        return;
    }
    const repetition_t rounds = {item + 1, item + item->loop.items, item->loop.loops,
                                 end_of_loop(item)->size, item->loop.extent};
    copy_rounds(walk, &rounds, base, depth + 1);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void copy_round(walk_t *walk, const repetition_t *rounds, uintptr_t base, size_t depth)
{
    nw_mpi_mark_t *mark = &walk->walker->marks[depth % NW_MPI_REMEMBERED_DEPTH];
    const bool resumes = mark->item && mark->list == rounds->list && mark->offset <= walk->skip;
    const dt_elem_desc_t *item = resumes ? mark->item : rounds->list;
    size_t offset = resumes ? mark->offset : 0;
    for (walk->skip -= offset; item != rounds->end; item = item_after(item)) {
        const size_t size = size_of(item);
        if (walk->skip >= size)
            walk->skip -= size;
        else
            copy_item(walk, item, base, depth);
        if (walk->size == 0) {
            *mark = (nw_mpi_mark_t){rounds->list, item, offset};
            return;
        }
        offset += size;
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void copy_rounds(walk_t *walk, const repetition_t *rounds, uintptr_t base, size_t depth)
{
    size_t round = 0;
    if (walk->skip > 0) {
        round = walk->skip / rounds->size;
        walk->skip %= rounds->size;
    }
    for (; round < rounds->count && walk->size > 0; round++)
        copy_round(walk, rounds, base + round * (uintptr_t)rounds->extent, depth);
}

static void copy(walk_t walk)
{
    const nw_mpi_buffer_t *buffer = &walk.walker->buffer;
    const opal_datatype_t *type = &buffer->datatype->super;
    const dt_elem_desc_t *list = type->opt_desc.desc;
    const repetition_t rounds = {list, list + type->opt_desc.used, buffer->count, type->size,
                                 type->ub - type->lb};
    copy_rounds(&walk, &rounds, buffer->address, 0);
}

static void pack(void *walker, size_t offset, void *packed, size_t size)
{
    copy((walk_t){.walker = walker, .to = packed, .skip = offset, .size = size});
}

static void unpack(void *walker, size_t offset, const void *packed, size_t size)
{
    copy((walk_t){.walker = walker, .from = packed, .skip = offset, .size = size});
}

nw_layout_t nw_mpi_layout(nw_mpi_buffer_t buffer, nw_mpi_walker_t *walker)
{
    const opal_datatype_t *type = &buffer.datatype->super;
    const size_t size = nw_mpi_size(buffer);
    if (size == 0 || nw_mpi_is_contiguous(buffer))
        return nw_layout_contiguous(nw_mpi_first_byte(buffer), size);
    if (type->flags & OPAL_DATATYPE_FLAG_CONTIGUOUS)
        return nw_layout_strided(nw_mpi_first_byte(buffer), buffer.count, type->size,
                                 type->ub - type->lb);
    if (buffer.count == 1 && type->opt_desc.used == 1)
        return layout_of_element(&type->opt_desc.desc->elem, buffer.address);
    *walker = (nw_mpi_walker_t){.buffer = buffer};
    return nw_layout_custom(walker, size, pack, unpack);
}

/* Repeats `*span` bytes, and says whether the copies stay clear of each other. */
static bool repeat_apart(size_t *span, size_t count, ptrdiff_t stride)
{
    const size_t step = (size_t)labs(stride);
    const bool are_apart = count == 1 || step >= *span;
    *span += (count - 1) * step;
    return are_apart;
}

/* Its description is then the loops, one element, and the loops' ends. */
bool nw_mpi_is_subarray(nw_mpi_buffer_t buffer)
{
    const opal_datatype_t *type = &buffer.datatype->super;
    const dt_elem_desc_t *item = type->opt_desc.desc;
    size_t depth = 0;
    while (is_loop(&item[depth]))
        depth++;
    size_t span = block_size(&item[depth].elem);
    bool is_so = type->opt_desc.used == 2 * depth + 1 &&
                 repeat_apart(&span, item[depth].elem.count, item[depth].elem.extent);
    while (is_so && depth-- > 0)
        is_so = repeat_apart(&span, item[depth].loop.loops, item[depth].loop.extent);
    return is_so && repeat_apart(&span, buffer.count, type->ub - type->lb);
}

void nw_mpi_pack(nw_mpi_buffer_t buffer, size_t offset, void *packed, size_t size)
{
    nw_mpi_walker_t walker;
    const nw_layout_t layout = nw_mpi_layout(buffer, &walker);
    nw_layout_pack(&layout, offset, packed, size);
}

void nw_mpi_unpack(nw_mpi_buffer_t buffer, size_t offset, const void *packed, size_t size)
{
    nw_mpi_walker_t walker;
    const nw_layout_t layout = nw_mpi_layout(buffer, &walker);
    nw_layout_unpack(&layout, offset, packed, size);
}

void nw_mpi_visit(nw_mpi_buffer_t buffer, size_t size, nw_mpi_visit_fn *visit, void *context)
{
    nw_mpi_walker_t walker = {.buffer = buffer};
    nw_layout_t layout = nw_mpi_layout(buffer, &walker);
    layout.size = size;
    if (layout.kind == NW_LAYOUT_CUSTOM)
        copy((walk_t){.walker = &walker, .size = size, .visit = visit, .context = context});
    else
        visit(context, &layout);
}
