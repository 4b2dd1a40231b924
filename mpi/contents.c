#include "mpi/contents.h"

#include "base/compiler.h"
#include "mpi/datatype_builder.h"
#include "mpi/spare.h"

#include <stdlib.h>
#include <string.h>

typedef struct decoder {
    const nw_mpi_queries_t *host;
    nw_mpi_builder_t builder;
    MPI_Datatype predefined; /* the last that it has met */
    bool is_mixed;
} decoder_t;

typedef struct element {
    nw_mpi_loop_t loop;
    ptrdiff_t extent;
} element_t;

static bool check(decoder_t *decoder, int result)
{
    decoder->builder.has_failed |= result != MPI_SUCCESS;
    return !decoder->builder.has_failed;
}

/* A host that has the _c form aborts if the other is asked about a large-count type. */
static bool get_envelope(const nw_mpi_queries_t *host, MPI_Datatype datatype,
                         nw_mpi_envelope_t *envelope)
{
    int combiner = 0;
    int n[3] = {0};
    MPI_Count c[4] = {0};
    const int result =
        host->Type_get_envelope_c
            ? host->Type_get_envelope_c(datatype, &c[0], &c[1], &c[3], &c[2], &combiner)
            : host->Type_get_envelope(datatype, &n[0], &n[1], &n[2], &combiner);
    *envelope = (nw_mpi_envelope_t){combiner, (size_t)(n[0] + c[0]), (size_t)(n[1] + c[1]),
                                    (size_t)c[3], (size_t)(n[2] + c[2])};
    return result == MPI_SUCCESS;
}

/* MPI_COMBINER_VALUE_INDEX, which older headers lack: no other combiner takes just two types. */
static bool is_unnamed_pair(nw_mpi_envelope_t envelope)
{
    return envelope.types == 2 && nw_mpi_count_numbers(&envelope) == 0;
}

static bool is_predefined(nw_mpi_envelope_t envelope)
{
    return envelope.combiner == MPI_COMBINER_NAMED || envelope.combiner == MPI_COMBINER_F90_REAL ||
           envelope.combiner == MPI_COMBINER_F90_COMPLEX ||
           envelope.combiner == MPI_COMBINER_F90_INTEGER || is_unnamed_pair(envelope);
}

/* The large counts are already at the front. Only two constructors take integers before them. */
static void merge_numbers(const nw_mpi_contents_t *contents, const int *integers,
                          const MPI_Aint *addresses)
{
    const nw_mpi_envelope_t *envelope = &contents->envelope;
    const size_t before = envelope->combiner == MPI_COMBINER_SUBARRAY ? 1
                          : envelope->combiner == MPI_COMBINER_DARRAY ? 3
                                                                      : 0;
    MPI_Count *numbers = contents->numbers;
    if (before > 0)
        memmove(numbers + before, numbers, envelope->counts * sizeof *numbers);
    for (size_t i = 0; i < before; i++)
        numbers[i] = integers[i];
    MPI_Count *const rest = numbers + envelope->counts;
    const size_t count = envelope->integers;
#pragma GCC unroll 4
    for (size_t i = before; i < count; i++)
        rest[i] = integers[i];
    for (size_t i = 0; i < envelope->addresses; i++)
        numbers[envelope->counts + envelope->integers + i] = addresses[i];
}

/* One allocation, at `numbers`, holds all. */
static bool get_arguments(const nw_mpi_queries_t *host, MPI_Datatype datatype,
                          nw_mpi_contents_t *contents)
{
    const nw_mpi_envelope_t n = contents->envelope;
    const size_t total = nw_mpi_count_numbers(&n);
    MPI_Count *numbers =
        nw_mpi_take_memory(total * sizeof(MPI_Count) + n.addresses * sizeof(MPI_Aint) +
                           n.types * sizeof(MPI_Datatype) + n.integers * sizeof(int));
    if (!numbers)
        return false;
    MPI_Aint *addresses = (void *)(numbers + total);
    MPI_Datatype *types = (void *)(addresses + n.addresses);
    int *integers = (void *)(types + n.types);
    const int result =
        host->Type_get_contents_c
            ? host->Type_get_contents_c(datatype, (MPI_Count)n.integers, (MPI_Count)n.addresses,
                                        (MPI_Count)n.counts, (MPI_Count)n.types, integers,
                                        addresses, numbers, types)
            : host->Type_get_contents(datatype, (int)n.integers, (int)n.addresses, (int)n.types,
                                      integers, addresses, types);
    if (result != MPI_SUCCESS) {
        free(numbers);
        return false;
    }
    contents->numbers = numbers;
    contents->types = types;
    merge_numbers(contents, integers, addresses);
    return true;
}

