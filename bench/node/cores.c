#include "bench/node/cores.h"

#include "base/topology.h"
#include "bench/common/floor.h"
#include "bench/node/progress.h"
#include "bench/node/try.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static void *follow(void *ring)
{
    floor_measure(&(floor_end_t){.ring = ring});
    return NULL;
}

static cpu_set_t only(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET((size_t)cpu, &set);
    return set;
}

/* Returns 0 or an errno. */
static int start_follower(int cpu, floor_ring_t *ring, pthread_t *follower)
{
    const cpu_set_t place = only(cpu);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof place, &place);
    const int error = pthread_create(follower, &attributes, follow, ring);
    pthread_attr_destroy(&attributes);
    return error;
}

static nw_result_t measure_between(int cpu, int other_cpu, double *ns)
{
    floor_ring_t ring = {0};
    pthread_t follower;
    const cpu_set_t place = only(cpu);
    int error = pthread_setaffinity_np(pthread_self(), sizeof place, &place);
    if (error == 0)
        error = start_follower(other_cpu, &ring, &follower);
    if (error != 0)
        return NW_FAIL(NW_ERR_SYSTEM, "cannot run on CPUs %d and %d: %s", cpu, other_cpu,
                       strerror(error));
    *ns = floor_measure(&(floor_end_t){.ring = &ring, .leads = true});
    pthread_join(follower, NULL);
    return NW_OK;
}

/* A round trip goes both ways, so half of the matrix gives all of it. */
static nw_result_t fill(matrix_t *matrix)
{
    const size_t count = matrix->count;
    for (size_t row = 0; row < count; row++) {
        matrix->ns[row * count + row] = NAN;
        for (size_t column = 0; column < row; column++) {
            double ns = 0;
            TRY(measure_between(matrix->cpus[row], matrix->cpus[column], &ns));
            matrix->ns[row * count + column] = matrix->ns[column * count + row] = ns;
        }
        progress_show("cores", row * (row + 1) / 2, count * (count - 1) / 2);
    }
    return NW_OK;
}

static nw_result_t choose_cpus(int most_cpus, matrix_t *matrix)
{
    int allowed[CPU_SETSIZE];
    const size_t allowed_count = (size_t)nw_topology_allowed_cpus(allowed, CPU_SETSIZE);
    const size_t count = nw_min_size(allowed_count, (size_t)most_cpus);
    *matrix = (matrix_t){count, calloc(count, sizeof(int)), calloc(count * count, sizeof(double))};
    if (!matrix->cpus || !matrix->ns)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a matrix of %zu CPUs", count);
    for (size_t i = 0; i < count; i++)
        matrix->cpus[i] = allowed[i * allowed_count / count];
    return NW_OK;
}

nw_result_t cores_measure(int most_cpus, matrix_t *matrix)
{
    TRY(choose_cpus(most_cpus, matrix));
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    const nw_result_t result = fill(matrix);
    sched_setaffinity(0, sizeof allowed, &allowed);
    return result;
}
