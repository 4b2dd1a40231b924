/* Start-up as a client of the launcher's PMIx server. */
#include "base/error.h"
#include "rml_bcast/launcher/exchange.h"
#include "rml_bcast/launcher/fence.h"
#include "rml_bcast/launcher/library.h"
#include "rml_bcast/launcher/modex.h"
#include "rml_bcast/launcher/socket.h"
#include "rml_bcast/launcher/store.h"
#include "rml_bcast/rml.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

typedef struct client {
    nw_rml_t rml;
    bool connected;
    pmix_proc_t self;
    int *local_ranks;
} client_t;

static bool has_pmix_launcher(void)
{
    return getenv("PMIX_NAMESPACE") || getenv("PMIX_RANK");
}

/* Ranks of a launcher that offers no PMIx must not each run as a job of one. */
static nw_result_t refuse_other_launchers(void)
{
    static const char *const sizes[] = {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < NW_COUNT_OF(sizes); i++) {
        const char *size = getenv(sizes[i]);
        if (size && strtol(size, NULL, 10) > 1)
            return NW_FAIL(NW_ERR_LAUNCHER,
                           "%s is %s, but this launcher offers no PMIx server; use nearwire run, "
                           "Open MPI's mpirun or srun --mpi=pmix",
                           sizes[i], size);
    }
    return NW_OK;
}

