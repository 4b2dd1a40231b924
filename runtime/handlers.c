#include "runtime/handlers.h"

#include "coll/coll.h"
#include "coll/watchdog.h"
#include "p2p/core/flow.h"
#include "p2p/eager/receive.h"
#include "p2p/matching/unexpected.h"
#include "p2p/outbox.h"
#include "p2p/p2p.h"
#include "p2p/peer_end.h"
#include "p2p/pending.h"
#include "p2p/rendezvous/deadlock.h"
#include "p2p/rendezvous/receive.h"
#include "p2p/rendezvous/send.h"
#include "p2p/rendezvous/single_copy.h"
#include "p2p/rendezvous/staged.h"
#include "rma/rma.h"

/* Collectives learn of it from their messages, and from their communicators. */
static void on_peer_end(nw_route_t *route)
{
    nw_peer_t *peer = nw_peer_at(route->number);
    nw_p2p_on_peer_end(peer);
    nw_rma_on_peer_end(peer);
}

static void tick(void)
{
    nw_deadlock_check();
    nw_watchdog_tick();
}

static void describe(nw_snapshot_t *snapshot)
{
    nw_coll_describe_wait(snapshot);
    nw_pending_describe(snapshot);
}

const nw_handlers_t nw_handlers = {
    .am.handlers =
        {
            [NW_AM_EAGER] = nw_eager_on_first,
            [NW_AM_EAGER_SYNC] = nw_eager_on_sync,
            [NW_AM_MORE] = nw_eager_on_more,
            [NW_AM_RTS] = nw_rendezvous_on_rts,
            [NW_AM_RDMA_RTS] = nw_rendezvous_on_rdma_rts,
            [NW_AM_AREA_RTS] = nw_rendezvous_on_area_rts,
            [NW_AM_CTS] = nw_rendezvous_on_cts,
            [NW_AM_DATA] = nw_staged_on_data,
            [NW_AM_SPLIT] = nw_rendezvous_on_split,
            [NW_AM_WROTE] = nw_single_copy_on_wrote,
            [NW_AM_FIN] = nw_outbox_on_fin,
            [NW_AM_CANCEL] = nw_unexpected_on_cancel,
            [NW_AM_THROTTLE] = nw_flow_on_throttle,
            [NW_AM_QUERY] = nw_deadlock_on_query,
            [NW_AM_ANSWER] = nw_deadlock_on_answer,
            [NW_AM_COMPARE] = nw_watchdog_on_compare,
            [NW_AM_RMA] = nw_rma_on_commands,
            [NW_AM_OFFER] = nw_rma_on_offer,
        },
    .peer_size = sizeof(nw_peer_t),
    .peer_added = nw_p2p_add_peer,
    .peer_ended = on_peer_end,
    .tick = tick,
    .describe = describe,
};
