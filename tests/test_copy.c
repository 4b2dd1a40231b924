/* Every copy kernel that this CPU supports, with guard bytes and guard pages around each copy. */
#include "base/copy.h"
#include "tests/support/harness.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    LINE = NW_CACHE_LINE,
    PAGE = 64 << 10, /* the largest of any Linux machine */
    AREA = 4 * PAGE,
    GUARD = 2 * LINE,
    UNTOUCHED = 0, /* no source byte has this value */
};

typedef void copy_fn(void *to, const void *from, size_t size);

/* Each lies between two pages that may be neither read nor written. */
static unsigned char *source;
static unsigned char *target;
static const unsigned char untouched[AREA];

static unsigned char *map_fenced_area(void)
{
    unsigned char *memory =
        mmap(NULL, AREA + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED && mprotect(memory + PAGE, AREA, PROT_READ | PROT_WRITE) == 0);
    return memory + PAGE;
}

static void make_areas(void)
{
    source = map_fenced_area();
    target = map_fenced_area();
    unsigned seed = 1;
    for (size_t i = 0; i < AREA; i++)
        source[i] = (unsigned char)(1 + rand_r(&seed) % UINT8_MAX);
    REQUIRE(mprotect(source, AREA, PROT_READ) == 0);
}

static void expect_copy(copy_fn *copy, size_t to, size_t from, size_t size)
{
    const size_t before = nw_min_size(GUARD, to);
    const size_t after = nw_min_size(GUARD, AREA - to - size);
    copy(target + to, source + from, size);
    if (memcmp(target + to, source + from, size) != 0 ||
        memcmp(target + to - before, untouched, before) != 0 ||
        memcmp(target + to + size, untouched, after) != 0)
        ck_abort_msg("%zu bytes from offset %zu to offset %zu", size, from, to);
    memset(target + to, UNTOUCHED, size);
}

/* The kernels branch on the destination's alignment, and only load from the source. */
static void expect_copies_of(copy_fn *copy, size_t size)
{
    static const size_t source_offsets[] = {0, 1, 31, 32, LINE - 1};
    for (size_t to = 0; to < LINE; to++) {
        for (size_t i = 0; i < NW_COUNT_OF(source_offsets); i++)
            expect_copy(copy, GUARD + to, source_offsets[i], size);
        expect_copy(copy, GUARD + to, AREA - size, size);
    }
    expect_copy(copy, 0, 0, size);
    expect_copy(copy, AREA - size, 0, size);
}

static void expect_copies(copy_fn *copy)
{
    for (size_t size = 0; size <= 5 * LINE; size++)
        expect_copies_of(copy, size);
    for (size_t power = 512; power <= PAGE; power *= 2)
        for (size_t size = power - 1; size <= power + 1; size++)
            expect_copies_of(copy, size);
    ck_assert(memcmp(target, untouched, AREA) == 0);
}

static void copy_inline(void *to, const void *from, size_t size)
{
    nw_copy(to, from, size);
}

START_TEST(inline_copies_move_their_bytes_and_no_others)
{
    expect_copies(copy_inline);
}
END_TEST

static void copy_by_string(void *to, const void *from, size_t size)
{
    nw_copy_by(NW_COPY_BY_STRING, to, from, size);
}

START_TEST(string_copies_move_their_bytes_and_no_others)
{
    expect_copies(copy_by_string);
}
END_TEST

START_TEST(cached_copies_move_their_bytes_and_no_others)
{
    expect_copies(nw_copy_kernels[_i].cached);
}
END_TEST

START_TEST(so_do_those_that_are_longer_than_a_cache)
{
    enum {
        SIZE = (4 << 20) + 3 * LINE + 5
    };
    static unsigned char from[SIZE + 1];
    static unsigned char to[SIZE + 4];
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (unsigned char)(1 + i % 251);
    nw_copy_kernels[_i].cached(to + 3, from + 1, SIZE);
    ck_assert(memcmp(to + 3, from + 1, SIZE) == 0);
    ck_assert(to[2] == UNTOUCHED && to[SIZE + 3] == UNTOUCHED);
}
END_TEST

START_TEST(copies_interleaved_move_their_bytes_and_no_others)
{
    expect_copies(nw_copy_kernels[_i].interleaved);
}
END_TEST

START_TEST(streaming_copies_move_their_bytes_and_no_others)
{
    expect_copies(nw_copy_kernels[_i].streaming);
}
END_TEST

/* Where the first block starts, if the one at the lowest address starts at `lowest`. */
static ptrdiff_t first_block(size_t lowest, size_t count, ptrdiff_t stride)
{
    return (ptrdiff_t)lowest + (stride < 0 && count > 0 ? -stride * (ptrdiff_t)(count - 1) : 0);
}

