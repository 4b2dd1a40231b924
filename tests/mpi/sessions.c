/* Communicators made from sessions, whose index differs from rank to rank. For 4 ranks.
 *
 *   sessions STEP...
 *
 * Each step begins when the one before has ended. It is `session`, or `world` for a session inside
 * MPI_Init and MPI_Finalize. */
#include "tests/support/mpi_fixture.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef MPI_SESSION_NULL /* which Open MPI 4 lacks */

enum {
    RANKS = 4
};

static MPI_Group everyone;

static MPI_Group group_of(int first, int last)
{
    MPI_Group group;
    OK(MPI_Group_range_incl(everyone, 1, (int[][3]){{first, last, 1}}, &group));
    return group;
}

static MPI_Comm create(const char *name, int first, int last)
{
    MPI_Comm made = MPI_COMM_NULL;
    MPI_Group group = group_of(first, last);
    if (first <= me && me <= last)
        OK(MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_RETURN, &made));
    OK(MPI_Group_free(&group));
    return made;
}

/* Between the first two ranks and the last two. */
static MPI_Comm create_between_halves(void)
{
    MPI_Comm made;
    MPI_Group halves[] = {group_of(0, 1), group_of(2, 3)};
    OK(MPI_Intercomm_create_from_groups(halves[me / 2], 0, halves[1 - me / 2], 0, "halves",
                                        MPI_INFO_NULL, MPI_ERRORS_RETURN, &made));
    OK(MPI_Group_free(&halves[0]));
    OK(MPI_Group_free(&halves[1]));
    return made;
}

static int neighbour(MPI_Comm on, int step)
{
    int rank = 0;
    int size = 0;
    OK(MPI_Comm_rank(on, &rank));
    OK(MPI_Comm_size(on, &size));
    return (rank + size + step) % size;
}

/* Receives in the reverse order, so that two which shared a context would mix. */
static void pass_round_on_each(const MPI_Comm *comms, int count)
{
    for (int i = 0; i < count; i++)
        if (comms[i] != MPI_COMM_NULL)
            send_now(comms[i], neighbour(comms[i], 1), TAG, 8 + i);
    for (int i = count - 1; i >= 0; i--)
        if (comms[i] != MPI_COMM_NULL)
            receive_now(comms[i], neighbour(comms[i], -1), TAG, 8 + i);
}

static void reduce_and_put(MPI_Comm all)
{
    int sum = 0;
    OK(MPI_Allreduce(&me, &sum, 1, MPI_INT, MPI_SUM, all));
    CHECK_EQ(sum, RANKS * (RANKS - 1) / 2);

    int *slot = NULL;
    MPI_Win window;
    OK(MPI_Win_allocate(sizeof *slot, sizeof *slot, MPI_INFO_NULL, all, &slot, &window));
    OK(MPI_Win_fence(0, window));
    OK(MPI_Put(&me, 1, MPI_INT, neighbour(all, 1), 0, 1, MPI_INT, window));
    OK(MPI_Win_fence(0, window));
    CHECK_EQ(*slot, neighbour(all, -1));
    OK(MPI_Win_free(&window));
}

static void use_session(MPI_Comm world)
{
    MPI_Session session;
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
    OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &everyone));
    OK(MPI_Group_rank(everyone, &me));
    MPI_Comm comms[7] = {world};
    comms[1] = create("front", 0, 2);
    comms[2] = create("middle", 1, 2);
    comms[3] = create("all", 0, RANKS - 1);
    comms[4] = create("all again", 0, RANKS - 1);
    comms[5] = create_between_halves();
    OK(MPI_Comm_dup(comms[3], &comms[6]));
    pass_round_on_each(comms, NW_COUNT_OF(comms));
    reduce_and_put(comms[3]);
    for (size_t i = 1; i < NW_COUNT_OF(comms); i++)
        if (comms[i] != MPI_COMM_NULL)
            OK(MPI_Comm_free(&comms[i]));
    OK(MPI_Group_free(&everyone));
    if (me == 1) /* while the others start their next step */
        stay_away();
    OK(MPI_Session_finalize(&session));
}

/* Replaces the C library's for PMIx. Its server (5.0.7) notes that a rank has finalized only after
 * answering it, and counts one that hangs up sooner out of all later fences. */
__attribute__((visibility("default"))) int shutdown(int socket, int how)
{
    for (int i = 0; i < 5; i++)
        stay_away();
    return (int)syscall(SYS_shutdown, socket, how);
}

int main(int argc, char **argv)
{
    for (int step = 1; step < argc; step++) {
        const bool has_world = strcmp(argv[step], "world") == 0;
        if (has_world)
            OK(MPI_Init(NULL, NULL));
        use_session(has_world ? MPI_COMM_WORLD : MPI_COMM_NULL);
        if (has_world)
            OK(MPI_Finalize());
        printf("step %d passed\n", step);
    }
    return EXIT_SUCCESS;
}

#else

int main(void)
{
    fputs("this Open MPI has no sessions\n", stderr);
    return EXIT_FAILURE;
}

#endif
