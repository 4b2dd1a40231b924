/* Compiled datatypes against the host's MPI_Pack, which shows where each packed byte lies. */
#include "mpi/contents.h"
#include "tests/datatypes/random_type.h"

enum {
    LARGEST = 1 << 18,
    PLACE_BYTES = 3,
};

static const nw_mpi_queries_t host = {
    .Type_get_envelope = MPI_Type_get_envelope,
    .Type_get_contents = MPI_Type_get_contents,
#if MPI_VERSION >= 4
    .Type_get_envelope_c = MPI_Type_get_envelope_c,
    .Type_get_contents_c = MPI_Type_get_contents_c,
#endif
    .Type_size_x = MPI_Type_size_x,
    .Type_get_extent_x = MPI_Type_get_extent_x,
    .Type_get_true_extent_x = MPI_Type_get_true_extent_x,
    .Type_free = MPI_Type_free,
};

static nw_mpi_type_t *compile_by(MPI_Datatype datatype, const nw_mpi_queries_t *queries)
{
    nw_mpi_contents_t contents;
    if (!nw_mpi_contents_read(datatype, queries, &contents))
        return NULL;
    nw_mpi_type_t *type = nw_mpi_contents_compile(datatype, queries, &contents);
    nw_mpi_contents_free(&contents);
    return type;
}

/* A buffer in memory that is just large enough for it. */
typedef struct sample {
    nw_mpi_buffer_t buffer;
    size_t size;
    unsigned char *memory;
    size_t span;
    size_t *places; /* in `memory`, of each packed byte */
    size_t visited;
} sample_t;

/* Packs memory whose bytes hold their own places, one digit at a time. */
static void ask_host_for_places(sample_t *sample, MPI_Datatype datatype)
{
    unsigned char *packed = new_blank(sample->size + 1);
    for (int shift = 0; shift < 8 * PLACE_BYTES; shift += 8) {
        for (size_t i = 0; i < sample->span; i++)
            sample->memory[i] = (unsigned char)(i >> shift);
        int position = 0;
        OK(MPI_Pack(nw_mpi_at(sample->buffer.address, 0), (int)sample->buffer.count, datatype,
                    packed, (int)sample->size, &position, comm));
        CHECK_EQ(position, sample->size);
        for (size_t i = 0; i < sample->size; i++)
            sample->places[i] |= (size_t)packed[i] << shift;
    }
    for (size_t i = 0; i < sample->size; i++)
        CHECK(sample->places[i] < sample->span);
    free(packed);
}

/* Each piece has an allocation of its own size, so that the sanitizer sees a stray byte. */
static void check_pieces(const sample_t *sample, uint64_t *state, size_t longest)
{
    nw_mpi_walker_t walker;
    const nw_layout_t layout = nw_mpi_layout(sample->buffer, &walker);
    CHECK_EQ(layout.size, sample->size);
    fill_pattern(sample->memory, sample->span, random_next(state));
    unsigned char *expected = memcpy(new_blank(sample->span), sample->memory, sample->span);
    for (size_t done = 0, size = 0; done < sample->size; done += size) {
        size = nw_min_size(sample->size - done, longest - random_below(state, longest) / 2);
        unsigned char *piece = new_blank(size);
        const bool is_direct = random_below(state, 2);
        if (is_direct)
            nw_mpi_pack(sample->buffer, done, piece, size);
        else
            nw_layout_pack(&layout, done, piece, size);
        for (size_t i = 0; i < size; i++)
            CHECK_EQ(piece[i], expected[sample->places[done + i]]);
        fill_pattern(piece, size, random_next(state));
        for (size_t i = 0; i < size; i++)
            expected[sample->places[done + i]] = piece[i];
        if (is_direct)
            nw_mpi_unpack(sample->buffer, done, piece, size);
        else
            nw_layout_unpack(&layout, done, piece, size);
        free(piece);
    }
    CHECK(memcmp(sample->memory, expected, sample->span) == 0);
    free(expected);
}

static void check_run(void *context, const nw_layout_t *run)
{
    sample_t *sample = context;
    for (nw_layout_t rest = *run; rest.size > 0;) {
        const struct iovec block = nw_mpi_take_block(&rest);
        CHECK(sample->visited + block.iov_len <= sample->size);
        for (size_t i = 0; i < block.iov_len; i++)
            CHECK((unsigned char *)block.iov_base + i ==
                  sample->memory + sample->places[sample->visited++]);
    }
}

