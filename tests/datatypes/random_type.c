#include "tests/datatypes/random_type.h"

enum {
    MOST_BLOCKS = 40,
    MOST_DIMENSIONS = 3,
};

/* Calls a constructor, or at random its large-count form. Lists come in each type that is needed.
 */
#if MPI_VERSION >= 4
#define MAKE(name, small, large) OK(between(state, 0, 1) ? name small : name##_c large)
#else
#define MAKE(name, small, large) OK(name small)
#endif

typedef struct list {
    int ints[MOST_BLOCKS];
    MPI_Aint addresses[MOST_BLOCKS];
    MPI_Count counts[MOST_BLOCKS];
} list_t;

typedef MPI_Datatype constructor_fn(uint64_t *state, MPI_Datatype old, int extent);

static void set(list_t *list, int index, int value)
{
    list->counts[index] = list->addresses[index] = list->ints[index] = value;
}

static int between(uint64_t *state, int low, int high)
{
    return low + (int)random_below(state, (size_t)(high - low) + 1);
}

/* Mostly a few, sometimes many, and seldom none. */
static int random_count(uint64_t *state)
{
    const int kind = between(state, 0, 29);
    return kind == 0 ? 0 : between(state, 1, kind < 8 ? MOST_BLOCKS : 4);
}

/* Open MPI takes a stride of -1 bytes for "no stride given". */
static int random_stride(uint64_t *state, int length)
{
    const int stride = (length + between(state, -1, 3)) * (between(state, 0, 4) ? 1 : -1);
    return abs(stride) == 1 ? 2 : stride;
}

static MPI_Datatype vector(uint64_t *state, MPI_Datatype old, int extent)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    const int count = random_count(state);
    const int length = random_count(state);
    const int stride = random_stride(state, length);
    const int bytes = random_stride(state, length * extent);
    const int kind = between(state, 0, 2);
    if (kind == 0)
        MAKE(MPI_Type_contiguous, (count, old, &type), (count, old, &type));
    else if (kind == 1)
        MAKE(MPI_Type_vector, (count, length, stride, old, &type),
             (count, length, stride, old, &type));
    else
        MAKE(MPI_Type_create_hvector, (count, length, bytes, old, &type),
             (count, length, bytes, old, &type));
    return type;
}

/* Ascending, evenly or with random gaps, unless two are swapped. */
static void place_blocks(uint64_t *state, int count, const int *sizes, list_t *places)
{
    const bool is_even = between(state, 0, 3) == 0;
    int place = between(state, -9, 9);
    for (int i = 0; i < count; i++) {
        set(places, i, place);
        place += sizes[i] + (is_even ? 2 : 2 * between(state, 0, 2));
    }
    if (count > 0 && between(state, 0, 3) == 0) {
        const int other = between(state, 0, count - 1);
        const int first = places->ints[0];
        set(places, 0, places->ints[other]);
        set(places, other, first);
    }
}

static MPI_Datatype indexed(uint64_t *state, MPI_Datatype old, int extent)
{
    const int count = random_count(state);
    const int length = random_count(state);
    const bool is_in_bytes = between(state, 0, 1);
    const bool has_one_length = between(state, 0, 1);
    list_t lengths = {0};
    list_t places = {0};
    int sizes[MOST_BLOCKS];
    for (int i = 0; i < count; i++) {
        set(&lengths, i, has_one_length ? length : between(state, 0, length));
        sizes[i] = lengths.ints[i] * (is_in_bytes ? abs(extent) : 1);
    }
    place_blocks(state, count, sizes, &places);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    if (has_one_length && is_in_bytes)
        MAKE(MPI_Type_create_hindexed_block, (count, length, places.addresses, old, &type),
             (count, length, places.counts, old, &type));
    else if (has_one_length)
        MAKE(MPI_Type_create_indexed_block, (count, length, places.ints, old, &type),
             (count, length, places.counts, old, &type));
    else if (is_in_bytes)
        MAKE(MPI_Type_create_hindexed, (count, lengths.ints, places.addresses, old, &type),
             (count, lengths.counts, places.counts, old, &type));
    else
        MAKE(MPI_Type_indexed, (count, lengths.ints, places.ints, old, &type),
             (count, lengths.counts, places.counts, old, &type));
    return type;
}

/* No long double, whose padding hosts do not all copy, and no complex type, whose odd strides
 * Open MPI rounds. */
static MPI_Datatype random_predefined(uint64_t *state)
{
    const MPI_Datatype types[] = {MPI_CHAR,      MPI_SHORT,     MPI_INT,
                                  MPI_DOUBLE,    MPI_SHORT_INT, MPI_DOUBLE_INT,
                                  MPI_FLOAT_INT, MPI_FLOAT,     MPI_LONG_INT};
    return types[random_below(state, NW_COUNT_OF(types))];
}

static int extent_of(MPI_Datatype type)
{
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    OK(MPI_Type_get_extent(type, &lower, &extent));
    return (int)extent;
}

