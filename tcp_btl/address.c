#include "tcp_btl/address.h"

#include "base/error.h"
#include "base/file.h"
#include "base/siphash.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    USUAL_SPEED = 1000
};

static uint32_t speed_of(const char *interface)
{
    char folder[64];
    char line[16];
    snprintf(folder, sizeof folder, "/sys/class/net/%s", interface);
    nw_file_read_line(folder, "speed", line, sizeof line);
    const long speed = strtol(line, NULL, 10);
    return speed > 0 && speed < INT32_MAX ? (uint32_t)speed : USUAL_SPEED;
}

/* Identifies the network stack by boot id and namespace. Without /proc, by the host's name. */
static uint64_t identify_stack(void)
{
    char boot[HOST_NAME_MAX + 1] = "";
    nw_file_read_line("/proc/sys/kernel/random", "boot_id", boot, sizeof boot);
    if (boot[0] == '\0')
        gethostname(boot, sizeof boot - 1);
    struct stat namespace = {0};
    stat("/proc/thread-self/ns/net", &namespace);
    return nw_siphash((uint64_t[2]){namespace.st_ino}, boot, strlen(boot));
}

static struct in6_addr address_in(const struct sockaddr *socket_address)
{
    const nw_tcp_socket_address_t *place = (const void *)socket_address;
    return socket_address->sa_family == AF_INET ? nw_address_of_ipv4(place->ipv4.sin_addr)
                                                : place->ipv6.sin6_addr;
}

static nw_subnet_t subnet_of(const struct ifaddrs *entry)
{
    const bool is_ipv4 = entry->ifa_addr->sa_family == AF_INET;
    const struct in6_addr mask = address_in(entry->ifa_netmask);
    nw_subnet_t subnet = {address_in(entry->ifa_addr), is_ipv4 ? NW_IPV4_OFFSET_BITS : 0};
    for (size_t i = subnet.prefix_bits / 8; i < sizeof mask; i++)
        subnet.prefix_bits += (uint32_t)__builtin_popcount(mask.s6_addr[i]);
    return subnet;
}

static void add_if_usable(nw_tcp_address_t *address, const nw_interface_rules_t *rules,
                          const struct ifaddrs *entry)
{
    const int family = entry->ifa_addr && entry->ifa_netmask ? entry->ifa_addr->sa_family : 0;
    if ((family != AF_INET && family != AF_INET6) || !(entry->ifa_flags & IFF_UP))
        return;
    const nw_subnet_t subnet = subnet_of(entry);
    if (IN6_IS_ADDR_LINKLOCAL(&subnet.address) ||
        !nw_interface_is_allowed(rules, entry->ifa_name, &subnet.address))
        return;
    address->ifaces[address->iface_count++] = (nw_tcp_iface_t){
        .subnet = subnet,
        .interface = if_nametoindex(entry->ifa_name),
        .speed = speed_of(entry->ifa_name),
    };
}

nw_result_t nw_tcp_address_create(const nw_interface_rules_t *rules, nw_tcp_address_t *address)
{
    *address = (nw_tcp_address_t){.stack = identify_stack()};
    if (getentropy(&address->id, sizeof address->id) != 0 ||
        getentropy(address->secret, sizeof address->secret) != 0)
        return NW_FAIL(NW_ERR_SYSTEM, "the kernel gives no random bytes");
    address->ifaces = calloc(NW_TCP_IFACES_MAX, sizeof *address->ifaces);
    struct ifaddrs *entries = NULL;
    if (!address->ifaces || getifaddrs(&entries) != 0)
        return NW_FAIL(NW_ERR_SYSTEM, "cannot list the network interfaces: %s", nw_errno_text());
    for (const struct ifaddrs *entry = entries; entry && address->iface_count < NW_TCP_IFACES_MAX;
         entry = entry->ifa_next)
        add_if_usable(address, rules, entry);
    freeifaddrs(entries);
    if (address->iface_count == 0)
        return NW_FAIL(NW_ERR_SETTING,
                       "no interface that NEARWIRE_TCP_INTERFACES allows is up and has an address");
    return NW_OK;
}

void nw_tcp_address_destroy(nw_tcp_address_t *address)
{
    free(address->ifaces);
}

void nw_tcp_address_pack(const nw_tcp_address_t *address, nw_packer_t *packer)
{
    nw_pack_bytes(packer, &(uint32_t){NW_TCP_VERSION}, sizeof(uint32_t));
    nw_pack_u64(packer, address->id);
    nw_pack_u64(packer, address->secret[0]);
    nw_pack_u64(packer, address->secret[1]);
    nw_pack_u64(packer, address->stack);
    nw_pack_u32(packer, address->iface_count);
    for (uint32_t i = 0; i < address->iface_count; i++) {
        const nw_tcp_iface_t *iface = &address->ifaces[i];
        nw_pack_bytes(packer, &iface->subnet.address, sizeof iface->subnet.address);
        nw_pack_u32(packer, iface->port);
        nw_pack_u32(packer, iface->interface);
        nw_pack_u32(packer, iface->speed);
    }
}

