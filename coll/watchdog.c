#include "coll/watchdog.h"

#include "coll/revoke.h"
#include "p2p/post.h"

enum {
    TICKS_BETWEEN_COMPARISONS = 10
};

typedef struct comparison {
    nw_signature_t signature;
    uint64_t is_answer;
} comparison_t;

/* If the transport has no room the frame is dropped, and a later tick tries again. */
static void send_comparison(const nw_peer_t *peer, const nw_comm_t *comm, comparison_t comparison)
{
    const nw_envelope_t envelope = {
        .context = nw_wire_context((uint32_t)comm->key, comm->context->generations[peer->number])};
    if (!(peer->obstacles & NW_PEER_IS_GONE))
        nw_peer_send_short(peer, nw_header_of_message(NW_AM_COMPARE, envelope, 0), &comparison,
                           sizeof comparison);
}

static void check(nw_group_wait_t *wait)
{
    nw_group_t *group = wait->group;
    if (++wait->ticks == 1)
        return;
    if (wait->signature && wait->ticks % TICKS_BETWEEN_COMPARISONS == 2)
        send_comparison(wait->peer, group->comm, (comparison_t){*wait->signature, false});
    if (group->last_tick != nw_coll()->ticks &&
        (group->comm->has_dead_member || nw_comm_is_revoked_elsewhere(group->comm)))
        nw_group_fail(group, NW_ERR_PEER_GONE);
    group->last_tick = nw_coll()->ticks;
}

void nw_watchdog_tick(void)
{
    if (nw_coll()->wait_count == 0)
        return;
    nw_lock_enter_keeping_bias(&nw_engine.lock);
    nw_coll()->ticks++;
    NW_LIST_FOR_EACH(link, &nw_coll()->waits)
        check(NW_CONTAINER_OF(link, nw_group_wait_t, link));
    nw_engine_unlock();
}

static nw_group_t *find_group(uint64_t key)
{
    NW_LIST_FOR_EACH(link, &nw_p2p()->comms)
        if (NW_CONTAINER_OF(link, nw_comm_t, link)->key == key)
            return NW_CONTAINER_OF(link, nw_comm_t, link)->group;
    return NULL;
}

/* On a mismatch this rank answers, and the asker fails: this one may have finished the call. */
nw_delivery_t nw_watchdog_on_compare(const nw_frame_t *frame)
{
    comparison_t theirs;
    memcpy(&theirs, frame->payload, sizeof theirs);
    nw_peer_t *peer = nw_peer_at(frame->peer);
    nw_group_t *group = find_group(nw_envelope_from(peer, frame->header).context);
    const nw_signature_t *ours = group ? &group->signatures[theirs.signature.number % 2] : NULL;
    if (!ours || ours->number != theirs.signature.number ||
        memcmp(ours, &theirs.signature, sizeof *ours) == 0)
        return NW_DELIVERY_TAKEN;
    if (theirs.is_answer)
        nw_group_fail(group, nw_refuse_other_call(peer));
    else
        send_comparison(peer, group->comm, (comparison_t){*ours, true});
    return NW_DELIVERY_TAKEN;
}
