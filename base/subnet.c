#include "base/subnet.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    IPV4_OFFSET = NW_IPV4_OFFSET_BITS / 8
};

struct in6_addr nw_address_of_ipv4(struct in_addr ipv4)
{
    struct in6_addr address = {0};
    memset(&address.s6_addr[IPV4_OFFSET - 2], 0xff, 2);
    memcpy(&address.s6_addr[IPV4_OFFSET], &ipv4, sizeof ipv4);
    return address;
}

const char *nw_address_text(const struct in6_addr *address, char text[INET6_ADDRSTRLEN])
{
    if (IN6_IS_ADDR_V4MAPPED(address))
        return inet_ntop(AF_INET, &address->s6_addr[IPV4_OFFSET], text, INET6_ADDRSTRLEN);
    return inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

bool nw_subnet_parse(const char *text, nw_subnet_t *subnet)
{
    char address[INET6_ADDRSTRLEN + 1];
    const size_t length = strcspn(text, "/");
    snprintf(address, sizeof address, "%.*s", (int)length, text);
    struct in_addr ipv4;
    const bool is_ipv4 = inet_pton(AF_INET, address, &ipv4) == 1;
    if (is_ipv4)
        subnet->address = nw_address_of_ipv4(ipv4);
    else if (inet_pton(AF_INET6, address, &subnet->address) != 1)
        return false;
    subnet->prefix_bits = NW_ADDRESS_BITS;
    if (text[length] == '\0')
        return true;
    const char *bits = &text[length + 1];
    const size_t digits = strspn(bits, "0123456789");
    subnet->prefix_bits = (uint32_t)strtoul(bits, NULL, 10) + (is_ipv4 ? NW_IPV4_OFFSET_BITS : 0);
    return digits > 0 && digits <= 3 && bits[digits] == '\0' &&
           subnet->prefix_bits <= NW_ADDRESS_BITS;
}

bool nw_subnet_holds(const nw_subnet_t *subnet, const struct in6_addr *address)
{
    for (uint32_t bit = 0; bit < subnet->prefix_bits; bit++)
        if ((subnet->address.s6_addr[bit / 8] ^ address->s6_addr[bit / 8]) & 0x80 >> bit % 8)
            return false;
    return true;
}
