/* The transports between nodes, as one. They are opened only when a peer needs them. */
#ifndef NW_JOB_NETWORKS_H
#define NW_JOB_NETWORKS_H

#include "job/engine.h"

enum {
    NW_FIRST_NETWORK = NW_TRANSPORT_SM + 1,
};

/* By transport. `nearwire info` tries each by itself. */
extern nw_network_open_fn *const nw_network_openers[NW_TRANSPORT_COUNT];

/* Has the next step poll them, and spare no system call in doing so. */
NW_INLINE void nw_networks_must_look(void)
{
    atomic_store_explicit(&nw_engine.networks.must_look, true, memory_order_relaxed);
}

NW_INLINE bool nw_networks_look_is_due(void)
{
    return atomic_load_explicit(&nw_engine.networks.must_look, memory_order_relaxed);
}

/* These need the lock. */

/* Opens those that the settings allow, unless that has been done. One that does not work here says
 * why in its `reason`. */
void nw_networks_open(void);
void nw_networks_close(void);

bool nw_networks_poll(bool is_idle);
bool nw_networks_prepare_sleep(void);
void nw_networks_tick(void);

/* As in btl/network.h. They take the lock if a network wants to know. */
void nw_networks_add_stable_range(void *start, size_t size, bool is_one_buffer);
void nw_networks_remove_stable_range(void *start);

#endif
