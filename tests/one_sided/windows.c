/* Making windows, their bounds, and bad arguments. */
#include "tests/one_sided/exposed.h"

#include <dirent.h>
#include <sys/mman.h>

static size_t uneven_size(int rank)
{
    return rank % 3 == 1 ? 0 : 1001 * (size_t)(rank + 1);
}

static bool do_all_map_all(void)
{
    exposed_t e = expose(NW_WIN_ALLOCATED, 1);
    int32_t are_mapped = 1;
    for (int rank = 0; rank < e.ranks; rank++)
        are_mapped &= nw_win_base(e.win, rank) != NULL;
    withdraw(&e);
    OK(nw_allreduce(comm, &are_mapped, &are_mapped, 1, NW_INT32, NW_MIN));
    return are_mapped;
}

static void check_shared(nw_win_t *win, nw_win_kind_t kind)
{
    fill_pattern(nw_win_base(win, me), uneven_size(me), (uint64_t)me);
    OK(nw_win_fence(win, true));
    const char *end = nw_win_base(win, 0);
    for (int rank = 0; rank < nw_size(comm); rank++) {
        const char *base = nw_win_base(win, rank);
        CHECK_EQ(nw_win_size(win, rank), uneven_size(rank));
        CHECK(has_pattern(base, uneven_size(rank), (uint64_t)rank));
        CHECK(kind == NW_WIN_CONTIGUOUS ? base == end : (uintptr_t)base % 4096 == 0);
        end = base + uneven_size(rank);
    }
}

TEST_CASE(a_shared_window_is_mapped_by_all_or_refused, EVERYONE)
{
    const bool can_share = do_all_map_all();
    for (nw_win_kind_t kind = NW_WIN_SHARED; kind <= NW_WIN_CONTIGUOUS; kind++) {
        nw_win_t *win = NULL;
        const nw_win_options_t options = {.kind = kind, .size = uneven_size(me)};
        CHECK_EQ(nw_win_create(comm, &options, &win) == NW_OK, can_share);
        if (can_share)
            check_shared(win, kind);
        OK(nw_win_free(win));
    }
}

/* Some get the last one's segment, and others come to ranks that have kept different ones. */
TEST_CASE(a_window_is_new_whatever_was_freed_before_it, EVERYONE)
{
    const int first = me - me % 2;
    const int count = first + 1 < nw_size(comm) ? 2 : 1;
    nw_comm_t *pair = NULL;
    OK(nw_comm_create(spare_context(0), (int[]){member(first), member(first + count - 1)}, count,
                      me % 2, &pair));
    for (int round = 0; round < 24; round++) {
        nw_comm_t *const members = round % 4 == 3 ? pair : comm;
        const size_t size = round < 6 ? 100 : round < 12 ? 20000 : (size_t)(25 - round) * 70000;
        const int last = nw_size(members) - 1;
        nw_win_t *win = NULL;
        int64_t earlier = -1;
        OK(nw_win_create(members, &(nw_win_options_t){.size = size}, &win));
        char *const own = nw_win_base(win, nw_rank(members));
        CHECK(own[8] == 0 && memcmp(own + 8, own + 9, size - 9) == 0);
        memset(own + 8, 1, size - 8);
        OK(nw_win_lock(win, last, NW_LOCK_EXCLUSIVE));
        OK(nw_fetch_and_op(win, last, 0, &(int64_t){1}, &earlier, NW_INT64, NW_SUM));
        OK(nw_win_unlock(win, last));
        OK(nw_win_fence(win, true));
        CHECK(earlier >= 0 && earlier <= last && (nw_rank(members) != last || own[0] == last + 1));
        OK(mprotect(own, size, PROT_READ));
        OK(nw_win_free(win));
    }
    nw_comm_free(pair);
}

/* A dynamic window may say so only when the access completes. */
static void check_out_of_range(const exposed_t *e, int rank, nw_result_t result)
{
    if (result == NW_OK && e->kind == NW_WIN_DYNAMIC)
        result = nw_win_flush(e->win, rank);
    CHECK_EQ(result, NW_ERR_RANGE);
    OK(nw_win_flush(e->win, rank));
}