static bool names_a_byte_twice(const sample_t *sample)
{
    memset(sample->memory, 0, sample->span);
    for (size_t i = 0; i < sample->size; i++)
        if (sample->memory[sample->places[i]]++)
            return true;
    return false;
}

static nw_mpi_type_t *compile(MPI_Datatype datatype)
{
    nw_mpi_type_t *type = compile_by(datatype, &host);
    MPI_Count size = 0;
    OK(MPI_Type_size_x(datatype, &size));
    CHECK(type);
    CHECK_EQ(type->size, size);
    return type;
}

/* Returns false if the buffer is empty or too large to try. */
static bool compare_with_host(MPI_Datatype datatype, size_t count, uint64_t *state)
{
    nw_mpi_type_t *type = compile(datatype);
    const ptrdiff_t last = (ptrdiff_t)(count - 1) * type->extent;
    sample_t sample = {.size = count * type->size, .span = type->span + (size_t)labs(last)};
    const bool is_tried = sample.size > 0 && sample.size <= LARGEST && sample.span <= LARGEST;
    if (is_tried) {
        sample.memory = new_blank(sample.span);
        sample.places = new_zeroed(sample.size, sizeof *sample.places);
        const ptrdiff_t low = type->first + (last < 0 ? last : 0);
        sample.buffer = (nw_mpi_buffer_t){(uintptr_t)sample.memory - (uintptr_t)low, count, type};
        ask_host_for_places(&sample, datatype);
        check_pieces(&sample, state, 2 * sample.size);
        check_pieces(&sample, state, 1 + random_below(state, sample.size));
        check_pieces(&sample, state, 1 + random_below(state, 64) + sample.size / 500);
        const size_t visited = sample.size - random_below(state, 2) * (sample.size / 3);
        nw_mpi_visit(sample.buffer, visited, check_run, &sample);
        CHECK_EQ(sample.visited, visited);
        CHECK(!nw_mpi_is_disjoint(sample.buffer) || !names_a_byte_twice(&sample));
        free(sample.places);
        free(sample.memory);
    }
    nw_mpi_type_free(type);
    return is_tried;
}

TEST_CASE(random_types, ALONE)
{
    const size_t seeds = scaled(3000, 100);
    size_t tried = 0;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        note_case("seed %d", (int)seed);
        uint64_t state = seed;
        MPI_Datatype datatype = random_type(&state, 1 + (int)(seed % 4));
        OK(MPI_Type_commit(&datatype));
        tried += compare_with_host(datatype, 1, &state);
        compare_with_host(datatype, 2 + random_below(&state, seed % 5 == 0 ? 300 : 4), &state);
        OK(MPI_Type_free(&datatype));
    }
    CHECK(tried > seeds / 2);
}

/* Alone, and within a type from whose contents they must not be freed. */
TEST_CASE(predefined_types, ALONE)
{
    MPI_Datatype types[] = {MPI_DATATYPE_NULL, MPI_DATATYPE_NULL, MPI_DATATYPE_NULL, MPI_BYTE,
                            MPI_WCHAR,         MPI_2INT,          MPI_SHORT_INT,     MPI_LONG_INT,
                            MPI_DOUBLE_INT,    MPI_FLOAT_INT};
    OK(MPI_Type_create_f90_integer(9, &types[0]));
    OK(MPI_Type_create_f90_real(6, 30, &types[1]));
    OK(MPI_Type_create_f90_complex(12, 30, &types[2]));
    uint64_t state = 0;
    for (size_t i = 0; i < NW_COUNT_OF(types); i++) {
        note_case("type %zu", i);
        MPI_Datatype vector = MPI_DATATYPE_NULL;
        OK(MPI_Type_vector(5, 2, 3, types[i], &vector));
        OK(MPI_Type_commit(&vector));
        CHECK(compare_with_host(vector, 2, &state));
        OK(MPI_Type_free(&vector));
        CHECK(compare_with_host(types[i], 100, &state));
    }
}

TEST_CASE(columns_of_a_matrix, ALONE)
{
    uint64_t state = 0;
    for (int width = 1; width <= 17; width++) {
        note_case("width %d", width);
        MPI_Datatype column = MPI_DATATYPE_NULL;
        MPI_Datatype narrow = MPI_DATATYPE_NULL;
        OK(MPI_Type_vector(13, width, 21 * width, MPI_BYTE, &column));
        OK(MPI_Type_create_resized(column, 0, width % 2 ? width : -width, &narrow));
        OK(MPI_Type_commit(&narrow));
        CHECK(compare_with_host(narrow, 21, &state));
        CHECK(compare_with_host(narrow, 23, &state)); /* the last two overlap the first */
        OK(MPI_Type_free(&narrow));
        OK(MPI_Type_free(&column));
    }
}

