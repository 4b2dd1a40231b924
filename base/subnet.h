/* IP addresses and subnets. IPv4 is held in its mapped form, ::ffff:a.b.c.d. */
#ifndef NW_BASE_SUBNET_H
#define NW_BASE_SUBNET_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    NW_ADDRESS_BITS = 128,
    NW_IPV4_OFFSET_BITS = 96,
};

typedef struct nw_subnet {
    struct in6_addr address;
    uint32_t prefix_bits;
} nw_subnet_t;

struct in6_addr nw_address_of_ipv4(struct in_addr ipv4);

/* Returns `text`. */
const char *nw_address_text(const struct in6_addr *address, char text[INET6_ADDRSTRLEN]);

/* Takes "10.1.0.0/16", "fd00::/8", or one address. */
bool nw_subnet_parse(const char *text, nw_subnet_t *subnet);

bool nw_subnet_holds(const nw_subnet_t *subnet, const struct in6_addr *address);

#endif