static bool is_empty(MPI_Datatype type)
{
    MPI_Count size = 0;
    OK(MPI_Type_size_x(type, &size));
    return size == 0;
}

/* Open MPI's MPI_Pack overlooks the padding that an empty field adds. */
static MPI_Datatype structure(uint64_t *state, MPI_Datatype old, int extent)
{
    (void)extent;
    const int count = random_count(state);
    MPI_Datatype types[MOST_BLOCKS] = {0};
    list_t lengths = {0};
    list_t places = {0};
    int sizes[MOST_BLOCKS];
    for (int i = 0; i < count; i++) {
        types[i] = between(state, 0, 1) ? old : random_predefined(state);
        set(&lengths, i, is_empty(types[i]) ? 0 : between(state, 0, 3));
        sizes[i] = lengths.ints[i] * abs(extent_of(types[i]));
    }
    place_blocks(state, count, sizes, &places);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MAKE(MPI_Type_create_struct, (count, lengths.ints, places.addresses, types, &type),
         (count, lengths.counts, places.counts, types, &type));
    return type;
}

static MPI_Datatype subarray(uint64_t *state, MPI_Datatype old, int extent)
{
    (void)extent;
    const int dimensions = between(state, 1, MOST_DIMENSIONS);
    const int order = between(state, 0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    list_t sizes = {0};
    list_t lengths = {0};
    list_t starts = {0};
    for (int i = 0; i < dimensions; i++) {
        set(&sizes, i, between(state, 1, 12));
        set(&lengths, i, between(state, 1, sizes.ints[i]));
        set(&starts, i, between(state, 0, sizes.ints[i] - lengths.ints[i]));
    }
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MAKE(MPI_Type_create_subarray,
         (dimensions, sizes.ints, lengths.ints, starts.ints, order, old, &type),
         (dimensions, sizes.counts, lengths.counts, starts.counts, order, old, &type));
    return type;
}

static MPI_Datatype darray(uint64_t *state, MPI_Datatype old, int extent)
{
    (void)extent;
    const int ways[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    const int dimensions = between(state, 1, MOST_DIMENSIONS);
    const int order = between(state, 0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    list_t sizes = {0};
    int how[MOST_DIMENSIONS];
    int blocks[MOST_DIMENSIONS];
    int grid[MOST_DIMENSIONS];
    int size = 1;
    for (int i = 0; i < dimensions; i++) {
        set(&sizes, i, between(state, 1, 24 / dimensions));
        how[i] = ways[between(state, 0, 2)];
        grid[i] = how[i] == MPI_DISTRIBUTE_NONE ? 1 : between(state, 1, 3);
        const int least = how[i] == MPI_DISTRIBUTE_BLOCK ? (sizes.ints[i] - 1) / grid[i] + 1 : 1;
        blocks[i] = between(state, 0, 1) ? MPI_DISTRIBUTE_DFLT_DARG : least + between(state, 0, 2);
        size *= grid[i];
    }
    const int rank = between(state, 0, size - 1);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MAKE(MPI_Type_create_darray,
         (size, rank, dimensions, sizes.ints, how, blocks, grid, order, old, &type),
         (size, rank, dimensions, sizes.counts, how, blocks, grid, order, old, &type));
    return type;
}

static MPI_Datatype resized(uint64_t *state, MPI_Datatype old, int extent)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    const int lower = between(state, -8, 8);
    const int new_extent = random_stride(state, between(state, 0, 3) ? extent : 4);
    if (between(state, 0, 3) == 0)
        OK(MPI_Type_dup(old, &type));
    else
        MAKE(MPI_Type_create_resized, (old, lower, new_extent, &type),
             (old, lower, new_extent, &type));
    return type;
}

/* Hosts refuse arrays of elements that are empty or do not advance. */
static MPI_Datatype construct(uint64_t *state, MPI_Datatype old)
{
    static constructor_fn *const constructors[] = {vector,  indexed,  structure,
                                                   resized, subarray, darray};
    const int extent = extent_of(old);
    const size_t choices = NW_COUNT_OF(constructors) - (extent > 0 && !is_empty(old) ? 0 : 2);
    return constructors[random_below(state, choices)](state, old, extent);
}

/* MPICH's MPI_Pack contradicts the bounds that it gives for blocks of negative extents. */
static bool can_be_nested(MPI_Datatype type)
{
#ifdef MPICH_VERSION
    if (extent_of(type) < 0)
        return false;
#endif
    return abs(extent_of(type)) < 1 << 14;
}

MPI_Datatype random_type(uint64_t *state, int depth)
{
    MPI_Datatype type = construct(state, random_predefined(state));
    for (int level = 1; level < depth && can_be_nested(type); level++) {
        MPI_Datatype old = type;
        type = construct(state, old);
        OK(MPI_Type_free(&old));
    }
    return type;
}
