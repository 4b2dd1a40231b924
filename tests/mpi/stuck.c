/* stuck WAY: a job of three or four ranks that never ends, for `nearwire ps`. It needs nothing but
 * an MPI. */
#include <mpi.h>

#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    TAG = 5,
    OTHER_TAG = 6,
    LARGE = 1 << 20,
};

static int me;
static char data[LARGE];

static void receive(MPI_Comm comm, int source)
{
    MPI_Recv(data, LARGE, MPI_BYTE, source, TAG, comm, MPI_STATUS_IGNORE);
}

/* The world, backwards. */
static MPI_Comm make_comm(const char *name)
{
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -me, &comm);
    if (name)
        MPI_Comm_set_name(comm, name);
    return comm;
}

static void compute(void)
{
    for (;;)
        pause();
}

static void crossed_sends(void)
{
    if (me < 2) {
        MPI_Send(data, LARGE, MPI_BYTE, 1 - me, TAG, MPI_COMM_WORLD);
        receive(MPI_COMM_WORLD, 1 - me);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The wildcard of rank 0 is not what it waits for, so rank 2 cannot help. */
static void wrong_tag(void)
{
    MPI_Request requests[2];
    if (me == 0) {
        MPI_Irecv(data, 1, MPI_BYTE, MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(data + 1, 1, MPI_BYTE, 1, TAG, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(1, &requests[1], (MPI_Status[1]){0});
    } else if (me == 1) {
        MPI_Send(data, 1, MPI_BYTE, 0, OTHER_TAG, MPI_COMM_WORLD);
        MPI_Probe(0, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    compute();
}

static void wrong_comm(void)
{
    MPI_Comm halo = make_comm("halo");
    if (me == 0)
        receive(halo, 0);
    else if (me == 2)
        MPI_Send(data, 1, MPI_BYTE, 0, TAG, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void different_collectives(void)
{
    MPI_Comm comm = make_comm(NULL);
    for (int i = 0; i < 8; i++)
        MPI_Barrier(comm);
    if (me == 1)
        MPI_Gatherv(MPI_IN_PLACE, 1, MPI_BYTE, data, (int[]){1, 1, 1}, (int[]){0, 1, 2}, MPI_BYTE,
                    1, comm);
    else
        MPI_Barrier(comm);
}

static void early_finalize(void)
{
    if (me == 0)
        receive(MPI_COMM_WORLD, 1);
    else if (me == 2)
        compute();
}

/* Not a deadlock: rank 2 may yet send to rank 0. */
static void wildcard(void)
{
    MPI_Request request;
    if (me == 2)
        compute();
    MPI_Irecv(data, 1, MPI_BYTE, me == 0 ? MPI_ANY_SOURCE : 0, TAG, MPI_COMM_WORLD, &request);
    MPI_Waitany(1, &request, &(int){0}, MPI_STATUS_IGNORE);
}

/* Each node's first two ranks receive from each other. */
static void within_node(void)
{
    MPI_Comm node;
    int rank = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_set_name(node, "node");
    MPI_Comm_rank(node, &rank);
    receive(node, rank == 0 ? 1 : 0);
}

static int query(void *state, MPI_Status *status)
{
    (void)state, (void)status;
    return MPI_SUCCESS;
}

static int release(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel(void *state, int is_complete)
{
    (void)state, (void)is_complete;
    return MPI_SUCCESS;
}

/* Not a deadlock that nearwire can know of: rank 0 also waits for a request of the host's. */
static void host_request(void)
{
    MPI_Request requests[2];
    MPI_Irecv(data, 1, MPI_BYTE, me == 0 ? 1 : 0, TAG, MPI_COMM_WORLD, &requests[0]);
    if (me == 0)
        MPI_Grequest_start(query, release, cancel, NULL, &requests[1]);
    MPI_Waitany(me == 0 ? 2 : 1, requests, &(int){0}, MPI_STATUS_IGNORE);
}

static const struct {
    const char *name;
    void (*run)(void);
    int thread_level;
} ways[] = {
    {"crossed_sends", crossed_sends, MPI_THREAD_SINGLE},
    {"wrong_tag", wrong_tag, MPI_THREAD_SINGLE},
    {"wrong_comm", wrong_comm, MPI_THREAD_SINGLE},
    {"different_collectives", different_collectives, MPI_THREAD_SINGLE},
    {"early_finalize", early_finalize, MPI_THREAD_SINGLE},
    {"wildcard", wildcard, MPI_THREAD_SINGLE},
    {"within_node", within_node, MPI_THREAD_SINGLE},
    {"host_request", host_request, MPI_THREAD_SINGLE},
    {"threads", crossed_sends, MPI_THREAD_MULTIPLE},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) != 0)
            continue;
        MPI_Init_thread(&argc, &argv, ways[i].thread_level, &(int){0});
        MPI_Comm_rank(MPI_COMM_WORLD, &me);
        ways[i].run();
        return MPI_Finalize();
    }
    fputs("Usage: stuck WAY\n", stderr);
    return 2;
}
