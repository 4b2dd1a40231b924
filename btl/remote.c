#include "btl/remote.h"

#include <stdarg.h>
#include <stdio.h>

void nw_remote_init(nw_remote_t *remote, nw_network_t *network, nw_transport_t transport)
{
    *remote = (nw_remote_t){
        .base = {.ops = network->base.ops, .transport = transport},
        .network = network,
        .attention = NW_LIST_INIT(remote->attention),
    };
}

void nw_remote_lose(nw_remote_t *remote, const char *format, ...)
{
    nw_remote_call_attention(remote);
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

NW_OUT_OF_LINE bool nw_remotes_attend(nw_network_t *network)
{
    bool has_moved = false;
    nw_list_t due = NW_LIST_INIT(due);
    nw_list_move_all(&due, &network->attention);
    while (!nw_list_is_empty(&due)) {
        nw_remote_t *remote = NW_CONTAINER_OF(due.next, nw_remote_t, attention);
        nw_list_remove(&remote->attention);
        has_moved |= network->ops->attend_to(remote);
    }
    return has_moved;
}

nw_fate_t nw_remote_fate(const nw_btl_endpoint_t *endpoint)
{
    return NW_CONTAINER_OF(nw_without_const(endpoint), nw_remote_t, base)->fate;
}
