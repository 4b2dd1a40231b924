/* This layer's share of the engine's state. It is under the engine's lock. */
#ifndef NW_RMA_STATE_H
#define NW_RMA_STATE_H

#include "job/engine.h"
#include "rma/completion/command.h"
#include "rma/region/memory.h"

typedef struct nw_rma {
    nw_list_t channels;
    nw_list_t regions;
    nw_list_t windows;
    nw_list_t heaps;
    nw_spares_t spares;
    uint32_t last_region_id;
    unsigned offering;             /* threads */
    uint64_t call_time;            /* of cross-memory attach; 0 until it has been measured */
    char fetched[NW_UPDATE_PIECE]; /* the result of the command that is being served */
} nw_rma_t;

#endif
