/* A probe under way. It posts nothing, so `nearwire ps` finds it through its wait. */
#ifndef NW_P2P_API_PROBE_H
#define NW_P2P_API_PROBE_H

#include <nearwire/p2p.h>

typedef struct nw_probe {
    nw_comm_t *comm;
    int source;
    int tag;
    bool takes_message;
    bool is_over;
    nw_message_t *message;
    nw_status_t status;
} nw_probe_t;

/* The condition of a wait whose context is a probe. */
nw_condition_fn nw_probe_look;

#endif
