/* libibverbs, loaded at run time. Calls that its header defines inline need no entry here. */
#ifndef NW_VERBS_BTL_LIBRARY_H
#define NW_VERBS_BTL_LIBRARY_H

#include <nearwire/result.h>

#include <infiniband/verbs.h>

#define NW_IBV_FUNCTIONS(X)                         \
    X(ack_cq_events, ibv_ack_cq_events)             \
    X(alloc_pd, ibv_alloc_pd)                       \
    X(close_device, ibv_close_device)               \
    X(create_ah, ibv_create_ah)                     \
    X(create_channel, ibv_create_comp_channel)      \
    X(create_cq, ibv_create_cq)                     \
    X(create_qp, ibv_create_qp)                     \
    X(create_srq, ibv_create_srq)                   \
    X(dealloc_pd, ibv_dealloc_pd)                   \
    X(dereg_mr, ibv_dereg_mr)                       \
    X(destroy_ah, ibv_destroy_ah)                   \
    X(destroy_channel, ibv_destroy_comp_channel)    \
    X(destroy_cq, ibv_destroy_cq)                   \
    X(destroy_qp, ibv_destroy_qp)                   \
    X(destroy_srq, ibv_destroy_srq)                 \
    X(free_device_list, ibv_free_device_list)       \
    X(get_cq_event, ibv_get_cq_event)               \
    X(get_device_list, ibv_get_device_list)         \
    X(is_fork_initialized, ibv_is_fork_initialized) \
    X(modify_qp, ibv_modify_qp)                     \
    X(open_device, ibv_open_device)                 \
    X(query_device, ibv_query_device)               \
    X(query_gid_table, _ibv_query_gid_table)        \
    X(query_pkey, ibv_query_pkey)                   \
    X(query_port, ibv_query_port)                   \
    X(reg_mr, ibv_reg_mr)                           \
    X(wc_status_str, ibv_wc_status_str)

#define NW_IBV_DECLARE(field, symbol) __typeof__(symbol) *(field);

typedef struct nw_ibv {
    NW_IBV_FUNCTIONS(NW_IBV_DECLARE)
} nw_ibv_t;

extern nw_ibv_t nw_ibv;

/* Fails, without loading anything, on a machine that has no device. */
nw_result_t nw_ibv_load(void);

#endif
