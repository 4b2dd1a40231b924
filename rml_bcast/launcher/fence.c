/* The server answers all members of a fence before any of them can exit, and its answers and events
 * reach a client in order. So a fence that has no answer when a member is reported gone will never
 * get one, and a member that got through and exited cannot fail a slower one. */
#include "rml_bcast/launcher/fence.h"

#include "base/error.h"
#include "rml_bcast/launcher/library.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOBODY (-1)
#define FIRST_INQUIRY_SECONDS 1
#define LAST_INQUIRY_SECONDS 8
#define MICROSECONDS_FOR_OTHER_INQUIRIES 250000
#define FIRST_PAUSE_MICROSECONDS 250
#define LAST_PAUSE_MICROSECONDS 100000

static const nw_rml_t *job;
static pmix_proc_t *members;
static size_t member_count;
static size_t handler;

/* Written by PMIx's thread. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool answered;
    pmix_status_t answer;
    int gone_rank;
    bool server_gone;
} news = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static void publish_and_unlock(void)
{
    pthread_cond_signal(&news.changed);
    pthread_mutex_unlock(&news.lock);
}

static bool is_member(const pmix_proc_t *process)
{
    if (strcmp(process->nspace, job->job) != 0)
        return false;
    for (int i = 0; i < job->node.size; i++)
        if ((pmix_rank_t)job->node.ranks[i] == process->rank)
            return true;
    return false;
}

static void note_gone(const pmix_proc_t *process)
{
    pthread_mutex_lock(&news.lock);
    if (job && news.gone_rank == NOBODY && is_member(process))
        news.gone_rank = (int)process->rank;
    publish_and_unlock();
}

static void on_event(size_t id, pmix_status_t event, const pmix_proc_t *source, pmix_info_t info[],
                     size_t info_count, pmix_info_t results[], size_t result_count,
                     pmix_event_notification_cbfunc_fn_t pass_on, void *context)
{
    (void)id, (void)source, (void)results, (void)result_count;
    if (event == PMIX_ERR_LOST_CONNECTION) {
        pthread_mutex_lock(&news.lock);
        news.server_gone = true;
        publish_and_unlock();
    }
    for (size_t i = 0; i < info_count; i++)
        if (strcmp(info[i].key, PMIX_EVENT_AFFECTED_PROC) == 0 && info[i].value.type == PMIX_PROC)
            note_gone(info[i].value.data.proc);
    /* The program or its MPI library may have handlers too. */
    if (pass_on)
        pass_on(PMIX_EVENT_NO_ACTION_TAKEN, NULL, 0, NULL, NULL, context);
}

static void on_answer(pmix_status_t status, void *context)
{
    (void)context;
    pthread_mutex_lock(&news.lock);
    news.answered = true;
    news.answer = status;
    publish_and_unlock();
}

/* Open MPI 4 has no state for a normal exit. It says "undefined", as it does for a rank that has
 * only closed its output, so there the pid settles it. */
static void note_if_ended(const pmix_proc_info_t *row)
{
    if (row->state > PMIX_PROC_STATE_UNTERMINATED ||
        (row->state == PMIX_PROC_STATE_UNDEF && row->pid > 0 && kill(row->pid, 0) != 0 &&
         errno == ESRCH))
        note_gone(&row->proc);
}

/* The standard has an array of rows; Open MPI 4 wraps each row in an info. */
static void note_ended_in(const pmix_data_array_t *table)
{
    const pmix_proc_info_t *rows = table->array;
    const pmix_info_t *wrapped = table->array;
    for (size_t i = 0; i < table->size; i++) {
        if (table->type == PMIX_PROC_INFO)
            note_if_ended(&rows[i]);
        else if (table->type == PMIX_INFO && wrapped[i].value.type == PMIX_PROC_INFO)
            note_if_ended(wrapped[i].value.data.pinfo);
    }
}

/* mpirun sends no event for a rank that exits before any has connected, but it does list it. */
static void inquire_after_members(void)
{
    char key[] = PMIX_QUERY_LOCAL_PROC_TABLE;
    pmix_info_t which_job = {0};
    nw_pmix.Info_load(&which_job, PMIX_NSPACE, job->job, PMIX_STRING);
    pmix_query_t query = {.keys = (char *[]){key, NULL}, .qualifiers = &which_job, .nqual = 1};
    pmix_info_t *results = NULL;
    size_t count = 0;
    if (nw_pmix.Query_info(&query, 1, &results, &count) == PMIX_SUCCESS)
        for (size_t i = 0; i < count; i++) {
            if (results[i].value.type == PMIX_DATA_ARRAY)
                note_ended_in(results[i].value.data.darray);
            nw_pmix.Value_destruct(&results[i].value);
        }
    free(results);
    nw_pmix.Value_destruct(&which_job.value);
    /* The others ask at about the same time, and must not find that this rank has ended too. */
    pthread_mutex_lock(&news.lock);
    const bool has_found_one = news.gone_rank != NOBODY;
    pthread_mutex_unlock(&news.lock);
    if (has_found_one)
        usleep(MICROSECONDS_FOR_OTHER_INQUIRIES);
}

static bool someone_is_gone(void)
{
    return news.gone_rank != NOBODY || news.server_gone;
}

static bool fence_has_ended(void)
{
    return news.answered || someone_is_gone();
}