TEST_CASE(absolute_addresses, ALONE)
{
    static int far = 7;
    double near = 2.5;
    MPI_Aint places[2];
    OK(MPI_Get_address(&near, &places[0]));
    OK(MPI_Get_address(&far, &places[1]));
    MPI_Datatype datatype = MPI_DATATYPE_NULL;
    OK(MPI_Type_create_struct(2, (int[]){1, 1}, places, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT},
                              &datatype));
    nw_mpi_type_t *type = compile(datatype);
    OK(MPI_Type_free(&datatype));
    struct {
        double near;
        int far;
    } packed = {0};
    nw_mpi_pack((nw_mpi_buffer_t){0, 1, type}, 0, &packed, type->size);
    CHECK(packed.near == near && packed.far == far);
    nw_mpi_type_free(type);
}

static nw_layout_t layout_of(MPI_Datatype datatype, size_t count)
{
    nw_mpi_type_t *type = compile(datatype);
    const nw_mpi_buffer_t buffer = {0, count, type};
    const nw_layout_t layout = nw_mpi_layout(buffer, &(nw_mpi_walker_t){0});
    CHECK(nw_mpi_is_disjoint(buffer));
    CHECK_EQ(nw_mpi_is_contiguous(buffer), layout.kind == NW_LAYOUT_CONTIGUOUS);
    nw_mpi_type_free(type);
    OK(MPI_Type_free(&datatype));
    return layout;
}

TEST_CASE(blocks_merge_and_loops_fuse, ALONE)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    OK(MPI_Type_indexed(3, (int[]){1, 3, 2}, (int[]){4, 5, 8}, MPI_INT, &type));
    CHECK_EQ(layout_of(type, 9).kind, NW_LAYOUT_CONTIGUOUS);
    OK(MPI_Type_create_indexed_block(4, 2, (int[]){1, 6, 11, 16}, MPI_INT, &type));
    CHECK_EQ(layout_of(type, 1).stride, 5 * sizeof(int));
    OK(MPI_Type_create_subarray(3, (int[]){20, 30, 40}, (int[]){20, 30, 1}, (int[]){0, 0, 7},
                                MPI_ORDER_C, MPI_DOUBLE, &type));
    CHECK_EQ(layout_of(type, 3).stride, 40 * sizeof(double));
}

/* A million million elements, all of which lie in a few bytes. */
TEST_CASE(neither_compiling_nor_seeking_counts_elements, ALONE)
{
    MPI_Datatype datatype = MPI_DATATYPE_NULL;
    OK(MPI_Type_indexed(2, (int[]){1, 2}, (int[]){0, 2}, MPI_CHAR, &datatype));
    for (int level = 0; level < 4; level++) {
        MPI_Datatype old = datatype;
        OK(MPI_Type_create_hvector(1000, 1, level == 3 ? 4 : 0, old, &datatype));
        OK(MPI_Type_free(&old));
    }
    nw_mpi_type_t *type = compile(datatype);
    const char memory[4000] = {[3996] = 'a', '-', 'b', 'c'};
    char packed[5];
    nw_mpi_pack((nw_mpi_buffer_t){(uintptr_t)memory, 1, type}, type->size - 5, packed, 5);
    CHECK(memcmp(packed, "bcabc", 5) == 0);
    nw_mpi_type_free(type);
    OK(MPI_Type_free(&datatype));
}

static int fail_for_int(MPI_Datatype datatype, MPI_Count *size)
{
    return datatype == MPI_INT ? MPI_ERR_TYPE : MPI_Type_size_x(datatype, size);
}

TEST_CASE(a_failed_query_gives_no_type, ALONE)
{
    nw_mpi_queries_t failing = host;
    failing.Type_size_x = fail_for_int;
    MPI_Datatype datatype = MPI_DATATYPE_NULL;
    OK(MPI_Type_create_struct(2, (int[]){3, 1}, (MPI_Aint[]){0, 32},
                              (MPI_Datatype[]){MPI_SHORT_INT, MPI_INT}, &datatype));
    CHECK(!compile_by(datatype, &failing));
    OK(MPI_Type_free(&datatype));
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}
