#include "job/fates.h"

#include "job/progress.h"

static bool disconnect_ended_peers(nw_task_t *task)
{
    NW_FOR_EACH_ROUTE(route) {
        const nw_fate_t fate = route->fate;
        if (fate == NW_FATE_ALIVE || route->is_disconnected)
            continue;
        if (!route->endpoint->ops->disconnect(route->endpoint))
            return false;
        route->is_disconnected = true;
        nw_job.client->peer_gone(route->number, fate);
    }
    nw_job_retire(task);
    return true;
}

static nw_task_t disconnecting = {.link = NW_LIST_INIT(disconnecting.link),
                                  .run = disconnect_ended_peers};

/* A death is announced one round after it is seen. The kernel reports it from one thread of the
 * dying process, while another may still be finishing a copy into this rank's buffer. */
void nw_fates_update(void)
{
    bool has_news = false;
    NW_FOR_EACH_ROUTE(route) {
        if (!route->endpoint || route->fate != NW_FATE_ALIVE)
            continue;
        const nw_fate_t fate = route->endpoint->ops->fate(route->endpoint);
        if (fate == NW_FATE_LEFT || route->is_dying) {
            route->fate = fate;
            has_news = true;
        }
        route->is_dying = fate == NW_FATE_DIED;
    }
    if (!has_news)
        return;
    nw_lock_borrow(&nw_job.lock);
    nw_job_schedule(&disconnecting);
    nw_job_unlock();
}
