#include "job/networks.h"

#include "base/clock.h"
#include "base/error.h"
#include "job/caretaker.h"
#include "job/progress.h"
#include "tcp_btl/tcp.h"
#include "verbs_btl/verbs.h"

#include <stdio.h>
#include <string.h>

nw_network_open_fn *const nw_network_openers[NW_TRANSPORT_COUNT] = {
    [NW_TRANSPORT_VERBS] = nw_verbs_open,
    [NW_TRANSPORT_TCP] = nw_tcp_open,
};

nw_network_slot_t nw_network_slots[NW_TRANSPORT_COUNT];

static bool is_open;

void nw_networks_open(void)
{
    const nw_network_options_t options = {
        .settings = &nw_job.settings,
        .rank = nw_job.rank,
        .deliver = nw_job.client->deliver,
        .deliver_rest = nw_job.client->deliver_rest,
        .hurry = nw_caretaker_hurry,
    };
    if (is_open)
        return;
    size_t count = 0;
    for (nw_transport_t i = (nw_transport_t)NW_FIRST_NETWORK; i < NW_TRANSPORT_COUNT; i++) {
        if (!nw_choices_contain(&nw_job.settings.btl, i))
            nw_set_error("NEARWIRE_BTL leaves it out");
        else if (nw_network_openers[i](&options, &nw_network_slots[i].network) == NW_OK)
            nw_job.networks[count++] = nw_network_slots[i].network;
        snprintf(nw_network_slots[i].reason, NW_REASON_MAX, "%s", nw_last_error());
    }
    is_open = true;
    nw_job.network_count = count;
    nw_job_wake(); /* a sleeper has yet to ask for them to be watched */
}

void nw_networks_close(void)
{
    while (nw_job.network_count > 0) {
        nw_btl_t *btl = &nw_job.networks[--nw_job.network_count]->base;
        btl->ops->close(btl);
    }
    memset(nw_network_slots, 0, sizeof nw_network_slots);
    is_open = false;
}

NW_OUT_OF_LINE bool nw_networks_poll(bool is_idle)
{
    const bool must_look = nw_networks_look_is_due() && atomic_exchange(&nw_job.must_look, false);
    bool has_moved = false;
    for (size_t i = 0; i < nw_job.network_count; i++) {
        nw_network_t *network = nw_job.networks[i];
        network->must_look |= must_look;
        network->is_idle = is_idle;
        has_moved |= network->base.ops->poll(&network->base);
    }
    return has_moved;
}

bool nw_networks_prepare_sleep(void)
{
    for (size_t i = 0; i < nw_job.network_count; i++)
        if (!nw_job.networks[i]->base.ops->prepare_sleep(&nw_job.networks[i]->base))
            return false;
    if (nw_job.network_count > 0)
        nw_caretaker_watch_networks();
    return true;
}

/* What it has found is acted on by a poll. */
void nw_networks_tend(void)
{
    for (size_t i = 0; i < nw_job.network_count; i++)
        nw_job.networks[i]->ops->tend(nw_job.networks[i], nw_clock_now());
    nw_job_wake();
}

void nw_networks_promise(void *start, size_t size, bool is_one_buffer)
{
    for (size_t i = 0; i < nw_job.network_count; i++) {
        if (!nw_job.networks[i]->ops->promise)
            continue;
        nw_job_lock();
        nw_job.networks[i]->ops->promise(nw_job.networks[i], start, size, is_one_buffer);
        nw_job_unlock();
    }
}

void nw_networks_take_back_promise(void *start)
{
    for (size_t i = 0; i < nw_job.network_count; i++) {
        if (!nw_job.networks[i]->ops->promise)
            continue;
        nw_job_lock();
        nw_job.networks[i]->ops->take_back_promise(nw_job.networks[i], start);
        nw_job_unlock();
    }
}

static bool is_settled(void *count)
{
    bool is_owing = false;
    nw_job_lock();
    nw_networks_must_look();
    for (size_t i = 0; i < *(const size_t *)count; i++)
        is_owing |= nw_job.networks[i]->ops->is_owing(nw_job.networks[i]);
    nw_job_unlock();
    return !is_owing;
}

/* One after the other, because a standby that has closed makes this rank look dead. */
void nw_networks_leave(void)
{
    for (size_t count = 1; count <= nw_job.network_count; count++) {
        nw_network_t *network = nw_job.networks[count - 1];
        nw_job_lock();
        network->ops->start_leaving(network);
        nw_job_unlock();
        nw_job_wait(is_settled, &count);
    }
}
