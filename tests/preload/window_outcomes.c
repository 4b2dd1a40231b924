/* On two ranks: prints what this MPI says of its windows, and what it makes of mistakes in them.
 * The preload must print the same. */
#include "tests/support/mpi_fixture.h"

#include <stdio.h>

enum {
    INTS = 64,
    SIZE = INTS * sizeof(int),
};

static const char *const flavors[] = {"created", "dynamic", "allocated", "shared"};
static int flavor;
static MPI_Win win;
static int memory[3 * INTS];
static int *own;
static MPI_Aint theirs;
static MPI_Group other;

static void open_window(void)
{
    own = &memory[INTS];
    theirs = 0;
    if (flavor == 0)
        OK(MPI_Win_create(own, SIZE, 1, MPI_INFO_NULL, comm, &win));
    else if (flavor == 1)
        OK(MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &win));
    else
        OK((flavor == 2 ? MPI_Win_allocate : MPI_Win_allocate_shared)(SIZE, 1, MPI_INFO_NULL, comm,
                                                                      &own, &win));
    if (flavor == 1) {
        OK(MPI_Win_attach(win, own, SIZE));
        OK(MPI_Sendrecv(&(MPI_Aint){(MPI_Aint)own}, 1, MPI_AINT, peer, TAG, &theirs, 1, MPI_AINT,
                        peer, TAG, comm, MPI_STATUS_IGNORE));
    }
    OK(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
    memset(memory, 0, sizeof memory);
    memset(own, 0, SIZE);
    meet();
}

static void show_number(const char *what, long number)
{
    if (me == 0)
        printf("%s, %s: %ld\n", flavors[flavor], what, number);
}

#define SHOW(expression) show_number(#expression, expression)
#define SHOW_CLASS(call) show_number(#call, class_of(call))

static void *attribute(int key)
{
    void *value = NULL;
    OK(MPI_Win_get_attr(win, key, &value, &(int){0}));
    return value;
}

static void show_properties(void)
{
    MPI_Group group;
    MPI_Group of_comm;
    int likeness = 0;
    SHOW(attribute(MPI_WIN_BASE) == own);
    SHOW(*(MPI_Aint *)attribute(MPI_WIN_SIZE));
    SHOW(*(int *)attribute(MPI_WIN_DISP_UNIT));
    SHOW(*(int *)attribute(MPI_WIN_CREATE_FLAVOR));
    SHOW(*(int *)attribute(MPI_WIN_MODEL));
    OK(MPI_Win_get_group(win, &group));
    OK(MPI_Comm_group(comm, &of_comm));
    OK(MPI_Group_compare(group, of_comm, &likeness));
    SHOW(likeness);
    OK(MPI_Group_free(&group));
    OK(MPI_Group_free(&of_comm));
}

static void show_parts(void)
{
    const int asked[] = {0, 1, MPI_PROC_NULL};
    for (size_t i = 0; i < NW_COUNT_OF(asked); i++) {
        MPI_Aint size = 0;
        int *base = NULL;
        SHOW_CLASS(MPI_Win_shared_query(win, asked[i], &size, &(int){0}, &base));
        SHOW(size);
        SHOW(flavor == 3 ? base - own : base == own);
    }
}

static int put(int count, int rank, MPI_Aint index, int target_count)
{
    static const int data[] = {1, 2};
    return MPI_Put(data, count, MPI_INT, rank, theirs + index * (MPI_Aint)sizeof(int), target_count,
                   MPI_INT, win);
}

static int add(MPI_Datatype type, MPI_Op op)
{
    return MPI_Accumulate(&(int){1}, 1, type, peer, theirs, 1, type, op, win);
}

static void give_bad_arguments(void)
{
    long values[3] = {0};
    OK(MPI_Win_lock_all(0, win));
    SHOW_CLASS(put(1, 2, 0, 1));
    SHOW_CLASS(put(1, MPI_PROC_NULL, 0, 1));
    SHOW_CLASS(put(-1, peer, 0, -1));
    SHOW_CLASS(put(0, peer, 0, 0));
    SHOW_CLASS(add(MPI_DATATYPE_NULL, MPI_SUM));
    SHOW_CLASS(add(MPI_INT, MPI_OP_NULL));
    SHOW_CLASS(add(MPI_INT, MPI_NO_OP));
    SHOW_CLASS(
        MPI_Compare_and_swap(&values[0], &values[1], &values[2], MPI_DOUBLE, peer, theirs, win));
    OK(MPI_Win_unlock_all(win));
    SHOW_CLASS(MPI_Win_lock(-1, peer, 0, win));
    SHOW_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, win));
    SHOW_CLASS(MPI_Win_post(MPI_GROUP_NULL, 0, win));
}

