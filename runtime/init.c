/* Starts the layers from the bottom up, and ends them from the top down. */
#include "base/error.h"
#include "coll/coll.h"
#include "job/alloc.h"
#include "job/job.h"
#include "job/progress_thread.h"
#include "p2p/matching/comm.h"
#include "p2p/p2p.h"
#include "rma/rma.h"
#include "runtime/handlers.h"

static void close_layers(void)
{
    nw_rma_close();
    nw_arenas_close();
    NW_LIST_FOR_EACH(link, &nw_p2p()->comms) {
        nw_coll_release(NW_CONTAINER_OF(link, nw_comm_t, link));
        nw_comm_destroy(NW_CONTAINER_OF(link, nw_comm_t, link));
    }
    nw_coll_close();
    nw_p2p_close();
    if (nw_engine.world && nw_engine.settings.stats)
        nw_stats_print(&nw_engine.stats);
    nw_engine.world = NULL;
    nw_job_leave();
}

static nw_result_t open_layers(const nw_bootstrap_t *bootstrap)
{
    nw_result_t result = nw_p2p_open();
    if (result != NW_OK)
        return result;
    result = nw_coll_open();
    if (result == NW_OK)
        result = nw_job_join(&nw_handlers, bootstrap);
    if (result == NW_OK) {
        nw_tuners_open();
        nw_arenas_open();
        result = nw_comm_new(0, NULL, nw_engine.size, nw_engine.rank, &nw_engine.world);
    }
    if (result == NW_OK)
        result = nw_progress_thread_start();
    if (result != NW_OK)
        close_layers();
    return result;
}

static nw_result_t init(const nw_bootstrap_t *bootstrap)
{
    if (nw_engine.has_finalized)
        return NW_FAIL(NW_ERR_STATE, "this process has finalized, and cannot join the job again");
    const nw_result_t result = nw_engine.init_count == 0 ? open_layers(bootstrap) : NW_OK;
    if (result == NW_OK)
        nw_engine.init_count++;
    return result;
}

nw_result_t nw_init(void)
{
    return init(NULL);
}

nw_result_t nw_init_hosted(const nw_bootstrap_t *bootstrap)
{
    if (!bootstrap || !bootstrap->bcast || !bootstrap->minimum || bootstrap->rank < 0 ||
        bootstrap->rank >= bootstrap->size)
        return NW_FAIL(NW_ERR_ARGUMENT,
                       "nw_init_hosted needs a rank below the size, a broadcast and a minimum");
    if (nw_engine.init_count > 0)
        return NW_FAIL(NW_ERR_STATE, "this process has joined a job already");
    return init(bootstrap);
}

static bool is_settled(void *unused)
{
    (void)unused;
    nw_engine_lock();
    const bool is_done =
        !nw_p2p_is_draining() && !nw_rma_is_draining() && nw_list_is_empty(&nw_engine.deferred);
    nw_engine_unlock();
    return is_done;
}

nw_result_t nw_finalize(void)
{
    if (nw_engine.init_count == 0)
        return NW_FAIL(NW_ERR_STATE, "nw_finalize has no nw_init to match");
    if (--nw_engine.init_count > 0)
        return NW_OK;
    nw_coll_cancel(NULL);
    nw_engine_lock();
    nw_p2p_begin_closing();
    nw_engine_unlock();
    nw_label_t label;
    nw_label_push(&label, "finalize", -1);
    nw_progress_wait(is_settled, NULL);
    nw_label_pop(&label);
    nw_job_say_goodbye();
    close_layers();
    nw_engine.has_finalized = true;
    return NW_OK;
}