bool nw_mpi_contents_read(MPI_Datatype datatype, const nw_mpi_queries_t *host,
                          nw_mpi_contents_t *contents)
{
    *contents = (nw_mpi_contents_t){0};
    return host->Type_size_x(datatype, &contents->size) == MPI_SUCCESS &&
           host->Type_get_extent_x(datatype, &(MPI_Count){0}, &contents->extent) == MPI_SUCCESS &&
           get_envelope(host, datatype, &contents->envelope) &&
           (contents->size == 0 || contents->envelope.types == 0 ||
            get_arguments(host, datatype, contents));
}

bool nw_mpi_contents_match(const nw_mpi_contents_t *contents, const nw_mpi_contents_t *flat)
{
    const nw_mpi_envelope_t *const envelope = &contents->envelope;
    const size_t numbers = nw_mpi_count_numbers(envelope);
    return contents->size == flat->size && contents->extent == flat->extent &&
           envelope->combiner == flat->envelope.combiner &&
           numbers == nw_mpi_count_numbers(&flat->envelope) &&
           envelope->types == flat->envelope.types &&
           memcmp(contents->numbers, flat->numbers, numbers * sizeof(MPI_Count)) == 0 &&
           memcmp(contents->types, flat->types, envelope->types * sizeof(MPI_Datatype)) == 0;
}

void nw_mpi_contents_free(nw_mpi_contents_t *contents)
{
    nw_mpi_give_back_memory(contents->numbers);
    contents->numbers = NULL;
}

/* The host has given a new reference to each type that is not predefined. */
static void release_types(const nw_mpi_queries_t *host, nw_mpi_contents_t *contents)
{
    contents->is_flat = true;
    for (size_t i = 0; i < contents->envelope.types; i++) {
        nw_mpi_envelope_t envelope;
        if (get_envelope(host, contents->types[i], &envelope) && !is_predefined(envelope)) {
            host->Type_free(&contents->types[i]);
            contents->is_flat = false;
        }
    }
}

/* A predefined type is one block, or a value and an index with a gap between them. */
static nw_mpi_loop_t decode_predefined(decoder_t *decoder, MPI_Datatype datatype, MPI_Count size,
                                       MPI_Count index_size)
{
    decoder->is_mixed |=
        decoder->predefined != MPI_DATATYPE_NULL && decoder->predefined != datatype;
    decoder->predefined = datatype;
    MPI_Count first = 0;
    MPI_Count span = 0;
    check(decoder, decoder->host->Type_get_true_extent_x(datatype, &first, &span));
    if (span <= size)
        return nw_mpi_block(first, (size_t)size);
    nw_mpi_sequence_t pair = {0};
    nw_mpi_append(&decoder->builder, &pair, nw_mpi_block(first, (size_t)(size - index_size)));
    nw_mpi_append(&decoder->builder, &pair,
                  nw_mpi_block(first + span - index_size, (size_t)index_size));
    return nw_mpi_join(&decoder->builder, &pair);
}

static nw_mpi_loop_t array_of(nw_mpi_builder_t *builder, element_t element, MPI_Count count)
{
    return nw_mpi_repeat(builder, element.loop, (size_t)count, element.extent);
}

/* `unit` is the size of a unit of stride or displacement. */
static nw_mpi_loop_t decode_vector(nw_mpi_builder_t *builder, const MPI_Count *numbers,
                                   element_t element, ptrdiff_t unit)
{
    return nw_mpi_repeat(builder, array_of(builder, element, numbers[1]), (size_t)numbers[0],
                         numbers[2] * unit);
}

static nw_mpi_loop_t decode_indexed(nw_mpi_builder_t *builder, const MPI_Count *numbers,
                                    element_t element, ptrdiff_t unit, bool has_one_length)
{
    const size_t count = (size_t)numbers[0];
    const int64_t *lengths = (const int64_t *)numbers + 1;
    return nw_mpi_join_indexed(builder, element.loop, element.extent,
                               (nw_mpi_index_t){count, lengths, !has_one_length,
                                                lengths + (has_one_length ? 1 : count), unit});
}

