/* The registration cache: used where it is safe, bounded, and never stale. */
#include "tests/verbs/suite.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIZE (128 * KIB)

enum {
    REPEATS = 5
};

static char *map_at(void *place, size_t size, int flags, int file)
{
    char *mapped =
        mmap(place, size, PROT_READ | PROT_WRITE, flags | (place ? MAP_FIXED : 0), file, 0);
    REQUIRE(mapped != MAP_FAILED);
    return mapped;
}

static char *map_private(void *place, size_t size)
{
    return map_at(place, size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

/* New bytes go from rank 0's buffer to rank 1's. */
static void pass_on(char *buffer)
{
    static uint64_t seed;
    seed++;
    if (carrier_rank() == 0) {
        payload_fill(buffer, SIZE, seed);
        carrier_send(1, 0, buffer, SIZE);
    } else {
        REQUIRE(carrier_receive(0, 0, buffer, SIZE) == SIZE && payload_matches(buffer, SIZE, seed));
    }
}

static size_t pinned(void)
{
    return memory_in_use("VmPin");
}

/* The advice splits the mapping in two, as NumPy's does with every large array. */
RANK_BODY(repeat)
{
    join_and_connect();
    char *buffer = map_private(NULL, SIZE);
    REQUIRE(madvise(buffer, 4 * KIB, MADV_DONTDUMP) == 0);
    for (int i = 0; i < REPEATS; i++)
        pass_on(buffer);
    carrier_leave();
}

START_TEST(a_buffer_is_registered_once_if_its_unmapping_would_be_seen)
{
    if (_i == 1)
        deny_system_call("userfaultfd", EPERM);
    drop_privileges();
    const outcome_t job = run_job(2, "repeat", OVER_VERBS);
    expect_over_verbs(job, 2, RC);
    ck_assert_uint_eq(stat_of(job, 1, "rdma"), REPEATS * SIZE);
    for (int rank = 0; rank < 2; rank++)
        ck_assert_uint_eq(stat_of(job, rank, "registered"), _i == 1 ? REPEATS : 1);
}
END_TEST

/* Each of these puts other pages under a buffer. */

static void by_munmap(char *buffer)
{
    REQUIRE(syscall(SYS_munmap, buffer, SIZE) == 0);
    map_private(buffer, SIZE);
}

static void by_mapping_over_one_page(char *buffer)
{
    map_private(buffer + SIZE / 2, 4 * KIB);
}

static void by_madvise(char *buffer)
{
    REQUIRE(madvise(buffer, SIZE, MADV_DONTNEED) == 0);
}

static void by_moving_it_away(char *buffer)
{
    REQUIRE(mremap(buffer, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL) != MAP_FAILED);
}

static void by_moving_another_there(char *buffer)
{
    REQUIRE(mremap(map_private(NULL, SIZE), SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, buffer) ==
            buffer);
}

static void by_attaching_a_segment(char *buffer)
{
    const int segment = shmget(IPC_PRIVATE, SIZE, 0600);
    REQUIRE(shmat(segment, buffer, SHM_REMAP) == buffer && shmctl(segment, IPC_RMID, NULL) == 0);
}

/* The kernel reports neither step. */
static void unmap_in_secret(char *buffer)
{
    by_attaching_a_segment(buffer);
    REQUIRE(shmdt(buffer) == 0);
}

static void by_mapping_where_a_segment_was(char *buffer)
{
    unmap_in_secret(buffer);
    map_private(buffer, SIZE);
}

/* Another buffer has the new mapping watched before the old one is used again. */
static void by_the_same_and_using_a_neighbour(char *buffer)
{
    by_mapping_where_a_segment_was(buffer);
    pass_on(buffer + SIZE / 2);
}

static void by_moving_a_used_one_where_a_segment_was(char *buffer)
{
    char *other = map_private(NULL, SIZE);
    pass_on(other);
    unmap_in_secret(buffer);
    REQUIRE(mremap(other, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, buffer) == buffer);
}

/* This one must not, though the child keeps the pages while the parent writes to them. */
static void by_forking(char *buffer)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(pause());
    pass_on(buffer);
    REQUIRE(child > 0 && kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child);
}

/* More changes than are remembered one by one come first. */
static void after_many_other_changes(char *buffer)
{
    for (int i = 0; i < 300; i++)
        REQUIRE(madvise(buffer + SIZE, 4 * KIB, MADV_DONTNEED) == 0);
    by_madvise(buffer);
}

static void replace_the_top_of_the_heap(void)
{
    const intptr_t size = SIZE + 4 * KIB;
    char *buffer = sbrk(size);
    pass_on(buffer + 4 * KIB);
    REQUIRE(sbrk(-size) == buffer + size && sbrk(size) == buffer);
    pass_on(buffer + 4 * KIB);
}

static void replace_the_pages_of_a_file(void)
{
    const int file = memfd_create("buffer", 0);
    REQUIRE(ftruncate(file, SIZE) == 0);
    char *buffer = map_at(NULL, SIZE, MAP_SHARED, file);
    pass_on(buffer);
    REQUIRE(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, SIZE) == 0);
    pass_on(buffer);
}