static void expect_blocks(const nw_copy_kernel_t *kernel, nw_blocks_t blocks, size_t misalignment)
{
    static unsigned char expected[AREA];
    const size_t span = 2 * GUARD + LINE + blocks.count * (size_t)labs(blocks.to_stride);
    const ptrdiff_t to = first_block(GUARD + misalignment, blocks.count, blocks.to_stride);
    const ptrdiff_t from = first_block(0, blocks.count, blocks.from_stride);
    memset(expected, UNTOUCHED, span);
    for (ptrdiff_t i = 0; i < (ptrdiff_t)blocks.count; i++)
        for (ptrdiff_t byte = 0; byte < (ptrdiff_t)blocks.size; byte++)
            expected[to + i * blocks.to_stride + byte] =
                source[from + i * blocks.from_stride + byte];
    kernel->blocks(target + to, source + from, &blocks);
    if (memcmp(target, expected, span) != 0)
        ck_abort_msg("%zu blocks of %zu bytes, from stride %td to stride %td", blocks.count,
                     blocks.size, blocks.from_stride, blocks.to_stride);
    memset(target, UNTOUCHED, span);
}

START_TEST(blocks_are_gathered_and_scattered_and_their_gaps_kept)
{
    static const size_t counts[] = {0, 1, 2, 3, 8, 17};
    const nw_copy_kernel_t *kernel = &nw_copy_kernels[_i];
    for (size_t size = 1; size <= 3 * LINE + 1; size++) {
        const ptrdiff_t dense = (ptrdiff_t)size;
        const ptrdiff_t strides[] = {dense, dense + 1, 2 * dense, dense + LINE, -dense, -dense - 3};
        for (size_t i = 0; i < NW_COUNT_OF(counts); i++) {
            for (size_t j = 0; j < NW_COUNT_OF(strides); j++) {
                expect_blocks(kernel, (nw_blocks_t){counts[i], size, dense, strides[j]}, i);
                expect_blocks(kernel, (nw_blocks_t){counts[i], size, strides[j], dense}, j);
            }
            expect_blocks(kernel, (nw_blocks_t){counts[i], size, dense, 0}, 0);
        }
    }
}
END_TEST

START_TEST(the_best_supported_kernel_is_chosen)
{
    ck_assert(nw_copy_kernel->is_supported());
    for (const nw_copy_kernel_t *better = nw_copy_kernels; better < nw_copy_kernel; better++)
        ck_assert_msg(!better->is_supported(), "%s was passed over", better->name);
}
END_TEST

START_TEST(long_stores_move_their_bytes_even_if_they_overlap)
{
    enum {
        SIZE = 2 * NW_LONGEST_MOVE + 5
    };
    static const ptrdiff_t distances[] = {-SIZE, -7, 7, NW_LONGEST_MOVE + 1, SIZE, SIZE + 4096};
    static unsigned char moved[3 * SIZE + 4096 + 1];
    nw_string_hazard = _i == 0 ? 0 : 31;
    static unsigned char expected[sizeof moved];
    for (size_t i = 0; i < sizeof moved; i++)
        moved[i] = expected[i] = (unsigned char)(i % 251);
    for (size_t i = 0; i < NW_COUNT_OF(distances); i++) {
        nw_store(moved + SIZE + distances[i], moved + SIZE, SIZE);
        memmove(expected + SIZE + distances[i], expected + SIZE, SIZE);
        ck_assert(memcmp(moved, expected, sizeof moved) == 0);
    }
}
END_TEST

START_TEST(the_string_instruction_is_slow_only_just_past_its_source)
{
    static const char pages[3 * 4096];
    nw_string_hazard = 31;
    for (size_t distance = 0; distance < 4096; distance++)
        ck_assert_int_eq(nw_is_string_slow(pages + 4096 + distance, pages),
                         distance >= 1 && distance <= 31);
    ck_assert(nw_is_string_slow(pages + 16, pages + 8192));
    nw_string_hazard = 0;
    ck_assert(!nw_is_string_slow(pages + 4096 + 16, pages));
}
END_TEST

static TCase *add_case(Suite *suite, const char *name)
{
    TCase *tests = tcase_create(name);
    tcase_add_checked_fixture(tests, make_areas, NULL);
    suite_add_tcase(suite, tests);
    return tests;
}

Suite *make_suite(void)
{
    Suite *suite = suite_create("copy");
    TCase *tests = add_case(suite, "chosen");
    tcase_add_test(tests, the_best_supported_kernel_is_chosen);
    tcase_add_test(tests, inline_copies_move_their_bytes_and_no_others);
    tcase_add_test(tests, string_copies_move_their_bytes_and_no_others);
    tcase_add_loop_test(tests, long_stores_move_their_bytes_even_if_they_overlap, 0, 2);
    tcase_add_test(tests, the_string_instruction_is_slow_only_just_past_its_source);
    for (int i = 0; nw_copy_kernels[i].name; i++) {
        if (!nw_copy_kernels[i].is_supported())
            continue;
        tests = add_case(suite, nw_copy_kernels[i].name);
        tcase_add_loop_test(tests, cached_copies_move_their_bytes_and_no_others, i, i + 1);
        tcase_add_loop_test(tests, so_do_those_that_are_longer_than_a_cache, i, i + 1);
        tcase_add_loop_test(tests, copies_interleaved_move_their_bytes_and_no_others, i, i + 1);
        tcase_add_loop_test(tests, streaming_copies_move_their_bytes_and_no_others, i, i + 1);
        tcase_add_loop_test(tests, blocks_are_gathered_and_scattered_and_their_gaps_kept, i, i + 1);
    }
    return suite;
}
