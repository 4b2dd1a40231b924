/* A rank's verbs address, as published in the modex. */
#ifndef NW_VERBS_BTL_ADDRESS_H
#define NW_VERBS_BTL_ADDRESS_H

#include "shmem/buffer.h"
#include "verbs_btl/port.h"

typedef struct nw_verbs_address {
    uint64_t id;        /* random; names the rank in packets */
    uint64_t secret[2]; /* keys the MAC of datagrams to it */
    uint32_t qkey;      /* random; also gives the first sequence number on connections to it */
    uint32_t datagram_qp;
    uint32_t window; /* the datagrams that one peer may have under way to it */
    uint32_t rail_count;
    nw_port_address_t rails[NW_VERBS_RAILS_MAX];
} nw_verbs_address_t;

/* Fills in the id, the secret and the Q_Key. */
nw_result_t nw_verbs_address_randomize(nw_verbs_address_t *address);

void nw_verbs_address_pack(const nw_verbs_address_t *address, nw_packer_t *packer);

/* Keeps only the rails that `own` has too, with the limits that hold for both ends. */
nw_result_t nw_verbs_address_unpack(nw_unpacker_t packed, const nw_verbs_address_t *own,
                                    nw_verbs_address_t *address);

#endif
