#include "job/connect.h"

#include "base/error.h"
#include "job/address.h"
#include "job/networks.h"
#include "rml_bcast/launcher/modex.h"

#include <stdlib.h>
#include <string.h>

typedef struct nw_other_job {
    struct nw_other_job *next;
    const nw_route_t **routes; /* by rank; NULL where none is known */
    size_t capacity;
    char name[];
} other_job_t;

static other_job_t *find_or_add(const char *name)
{
    other_job_t *job = nw_engine.other_jobs.first;
    while (job && strcmp(job->name, name) != 0)
        job = job->next;
    const size_t size = strlen(name) + 1;
    if (!job && (job = calloc(1, sizeof *job + size))) {
        memcpy(job->name, name, size);
        job->next = nw_engine.other_jobs.first;
        nw_engine.other_jobs.first = job;
    }
    return job;
}

static bool make_room(other_job_t *job, size_t rank)
{
    if (rank < job->capacity)
        return true;
    const size_t capacity = 2 * rank + 1;
    const nw_route_t **routes = reallocarray(job->routes, capacity, sizeof(nw_route_t *));
    if (!routes)
        return false;
    memset(&routes[job->capacity], 0, (capacity - job->capacity) * sizeof(nw_route_t *));
    job->routes = routes;
    job->capacity = capacity;
    return true;
}

static nw_result_t publish_own_address(void)
{
    nw_result_t result = nw_modex_check_launcher(nw_engine.rml);
    if (result != NW_OK)
        return result;
    nw_rank_address_t address;
    nw_engine_lock();
    nw_networks_open();
    nw_rank_address_pack(NW_OK, &address);
    nw_engine_unlock();
    result = nw_modex_publish(nw_engine.rml, &address);
    nw_engine.other_jobs.has_published = result == NW_OK;
    return result;
}

static nw_result_t add(other_job_t *job, int rank)
{
    nw_rank_address_t address;
    nw_result_t result = nw_engine.other_jobs.has_published ? NW_OK : publish_own_address();
    if (result == NW_OK)
        result = nw_modex_look_up(job->name, rank, (int)nw_engine.settings.link_timeout, &address);
    if (result != NW_OK)
        return result;
    if (!make_room(job, (size_t)rank))
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for the ranks of job %s", job->name);
    nw_engine_lock();
    result = nw_rank_address_add_route(job->name, rank, &address, &job->routes[rank]);
    nw_engine_unlock();
    return result;
}

static nw_result_t connect_to(const char *name, int rank, int *peer)
{
    other_job_t *job = find_or_add(name);
    if (!job)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for another job");
    const bool is_known = (size_t)rank < job->capacity && job->routes[rank];
    const nw_result_t result = is_known ? NW_OK : add(job, rank);
    if (result == NW_OK)
        *peer = job->routes[rank]->number;
    return result;
}

nw_result_t nw_connect(const char *job, int rank, int *peer)
{
    if (!nw_engine.sm)
        return nw_engine_refuse_closed();
    if (!job || rank < 0 || !peer)
        return NW_FAIL(NW_ERR_ARGUMENT,
                       "nw_connect needs a job's name, a rank and a place for the peer");
    if (strcmp(job, nw_engine.rml->job) == 0) {
        *peer = rank;
        return rank < nw_engine.size ? NW_OK
                                     : NW_FAIL(NW_ERR_ARGUMENT, "this job has no rank %d", rank);
    }
    pthread_mutex_lock(&nw_engine.other_jobs.mutex);
    const nw_result_t result = connect_to(job, rank, peer);
    pthread_mutex_unlock(&nw_engine.other_jobs.mutex);
    return result;
}

const char *nw_job_name(void)
{
    return nw_engine.sm ? nw_engine.rml->job : NULL;
}

void nw_other_jobs_close(void)
{
    for (other_job_t *job = NULL; (job = nw_engine.other_jobs.first);) {
        nw_engine.other_jobs.first = job->next;
        free(job->routes);
        free(job);
    }
    nw_engine.other_jobs.has_published = false;
}
