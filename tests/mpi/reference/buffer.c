#include "tests/mpi/reference/buffer.h"

#include <stdio.h>

enum {
    GUARD_SIZE = 128,
    GUARD_BYTE = 0xa5,
};

const char *const shape_names[SHAPE_COUNT] = {"dense",   "grouped",  "spaced",     "strided",
                                              "shifted", "reversed", "transposed", "absolute"};

/* The step of TRANSPOSED is set once the number of columns is known. */
static layout_t layout_of(shape_t shape, int group, MPI_Aint size)
{
    switch (shape) {
    case DENSE:
        return (layout_t){shape, 1, 0, size, size};
    case SPACED:
        return (layout_t){shape, 1, 0, 2 * size, size};
    case STRIDED:
        return (layout_t){shape, group, 0, (2 * group - 1) * size, 2 * size};
    case SHIFTED:
        return (layout_t){shape, group, -3 * size, group * size, size};
    case REVERSED:
        size += size == 1; /* Open MPI's datatypes take a stride of -1 byte for "none". */
        return (layout_t){shape, group, -size, (group + 1) * size, -size};
    case TRANSPOSED:
        return (layout_t){shape, group, 0, size, size};
    default:
        return (layout_t){shape, group, 0, group * size, size};
    }
}

static MPI_Aint lower_bound(layout_t layout)
{
    return layout.origin + (layout.step < 0 ? (layout.group - 1) * layout.step : 0);
}

static MPI_Datatype new_type(layout_t layout, MPI_Datatype item, const char *base)
{
    MPI_Datatype type = item;
    if (layout.shape == DENSE)
        return type;
    if (layout.shape == GROUPED) {
        OK(MPI_Type_contiguous(layout.group, item, &type));
    } else {
        MPI_Datatype group;
        MPI_Datatype moved;
        layout.origin += layout.shape == ABSOLUTE ? (MPI_Aint)base : 0;
        OK(MPI_Type_create_hvector(layout.group, 1, layout.step, item, &group));
        OK(MPI_Type_create_hindexed_block(1, 1, &layout.origin, group, &moved));
        OK(MPI_Type_create_resized(moved, lower_bound(layout), layout.extent, &type));
        OK(MPI_Type_free(&group));
        OK(MPI_Type_free(&moved));
    }
    OK(MPI_Type_commit(&type));
    return type;
}

static shape_t shape_of_block(buffer_form_t form, int block)
{
    if (form.spacing != MIXED || form.shape == ABSOLUTE)
        return form.shape;
    return (shape_t)pick(form.seed, block, TRANSPOSED);
}

/* The block that lies at a position: the odd ones downwards, and then the even ones upwards. */
static int block_at(const buffer_t *buffer, int position)
{
    const int odd = buffer->block_count / 2;
    if (buffer->form.spacing == ADJACENT)
        return position;
    return position < odd ? 2 * (odd - position) - 1 : 2 * (position - odd);
}

/* Sets the layouts, counts and displacements in bytes. Returns the bytes that the blocks span. */
static MPI_Aint place_blocks(buffer_t *buffer, const int *items)
{
    const buffer_form_t form = buffer->form;
    MPI_Aint end = 0;
    for (int position = 0; position < buffer->block_count; position++) {
        const int b = block_at(buffer, position);
        const layout_t layout = layout_of(shape_of_block(form, b), form.group, form.item->size);
        if (form.spacing != ADJACENT && form.seed % 4 != 0)
            end += pick(form.seed, -b, 3) * layout.extent;
        buffer->blocks[b] = (block_t){items[b], layout, end - lower_bound(layout)};
        buffer->counts[b] = items[b] / layout.group;
        buffer->wide_displacements[b] = form.spacing == MIXED ? buffer->blocks[b].start : end;
        end += buffer->counts[b] * layout.extent;
    }
    if (buffer->blocks[0].layout.shape != TRANSPOSED)
        return end;
    for (int b = 0; b < buffer->block_count; b++)
        buffer->blocks[b].layout.step = end;
    return end * form.group;
}

static buffer_t new_arrays(int block_count)
{
    const size_t count = (size_t)block_count + 1;
    return (buffer_t){.block_count = block_count,
                      .blocks = new_zeroed(count, sizeof(block_t)),
                      .counts = new_zeroed(count, sizeof(int)),
                      .displacements = new_zeroed(count, sizeof(int)),
                      .wide_displacements = new_zeroed(count, sizeof(MPI_Aint)),
                      .types = new_zeroed(count, sizeof(MPI_Datatype))};
}

static int type_count(const buffer_t *buffer)
{
    return buffer->form.spacing == MIXED ? buffer->block_count : 1;
}