static void reach_outside(const exposed_t *e)
{
    static const size_t offsets[] = {57, 64, 1 << 20, SIZE_MAX, SIZE_MAX - 7};
    int64_t words[] = {1, 1};
    OK(nw_win_fence(e->win, false));
    for (int rank = 0; rank < e->ranks; rank++) {
        for (size_t i = 0; i < NW_COUNT_OF(offsets); i++) {
            const size_t at = e->starts[rank] + offsets[i];
            check_out_of_range(e, rank, nw_put(e->win, rank, at, words, 16));
            check_out_of_range(e, rank, nw_get(e->win, rank, at, words, 8));
            check_out_of_range(e, rank,
                               nw_accumulate(e->win, rank, at, words, NULL, 1, NW_INT64, NW_SUM));
        }
        FAILS(nw_accumulate(e->win, rank, e->starts[rank], words, NULL, SIZE_MAX / 4, NW_INT64,
                            NW_SUM),
              NW_ERR_RANGE, "outside");
        for (size_t i = 0; i < 8; i++)
            CHECK_EQ(read_word(e, rank, i), 0);
    }
}

TEST_CASE(an_access_outside_the_window_is_refused, PAIRS)
{
    with_each_kind(64, reach_outside);
}

TEST_CASE(regions_come_and_go, PAIRS)
{
    enum {
        REGIONS = 150
    };
    static int64_t words[2 * REGIONS];
    exposed_t e = expose(NW_WIN_DYNAMIC, 8);
    OK(nw_allgather(comm, &(size_t){(size_t)words}, e.starts, sizeof(size_t)));
    for (size_t i = REGIONS; i-- > 0;)
        OK(nw_win_attach(e.win, &words[2 * i], 8));
    FAILS(nw_win_attach(e.win, (char *)&words[1] + 1, 8), NW_ERR_RANGE, "overlap");
    FAILS(nw_win_detach(e.win, &words[1]), NW_ERR_RANGE, "no attached");
    OK(nw_win_attach(e.win, &words[1], 0));
    OK(nw_win_attach(e.win, &words[1], 8));
    OK(nw_win_attach(e.win, (char *)&words[1] + 1, 0));
    OK(nw_win_attach(e.win, &words[2], 0));
    OK(nw_win_detach(e.win, &words[2]));
    OK(nw_win_detach(e.win, &words[2 * REGIONS - 2]));

    int64_t across[3];
    OK(nw_win_fence(e.win, false));
    for (size_t i = 0; i < REGIONS - 1; i++)
        write_word(&e, peer, 2 * i, (int64_t)i + 1);
    OK(nw_get(e.win, peer, e.starts[peer], across, sizeof across));
    OK(nw_win_flush(e.win, peer));
    CHECK(across[0] == 1 && across[1] == 0 && across[2] == 2);
    check_out_of_range(&e, peer, nw_put(e.win, peer, e.starts[peer] + 16, across, 9));
    check_out_of_range(&e, peer,
                       nw_put(e.win, peer, e.starts[peer] + sizeof words - 16, across, 8));
    OK(nw_win_fence(e.win, true));
    for (size_t i = 0; i < REGIONS; i++)
        CHECK_EQ(words[2 * i], (i + 1) % REGIONS);
    withdraw(&e);
}

TEST_CASE(one_ranks_bad_options_fail_all, PAIRS)
{
    const struct {
        nw_win_options_t options;
        nw_result_t result;
        const char *cause;
    } mistakes[] = {
        {{.kind = 9}, NW_ERR_ARGUMENT, "not a kind"},
        {{.kind = NW_WIN_DYNAMIC}, NW_ERR_ARGUMENT, "another kind"},
        {{.custom = scale_and_add}, NW_ERR_ARGUMENT, "custom"},
        {{.size = SIZE_MAX}, NW_ERR_ARGUMENT, "address space"},
        {{.size = (size_t)1 << 60}, NW_ERR_NO_MEMORY, "no memory"},
    };
    for (size_t i = 0; i < NW_COUNT_OF(mistakes); i++) {
        nw_win_t *win = NULL;
        FAILS(nw_win_create(comm, me ? &mistakes[i].options : &(nw_win_options_t){0}, &win),
              mistakes[i].result, mistakes[i].cause);
        CHECK(!win);
    }
}

