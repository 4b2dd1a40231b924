#include "tests/differential/buffer.h"

#include "tests/differential/fixture.h"

#include <stdlib.h>
#include <string.h>

enum {
    MARGIN = 64,
    MAX_PIECES = 6,
};

const char *const shape_names[SHAPE_COUNT] = {"contiguous", "vector", "backwards vector", "indexed",
                                              "subarray"};

/* The next two return the type's span, in elements. */

/* Rows with a gap after each, and then the elements that fill no row. */
static int make_rows(int shape, MPI_Datatype element, int elements, uint64_t dice,
                     MPI_Datatype *type)
{
    const int width = 1 + draw(&dice, elements > 12 && one_in(&dice, 2) ? 12 : (elements + 1) / 2);
    const int stride = width + 1 + draw(&dice, width < 8 ? width : 8);
    const int rows = elements / width;
    int unit;
    OK(MPI_Type_size(element, &unit));
    MPI_Datatype parts[] = {MPI_DATATYPE_NULL, element};
    MPI_Aint places[] = {0, (MPI_Aint)rows * stride * unit};
    if (shape == SUBARRAY) {
        OK(MPI_Type_create_subarray(2, (int[]){rows, stride}, (int[]){rows, width}, (int[]){0, 1},
                                    MPI_ORDER_C, element, &parts[0]));
    } else if (shape == BACKWARDS) {
        OK(MPI_Type_vector(rows, width, -stride, element, &parts[0]));
        places[0] = (MPI_Aint)(rows - 1) * stride * unit;
    } else {
        OK(MPI_Type_vector(rows, width, stride, element, &parts[0]));
    }
    OK(MPI_Type_create_struct(2, (int[]){1, elements % width}, places, parts, type));
    OK(MPI_Type_free(&parts[0]));
    return rows * stride + elements % width;
}

/* Pieces of any length, the last one first in memory. */
static int make_pieces(MPI_Datatype element, int elements, uint64_t dice, MPI_Datatype *type)
{
    int lengths[MAX_PIECES], places[MAX_PIECES], span = 0;
    for (int i = MAX_PIECES - 1; i >= 0; i--) {
        lengths[i] = i == 0 ? elements : draw(&dice, elements + 1);
        elements -= lengths[i];
        places[i] = span + draw(&dice, 4);
        span = places[i] + lengths[i];
    }
    OK(MPI_Type_indexed(MAX_PIECES, lengths, places, element, type));
    return span;
}

layout_t make_layout(int shape, MPI_Datatype element, int elements, uint64_t dice)
{
    int unit;
    OK(MPI_Type_size(element, &unit));
    if (shape == CONTIGUOUS || elements == 0)
        return (layout_t){element, elements, (size_t)elements * (size_t)unit};
    MPI_Datatype inner;
    const int span = shape == INDEXED ? make_pieces(element, elements, dice, &inner)
                                      : make_rows(shape, element, elements, dice, &inner);
    layout_t layout = {.count = 1, .span = (size_t)span * (size_t)unit};
    OK(MPI_Type_create_resized(inner, 0, (MPI_Aint)layout.span, &layout.type));
    OK(MPI_Type_free(&inner));
    OK(MPI_Type_commit(&layout.type));
    return layout;
}

void free_layout(layout_t *layout)
{
    int integers, addresses, types, combiner;
    OK(MPI_Type_get_envelope(layout->type, &integers, &addresses, &types, &combiner));
    if (combiner != MPI_COMBINER_NAMED)
        OK(MPI_Type_free(&layout->type));
}

buffer_t blank_buffer(size_t size, uint64_t dice)
{
    const size_t offset = MARGIN + 8 * (size_t)draw(&dice, 8);
    unsigned char *memory = new_blank(offset + size + MARGIN);
    return (buffer_t){memory, memory + offset, size};
}

buffer_t filled_buffer(size_t size, uint64_t dice)
{
    const buffer_t buffer = blank_buffer(size, dice);
    fill_pattern(buffer.data, size, dice);
    return buffer;
}

uint64_t digest_bytes(const void *data, size_t size)
{
    uint64_t digest = size;
    for (size_t at = 0; at < size; at += sizeof digest) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, (const char *)data + at, sizeof word);
        else
            memcpy(&word, (const char *)data + at, size - at);
        digest = (digest ^ digest >> 29 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return digest;
}

uint64_t digest_buffer(const buffer_t *buffer)
{
    return digest_bytes(buffer->data - MARGIN, MARGIN + buffer->size + MARGIN);
}

uint64_t digest_margins(const buffer_t *buffer)
{
    return digest_bytes(buffer->data - MARGIN, MARGIN) +
           digest_bytes(buffer->data + buffer->size, MARGIN);
}

void free_buffer(buffer_t *buffer)
{
    if (buffer->memory)
        explicit_bzero(buffer->data, buffer->size);
    free(buffer->memory);
    buffer->memory = NULL;
}