static nw_result_t connect_to_server(client_t *client)
{
    /* PMIx's threads inherit this mask, and so never take a signal meant for the program. */
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const pmix_status_t status = nw_pmix.Init(&client->self, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (status != PMIX_SUCCESS)
        return NW_FAIL(NW_ERR_LAUNCHER,
                       "the launcher's PMIx server is gone or of an incompatible version (%s); "
                       "to run without a launcher, unset PMIX_NAMESPACE and PMIX_RANK",
                       nw_pmix.Error_string(status));
    client->connected = true;
    return NW_OK;
}

static nw_result_t get_job_value(const client_t *client, const char *key, pmix_data_type_t type,
                                 pmix_value_t **value)
{
    pmix_proc_t job = client->self;
    job.rank = PMIX_RANK_WILDCARD;
    const pmix_status_t status = nw_pmix.Get(&job, key, NULL, 0, value);
    if (status == PMIX_SUCCESS && (*value)->type == type)
        return NW_OK;
    if (status == PMIX_SUCCESS)
        nw_pmix_free_value(*value);
    return NW_FAIL(NW_ERR_LAUNCHER, "the launcher does not provide %s (%s)", key,
                   nw_pmix.Error_string(status == PMIX_SUCCESS ? PMIX_ERR_TYPE_MISMATCH : status));
}

static nw_result_t read_size(client_t *client)
{
    pmix_value_t *value = NULL;
    const nw_result_t result = get_job_value(client, PMIX_JOB_SIZE, PMIX_UINT32, &value);
    if (result != NW_OK)
        return result;
    client->rml.size = (int)value->data.uint32;
    nw_pmix_free_value(value);
    if (client->rml.rank < 0 || client->rml.rank >= client->rml.size)
        return NW_FAIL(NW_ERR_LAUNCHER, "the launcher has made this rank %d in a job of %d",
                       client->rml.rank, client->rml.size);
    return NW_OK;
}

/* The list is ranks and commas. */
static nw_result_t mark_listed_ranks(const client_t *client, bool *is_local)
{
    pmix_value_t *value = NULL;
    nw_result_t result = get_job_value(client, PMIX_LOCAL_PEERS, PMIX_STRING, &value);
    if (result != NW_OK)
        return result;
    for (char *list = value->data.string; list && result == NW_OK;) {
        const long rank = strtol(strsep(&list, ","), NULL, 10);
        if (rank >= 0 && rank < client->rml.size)
            is_local[rank] = true;
        else
            result = NW_FAIL(NW_ERR_LAUNCHER, "the launcher lists rank %ld in a job of %d", rank,
                             client->rml.size);
    }
    nw_pmix_free_value(value);
    return result;
}

/* For the caller to free. NULL if the launcher has not told. */
static char *host_of(const client_t *client, int rank)
{
    pmix_proc_t process = client->self;
    process.rank = (pmix_rank_t)rank;
    const pmix_info_t is_optional = nw_pmix_flag(PMIX_OPTIONAL);
    pmix_value_t *value = NULL;
    if (nw_pmix.Get(&process, PMIX_HOSTNAME, &is_optional, 1, &value) != PMIX_SUCCESS)
        return NULL;
    char *host = value->type == PMIX_STRING ? strdup(value->data.string) : NULL;
    nw_pmix_free_value(value);
    return host;
}

static void mark_ranks_of_own_host(const client_t *client, bool *is_local)
{
    char *own = host_of(client, client->rml.rank);
    for (int rank = 0; own && rank < client->rml.size; rank++) {
        char *host = host_of(client, rank);
        is_local[rank] = host && strcmp(host, own) == 0;
        free(host);
    }
    free(own);
}

/* The lowest rank leads. */
static nw_result_t form_team(client_t *client, const bool *is_local)
{
    const nw_rml_t *rml = &client->rml;
    if (!is_local[rml->rank])
        return NW_FAIL(NW_ERR_LAUNCHER,
                       "the launcher's list of local ranks lacks rank %d; across nodes, Open MPI "
                       "4's mpirun can run only one parallel program in each rank",
                       rml->rank);
    nw_team_t *node = &client->rml.node;
    node->size = 0;
    for (int rank = 0; rank < rml->size; rank++) {
        if (rank == rml->rank)
            node->index = node->size;
        if (is_local[rank])
            client->local_ranks[node->size++] = rank;
    }
    node->ranks = client->local_ranks;
    return NW_OK;
}

static nw_result_t read_local_ranks(client_t *client)
{
    const size_t size = (size_t)client->rml.size;
    bool *is_local = calloc(size, sizeof *is_local);
    client->local_ranks = calloc(size, sizeof *client->local_ranks);
    if (!is_local || !client->local_ranks) {
        free(is_local);
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for the list of local ranks");
    }
    nw_result_t result = mark_listed_ranks(client, is_local);
    /* With PMIX_MCA_gds=hash, Open MPI 4 gives every node the list of the last one. */
    if (result == NW_OK && !is_local[client->rml.rank])
        mark_ranks_of_own_host(client, is_local);
    if (result == NW_OK)
        result = form_team(client, is_local);
    free(is_local);
    return result;
}

static nw_result_t join_job(client_t *client)
{
    nw_result_t result = nw_pmix_load();
    if (result == NW_OK)
        result = connect_to_server(client);
    if (result != NW_OK)
        return result;
    nw_pmix_set_nodelay();
    client->rml.job = client->self.nspace;
    client->rml.rank = (int)client->self.rank;
    result = read_size(client);
    if (result == NW_OK)
        result = read_local_ranks(client);
    if (result == NW_OK && client->rml.size > 1)
        result = nw_rml_fence_open(&client->rml);
    return result == NW_OK ? nw_store_open(&client->rml) : result;
}

static void close_client(nw_rml_t *rml)
{
    client_t *client = NW_CONTAINER_OF(rml, client_t, rml);
    nw_rml_fence_close();
    if (client->connected)
        nw_pmix.Finalize(NULL, 0);
    free(client->local_ranks);
    free(client);
}

nw_result_t nw_rml_open(nw_rml_t **rml)
{
    static const int only_rank = 0;
    *rml = NULL;
    client_t *client = calloc(1, sizeof *client);
    if (!client)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory to join the job");
    client->rml = (nw_rml_t){
        .job = "single",
        .size = 1,
        .node = {.size = 1,
                 .ranks = &only_rank,
                 .bcast = nw_exchange_bcast,
                 .minimum = nw_exchange_minimum},
        .modex = nw_modex_exchange,
        .get_address = nw_modex_get,
        .close = close_client,
    };
    const nw_result_t result = has_pmix_launcher() ? join_job(client) : refuse_other_launchers();
    if (result == NW_OK)
        *rml = &client->rml;
    else
        close_client(&client->rml);
    return result;
}

void nw_rml_name_singleton(nw_rml_t *rml, const char *job)
{
    client_t *client = NW_CONTAINER_OF(rml, client_t, rml);
    client->self = nw_pmix_process(job, 0);
    rml->job = client->self.nspace;
}