RANK_BODY(replace_pages)
{
    static void (*const ways[])(char *) = {by_munmap,
                                           by_mapping_over_one_page,
                                           by_madvise,
                                           by_moving_it_away,
                                           by_moving_another_there,
                                           by_attaching_a_segment,
                                           by_mapping_where_a_segment_was,
                                           by_the_same_and_using_a_neighbour,
                                           by_moving_a_used_one_where_a_segment_was,
                                           by_forking,
                                           after_many_other_changes};
    join_and_connect();
    char *buffer = NULL;
    for (size_t i = 0; i < NW_COUNT_OF(ways); i++) {
        buffer = map_private(NULL, 2 * SIZE);
        pass_on(buffer);
        ways[i](buffer);
        pass_on(buffer);
    }
    /* That fails if watching a part of the mapping has split it. */
    REQUIRE(mremap(buffer, 2 * SIZE, 4 * SIZE, MREMAP_MAYMOVE) != MAP_FAILED);
    replace_the_top_of_the_heap();
    replace_the_pages_of_a_file();
    carrier_leave();
}

START_TEST(new_pages_at_an_old_address_carry_the_new_bytes)
{
    const outcome_t job = run_job(2, "replace_pages", OVER_VERBS);
    expect_over_verbs(job, 2, RC);
    ck_assert_uint_eq(stat_of(job, 1, "rdma"), 29 * SIZE);
}
END_TEST

/* The cache has room for four. The first buffer is used throughout, so it is never the oldest. */
RANK_BODY(overflow_the_cache)
{
    join_and_connect();
    const size_t before = pinned();
    char *buffers = map_private(NULL, 10 * SIZE);
    for (size_t i = 1; i < 10; i++) {
        pass_on(buffers);
        pass_on(buffers + i * SIZE);
    }
    REQUIRE(pinned() == before + 4 * SIZE);
    munmap(buffers, 10 * SIZE);
    while (pinned() != before)
        nap(NW_MILLISECOND);
    carrier_leave();
}

START_TEST(the_cache_keeps_to_its_limit_and_lets_go_of_unmapped_memory)
{
    const outcome_t job = run_job(2, "overflow_the_cache", OVER_VERBS " NEARWIRE_VERBS_CACHE=512k");
    expect_over_verbs(job, 2, RC);
    ck_assert_uint_eq(stat_of(job, 0, "registered"), 10);
}
END_TEST

RANK_BODY(use_an_allocation)
{
    join_and_connect();
    const size_t before = pinned();
    char *buffer = nw_alloc(REPEATS * SIZE);
    for (size_t i = 0; i < REPEATS; i++)
        pass_on(buffer + i * SIZE);
    REQUIRE(pinned() >= before + REPEATS * SIZE);
    nw_free(buffer);
    REQUIRE(pinned() == before);
    carrier_leave();
}

/* Each rank puts its first block into the other's second, and gets it back into its third. */
RANK_BODY(use_a_heap)
{
    join_and_connect();
    const size_t before = pinned();
    const int other = 1 - carrier_rank();
    nw_heap_t *heap = NULL;
    void *block = NULL;
    REQUIRE_OK(nw_heap_create(nw_world(), &(nw_heap_options_t){.capacity = 64 * MIB}, &heap));
    REQUIRE_OK(nw_heap_alloc_aligned(heap, 3 * SIZE, 4 * KIB, &block));
    nw_win_t *win = nw_heap_window(heap);
    char *own = block;
    const size_t offset = (size_t)(own - (char *)nw_win_base(win, carrier_rank())) + SIZE;
    for (uint64_t seed = 0; seed < REPEATS; seed++) {
        payload_fill(own, SIZE, seed);
        REQUIRE_OK(nw_put(win, other, offset, own, SIZE));
        REQUIRE_OK(nw_win_flush(win, other));
        REQUIRE_OK(nw_get(win, other, offset, own + 2 * SIZE, SIZE));
        REQUIRE_OK(nw_heap_barrier(heap));
        REQUIRE(payload_matches(own + SIZE, SIZE, seed) &&
                payload_matches(own + 2 * SIZE, SIZE, seed));
        REQUIRE_OK(nw_heap_barrier(heap));
    }
    REQUIRE(pinned() == before + 3 * SIZE);
    REQUIRE_OK(nw_heap_destroy(heap));
    REQUIRE(pinned() == before);
    carrier_leave();
}

START_TEST(nearwires_own_memory_is_registered_once_and_released_before_it_is_freed)
{
    deny_system_call("userfaultfd", EPERM);
    const outcome_t job = run_job(2, _i == 0 ? "use_an_allocation" : "use_a_heap", OVER_VERBS);
    expect_over_verbs(job, 2, RC);
    ck_assert_uint_eq(stat_of(job, 1, "rdma"), (_i + 1) * REPEATS * SIZE);
    ck_assert_int_eq(count_text(job.err, " registered=1\n"), 2);
}
END_TEST

void add_registration_tests(Suite *suite)
{
    TCase *tests = new_case(suite, "registration", "");
    tcase_add_loop_test(tests, a_buffer_is_registered_once_if_its_unmapping_would_be_seen, 0, 2);
    tcase_add_test(tests, new_pages_at_an_old_address_carry_the_new_bytes);
    tcase_add_test(tests, the_cache_keeps_to_its_limit_and_lets_go_of_unmapped_memory);
    tcase_add_loop_test(
        tests, nearwires_own_memory_is_registered_once_and_released_before_it_is_freed, 0, 2);
}