buffer_t new_buffer(buffer_form_t form, int block_count, const int *items)
{
    buffer_t buffer = new_arrays(block_count);
    buffer.form = form;
    const MPI_Aint guard = GUARD_SIZE + pick(form.seed, 1, 4) * form.item->size;
    buffer.size = (size_t)(guard + place_blocks(&buffer, items) + GUARD_SIZE);
    buffer.memory = malloc(buffer.size);
    buffer.expected = malloc(buffer.size);
    CHECK(buffer.memory && buffer.expected);

    char *base = buffer.memory + guard + buffer.blocks[0].start - buffer.wide_displacements[0];
    buffer.address = form.shape == ABSOLUTE ? MPI_BOTTOM : base;
    for (int b = 0; b < block_count; b++) {
        const MPI_Aint unit = form.spacing == MIXED ? 1 : buffer.blocks[b].layout.extent;
        buffer.displacements[b] = (int)(buffer.wide_displacements[b] / unit);
        buffer.blocks[b].start += guard;
    }
    for (int b = 0; b < type_count(&buffer); b++)
        buffer.types[b] = new_type(buffer.blocks[b].layout, form.item->type, base);
    return buffer;
}

buffer_t absent_buffer(void)
{
    buffer_t buffer = new_arrays(0);
    buffer.types[0] = MPI_DATATYPE_NULL;
    return buffer;
}

void free_types(buffer_t *buffer)
{
    for (int b = 0; b < type_count(buffer); b++)
        if (buffer->blocks[b].layout.shape != DENSE && buffer->types[b] != MPI_DATATYPE_NULL)
            OK(MPI_Type_free(&buffer->types[b]));
}

void free_buffer(buffer_t *buffer)
{
    free_types(buffer);
    /* A peer that still reads it then gets a wrong result. */
    if (buffer->memory)
        explicit_bzero(buffer->memory, buffer->size);
    free(buffer->memory);
    free(buffer->expected);
    free(buffer->blocks);
    free(buffer->counts);
    free(buffer->displacements);
    free(buffer->wide_displacements);
    free(buffer->types);
}

void clear_buffer(const buffer_t *buffer)
{
    /* It differs between buffers, so that a gap which was copied shows. */
    const int guard = GUARD_BYTE ^ pick(buffer->form.seed, 2, 64);
    if (!buffer->memory)
        return;
    memset(buffer->memory, guard, buffer->size);
    memset(buffer->expected, guard, buffer->size);
}

static MPI_Aint offset_of(block_t block, int index)
{
    const layout_t layout = block.layout;
    return block.start + layout.origin + index / layout.group * layout.extent +
           index % layout.group * layout.step;
}

void write_block(const buffer_t *buffer, char *image, block_t block, const values_t *values)
{
    const int size = buffer->form.item->size;
    const bool has_gaps =
        block.layout.step != size || block.layout.extent != block.layout.group * size;
    const int run = has_gaps ? 1 : PERIOD;
    for (int i = 0; i < block.items; i += run) {
        const int items = run < block.items - i ? run : block.items - i;
        memcpy(image + offset_of(block, i), &values->bytes[i % PERIOD * size],
               (size_t)items * (size_t)size);
    }
}

void accept_block(const buffer_t *buffer, block_t block)
{
    for (int i = 0; i < block.items; i++) {
        const MPI_Aint offset = offset_of(block, i);
        memcpy(buffer->expected + offset, buffer->memory + offset, (size_t)buffer->form.item->size);
    }
}

static const char *in_hex(const char *bytes, int size, char *text)
{
    for (ptrdiff_t i = 0; i < size; i++)
        sprintf(text + 2 * i, "%02x", (unsigned char)bytes[i]);
    return text;
}

static void check_block(const buffer_t *buffer, const char *name, int b)
{
    const item_t *item = buffer->form.item;
    const block_t block = buffer->blocks[b];
    for (int i = 0; i < block.items; i++) {
        const char *found = buffer->memory + offset_of(block, i);
        const char *expected = buffer->expected + offset_of(block, i);
        char texts[2][2 * ITEM_SIZE_MAX + 1];
        if (item->are_equal ? !item->are_equal(item, found, expected)
                            : memcmp(found, expected, (size_t)item->size) != 0)
            fail_case(__FILE__, __LINE__, "%s buffer, block %d (%s), item %d of %d is %s, not %s",
                      name, b, shape_names[block.layout.shape], i, block.items,
                      in_hex(found, item->size, texts[0]), in_hex(expected, item->size, texts[1]));
    }
    accept_block(buffer, block);
}

void check_buffer(const buffer_t *buffer, const char *name)
{
    if (!buffer->memory || memcmp(buffer->memory, buffer->expected, buffer->size) == 0)
        return;
    for (int b = 0; b < buffer->block_count; b++)
        check_block(buffer, name, b);
    for (size_t i = 0; i < buffer->size; i++)
        if (buffer->memory[i] != buffer->expected[i])
            fail_case(__FILE__, __LINE__,
                      "%s buffer, guard byte %zu of %zu was written; block 0 starts at %ld", name,
                      i, buffer->size, (long)offset_of(buffer->blocks[0], 0));
}