TEST_CASE(bad_arguments_are_named, ALONE)
{
    nw_win_t *win = NULL;
    int64_t word = 0;
    OK(nw_win_create(comm, &(nw_win_options_t){.size = 8}, &win));
    OK(nw_win_fence(win, false));
    FAILS(nw_win_relax(win, 1U << 4), NW_ERR_ARGUMENT, "rules");
    FAILS(nw_put(NULL, 0, 0, &word, 8), NW_ERR_ARGUMENT, "window is NULL");
    FAILS(nw_put(win, 1, 0, &word, 8), NW_ERR_ARGUMENT, "out of range");
    FAILS(nw_get(win, 0, 0, NULL, 8), NW_ERR_ARGUMENT, "NULL");
    FAILS(nw_accumulate(win, 0, 0, NULL, &word, 1, NW_INT64, NW_SUM), NW_ERR_ARGUMENT, "NULL");
    FAILS(nw_accumulate(win, 0, 0, &word, NULL, 1, NW_DOUBLE, NW_BITWISE_OR), NW_ERR_ARGUMENT,
          "integer");
    FAILS(nw_fetch_and_op(win, 0, 0, &word, &word, 77, NW_REPLACE), NW_ERR_ARGUMENT, "nw_type_t");
    FAILS(nw_compare_and_swap(win, 0, 0, &word, &word, &word, 0), NW_ERR_ARGUMENT, "1 to 256");
    FAILS(nw_accumulate_custom(win, 0, 0, &word, NULL, 1, 8, 0), NW_ERR_ARGUMENT, "custom");
    const nw_layout_t odd = nw_layout_contiguous(nw_win_base(win, 0), 7);
    FAILS(nw_accumulate_scattered(win, 0, &odd, &word, NULL, NW_INT32, NW_SUM), NW_ERR_ARGUMENT,
          "splits");
    FAILS(nw_accumulate_scattered(win, 0, NULL, &word, NULL, NW_INT32, NW_SUM), NW_ERR_ARGUMENT,
          "NULL");
    FAILS(nw_win_lock(win, 0, 5), NW_ERR_ARGUMENT, "mode");
    FAILS(nw_win_post(win, &(int){-1}, 1), NW_ERR_ARGUMENT, "out of range");
    FAILS(nw_win_attach(win, &word, 8), NW_ERR_ARGUMENT, "dynamic");
    FAILS(nw_allreduce(comm, &word, &word, 1, NW_INT64, NW_REPLACE), NW_ERR_ARGUMENT, "windows");
    OK(nw_win_free(win));
}

static int count_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* One is left for nw_finalize to free. */
TEST_CASE(many_windows_outlive_their_communicator_and_hold_no_descriptors, EVERYONE)
{
    const size_t count = scaled(40, 20);
    nw_win_t *wins[40];
    nw_comm_t *copy = duplicate_comm(0);
    OK(nw_win_create(copy, &(nw_win_options_t){.size = 1}, &wins[0]));
    const int descriptors = count_descriptors();
    for (size_t i = 1; i < count; i++)
        OK(nw_win_create(copy, &(nw_win_options_t){.size = 1}, &wins[i]));
    CHECK(count_descriptors() < descriptors + (int)count / 2);
    nw_comm_free(copy);
    for (size_t i = 0; i < count; i++) {
        OK(nw_win_fence(wins[i], false));
        OK(nw_put(wins[i], peer, 0, &(uint8_t){i}, 1));
    }
    for (size_t i = 1; i < count; i++) {
        OK(nw_win_fence(wins[i], true));
        CHECK_EQ(*(uint8_t *)nw_win_base(wins[i], me), i);
        OK(nw_win_free(wins[i]));
    }
}
