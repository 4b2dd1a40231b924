#include "tests/verbs/mock.h"

#include "base/compiler.h"
#include "verbs_btl/library.h"

#include <check.h>
#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

enum {
    MOST_ADAPTERS = 4,
    MOST_QUEUE_PAIRS = 16,
    QUEUE_DEPTH = 256,
    GRH_SIZE = 40,
    PARTITION = 0x7fff,
    FULL_MEMBER = 0x8000,
};

/* The transport makes one domain and one queue of each kind on a port. */
typedef struct adapter {
    struct ibv_device device;
    struct ibv_context context;
    struct ibv_pd domain;
    struct ibv_mr region;
    struct ibv_comp_channel channel;
    struct ibv_cq queue;
    struct ibv_srq shared_queue;
    mock_port_t *port;
    uint16_t lid;
    size_t completion_count;
    struct ibv_wc completions[QUEUE_DEPTH];
    struct {
        uint64_t id;
        char *bytes;
    } receives[QUEUE_DEPTH];
} adapter_t;

typedef struct queue_pair {
    struct ibv_qp base;
    uint16_t pkey;
    uint32_t peer;
    struct ibv_ah_attr path;
} queue_pair_t;

typedef struct address_handle {
    struct ibv_ah base;
    struct ibv_ah_attr path;
} address_handle_t;

nw_ibv_t nw_ibv;

static adapter_t adapters[MOST_ADAPTERS];
static uint16_t adapter_count;
static queue_pair_t queue_pairs[MOST_QUEUE_PAIRS]; /* by number, from 1 */
static uint32_t last_queue_pair;
static address_handle_t handles[MOST_QUEUE_PAIRS];
static size_t handle_count;

static adapter_t *adapter_of(struct ibv_context *context)
{
    return NW_CONTAINER_OF(context, adapter_t, context);
}

static union ibv_gid gid_of(const adapter_t *adapter)
{
    return (union ibv_gid){.raw = {0xfe, 0x80, [15] = (uint8_t)adapter->lid}};
}

static void *pointer_to(uint64_t address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): it was a pointer
}

/* Packets */

static void complete(const struct ibv_qp *qp, uint64_t id, uint32_t size)
{
    adapter_t *adapter = adapter_of(qp->context);
    ck_assert_uint_lt(adapter->completion_count, QUEUE_DEPTH);
    adapter->completions[adapter->completion_count++] =
        (struct ibv_wc){.wr_id = id, .byte_len = size, .qp_num = qp->qp_num};
}

static bool accepts(const queue_pair_t *to, const struct ibv_ah_attr *path, uint16_t pkey)
{
    const adapter_t *adapter = adapter_of(to->base.context);
    const union ibv_gid gid = gid_of(adapter);
    if (to->base.qp_type == IBV_QPT_RC && to->path.is_global != path->is_global)
        return false;
    if (path->is_global ? memcmp(path->grh.dgid.raw, gid.raw, sizeof gid.raw) != 0
                        : adapter->port->requires_grh)
        return false;
    return path->dlid == adapter->lid && to->base.state == IBV_QPS_RTS &&
           ((pkey ^ to->pkey) & PARTITION) == 0 && ((pkey | to->pkey) & FULL_MEMBER);
}

static void receive(const queue_pair_t *to, const struct ibv_sge *packet)
{
    adapter_t *adapter = adapter_of(to->base.context);
    if (to->base.qp_type == IBV_QPT_UD && adapter->port->posted_receives == 0)
        return;
    ck_assert_uint_gt(adapter->port->posted_receives, 0);
    const size_t index = --adapter->port->posted_receives;
    const uint32_t offset = to->base.qp_type == IBV_QPT_UD ? GRH_SIZE : 0;
    memcpy(adapter->receives[index].bytes + offset, pointer_to(packet->addr), packet->length);
    complete(&to->base, adapter->receives[index].id, offset + packet->length);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *work, struct ibv_send_wr **refused)
{
    (void)refused;
    const queue_pair_t *from = &queue_pairs[qp->qp_num];
    const bool is_datagram = qp->qp_type == IBV_QPT_UD;
    const struct ibv_ah_attr *path =
        is_datagram ? &NW_CONTAINER_OF(work->wr.ud.ah, address_handle_t, base)->path : &from->path;
    const queue_pair_t *to = &queue_pairs[is_datagram ? work->wr.ud.remote_qpn : from->peer];
    mock_port_t *port = adapter_of(qp->context)->port;
    mock_traffic_t *sent = is_datagram ? &port->datagrams : &port->connected;
    *sent = (mock_traffic_t){.count = sent->count + 1,
                             .has_grh = path->is_global,
                             .pkey = from->pkey,
                             .service_level = path->sl,
                             .traffic_class = path->is_global ? path->grh.traffic_class : 0};
    if (work->opcode == IBV_WR_SEND && accepts(to, path, from->pkey))
        receive(to, work->sg_list);
    complete(qp, work->wr_id, 0);
    return 0;
}

