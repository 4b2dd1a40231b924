#include "bench/mpi/rows/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define POLITE_PAUSE_US 500

void abort_job(const char *subject, const char *problem)
{
    fprintf(stderr, "mpi-rows: %s: %s\n", subject, problem);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    abort();
}

void *allocate(size_t size)
{
    void *const memory = malloc(size > 0 ? size : 1);
    if (!memory)
        abort_job("malloc", strerror(errno));
    return memory;
}

void wait_politely(int count, MPI_Request *requests)
{
    for (int done = 0; !done; usleep(POLITE_PAUSE_US))
        MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
}

void session_rest(const session_t *session)
{
    pthread_barrier_wait(&session->side->rest);
}

static side_channel_t *map_side_channel(const char *name, int flags)
{
    const int file = open(name, O_RDWR | O_NOFOLLOW | flags, 0600);
    if (file < 0 || ftruncate(file, sizeof(side_channel_t)) != 0)
        abort_job(name, strerror(errno));
    void *const side =
        mmap(NULL, sizeof(side_channel_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (side == MAP_FAILED)
        abort_job(name, strerror(errno));
    close(file);
    return side;
}

static side_channel_t *create_side_channel(const char *name, int ranks)
{
    side_channel_t *const side = map_side_channel(name, O_CREAT | O_EXCL);
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&side->rest, &shared, (unsigned)ranks);
    pthread_barrierattr_destroy(&shared);
    return side;
}

static void open_side_channel(session_t *session)
{
    char name[64] = "";
    if (session->rank == 0) {
        snprintf(name, sizeof name, SIDE_CHANNEL_PREFIX "%d-%lx", getpid(), (long)time(NULL));
        session->side = create_side_channel(name, session->ranks);
    }
    MPI_Request request;
    MPI_Ibcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD, &request);
    wait_politely(1, &request);
    if (session->rank != 0)
        session->side = map_side_channel(name, 0);
    session_rest(session);
    if (session->rank == 0)
        unlink(name);
}

static MPI_Comm create_pair(void)
{
    MPI_Group world;
    MPI_Group first_two;
    MPI_Comm pair;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 2, (const int[]){0, 1}, &first_two);
    MPI_Comm_create_group(MPI_COMM_WORLD, first_two, 0, &pair);
    MPI_Group_free(&first_two);
    MPI_Group_free(&world);
    return pair;
}

void session_open(session_t *session)
{
    MPI_Comm_rank(MPI_COMM_WORLD, &session->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &session->ranks);
    if (session->ranks < 2)
        abort_job("one rank", "start at least 2, with mpirun -n 2");
    open_side_channel(session);
    session->floor = (floor_end_t){.ring = &session->side->ring, .leads = session->rank == 0};
    session->pair = session->rank < 2 ? create_pair() : MPI_COMM_NULL;
    session_rest(session);
}

void session_close(session_t *session)
{
    if (session->pair != MPI_COMM_NULL)
        MPI_Comm_free(&session->pair);
    munmap(session->side, sizeof *session->side);
}
