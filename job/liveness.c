#include "job/liveness.h"

#include "job/progress.h"

static bool disconnect_ended_peers(nw_task_t *task)
{
    NW_FOR_EACH_ROUTE(route) {
        if (route->state == NW_PEER_ALIVE || route->is_disconnected)
            continue;
        if (!route->endpoint->ops->disconnect(route->endpoint))
            return false;
        route->is_disconnected = true;
        nw_engine.handlers->peer_ended(route);
    }
    nw_task_retire(task);
    return true;
}

/* A death is announced one round after it is seen. The kernel reports it from one thread of the
 * dying process, while another may still be finishing a copy into this rank's buffer. */
void nw_liveness_check(void)
{
    bool has_news = false;
    NW_FOR_EACH_ROUTE(route) {
        if (!route->endpoint || route->state != NW_PEER_ALIVE)
            continue;
        const nw_peer_state_t state = route->endpoint->ops->state(route->endpoint);
        if (state == NW_PEER_FINALIZED || route->is_dying) {
            route->state = state;
            has_news = true;
        }
        route->is_dying = state == NW_PEER_DEAD;
    }
    if (!has_news)
        return;
    nw_lock_enter_keeping_bias(&nw_engine.lock);
    nw_engine.disconnecting.run = disconnect_ended_peers;
    nw_task_schedule(&nw_engine.disconnecting);
    nw_engine_unlock();
}
