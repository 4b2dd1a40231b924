/* Opens and closes the verbs transport, and puts it to sleep. */
#include "verbs_btl/verbs.h"

#include "base/clock.h"
#include "base/error.h"
#include "verbs_btl/state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* Setting the timerfd also clears its last expiry. */
static void set_timer(nw_verbs_t *verbs)
{
    const bool is_needed = !nw_list_is_empty(&verbs->waiting);
    const struct itimerspec when = {.it_value = nw_clock_timespec(is_needed ? verbs->deadline : 0)};
    if (is_needed || verbs->is_timer_set)
        timerfd_settime(verbs->timer, TFD_TIMER_ABSTIME, &when, NULL);
    verbs->is_timer_set = is_needed;
}

static bool prepare_sleep(nw_btl_t *btl)
{
    nw_verbs_t *verbs = nw_verbs_of(btl);
    if (!nw_list_is_empty(&verbs->network.scheduled))
        return false;
    for (size_t i = 0; i < verbs->rail_count; i++)
        if (!nw_rail_prepare_sleep(&verbs->rails[i]))
            return false;
    set_timer(verbs);
    return true;
}

static void close_verbs(nw_btl_t *btl)
{
    nw_verbs_t *verbs = nw_verbs_of(btl);
    if (verbs->datagram_qp)
        nw_ibv.destroy_qp(verbs->datagram_qp);
    nw_verbs_free_peers(verbs);
    nw_pins_close(&verbs->pins);
    nw_pool_close(&verbs->pool);
    for (size_t i = 0; i < verbs->rail_count; i++)
        nw_rail_close(&verbs->rails[i]);
    close(verbs->timer);
    close(verbs->network.descriptor);
    free(verbs);
}

static const nw_btl_ops_t btl_ops = {
    .send_short = nw_verbs_send_short,
    .send = nw_verbs_send,
    .await_room = nw_network_await_room,
    .expect = nw_verbs_connect,
    .can_access = nw_network_can_access,
    .rdma = &nw_verbs_rdma_ops,
    .state = nw_remote_state,
    .disconnect = nw_remote_disconnect,
    .poll = nw_verbs_poll,
    .prepare_sleep = prepare_sleep,
    .close = close_verbs,
};

static const char *describe_pins(nw_pins_t *pins)
{
    nw_pins_start(pins);
    if (!pins->is_safe)
        return "no RDMA copies, which this kernel does not protect from fork";
    if (pins->is_caching)
        return "registrations cached";
    return pins->limit == 0 ? "no registration cache"
                            : "no registration cache, which needs userfaultfd and Linux 5.18";
}

static void describe(const nw_network_t *network, char details[NW_NETWORK_DETAILS_MAX])
{
    nw_verbs_t *verbs = nw_verbs_of(&network->base);
    FILE *text = fmemopen(details, NW_NETWORK_DETAILS_MAX, "w");
    details[0] = '\0';
    if (!text)
        return;
    fprintf(text, "%s, on", nw_fabric_names[verbs->address.rails->fabric]);
    for (size_t i = 0; i < verbs->rail_count; i++) {
        const nw_port_t *port = &verbs->rails[i].port;
        fprintf(text, " %s:%u (GID %u, MTU %zu", port->context->device->name, port->number,
                port->gid_index, nw_mtu_bytes(port->address.mtu));
        if (port->address.fabric == NW_FABRIC_INFINIBAND)
            fprintf(text, ", P_Key %#x%s", port->address.pkey,
                    port->address.needs_grh ? ", GRH" : "");
        fputc(')', text);
    }
    fprintf(text, "; %zu KiB of buffers; %s", verbs->pool.size >> 10, describe_pins(&verbs->pins));
    fclose(text);
}

static void write_stats(const nw_network_t *network, char fields[NW_NETWORK_DETAILS_MAX])
{
    const nw_verbs_t *verbs = nw_verbs_of(&network->base);
    snprintf(fields, NW_NETWORK_DETAILS_MAX,
             " rc=%" PRIu64 " ud=%" PRIu64 " resent=%" PRIu64 " rdma=%" PRIu64
             " registered=%" PRIu64,
             verbs->stats.on_connections, verbs->stats.in_datagrams, verbs->stats.resent,
             verbs->stats.copied, verbs->pins.registrations);
}

