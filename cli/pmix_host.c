#include "cli/pmix_host.h"

#include "base/error.h"
#include "cli/pmix_guards.h"

#include <pmix.h>
#include <pmix_server.h>

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pmix_nspace_t job_name;
static pmix_proc_t server_name;

static nw_result_t check(pmix_status_t status, const char *call)
{
    if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED)
        return NW_OK;
    return NW_FAIL(NW_ERR_LAUNCHER, "%s failed: %s", call, PMIx_Error_string(status));
}

static pmix_proc_t process_of(int rank)
{
    pmix_proc_t process;
    PMIX_LOAD_PROCID(&process, job_name, (pmix_rank_t)rank);
    return process;
}

static void destroy_infos(pmix_info_t *infos, size_t count)
{
    for (size_t i = 0; i < count; i++)
        PMIX_INFO_DESTRUCT(&infos[i]);
}

static void tune_library(void)
{
    /* The other stores keep files, which a full disk would refuse and a kill would leave. */
    setenv("PMIX_MCA_gds", "hash", 1);
    /* Left to itself, the library ends a fence twice if a member dies just as it is complete. */
    setenv("PMIX_MCA_pmix_server_fence_localonly_opt", "false", 1);
    /* The topology goes to the ranks as XML, and not in a file. */
    setenv("PMIX_MCA_pmix_hwloc_hole_kind", "none", 0);
}

/* Every rank is on this node, so there is nobody else to wait for. */
static pmix_status_t end_fence(const pmix_proc_t members[], size_t member_count,
                               const pmix_info_t infos[], size_t info_count,
                               char *data, // NOLINT(readability-non-const-parameter): PMIx's type
                               size_t size, pmix_modex_cbfunc_t answer, void *fence)
{
    (void)members, (void)member_count, (void)data, (void)size;
    pmix_status_t status = PMIX_SUCCESS;
    for (size_t i = 0; i < info_count; i++)
        if (PMIX_CHECK_KEY(&infos[i], PMIX_LOCAL_COLLECTIVE_STATUS))
            status = infos[i].value.data.status;
    answer(status, NULL, 0, fence, NULL, NULL);
    return PMIX_SUCCESS;
}

static nw_result_t start_server(void)
{
    static pmix_server_module_t callbacks = {.fence_nb = end_fence};
    pmix_info_t infos[3] = {0};
    PMIx_Info_load(&infos[0], PMIX_SERVER_NSPACE, server_name.nspace, PMIX_STRING);
    PMIx_Info_load(&infos[1], PMIX_SERVER_RANK, &server_name.rank, PMIX_PROC_RANK);
    PMIx_Info_load(&infos[2], PMIX_SERVER_SHARE_TOPOLOGY, &(bool){true}, PMIX_BOOL);
    /* The library has hwloc name every PCI device, which is slow, and no rank needs that. */
    const bool is_ours = !getenv("HWLOC_COMPONENTS");
    setenv("HWLOC_COMPONENTS", "-pci", 0);
    /* The guards need the server on epoll. */
    const bool forbids_epoll = getenv("EVENT_NOEPOLL") != NULL;
    unsetenv("EVENT_NOEPOLL");
    const pmix_status_t status = PMIx_server_init(&callbacks, infos, NW_COUNT_OF(infos));
    if (forbids_epoll)
        setenv("EVENT_NOEPOLL", "1", 0);
    if (is_ours)
        unsetenv("HWLOC_COMPONENTS");
    destroy_infos(infos, NW_COUNT_OF(infos));
    return check(status, "PMIx_server_init");
}

/* "0,1,2" for three ranks, or NULL if memory ran out. */
static char *list_ranks(int ranks)
{
    char *list = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&list, &size);
    if (!stream)
        return NULL;
    for (int rank = 0; rank < ranks; rank++)
        fprintf(stream, "%s%d", rank > 0 ? "," : "", rank);
    fclose(stream);
    return list;
}

/* From the two maps the library derives the local peers, their leader and each local rank. */
static nw_result_t register_maps(uint32_t size, const char *node_map, const char *rank_map)
{
    pmix_info_t infos[6] = {0};
    PMIx_Info_load(&infos[0], PMIX_JOBID, job_name, PMIX_STRING);
    PMIx_Info_load(&infos[1], PMIX_JOB_SIZE, &size, PMIX_UINT32);
    PMIx_Info_load(&infos[2], PMIX_UNIV_SIZE, &size, PMIX_UINT32);
    PMIx_Info_load(&infos[3], PMIX_MAX_PROCS, &size, PMIX_UINT32);
    PMIx_Info_load(&infos[4], PMIX_NODE_MAP, node_map, PMIX_REGEX);
    PMIx_Info_load(&infos[5], PMIX_PROC_MAP, rank_map, PMIX_REGEX);
    const pmix_status_t status =
        PMIx_server_register_nspace(job_name, (int)size, infos, NW_COUNT_OF(infos), NULL, NULL);
    destroy_infos(infos, NW_COUNT_OF(infos));
    return check(status, "PMIx_server_register_nspace");
}

static nw_result_t register_job(int ranks)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host);
    char *rank_list = list_ranks(ranks);
    if (!rank_list)
        return NW_FAIL(NW_ERR_NO_MEMORY, "out of memory");

    char *node_map = NULL;
    char *rank_map = NULL;
    nw_result_t result = check(PMIx_generate_regex(host, &node_map), "PMIx_generate_regex");
    if (result == NW_OK)
        result = check(PMIx_generate_ppn(rank_list, &rank_map), "PMIx_generate_ppn");
    if (result == NW_OK)
        result = register_maps((uint32_t)ranks, node_map, rank_map);
    free(rank_list);
    free(node_map);
    free(rank_map);
    return result;
}

nw_result_t pmix_host_start(int ranks)
{
    snprintf(job_name, sizeof job_name, "nearwire.%d", getpid());
    snprintf(server_name.nspace, sizeof server_name.nspace, "nearwire.%d.launcher", getpid());
    pmix_guards_enable();
    tune_library();
    const nw_result_t result = start_server();
    return result == NW_OK ? register_job(ranks) : result;
}

nw_result_t pmix_host_admit(int rank, char ***environment)
{
    const pmix_proc_t process = process_of(rank);
    PMIX_ARGV_COPY(*environment, environ);
    const nw_result_t result =
        check(PMIx_server_register_client(&process, geteuid(), getegid(), NULL, NULL, NULL),
              "PMIx_server_register_client");
    if (result != NW_OK)
        return result;
    return check(PMIx_server_setup_fork(&process, environment), "PMIx_server_setup_fork");
}

void pmix_host_free_environment(char **environment)
{
    PMIX_ARGV_FREE(environment);
}

void pmix_host_announce_end(int rank, int status)
{
    const pmix_proc_t process = process_of(rank);
    pmix_info_t infos[2] = {0};
    PMIx_Info_load(&infos[0], PMIX_EVENT_AFFECTED_PROC, &process, PMIX_PROC);
    PMIx_Info_load(&infos[1], PMIX_EXIT_CODE, &status, PMIX_INT);
    PMIx_Notify_event(PMIX_EVENT_PROC_TERMINATED, &server_name, PMIX_RANGE_LOCAL, infos,
                      NW_COUNT_OF(infos), NULL, NULL);
    destroy_infos(infos, NW_COUNT_OF(infos));
}
