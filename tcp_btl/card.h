/* How a rank is reached over TCP, and which of its addresses another should try. */
#ifndef NW_TCP_BTL_CARD_H
#define NW_TCP_BTL_CARD_H

#include "base/settings.h"
#include "base/subnet.h"
#include "shmem/buffer.h"

#include <sys/socket.h>

/* Of the card, the greetings and the records. It travels in the host's byte order, as they do. */
#define NW_TCP_VERSION UINT32_C(0x4e575402)

enum {
    NW_TCP_ADDRESSES_MAX = 32
};

typedef struct nw_tcp_address {
    nw_subnet_t subnet;
    uint32_t port;
    uint32_t interface; /* its owner's index for it */
    uint32_t speed;     /* Mbit/s */
} nw_tcp_address_t;

typedef struct nw_tcp_card {
    uint64_t id;        /* random; names the rank in greetings, and breaks ties */
    uint64_t secret[2]; /* known only to those whom the launcher has shown this card */
    uint64_t stack;     /* equal for ranks that share a loopback interface */
    uint32_t address_count;
    nw_tcp_address_t *addresses;
} nw_tcp_card_t;

typedef union nw_tcp_socket_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
} nw_tcp_socket_address_t;

/* This rank's card, with the ports still 0. */
nw_result_t nw_tcp_card_create(const nw_interface_rules_t *rules, nw_tcp_card_t *card);
void nw_tcp_card_destroy(nw_tcp_card_t *card);

void nw_tcp_card_pack(const nw_tcp_card_t *card, nw_packer_t *packer);

/* Keeps only the addresses that can lead from the holder of `own` to the card's. */
nw_result_t nw_tcp_card_unpack(nw_unpacker_t packed, const nw_tcp_card_t *own, nw_tcp_card_t *card);

/* The card's address on whose subnet `address` lies, or NULL. */
const nw_tcp_address_t *nw_tcp_card_facing(const nw_tcp_card_t *card,
                                           const nw_tcp_address_t *address);

nw_tcp_socket_address_t nw_tcp_socket_address(const nw_tcp_address_t *address);

#endif