static bool wait_for(bool (*condition)(void), int seconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += seconds;
    pthread_mutex_lock(&news.lock);
    int error = 0;
    while (!condition() && error != ETIMEDOUT)
        error = pthread_cond_clockwait(&news.changed, &news.lock, CLOCK_MONOTONIC, &deadline);
    const bool holds = condition();
    pthread_mutex_unlock(&news.lock);
    return holds;
}

/* Also readies the next fence. */
static pmix_status_t take_answer(void)
{
    pthread_mutex_lock(&news.lock);
    const pmix_status_t status = news.answered ? news.answer : PMIX_ERR_UNREACH;
    news.answered = false;
    pthread_mutex_unlock(&news.lock);
    return status;
}

nw_result_t nw_rml_fence_blame(const char *call, int status)
{
    /* The server may fail the call just before the launcher says who is to blame. */
    wait_for(someone_is_gone, 1);
    pthread_mutex_lock(&news.lock);
    const int gone_rank = news.gone_rank;
    const bool server_gone = news.server_gone;
    pthread_mutex_unlock(&news.lock);
    if (gone_rank != NOBODY)
        return NW_FAIL(NW_ERR_PEER_GONE,
                       "rank %d ended during start-up; every rank on a node must call nw_init",
                       gone_rank);
    if (server_gone)
        return NW_FAIL(NW_ERR_LAUNCHER, "the launcher went away during start-up");
    return NW_FAIL(NW_ERR_LAUNCHER, "%s: %s; a rank may have died during start-up", call,
                   nw_pmix.Error_string(status));
}

static pmix_status_t pass(const pmix_proc_t *processes, size_t count, const pmix_info_t *option)
{
    /* The server would count out a member that it has lost, and let the rest through. */
    if (wait_for(someone_is_gone, 0))
        return PMIX_ERR_UNREACH;
    const pmix_status_t status =
        nw_pmix.Fence_nb(processes, count, option, option ? 1 : 0, on_answer, NULL);
    if (status != PMIX_SUCCESS)
        return status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status;
    for (int seconds = FIRST_INQUIRY_SECONDS; !wait_for(fence_has_ended, seconds);) {
        inquire_after_members();
        seconds = seconds < LAST_INQUIRY_SECONDS ? 2 * seconds : seconds;
    }
    return take_answer();
}

static nw_result_t result_of_fence(pmix_status_t status)
{
    return status == PMIX_SUCCESS ? NW_OK : nw_rml_fence_blame("PMIx_Fence", status);
}

nw_result_t nw_rml_fence_node(void)
{
    return result_of_fence(pass(members, member_count, NULL));
}

nw_result_t nw_rml_fence_job(void)
{
    const pmix_proc_t all = nw_pmix_process(job->job, PMIX_RANK_WILDCARD);
    const pmix_info_t collect = nw_pmix_flag(PMIX_COLLECT_DATA);
    return result_of_fence(pass(&all, 1, &collect));
}

nw_result_t nw_rml_fence_await(bool (*has_arrived)(const nw_rml_t *rml, int rank), int rank)
{
    for (useconds_t pause = FIRST_PAUSE_MICROSECONDS; !has_arrived(job, rank); usleep(pause)) {
        if (pause < LAST_PAUSE_MICROSECONDS)
            pause *= 2;
        else
            inquire_after_members();
        if (wait_for(someone_is_gone, 0))
            return result_of_fence(PMIX_ERR_UNREACH);
    }
    return NW_OK;
}

static bool list_members(const nw_rml_t *rml)
{
    /* Servers compare lists member by member, so the whole job is best named by its wildcard. */
    const bool whole_job = rml->node.size == rml->size;
    member_count = whole_job ? 1 : (size_t)rml->node.size;
    members = calloc(member_count, sizeof *members);
    for (size_t i = 0; members && i < member_count; i++)
        members[i] = nw_pmix_process(rml->job, whole_job ? PMIX_RANK_WILDCARD
                                                         : (pmix_rank_t)rml->node.ranks[i]);
    return members != NULL;
}

static void watch(const nw_rml_t *rml)
{
    pthread_mutex_lock(&news.lock);
    job = rml;
    news.gone_rank = NOBODY;
    news.server_gone = false;
    news.answered = false;
    pthread_mutex_unlock(&news.lock);
}

nw_result_t nw_rml_fence_open(const nw_rml_t *rml)
{
    pmix_status_t events[] = {PMIX_EVENT_PROC_TERMINATED, PMIX_ERR_PROC_TERM_WO_SYNC,
                              PMIX_ERR_PROC_ABORTED, PMIX_ERR_LOST_CONNECTION};
    if (!list_members(rml))
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory to list %d ranks", rml->node.size);
    watch(rml);
    const pmix_status_t id =
        nw_pmix.Register_event_handler(events, NW_COUNT_OF(events), NULL, 0, on_event, NULL, NULL);
    if (id < 0) {
        watch(NULL);
        free(members);
        return NW_FAIL(NW_ERR_LAUNCHER, "PMIx_Register_event_handler: %s",
                       nw_pmix.Error_string(id));
    }
    handler = (size_t)id;
    return NW_OK;
}

void nw_rml_fence_close(void)
{
    if (!job)
        return;
    nw_pmix.Deregister_event_handler(handler, NULL, NULL);
    watch(NULL);
    free(members);
}