/* The dimension that is `step` places from the one that varies fastest. */
static MPI_Count dimension_at(MPI_Count step, MPI_Count dimensions, MPI_Count order)
{
    return order == MPI_ORDER_C ? dimensions - 1 - step : step;
}

static nw_mpi_loop_t decode_subarray(nw_mpi_builder_t *builder, const MPI_Count *numbers,
                                     element_t element)
{
    const MPI_Count dimensions = numbers[0];
    const MPI_Count *sizes = numbers + 1;
    const MPI_Count *lengths = sizes + dimensions;
    const MPI_Count *starts = lengths + dimensions;
    for (MPI_Count step = 0; step < dimensions; step++) {
        const MPI_Count i = dimension_at(step, dimensions, starts[dimensions]);
        element.loop =
            nw_mpi_shift(array_of(builder, element, lengths[i]), starts[i] * element.extent);
        element.extent *= sizes[i];
    }
    return element.loop;
}

/* Of `size` elements, `block` at a time from `start` on and then every `period`. */
static nw_mpi_loop_t deal(nw_mpi_builder_t *builder, element_t element, MPI_Count size,
                          MPI_Count block, MPI_Count start, MPI_Count period)
{
    const MPI_Count whole = size - start >= block ? (size - start - block) / period + 1 : 0;
    const MPI_Count last = start + whole * period;
    const nw_mpi_loop_t blocks = nw_mpi_repeat(builder, array_of(builder, element, block),
                                               (size_t)whole, period * element.extent);
    const nw_mpi_loop_t rest = array_of(builder, element, size > last ? size - last : 0);
    nw_mpi_sequence_t share = {0};
    nw_mpi_append(builder, &share, nw_mpi_shift(blocks, start * element.extent));
    nw_mpi_append(builder, &share, nw_mpi_shift(rest, last * element.extent));
    return nw_mpi_join(builder, &share);
}

/* Every distribution is cyclic, with blocks of some size. The process grid is in C's order. */
static nw_mpi_loop_t decode_darray(nw_mpi_builder_t *builder, const MPI_Count *numbers,
                                   element_t element)
{
    const MPI_Count dimensions = numbers[2];
    const MPI_Count *sizes = numbers + 3;
    const MPI_Count *distributions = sizes + dimensions;
    const MPI_Count *arguments = distributions + dimensions;
    const MPI_Count *grid = arguments + dimensions;
    for (MPI_Count step = 0; step < dimensions; step++) {
        const MPI_Count i = dimension_at(step, dimensions, grid[dimensions]);
        MPI_Count rank = numbers[1];
        for (MPI_Count later = i + 1; later < dimensions; later++)
            rank /= grid[later];
        MPI_Count block = arguments[i];
        if (distributions[i] == MPI_DISTRIBUTE_NONE || block == MPI_DISTRIBUTE_DFLT_DARG)
            block =
                distributions[i] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[i] + grid[i] - 1) / grid[i];
        element.loop =
            deal(builder, element, sizes[i], block, rank % grid[i] * block, grid[i] * block);
        element.extent *= sizes[i];
    }
    return element.loop;
}

/* The MPI-1 combiners that end in _INTEGER decode as their successors do. Most headers no longer
 * name them, but each has the number before its successor's in the ABIs that have it. */
static int modern_combiner(int combiner)
{
    const bool is_named = combiner == MPI_COMBINER_VECTOR || combiner == MPI_COMBINER_INDEXED ||
                          combiner == MPI_COMBINER_HINDEXED_BLOCK;
    const int next = combiner + 1;
    return !is_named && (next == MPI_COMBINER_HVECTOR || next == MPI_COMBINER_HINDEXED ||
                         next == MPI_COMBINER_STRUCT)
               ? next
               : combiner;
}

