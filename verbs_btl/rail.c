#include "verbs_btl/rail.h"

#include "base/error.h"

#include <fcntl.h>
#include <sys/epoll.h>

enum {
    WANTED_INLINE_SIZE = 192,
    INLINE_STEP = 32,
};

nw_result_t nw_rail_open(nw_rail_t *rail, const nw_port_t *port, size_t most_posted, int epoll)
{
    struct ibv_context *context = port->context;
    *rail = (nw_rail_t){.port = *port, .inline_size = WANTED_INLINE_SIZE};
    rail->domain = nw_ibv.alloc_pd(context);
    if (rail->domain)
        rail->sink_region = nw_ibv.reg_mr(rail->domain, &rail->sink, 1, IBV_ACCESS_LOCAL_WRITE);
    if (rail->sink_region)
        rail->channel = nw_ibv.create_channel(context);
    if (rail->channel)
        rail->queue = nw_ibv.create_cq(context, (int)most_posted, NULL, rail->channel, 0);
    if (rail->domain && !rail->sink_region)
        return NW_FAIL(NW_ERR_SYSTEM, "cannot lock any memory for %s: %s; raise `ulimit -l`",
                       context->device->name, nw_errno_text());
    if (!rail->channel || !rail->queue || fcntl(rail->channel->fd, F_SETFL, O_NONBLOCK) != 0 ||
        epoll_ctl(epoll, EPOLL_CTL_ADD, rail->channel->fd,
                  &(struct epoll_event){.events = EPOLLIN}) != 0)
        return NW_FAIL(NW_ERR_SYSTEM, "cannot make a completion queue on %s: %s",
                       context->device->name, nw_errno_text());
    return NW_OK;
}

void nw_rail_close(nw_rail_t *rail)
{
    if (rail->queue)
        nw_ibv.destroy_cq(rail->queue);
    if (rail->channel)
        nw_ibv.destroy_channel(rail->channel);
    if (rail->sink_region)
        nw_ibv.dereg_mr(rail->sink_region);
    if (rail->domain)
        nw_ibv.dealloc_pd(rail->domain);
    nw_ibv.close_device(rail->port.context);
}

/* A device does not say how much it takes inline, so that is found by trying. */
struct ibv_qp *nw_rail_create_qp(nw_rail_t *rail, enum ibv_qp_type type, struct ibv_srq *receives,
                                 size_t depth)
{
    for (uint32_t size = rail->inline_size;; size -= INLINE_STEP) {
        struct ibv_qp_init_attr wanted = {
            .send_cq = rail->queue,
            .recv_cq = rail->queue,
            .srq = receives,
            .cap = {.max_send_wr = (uint32_t)depth,
                    .max_recv_wr = !receives,
                    .max_send_sge = 1,
                    .max_recv_sge = !receives,
                    .max_inline_data = size},
            .qp_type = type,
            .sq_sig_all = true,
        };
        struct ibv_qp *made = nw_ibv.create_qp(rail->domain, &wanted);
        if (made)
            rail->inline_size = size;
        if (made || size == 0)
            return made;
    }
}

bool nw_qp_move(struct ibv_qp *qp, enum ibv_qp_state state, const struct ibv_qp_attr *attributes,
                int fields)
{
    struct ibv_qp_attr wanted = attributes ? *attributes : (struct ibv_qp_attr){0};
    wanted.qp_state = state;
    return nw_ibv.modify_qp(qp, &wanted, IBV_QP_STATE | fields) == 0;
}

bool nw_rail_prepare_sleep(nw_rail_t *rail)
{
    struct ibv_cq *queue = NULL;
    void *context = NULL;
    while (nw_ibv.get_cq_event(rail->channel, &queue, &context) == 0)
        nw_ibv.ack_cq_events(queue, 1);
    return ibv_req_notify_cq(rail->queue, false) == 0 && nw_rail_take_completions(rail) <= 0;
}