static void pack_address(const nw_network_t *network, nw_packer_t *address)
{
    nw_verbs_address_pack(&nw_verbs_of(&network->base)->address, address);
}

static nw_result_t reach(nw_network_t *network, int number, nw_unpacker_t address,
                         nw_btl_endpoint_t **endpoint)
{
    return nw_verbs_add_peer(nw_verbs_of(&network->base), number, address, endpoint);
}

static void add_stable_range(nw_network_t *network, void *start, size_t size, bool is_one_buffer)
{
    nw_pins_add_stable_range(&nw_verbs_of(&network->base)->pins, start, size, is_one_buffer);
}

static void remove_stable_range(nw_network_t *network, void *start)
{
    nw_pins_remove_stable_range(&nw_verbs_of(&network->base)->pins, start);
}

static const nw_network_ops_t network_ops = {
    .describe = describe,
    .write_stats = write_stats,
    .pack_address = pack_address,
    .reach = reach,
    .add_stable_range = add_stable_range,
    .remove_stable_range = remove_stable_range,
    .progress_peer = nw_verbs_progress_peer,
    .on_loss = nw_verbs_on_loss,
    .tick = nw_verbs_tick,
    .start_leaving = nw_verbs_start_leaving,
    .is_draining = nw_verbs_is_draining,
};

static nw_result_t open_rails(nw_verbs_t *verbs)
{
    nw_port_t ports[NW_VERBS_RAILS_MAX];
    nw_result_t result = nw_ports_open(verbs->options.settings, ports, &verbs->rail_count);
    if (result != NW_OK)
        return result;
    const size_t capacity = nw_pool_capacity(ports, verbs->rail_count);
    for (size_t i = 0; i < verbs->rail_count; i++) {
        verbs->address.rails[verbs->address.rail_count++] = ports[i].address;
        if (nw_rail_open(&verbs->rails[i], &ports[i], capacity, verbs->network.descriptor) != NW_OK)
            result = NW_ERR_SYSTEM;
    }
    return result == NW_OK ? nw_pool_open(&verbs->pool, verbs->rails, capacity) : result;
}

static nw_result_t start(nw_verbs_t *verbs)
{
    verbs->network.descriptor = epoll_create1(EPOLL_CLOEXEC);
    verbs->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (verbs->timer < 0 || verbs->network.descriptor < 0 ||
        epoll_ctl(verbs->network.descriptor, EPOLL_CTL_ADD, verbs->timer,
                  &(struct epoll_event){.events = EPOLLIN}) != 0)
        return NW_FAIL(NW_ERR_SYSTEM, "cannot make a timer: %s", nw_errno_text());
    nw_result_t result = nw_verbs_address_randomize(&verbs->address);
    if (result == NW_OK)
        result = open_rails(verbs);
    nw_pins_init(&verbs->pins, verbs->rails, verbs->rail_count,
                 verbs->options.settings->verbs_cache);
    return result == NW_OK ? nw_verbs_datagrams_open(verbs) : result;
}

nw_result_t nw_verbs_open(const nw_network_options_t *options, nw_network_t **network)
{
    nw_result_t result = nw_ibv_load();
    if (result != NW_OK)
        return result;
    nw_verbs_t *verbs = malloc(sizeof *verbs);
    if (!verbs)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for the verbs transport");
    *verbs = (nw_verbs_t){
        .network = {.base = {&btl_ops},
                    .ops = &network_ops,
                    .scheduled = NW_LIST_INIT(verbs->network.scheduled)},
        .options = *options,
        .peers = NW_LIST_INIT(verbs->peers),
        .starved = NW_LIST_INIT(verbs->starved),
        .waiting = NW_LIST_INIT(verbs->waiting),
        .deadline = NW_FOREVER,
    };
    result = start(verbs);
    if (result == NW_OK)
        *network = &verbs->network;
    else
        close_verbs(&verbs->network.base);
    return result;
}
