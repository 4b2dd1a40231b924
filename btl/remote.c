#include "btl/remote.h"

#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void nw_remote_init(nw_remote_t *remote, nw_network_t *network, nw_transport_t transport,
                    int number)
{
    *remote = (nw_remote_t){
        .base = {.ops = network->base.ops, .transport = transport},
        .network = network,
        .number = number,
        .scheduled = NW_LIST_INIT(remote->scheduled),
    };
}

void nw_remote_lose(nw_remote_t *remote, const char *format, ...)
{
    nw_remote_schedule(remote);
    if (remote->is_lost)
        return;
    remote->is_lost = true;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(remote->trouble, sizeof remote->trouble, format, arguments);
    va_end(arguments);
    if (remote->network->ops->on_loss)
        remote->network->ops->on_loss(remote);
}

/* An absent peer counts as finalized, because a death would also fail wildcard receives. */
void nw_remote_end(nw_remote_t *remote, bool is_absent)
{
    /* Small sends have completed by now, so no call may be left to report it. */
    if (remote->has_frames_waiting && !remote->has_answered && !remote->has_left)
        nw_warn("messages to rank %d are lost, because it %s", remote->number, remote->trouble);
    remote->is_lost = true;
    remote->base.trouble = remote->has_left ? NULL : remote->trouble;
    remote->state = remote->has_left || is_absent ? NW_PEER_FINALIZED : NW_PEER_DEAD;
}

NW_OUT_OF_LINE bool nw_remotes_progress(nw_network_t *network)
{
    bool has_moved = false;
    nw_list_t due = NW_LIST_INIT(due);
    nw_list_move_all(&due, &network->scheduled);
    while (!nw_list_is_empty(&due)) {
        nw_remote_t *remote = NW_CONTAINER_OF(due.next, nw_remote_t, scheduled);
        nw_list_remove(&remote->scheduled);
        has_moved |= network->ops->progress_peer(remote);
    }
    return has_moved;
}

nw_peer_state_t nw_remote_state(const nw_btl_endpoint_t *endpoint)
{
    return nw_remote_of(endpoint)->state;
}

/* Nothing to do: the state changes only after all has been delivered and closed. */
bool nw_remote_disconnect(nw_btl_endpoint_t *endpoint)
{
    (void)endpoint;
    return true;
}