static bool is_loopback(const nw_tcp_iface_t *iface)
{
    const nw_subnet_t ipv4 = {nw_address_of_ipv4((struct in_addr){htonl(INADDR_LOOPBACK)}),
                              NW_IPV4_OFFSET_BITS + 8};
    return IN6_IS_ADDR_LOOPBACK(&iface->subnet.address) ||
           nw_subnet_holds(&ipv4, &iface->subnet.address);
}

/* An address that both hosts hold, as docker0's often is, would lead back here. */
static bool can_lead_away(const nw_tcp_address_t *own, const nw_tcp_iface_t *iface)
{
    for (uint32_t i = 0; i < own->iface_count; i++)
        if (IN6_ARE_ADDR_EQUAL(&own->ifaces[i].subnet.address, &iface->subnet.address))
            return false;
    return !is_loopback(iface);
}

static bool has_way_to(const nw_tcp_address_t *to, const nw_tcp_address_t *from)
{
    for (uint32_t i = 0; i < to->iface_count; i++)
        if (can_lead_away(from, &to->ifaces[i]))
            return true;
    return false;
}

/* Both directions count, so that the two ranks decide alike. */
static nw_result_t keep_ways_to(nw_tcp_address_t *address, const nw_tcp_address_t *own)
{
    if (address->stack == own->stack && address->iface_count > 0) {
        address->iface_count = 1; /* within one stack every address is as good as the first */
        return NW_OK;
    }
    const bool has_way_back = has_way_to(own, address);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < address->iface_count; i++)
        if (can_lead_away(own, &address->ifaces[i]))
            address->ifaces[kept++] = address->ifaces[i];
    address->iface_count = kept;
    if (kept == 0 || !has_way_back)
        return NW_FAIL(NW_ERR_UNREACHABLE, "no address leads %s; see NEARWIRE_TCP_INTERFACES",
                       kept == 0 ? "to it from here" : "from it to here");
    return NW_OK;
}

static nw_tcp_iface_t unpack_iface(nw_unpacker_t *packed)
{
    nw_tcp_iface_t iface = {0};
    nw_unpack_bytes(packed, &iface.subnet.address, sizeof iface.subnet.address);
    iface.port = nw_unpack_u32(packed);
    iface.interface = nw_unpack_u32(packed);
    iface.speed = (uint32_t)nw_max_size(nw_unpack_u32(packed), 1);
    return iface;
}

nw_result_t nw_tcp_address_unpack(nw_unpacker_t packed, const nw_tcp_address_t *own,
                                  nw_tcp_address_t *address)
{
    uint32_t version = 0;
    nw_unpack_bytes(&packed, &version, sizeof version);
    *address = (nw_tcp_address_t){.id = nw_unpack_u64(&packed)};
    address->secret[0] = nw_unpack_u64(&packed);
    address->secret[1] = nw_unpack_u64(&packed);
    address->stack = nw_unpack_u64(&packed);
    const size_t count = nw_min_size(nw_unpack_u32(&packed), NW_TCP_IFACES_MAX);
    address->ifaces = calloc(nw_max_size(count, 1), sizeof *address->ifaces);
    if (!address->ifaces)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a peer's addresses");
    while (address->iface_count < count)
        address->ifaces[address->iface_count++] = unpack_iface(&packed);
    if (version != NW_TCP_VERSION || !nw_unpacked_all(&packed))
        return NW_FAIL(NW_ERR_FORMAT,
                       "it runs another release of nearwire, or has another byte order");
    return keep_ways_to(address, own);
}

const nw_tcp_iface_t *nw_tcp_address_facing(const nw_tcp_address_t *address,
                                            const nw_tcp_iface_t *iface)
{
    for (uint32_t i = 0; i < address->iface_count; i++)
        if (nw_subnet_holds(&address->ifaces[i].subnet, &iface->subnet.address))
            return &address->ifaces[i];
    return NULL;
}

nw_tcp_socket_address_t nw_tcp_socket_address(const nw_tcp_iface_t *iface)
{
    const struct in6_addr *ip = &iface->subnet.address;
    const uint16_t port = htons((uint16_t)iface->port);
    nw_tcp_socket_address_t result = {
        .ipv6 = {.sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = *ip}};
    if (IN6_IS_ADDR_V4MAPPED(ip))
        result.ipv4 = (struct sockaddr_in){
            .sin_family = AF_INET, .sin_port = port, .sin_addr = {ip->s6_addr32[3]}};
    return result;
}