static int post_srq_recv(struct ibv_srq *queue, struct ibv_recv_wr *work,
                         struct ibv_recv_wr **refused)
{
    (void)refused;
    adapter_t *adapter = adapter_of(queue->context);
    const size_t index = adapter->port->posted_receives++;
    ck_assert_uint_lt(index, QUEUE_DEPTH);
    adapter->receives[index].id = work->wr_id;
    adapter->receives[index].bytes = pointer_to(work->sg_list->addr);
    return 0;
}

static int poll_cq(struct ibv_cq *queue, int most, struct ibv_wc *taken)
{
    adapter_t *adapter = adapter_of(queue->context);
    const size_t count = nw_min_size(adapter->completion_count, (size_t)most);
    memcpy(taken, adapter->completions, count * sizeof *taken);
    adapter->completion_count -= count;
    memmove(adapter->completions, adapter->completions + count,
            adapter->completion_count * sizeof *taken);
    return (int)count;
}

/* Queue pairs and paths */

static struct ibv_qp *create_qp(struct ibv_pd *domain, struct ibv_qp_init_attr *wanted)
{
    ck_assert_uint_lt(++last_queue_pair, MOST_QUEUE_PAIRS);
    adapter_of(domain->context)->port->queue_pairs++;
    queue_pairs[last_queue_pair].base = (struct ibv_qp){
        .context = domain->context, .qp_num = last_queue_pair, .qp_type = wanted->qp_type};
    return &queue_pairs[last_queue_pair].base;
}

static bool is_refused(struct ibv_context *context, const struct ibv_ah_attr *path)
{
    errno = EINVAL;
    return adapter_of(context)->port->requires_grh && !path->is_global;
}

static int modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attributes, int fields)
{
    queue_pair_t *pair = &queue_pairs[qp->qp_num];
    if (fields & IBV_QP_AV) {
        if (is_refused(qp->context, &attributes->ah_attr))
            return EINVAL;
        pair->path = attributes->ah_attr;
        pair->peer = attributes->dest_qp_num;
    }
    if (fields & IBV_QP_PKEY_INDEX)
        pair->pkey = adapter_of(qp->context)->port->pkeys[attributes->pkey_index];
    qp->state = attributes->qp_state;
    return 0;
}

static int destroy_qp(struct ibv_qp *qp)
{
    adapter_t *adapter = adapter_of(qp->context);
    size_t kept = 0;
    for (size_t i = 0; i < adapter->completion_count; i++)
        if (adapter->completions[i].qp_num != qp->qp_num)
            adapter->completions[kept++] = adapter->completions[i];
    adapter->completion_count = kept;
    adapter->port->queue_pairs--;
    qp->state = IBV_QPS_RESET;
    return 0;
}

static struct ibv_ah *create_ah(struct ibv_pd *domain, struct ibv_ah_attr *path)
{
    if (is_refused(domain->context, path))
        return NULL;
    ck_assert_uint_lt(handle_count, NW_COUNT_OF(handles));
    handles[handle_count].path = *path;
    return &handles[handle_count++].base;
}

/* Devices */

static struct ibv_device **get_device_list(int *count)
{
    static struct ibv_device *list[2];
    list[0] = &adapters[adapter_count - 1].device;
    *count = 1;
    return list;
}

static void free_device_list(struct ibv_device **list)
{
    list[0] = NULL;
}

static struct ibv_context *open_device(struct ibv_device *device)
{
    return &NW_CONTAINER_OF(device, adapter_t, device)->context;
}

static int query_device(struct ibv_context *context, struct ibv_device_attr *limits)
{
    (void)context;
    *limits = (struct ibv_device_attr){.phys_port_cnt = 1,
                                       .max_srq = 1,
                                       .max_srq_wr = QUEUE_DEPTH,
                                       .max_qp_wr = QUEUE_DEPTH,
                                       .max_cqe = QUEUE_DEPTH};
    return 0;
}

