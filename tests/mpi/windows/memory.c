/* Where a window's memory lies, and that it costs what it does under Open MPI. */
#include "tests/mpi/windows/fixture.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

TEST_CASE(shared_windows_are_contiguous_and_have_units, EVERYONE)
{
    if (!are_all_local())
        return;
    int *base = NULL;
    int *first = NULL;
    MPI_Aint size = 0;
    int unit = 0;
    OK(MPI_Win_allocate_shared(me * sizeof(int), sizeof(int), MPI_INFO_NULL, comm, &base, &window));
    OK(MPI_Win_shared_query(window, MPI_PROC_NULL, &size, &unit, &first));
    CHECK(size == sizeof(int) && unit == sizeof(int));
    CHECK(me == 0 || base == first + me * (me - 1) / 2);
    OK(MPI_Win_fence(MPI_MODE_NOPRECEDE, window));
    for (int rank = me + 1; rank < ranks; rank++)
        OK(MPI_Put(&(int){100 + me}, 1, MPI_INT, rank, me, 1, MPI_INT, window));
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
    for (int rank = 1, i = 0; rank < ranks; rank++)
        for (int writer = 0; writer < rank; writer++)
            CHECK_EQ(first[i++], 100 + writer);
    OK(MPI_Win_free(&window));
}

TEST_CASE(an_empty_part_with_gaps_has_no_address, EVERYONE)
{
    if (!are_all_local())
        return;
    MPI_Info info;
    MPI_Aint size = -1;
    void *base = &size;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "alloc_shared_noncontig", "true"));
    OK(MPI_Win_allocate_shared(me, 1, info, comm, &own, &window));
    OK(MPI_Win_shared_query(window, 0, &size, &(int){0}, &base));
    CHECK(size == 0 && !base && !own == (me == 0));
    check_hint("alloc_shared_noncontig", "true");
    OK(MPI_Info_free(&info));
    OK(MPI_Win_free(&window));
}

static size_t count_resident_pages(char *start, size_t size)
{
    const size_t page = (size_t)getpagesize();
    unsigned char *flags = new_blank(size / page);
    OK(mincore(start - (uintptr_t)start % page, size, flags));
    size_t count = 0;
    for (size_t i = 0; i < size / page; i++)
        count += flags[i] & 1;
    free(flags);
    return count;
}

TEST_CASE(allocated_memory_is_lazy_and_private, EVERYONE)
{
    const size_t size = 64 << 20;
    char *memory = NULL;
    OK(MPI_Alloc_mem((MPI_Aint)size, MPI_INFO_NULL, &memory));
    volatile char *byte = memory;
    *byte = 'p';
    CHECK(count_resident_pages(memory, size) < size / (size_t)getpagesize() / 4);
    const pid_t child = fork();
    if (child == 0) {
        *byte = 'c';
        _exit(0);
    }
    CHECK_EQ(waitpid(child, NULL, 0), child);
    CHECK_EQ(*byte, 'p');
    OK(MPI_Free_mem(memory));
}

TEST_CASE(an_allocated_window_is_lazy, EVERYONE)
{
    const size_t size = 64 << 20;
    OK(MPI_Win_allocate((MPI_Aint)size, 1, MPI_INFO_NULL, comm, &own, &window));
    theirs = 0;
    OK(MPI_Win_fence(0, window));
    put_int(1, 0);
    OK(MPI_Win_fence(0, window));
    CHECK_EQ(*(int *)own, 1);
    CHECK(count_resident_pages(own, size) < size / (size_t)getpagesize() / 4);
    OK(MPI_Win_free(&window));
}
