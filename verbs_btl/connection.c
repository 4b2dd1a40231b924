/* RC queue pairs. A pair of ranks that cannot have one, for whatever reason, stays on UD. */
#include "base/clock.h"
#include "verbs_btl/state.h"

enum {
    SEQUENCE_MASK = 0xffffff,
    RETRIES = 6,               /* Soft-RoCE takes 7 to mean for ever */
    RETRY_FOR_EVER = 7,        /* rnr_retry */
    PAUSE_WITHOUT_BUFFER = 12, /* min_rnr_timer: 0.64 ms */
    TIMEOUT_UNIT = 4096,       /* ns */
    LONGEST_TIMEOUT = 31,
};

/* The adapter gives up after its retries, so these fill most of NEARWIRE_LINK_TIMEOUT. */
static uint8_t timeout_exponent(const nw_settings_t *settings)
{
    const uint64_t each = settings->link_timeout * NW_SECOND * 3 / 4 / (RETRIES + 1);
    uint8_t exponent = LONGEST_TIMEOUT;
    while ((uint64_t)TIMEOUT_UNIT << exponent > each)
        exponent--;
    return exponent;
}

static struct ibv_qp *create(nw_verbs_t *verbs, size_t rail)
{
    struct ibv_qp *qp = nw_rail_create_qp(
        &verbs->rails[rail], IBV_QPT_RC, rail == 0 ? verbs->pool.receives : NULL, NW_VERBS_CREDITS);
    const struct ibv_qp_attr place = {.qp_access_flags =
                                          IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE,
                                      .pkey_index = verbs->rails[rail].port.pkey_index,
                                      .port_num = verbs->rails[rail].port.number};
    if (!qp ||
        nw_qp_move(qp, IBV_QPS_INIT, &place, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS))
        return qp;
    nw_ibv.destroy_qp(qp);
    return NULL;
}

static bool join(const nw_verbs_peer_t *peer, size_t rail, uint32_t their_qp)
{
    const nw_verbs_t *verbs = peer->verbs;
    const nw_port_t *port = &verbs->rails[rail].port;
    const nw_port_address_t *there = &peer->address.rails[rail];
    const size_t reads = nw_min_size(there->reads_served, UINT8_MAX);
    const struct ibv_qp_attr receiving = {
        .path_mtu = there->mtu,
        .rq_psn = verbs->address.qkey & SEQUENCE_MASK,
        .dest_qp_num = their_qp,
        .ah_attr = nw_port_path(port, there),
        .max_dest_rd_atomic = (uint8_t)reads,
        .min_rnr_timer = PAUSE_WITHOUT_BUFFER,
    };
    const struct ibv_qp_attr sending = {
        .sq_psn = peer->address.qkey & SEQUENCE_MASK,
        .max_rd_atomic = (uint8_t)nw_min_size(reads, (size_t)port->limits.max_qp_init_rd_atom),
        .timeout = timeout_exponent(verbs->options.settings),
        .retry_cnt = RETRIES,
        .rnr_retry = RETRY_FOR_EVER,
    };
    struct ibv_qp *qp = peer->connections[rail].qp;
    return qp && their_qp != 0 &&
           nw_qp_move(qp, IBV_QPS_RTR, &receiving,
                      IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) &&
           nw_qp_move(qp, IBV_QPS_RTS, &sending,
                      IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                          IBV_QP_RNR_RETRY);
}

static void stay_with_datagrams(nw_verbs_peer_t *peer)
{
    nw_verbs_close_connections(peer);
    peer->stage = NW_VERBS_DATAGRAMS_ONLY;
    nw_remote_schedule(&peer->remote);
}

static void say_ready(nw_verbs_peer_t *peer)
{
    if (!(peer->rails & 1))
        stay_with_datagrams(peer);
    nw_verbs_send_datagram(peer, (nw_verbs_record_t){.kind = NW_VERBS_READY, .rails = peer->rails},
                           NULL, 0);
}

void nw_verbs_connect(nw_btl_endpoint_t *endpoint)
{
    nw_verbs_peer_t *peer = nw_verbs_peer_of(endpoint);
    nw_verbs_t *verbs = peer->verbs;
    if (peer->stage != NW_VERBS_UNUSED || peer->remote.is_lost || peer->was_told_goodbye)
        return;
    peer->stage = NW_VERBS_CONNECTING;
    if (nw_verbs_fall_back_if_due(peer))
        return;
    nw_verbs_record_t record = {.kind = NW_VERBS_CONNECT};
    const bool may_connect = verbs->peer_count <= verbs->options.settings->verbs_rc_limit;
    for (size_t rail = 0; may_connect && rail < peer->address.rail_count; rail++) {
        struct ibv_qp *qp = peer->connections[rail].qp = create(verbs, rail);
        record.queue_pairs[rail] = qp ? qp->qp_num : 0;
    }
    if (peer->connections->qp)
        nw_verbs_send_datagram(peer, record, NULL, 0);
    else
        say_ready(peer);
}

void nw_verbs_on_connect(nw_verbs_peer_t *peer, const nw_verbs_record_t *record)
{
    nw_verbs_connect(&peer->remote.base);
    if (peer->stage != NW_VERBS_CONNECTING || peer->remote.is_lost || peer->was_told_goodbye)
        return;
    for (size_t rail = 0; rail < peer->address.rail_count; rail++)
        peer->rails |= (unsigned)join(peer, rail, record->queue_pairs[rail]) << rail;
    say_ready(peer);
}

/* The datagrams have shown that the first rail leads there. Any other may be cabled elsewhere. */
void nw_verbs_on_ready(nw_verbs_peer_t *peer, const nw_verbs_record_t *record)
{
    peer->rails &= record->rails;
    if (peer->remote.is_lost)
        return;
    if (!(peer->rails & 1)) {
        stay_with_datagrams(peer);
        return;
    }
    peer->stage = NW_VERBS_CONNECTED;
    peer->connections->is_proven = true;
    for (size_t rail = 1; rail < peer->address.rail_count; rail++)
        nw_verbs_probe(peer, rail);
    nw_verbs_request_ack(peer);
}

/* A write of no bytes needs no key, and no buffer at the other end. A further rail may be cabled
 * elsewhere, where a probe takes long to fail, so those leave slots for the copies. */
void nw_verbs_probe(nw_verbs_peer_t *peer, size_t rail)
{
    nw_verbs_slots_t *slots = &peer->verbs->pool.bare;
    if ((peer->rails >> rail & 1) && peer->connections[rail].posted[NW_WORK_PROBE] == 0 &&
        slots->free_count > (rail == 0 ? 0 : slots->count / 2))
        nw_verbs_post(nw_verbs_slots_take(slots, NW_WORK_PROBE, peer), rail,
                      &(struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE});
}

void nw_verbs_break_connection(nw_verbs_peer_t *peer, size_t rail)
{
    peer->rails &= ~(1U << rail);
    if (peer->connections[rail].qp)
        nw_qp_move(peer->connections[rail].qp, IBV_QPS_ERR, NULL, 0);
}

void nw_verbs_close_connections(nw_verbs_peer_t *peer)
{
    peer->rails = 0;
    for (size_t rail = 0; rail < NW_VERBS_RAILS_MAX; rail++) {
        if (peer->connections[rail].qp)
            nw_ibv.destroy_qp(peer->connections[rail].qp);
        peer->connections[rail].qp = NULL;
    }
}
