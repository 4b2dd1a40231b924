#include "job/networks.h"

#include "base/clock.h"
#include "base/error.h"
#include "tcp_btl/tcp.h"
#include "verbs_btl/verbs.h"

#include <stdio.h>
#include <string.h>

nw_network_open_fn *const nw_network_openers[NW_TRANSPORT_COUNT] = {
    [NW_TRANSPORT_VERBS] = nw_verbs_open,
    [NW_TRANSPORT_TCP] = nw_tcp_open,
};

void nw_networks_open(void)
{
    const nw_network_options_t options = {
        .settings = &nw_engine.settings,
        .rank = nw_engine.rank,
        .am = &nw_engine.handlers->am,
        .alarm = &nw_engine.alarm,
    };
    if (nw_engine.networks.is_open)
        return;
    size_t count = 0;
    for (nw_transport_t i = (nw_transport_t)NW_FIRST_NETWORK; i < NW_TRANSPORT_COUNT; i++) {
        if (!nw_choices_contain(&nw_engine.settings.btl, i))
            nw_set_error("NEARWIRE_BTL leaves it out");
        else if (nw_network_openers[i](&options, &nw_engine.networks.by_transport[i].network) ==
                 NW_OK)
            nw_engine.networks.working[count++] = nw_engine.networks.by_transport[i].network;
        snprintf(nw_engine.networks.by_transport[i].reason, NW_REASON_MAX, "%s", nw_last_error());
    }
    nw_engine.networks.is_open = true;
    nw_engine.networks.count = count;
    nw_engine_wake(); /* a sleeper has yet to ask for them to be watched */
}

void nw_networks_close(void)
{
    while (nw_engine.networks.count > 0) {
        nw_btl_t *btl = &nw_engine.networks.working[--nw_engine.networks.count]->base;
        btl->ops->close(btl);
    }
    memset(nw_engine.networks.by_transport, 0, sizeof nw_engine.networks.by_transport);
    nw_engine.networks.is_open = false;
}

NW_OUT_OF_LINE bool nw_networks_poll(bool is_idle)
{
    const bool must_look =
        nw_networks_look_is_due() && atomic_exchange(&nw_engine.networks.must_look, false);
    bool has_moved = false;
    for (size_t i = 0; i < nw_engine.networks.count; i++) {
        nw_network_t *network = nw_engine.networks.working[i];
        network->must_look |= must_look;
        network->is_idle = is_idle;
        has_moved |= network->base.ops->poll(&network->base);
    }
    return has_moved;
}

/* A futex cannot wait on a socket, so the progress thread watches them and rings the doorbell. */
bool nw_networks_prepare_sleep(void)
{
    for (size_t i = 0; i < nw_engine.networks.count; i++)
        if (!nw_engine.networks.working[i]->base.ops->prepare_sleep(
                &nw_engine.networks.working[i]->base))
            return false;
    if (nw_engine.networks.count > 0 &&
        !atomic_exchange(&nw_engine.progress_thread.is_watching, true))
        eventfd_write(nw_engine.alarm.descriptor, 1);
    return true;
}

/* What it has found is acted on by a poll. */
void nw_networks_tick(void)
{
    for (size_t i = 0; i < nw_engine.networks.count; i++)
        nw_engine.networks.working[i]->ops->tick(nw_engine.networks.working[i], nw_clock_now());
    nw_engine_wake();
}

void nw_networks_add_stable_range(void *start, size_t size, bool is_one_buffer)
{
    for (size_t i = 0; i < nw_engine.networks.count; i++) {
        if (!nw_engine.networks.working[i]->ops->add_stable_range)
            continue;
        nw_engine_lock();
        nw_engine.networks.working[i]->ops->add_stable_range(nw_engine.networks.working[i], start,
                                                             size, is_one_buffer);
        nw_engine_unlock();
    }
}

void nw_networks_remove_stable_range(void *start)
{
    for (size_t i = 0; i < nw_engine.networks.count; i++) {
        if (!nw_engine.networks.working[i]->ops->add_stable_range)
            continue;
        nw_engine_lock();
        nw_engine.networks.working[i]->ops->remove_stable_range(nw_engine.networks.working[i],
                                                                start);
        nw_engine_unlock();
    }
}
