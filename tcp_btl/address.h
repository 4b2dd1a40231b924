/* A rank's TCP address, published in the modex: its identity and the interfaces it listens on. */
#ifndef NW_TCP_BTL_ADDRESS_H
#define NW_TCP_BTL_ADDRESS_H

#include "base/settings.h"
#include "base/subnet.h"
#include "shmem/buffer.h"

#include <sys/socket.h>

/* Of the address, the handshake and the records. Like them, it is in the host's byte order. */
#define NW_TCP_VERSION UINT32_C(0x4e575405)

enum {
    NW_TCP_IFACES_MAX = 32
};

typedef struct nw_tcp_iface {
    nw_subnet_t subnet;
    uint32_t port;
    uint32_t interface; /* its owner's if_nametoindex */
    uint32_t speed;     /* Mbit/s */
} nw_tcp_iface_t;

typedef struct nw_tcp_address {
    uint64_t id;        /* random; names the rank in handshakes, and breaks ties */
    uint64_t secret[2]; /* the handshake's key, known only through the modex */
    uint64_t stack;     /* equal for ranks that share a loopback interface */
    uint32_t iface_count;
    nw_tcp_iface_t *ifaces;
} nw_tcp_address_t;

typedef union nw_tcp_socket_address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
} nw_tcp_socket_address_t;

/* This rank's address, with the ports still 0. */
nw_result_t nw_tcp_address_create(const nw_interface_rules_t *rules, nw_tcp_address_t *address);
void nw_tcp_address_destroy(nw_tcp_address_t *address);

void nw_tcp_address_pack(const nw_tcp_address_t *address, nw_packer_t *packer);

/* Keeps only the interfaces that may be reachable from `own`. */
nw_result_t nw_tcp_address_unpack(nw_unpacker_t packed, const nw_tcp_address_t *own,
                                  nw_tcp_address_t *address);

/* The interface of `address` on whose subnet `iface` lies, or NULL. */
const nw_tcp_iface_t *nw_tcp_address_facing(const nw_tcp_address_t *address,
                                            const nw_tcp_iface_t *iface);

nw_tcp_socket_address_t nw_tcp_socket_address(const nw_tcp_iface_t *iface);

#endif
