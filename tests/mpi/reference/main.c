/* Every collective of MPI against a plain reference. There is a case named after each call, and
 * --scale N plays one trial in N, at the same sizes. From the environment:
 *
 *   SEED=N        other trials
 *   FORM=NAME     only blocking, nonblocking or persistent calls, in the cases that sweep
 *   SPARE_HOST=1  leaves out what Open MPI itself gets wrong
 *   PRELOADED=1   leaves out what MPICH gets wrong, of the calls that the preload leaves to it
 *   THREADS=1     MPI_THREAD_MULTIPLE, and the case that needs it */
#include "tests/mpi/reference/plans.h"

#include <malloc.h>

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    /* Trials for each call, form and size. Large ones are a third as many. */
    VARIANTS = 6,
};

/* Round the sizes at which an implementation is likely to change its method. */
static const int sizes[] = {0,
                            1,
                            8,
                            12,
                            24,
                            47,
                            48,
                            49,
                            56,
                            57,
                            64,
                            65,
                            200,
                            KIB - 8,
                            KIB,
                            KIB + 1,
                            4 * KIB - 1,
                            4 * KIB,
                            4 * KIB + 8,
                            12345,
                            32 * KIB - 8,
                            32 * KIB,
                            32 * KIB + 1,
                            64 * KIB,
                            64 * KIB + 8,
                            100003,
                            256 * KIB - 1,
                            256 * KIB,
                            256 * KIB + 8,
                            508 * KIB,
                            MIB,
                            MIB + 9,
                            3 * MIB + 40};

static void sweep_team(const team_t *team, call_t call, int variants, uint64_t seed)
{
    for (size_t i = 0; i < NW_COUNT_OF(sizes); i++) {
        const int bytes = call == BARRIER ? 0 : sizes[i];
        const int trials = FORM_COUNT * (bytes > 128 * KIB ? (variants + 2) / 3 : variants);
        for (int trial = 0; trial < trials; trial++)
            sample_trial(team, plan_of(team, call, (form_t)(trial % FORM_COUNT), bytes,
                                       mix(mix(mix(seed, call), (int)i), trial)));
    }
}

static void sweep(call_t call, int variants)
{
    if (!has_trait(call, NEIGHBORLY)) {
        const team_t team = team_of(comm, "the whole job");
        sweep_team(&team, call, variants, first_seed());
        return;
    }
    for (topology_t topology = 0; topology < TOPOLOGY_COUNT; topology++) {
        team_t team = new_topology(topology);
        sweep_team(&team, call, 1, mix(first_seed(), topology));
        OK(MPI_Comm_free(&team.comm));
    }
}

#define SWEEP(name, call)      \
    TEST_CASE(name, EVERYONE)  \
    {                          \
        sweep(call, VARIANTS); \
    }

SWEEP(barrier, BARRIER)
SWEEP(bcast, BCAST)
SWEEP(gather, GATHER)
SWEEP(gatherv, GATHERV)
SWEEP(scatter, SCATTER)
SWEEP(scatterv, SCATTERV)
SWEEP(allgather, ALLGATHER)
SWEEP(allgatherv, ALLGATHERV)
SWEEP(alltoall, ALLTOALL)
SWEEP(alltoallv, ALLTOALLV)
SWEEP(alltoallw, ALLTOALLW)
SWEEP(reduce, REDUCE)
SWEEP(allreduce, ALLREDUCE)
SWEEP(reduce_scatter, REDUCE_SCATTER)
SWEEP(reduce_scatter_block, REDUCE_SCATTER_BLOCK)
SWEEP(scan, SCAN)
SWEEP(exscan, EXSCAN)
SWEEP(neighbor_allgather, NEIGHBOR_ALLGATHER)
SWEEP(neighbor_allgatherv, NEIGHBOR_ALLGATHERV)
SWEEP(neighbor_alltoall, NEIGHBOR_ALLTOALL)
SWEEP(neighbor_alltoallv, NEIGHBOR_ALLTOALLV)
SWEEP(neighbor_alltoallw, NEIGHBOR_ALLTOALLW)

TEST_CASE(alone, ALONE)
{
    const team_t self = team_of(MPI_COMM_SELF, "MPI_COMM_SELF");
    for (call_t call = 0; call < CALL_COUNT; call++) {
        if (has_trait(call, NEIGHBORLY))
            sweep(call, 1);
        else
            sweep_team(&self, call, 1, first_seed());
    }
}

int main(int argc, char **argv)
{
    /* Fresh pages for each trial would take most of the time. */
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
    mallopt(M_TRIM_THRESHOLD, 64 * MIB);
    return run_mpi_cases(argc, argv, getenv("THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
}