/* The constructors that take one type. */
static nw_mpi_loop_t decode_derived(nw_mpi_builder_t *builder, int combiner,
                                    const MPI_Count *numbers, element_t element)
{
    switch (combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
        return element.loop;
    case MPI_COMBINER_CONTIGUOUS:
        return array_of(builder, element, numbers[0]);
    case MPI_COMBINER_VECTOR:
        return decode_vector(builder, numbers, element, element.extent);
    case MPI_COMBINER_HVECTOR:
        return decode_vector(builder, numbers, element, 1);
    case MPI_COMBINER_INDEXED:
        return decode_indexed(builder, numbers, element, element.extent, false);
    case MPI_COMBINER_HINDEXED:
        return decode_indexed(builder, numbers, element, 1, false);
    case MPI_COMBINER_INDEXED_BLOCK:
        return decode_indexed(builder, numbers, element, element.extent, true);
    case MPI_COMBINER_HINDEXED_BLOCK:
        return decode_indexed(builder, numbers, element, 1, true);
    case MPI_COMBINER_SUBARRAY:
        return decode_subarray(builder, numbers, element);
    case MPI_COMBINER_DARRAY:
        return decode_darray(builder, numbers, element);
    default:
        builder->has_failed = true;
        return element.loop;
    }
}

// NOLINTBEGIN(misc-no-recursion): as deep as the type's nesting
static element_t decode(decoder_t *decoder, MPI_Datatype datatype);

static nw_mpi_loop_t decode_struct(decoder_t *decoder, const nw_mpi_contents_t *contents)
{
    const MPI_Count count = contents->numbers[0];
    const MPI_Count *lengths = contents->numbers + 1;
    const MPI_Count *displacements = lengths + count;
    nw_mpi_sequence_t fields = {0};
    element_t element = {0};
    MPI_Datatype decoded = MPI_DATATYPE_NULL;
    for (MPI_Count i = 0; i < count; i++) {
        if (lengths[i] == 0)
            continue;
        if (contents->types[i] != decoded)
            element = decode(decoder, decoded = contents->types[i]);
        const nw_mpi_loop_t field = array_of(&decoder->builder, element, lengths[i]);
        nw_mpi_append(&decoder->builder, &fields, nw_mpi_shift(field, displacements[i]));
    }
    return nw_mpi_join(&decoder->builder, &fields);
}

static nw_mpi_loop_t decode_arguments(decoder_t *decoder, MPI_Datatype datatype,
                                      const nw_mpi_contents_t *contents)
{
    if (is_unnamed_pair(contents->envelope)) {
        MPI_Count index_size = 0;
        check(decoder, decoder->host->Type_size_x(contents->types[1], &index_size));
        return decode_predefined(decoder, datatype, contents->size, index_size);
    }
    const int combiner = modern_combiner(contents->envelope.combiner);
    if (combiner == MPI_COMBINER_STRUCT)
        return decode_struct(decoder, contents);
    return decode_derived(&decoder->builder, combiner, contents->numbers,
                          decode(decoder, contents->types[0]));
}

/* Every extent is the host's, so its rules for padding, MPI_LB and MPI_UB hold here too. */
static element_t decode_contents(decoder_t *decoder, MPI_Datatype datatype,
                                 nw_mpi_contents_t *contents)
{
    element_t element = {.extent = contents->extent};
    if (contents->numbers) {
        element.loop = decode_arguments(decoder, datatype, contents);
        release_types(decoder->host, contents);
    } else if (contents->size > 0) {
        element.loop = decode_predefined(decoder, datatype, contents->size, sizeof(int));
    }
    decoder->builder.has_failed |= element.loop.count * element.loop.size != (size_t)contents->size;
    return element;
}

static element_t decode(decoder_t *decoder, MPI_Datatype datatype)
{
    nw_mpi_contents_t contents;
    if (decoder->builder.has_failed || !nw_mpi_contents_read(datatype, decoder->host, &contents)) {
        decoder->builder.has_failed = true;
        return (element_t){0};
    }
    const element_t element = decode_contents(decoder, datatype, &contents);
    nw_mpi_contents_free(&contents);
    return element;
}
// NOLINTEND(misc-no-recursion)

nw_mpi_type_t *nw_mpi_contents_compile(MPI_Datatype datatype, const nw_mpi_queries_t *host,
                                       nw_mpi_contents_t *contents)
{
    decoder_t decoder = {.host = host, .predefined = MPI_DATATYPE_NULL};
    const element_t element = decode_contents(&decoder, datatype, contents);
    contents->element = decoder.is_mixed ? MPI_DATATYPE_NULL : decoder.predefined;
    return nw_mpi_build(&decoder.builder, element.loop, element.extent);
}