static void add_characters(void)
{
    OK(MPI_Win_fence(0, win));
    SHOW_CLASS(add(MPI_CHAR, MPI_SUM));
    SHOW_CLASS(add(MPI_CHAR, MPI_SUM));
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    SHOW(*(char *)own);
}

static void put_too_little(void)
{
    OK(MPI_Win_fence(0, win));
    SHOW_CLASS(put(1, peer, 0, 2));
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    SHOW(10 * own[0] + own[1]);
}

/* The rest crash or hang Open MPI, in some of its components. */

static void put_too_much(void)
{
    OK(MPI_Win_fence(0, win));
    put(2, peer, 0, 1); /* of which only Intel MPI complains */
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    SHOW(10 * own[0] + own[1]);
}

static void get_too_much_with_gaps(void)
{
    int fetched[4] = {0};
    MPI_Datatype every_other;
    OK(MPI_Type_vector(3, 1, 2, MPI_INT, &every_other));
    OK(MPI_Type_commit(&every_other));
    own[0] = own[2] = own[4] = 1;
    OK(MPI_Win_fence(0, win));
    MPI_Get(fetched, 2, MPI_INT, peer, theirs, 1, every_other, win);
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    OK(MPI_Get_library_version(version, &(int){0}));
    const bool is_lost = flavor < 2 && strstr(version, "Intel(R) MPI");
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    SHOW(is_lost ? 0 : 10 * fetched[0] + fetched[1]);
    SHOW(fetched[2]);
    OK(MPI_Type_free(&every_other));
}

static void miss_the_window(void)
{
    if (flavor >= 2)
        return;
    OK(MPI_Win_fence(0, win));
    SHOW_CLASS(put(2, peer, INTS - 1, 2));
    OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    SHOW(own[INTS]);
}

static void do_without_epoch(void)
{
    SHOW_CLASS(put(1, peer, 0, 1));
    SHOW_CLASS(MPI_Win_unlock(peer, win));
    SHOW_CLASS(MPI_Win_unlock_all(win));
    SHOW_CLASS(MPI_Win_complete(win));
    SHOW_CLASS(MPI_Win_wait(win));
}

static void put_beside_a_lock(void)
{
    OK(MPI_Win_lock(MPI_LOCK_SHARED, me, 0, win));
    SHOW_CLASS(put(1, peer, 0, 1));
    SHOW_CLASS(MPI_Win_flush_all(win));
    SHOW_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, me, 0, win));
    SHOW_CLASS(MPI_Win_lock_all(0, win));
    SHOW_CLASS(MPI_Win_start(other, 0, win));
    SHOW_CLASS(MPI_Win_fence(0, win));
    SHOW_CLASS(MPI_Win_free(&win));
    OK(MPI_Win_unlock(me, win));
    meet();
    SHOW(own[0]);
}

static void follow_a_fence(void)
{
    OK(MPI_Win_fence(0, win));
    OK(put(1, peer, 0, 1));
    SHOW_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win));
    SHOW_CLASS(MPI_Win_post(other, 0, win));
    OK(MPI_Win_fence(0, win));
    SHOW_CLASS(MPI_Win_post(other, 0, win));
    SHOW_CLASS(MPI_Win_start(other, 0, win));
    SHOW_CLASS(MPI_Win_complete(win));
    SHOW_CLASS(MPI_Win_wait(win));
    SHOW_CLASS(put(1, peer, 0, 1));
}

static void run_on_each_flavor(void (*body)(void))
{
    for (flavor = 0; flavor < (int)NW_COUNT_OF(flavors); flavor++) {
        open_window();
        body();
        OK(MPI_Win_free(&win));
    }
}

/* It ends with a window that it has not freed. */
__attribute__((unused)) static void go_beyond_open_mpi(void)
{
    run_on_each_flavor(put_too_much);
    run_on_each_flavor(get_too_much_with_gaps);
    run_on_each_flavor(miss_the_window);
    run_on_each_flavor(do_without_epoch);
    run_on_each_flavor(put_beside_a_lock);
    run_on_each_flavor(follow_a_fence);
    flavor = 3;
    open_window();
    own[0] = 7;
}

int main(void)
{
    OK(MPI_Init(NULL, NULL));
    MPI_Group all;
    comm = MPI_COMM_WORLD;
    OK(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN));
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    OK(MPI_Comm_rank(comm, &me));
    peer = 1 - me;
    OK(MPI_Comm_group(comm, &all));
    OK(MPI_Group_incl(all, 1, &peer, &other));
    run_on_each_flavor(show_properties);
    run_on_each_flavor(show_parts);
    run_on_each_flavor(give_bad_arguments);
    run_on_each_flavor(add_characters);
    run_on_each_flavor(put_too_little);
#ifdef OPEN_MPI
    OK(MPI_Finalize());
#else
    go_beyond_open_mpi();
    OK(MPI_Finalize());
    SHOW(own[0]);
#endif
}
