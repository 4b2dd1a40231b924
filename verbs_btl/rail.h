/* One port, with its protection domain and its completion queue. */
#ifndef NW_VERBS_BTL_RAIL_H
#define NW_VERBS_BTL_RAIL_H

#include "verbs_btl/port.h"

enum {
    NW_RAIL_BATCH = 16
};

typedef struct nw_rail {
    nw_port_t port;
    struct ibv_pd *domain;
    struct ibv_comp_channel *channel;
    struct ibv_cq *queue;
    struct ibv_mr *sink_region;
    char sink;            /* for reads whose result does not matter */
    size_t posted;        /* work whose completion has yet to be handled */
    uint32_t inline_size; /* the most that its queue pairs take inline */
    int taken_count;      /* completions that are out of the queue, but not yet handled */
    struct ibv_wc taken[NW_RAIL_BATCH];
} nw_rail_t;

/* Takes over the port, and has the epoll set watch for completions. Closing is due in any case. */
nw_result_t nw_rail_open(nw_rail_t *rail, const nw_port_t *port, size_t most_posted, int epoll);
void nw_rail_close(nw_rail_t *rail);

/* NULL leaves the cause in errno. Without `receives` it serves only for copies. */
struct ibv_qp *nw_rail_create_qp(nw_rail_t *rail, enum ibv_qp_type type, struct ibv_srq *receives,
                                 size_t depth);

/* `fields` names the attributes that count. NULL stands for zeros. */
bool nw_qp_move(struct ibv_qp *qp, enum ibv_qp_state state, const struct ibv_qp_attr *attributes,
                int fields);

/* Makes the next completion wake the epoll set. Returns false if one is there already. */
bool nw_rail_prepare_sleep(nw_rail_t *rail);

static inline int nw_rail_take_completions(nw_rail_t *rail)
{
    if (rail->taken_count <= 0 && rail->posted > 0)
        rail->taken_count = ibv_poll_cq(rail->queue, NW_RAIL_BATCH, rail->taken);
    return rail->taken_count;
}

#endif
