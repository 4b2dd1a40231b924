#include "bench/mpi/rows/sampler.h"

#include "bench/common/clock.h"
#include "bench/common/payload.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void print_sample(const session_t *session, const row_t *row, double value, const char *unit,
                  const double floors[2])
{
    if (session->rank != 0)
        return;
    printf("%s %.2f %s %.1f %.1f\n", row->name, value, unit, floors[0], floors[1]);
    fflush(stdout);
}

void work_signal_rank_0(const work_t *work)
{
    if (work->rank == 0)
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

bool work_reached_rank_1(const work_t *work)
{
    return work->rank != 1 || payload_matches(work->in, work->bytes, work_seed(work, 0));
}

/* Other libraries ignore the hint. */
static void *allocate_shareable(size_t bytes)
{
    void *buffer = NULL;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpool_hints", "mpool=nearwire");
    MPI_Alloc_mem((MPI_Aint)bytes, info, (void *)&buffer);
    MPI_Info_free(&info);
    return buffer;
}

static unsigned char *acquire_buffer(const work_t *work)
{
    return work->alloc_mem ? allocate_shareable(work->bytes) : allocate(work->bytes);
}

static void release_buffer(const work_t *work, void *buffer)
{
    if (work->alloc_mem)
        MPI_Free_mem(buffer);
    else
        free(buffer);
}

static void renew_payload(work_t *work)
{
    work->seed += (uint64_t)work->ranks;
    memset(work->in, 0, work->bytes);
    payload_fill(work->out, work->bytes, work_seed(work, work->rank));
    if (work->prepare)
        work->prepare(work);
}

/* The slowest rank's time, so that work left for another rank to finish is counted. */
static double time_steps(MPI_Comm team, const work_t *work, long steps)
{
    MPI_Barrier(team);
    const double start = clock_now_ns();
    for (long step = 0; step < steps; step++)
        work->step(work);
    double elapsed = clock_now_ns() - start;
    MPI_Barrier(team); /* where a rank with no steps of its own waits */
    MPI_Allreduce(MPI_IN_PLACE, &elapsed, 1, MPI_DOUBLE, MPI_MAX, team);
    return elapsed;
}

/* Works for one to two samples' time, and returns the number of steps that fill a sample. */
static long warm_up(MPI_Comm team, const work_t *work, double sample_ns)
{
    time_steps(team, work, 1); /* connects the ranks and touches their pages */
    double spent = 0;
    double fastest_step = sample_ns;
    for (long steps = 1; spent < sample_ns; steps *= 2) {
        const double elapsed = time_steps(team, work, steps);
        if (elapsed / (double)steps < fastest_step)
            fastest_step = elapsed / (double)steps;
        spent += elapsed;
    }
    return (long)(sample_ns / fastest_step);
}

static double read_floor(session_t *session, MPI_Comm team, const work_t *work)
{
    if (work->ranks != 2 || session->skips_floor)
        return 0;
    MPI_Barrier(team); /* nothing may still need MPI's progress while we spin outside it */
    return floor_measure(&session->floor);
}

static void take_sample(session_t *session, const row_t *row, MPI_Comm team, work_t *work,
                        long steps)
{
    double floors[2];
    renew_payload(work);
    floors[0] = read_floor(session, team, work);
    time_steps(team, work, steps / 4); /* renewing the payload has disturbed the caches */
    const double elapsed = time_steps(team, work, steps);
    floors[1] = read_floor(session, team, work);
    if (work->intact && !work->intact(work))
        abort_job(row->name, "the payload arrived damaged");
    print_sample(session, row, elapsed / (double)steps / work->operations, "ns", floors);
}

static void sample(session_t *session, const row_t *row, MPI_Comm team, work_t *work)
{
    MPI_Comm_rank(team, &work->rank);
    MPI_Comm_size(team, &work->ranks);
    work->size = row->size;
    work->depth = row->depth;
    work->out = acquire_buffer(work);
    work->in = acquire_buffer(work);
    work->requests = allocate((size_t)row->depth * sizeof(MPI_Request));

    renew_payload(work);
    const long steps = warm_up(team, work, session->sample_ms * 1e6);
    for (int i = 0; i < session->samples; i++)
        take_sample(session, row, team, work, steps);

    free(work->requests);
    release_buffer(work, work->in);
    release_buffer(work, work->out);
}

/* A launcher cannot bind more ranks than there are CPUs, so the pair takes one each by itself. */
static void bind_among(const cpu_set_t *allowed, int rank)
{
    int skip = rank % CPU_COUNT(allowed);
    size_t cpu = 0;
    while (!CPU_ISSET(cpu, allowed) || skip-- > 0)
        cpu++;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

void sample_pair(session_t *session, const row_t *row, work_t work)
{
    cpu_set_t allowed;
    if (session->rank < 2) {
        if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
            abort_job(row->name, "cannot read this rank's CPUs");
        bind_among(&allowed, session->rank);
        sample(session, row, session->pair, &work);
        sched_setaffinity(0, sizeof allowed, &allowed);
    }
    session_rest(session);
}

void sample_all(session_t *session, const row_t *row, work_t work)
{
    sample(session, row, MPI_COMM_WORLD, &work);
}