static int query_port(struct ibv_context *context, uint8_t number,
                      struct _compat_ibv_port_attr *attributes)
{
    (void)number;
    const adapter_t *adapter = adapter_of(context);
    *(struct ibv_port_attr *)attributes =
        (struct ibv_port_attr){.state = IBV_PORT_ACTIVE,
                               .active_mtu = IBV_MTU_4096,
                               .gid_tbl_len = 1,
                               .pkey_tbl_len = MOCK_PKEYS,
                               .lid = adapter->lid,
                               .flags = adapter->port->requires_grh ? IBV_QPF_GRH_REQUIRED : 0};
    return 0;
}

static ssize_t query_gid_table(struct ibv_context *context, struct ibv_gid_entry *table,
                               size_t capacity, uint32_t flags, size_t entry_size)
{
    (void)capacity, (void)flags, (void)entry_size;
    *table = (struct ibv_gid_entry){
        .gid = gid_of(adapter_of(context)), .port_num = 1, .gid_type = IBV_GID_TYPE_IB};
    return 1;
}

static int query_pkey(struct ibv_context *context, uint8_t number, int index, __be16 *pkey)
{
    (void)number;
    *pkey = htobe16(adapter_of(context)->port->pkeys[index]);
    return 0;
}

/* Objects that the adapter holds, and that need no freeing */

static struct ibv_pd *alloc_pd(struct ibv_context *context)
{
    return &adapter_of(context)->domain;
}

static struct ibv_mr *reg_mr(struct ibv_pd *domain, void *start, size_t size, int access)
{
    (void)start, (void)size, (void)access;
    return &adapter_of(domain->context)->region;
}

static struct ibv_comp_channel *create_channel(struct ibv_context *context)
{
    adapter_of(context)->channel.fd = eventfd(0, EFD_CLOEXEC);
    return &adapter_of(context)->channel;
}

static struct ibv_cq *create_cq(struct ibv_context *context, int depth, void *user,
                                struct ibv_comp_channel *channel, int vector)
{
    (void)depth, (void)user, (void)channel, (void)vector;
    return &adapter_of(context)->queue;
}

static struct ibv_srq *create_srq(struct ibv_pd *domain, struct ibv_srq_init_attr *wanted)
{
    (void)wanted;
    return &adapter_of(domain->context)->shared_queue;
}

#define FREES_NOTHING(name, type)        \
    static int name(struct type *object) \
    {                                    \
        return object ? 0 : EINVAL;      \
    }
FREES_NOTHING(close_device, ibv_context)
FREES_NOTHING(dealloc_pd, ibv_pd)
FREES_NOTHING(dereg_mr, ibv_mr)
FREES_NOTHING(destroy_ah, ibv_ah)
FREES_NOTHING(destroy_channel, ibv_comp_channel)
FREES_NOTHING(destroy_cq, ibv_cq)
FREES_NOTHING(destroy_srq, ibv_srq)

nw_result_t nw_ibv_load(void)
{
    nw_ibv = (nw_ibv_t){
        .alloc_pd = alloc_pd,
        .close_device = close_device,
        .create_ah = create_ah,
        .create_channel = create_channel,
        .create_cq = create_cq,
        .create_qp = create_qp,
        .create_srq = create_srq,
        .dealloc_pd = dealloc_pd,
        .dereg_mr = dereg_mr,
        .destroy_ah = destroy_ah,
        .destroy_channel = destroy_channel,
        .destroy_cq = destroy_cq,
        .destroy_qp = destroy_qp,
        .destroy_srq = destroy_srq,
        .free_device_list = free_device_list,
        .get_device_list = get_device_list,
        .modify_qp = modify_qp,
        .open_device = open_device,
        .query_device = query_device,
        .query_gid_table = query_gid_table,
        .query_pkey = query_pkey,
        .query_port = query_port,
        .reg_mr = reg_mr,
    };
    return NW_OK;
}

void mock_plug_in(mock_port_t *port)
{
    ck_assert_uint_lt(adapter_count, MOST_ADAPTERS);
    adapter_t *adapter = &adapters[adapter_count++];
    *adapter = (adapter_t){
        .device = {.name = "mock0", .transport_type = IBV_TRANSPORT_IB},
        .context = {.device = &adapter->device,
                    .ops = {.poll_cq = poll_cq,
                            .post_send = post_send,
                            .post_srq_recv = post_srq_recv}},
        .domain.context = &adapter->context,
        .queue.context = &adapter->context,
        .shared_queue.context = &adapter->context,
        .port = port,
        .lid = adapter_count,
    };
}
