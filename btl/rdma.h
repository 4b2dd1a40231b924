/* RDMA reads and writes, and memory registration. The engine's lock is held for every call. */
#ifndef NW_BTL_RDMA_H
#define NW_BTL_RDMA_H

#include "base/list.h"
#include "btl/btl.h"

/* The remote key (rkey) of a registration, one word for each rail. */
typedef struct nw_rdma_key {
    uint32_t words[4];
} nw_rdma_key_t;

/* A memory registration. Transports embed it. */
typedef struct nw_pin {
    nw_rdma_key_t key;
} nw_pin_t;

typedef enum nw_pin_use {
    NW_PIN_SOURCE,
    NW_PIN_DESTINATION, /* and source */
} nw_pin_use_t;

typedef struct nw_rdma_copy {
    bool is_write;
    char *local;
    const nw_pin_t *pin; /* of `local` */
    uint64_t address;
    nw_rdma_key_t key;
    size_t size; /* not 0 */
    /* The completion callback. A poll calls it once, when the adapters are done with both buffers,
     * and before the peer's end is announced. A failed copy may have been made in part. */
    void (*on_end)(struct nw_rdma_copy *copy, bool has_worked);

    /* The transport's own. */
    nw_list_t link;
    size_t started;
    unsigned pieces_under_way;
    bool has_failed;
} nw_rdma_copy_t;

typedef struct nw_rdma_ops {
    /* False once it is known that copies with this peer would fail. */
    bool (*may_copy)(nw_btl_endpoint_t *endpoint);

    /* NULL if the memory cannot be pinned. A pin serves for all of the transport's endpoints. */
    nw_pin_t *(*pin)(nw_btl_endpoint_t *endpoint, void *base, size_t size, nw_pin_use_t use);
    void (*unpin)(nw_pin_t *pin);

    /* Only after `may_copy`. Copies are ordered neither with frames nor with each other. */
    void (*start)(nw_btl_endpoint_t *endpoint, nw_rdma_copy_t *copy);
} nw_rdma_ops_t;

#endif
