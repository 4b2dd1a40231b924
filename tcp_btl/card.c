#include "tcp_btl/card.h"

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

/* One boot of one kernel, and one network namespace in it. Without /proc, the host's name. */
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
    const nw_tcp_socket_address_t *address = (const void *)socket_address;
    return socket_address->sa_family == AF_INET ? nw_address_of_ipv4(address->ipv4.sin_addr)
                                                : address->ipv6.sin6_addr;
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

static void add_if_usable(nw_tcp_card_t *card, const nw_interface_rules_t *rules,
                          const struct ifaddrs *entry)
{
    const int family = entry->ifa_addr && entry->ifa_netmask ? entry->ifa_addr->sa_family : 0;
    if ((family != AF_INET && family != AF_INET6) || !(entry->ifa_flags & IFF_UP))
        return;
    const nw_subnet_t subnet = subnet_of(entry);
    if (IN6_IS_ADDR_LINKLOCAL(&subnet.address) ||
        !nw_interface_is_allowed(rules, entry->ifa_name, &subnet.address))
        return;
    card->addresses[card->address_count++] = (nw_tcp_address_t){
        .subnet = subnet,
        .interface = if_nametoindex(entry->ifa_name),
        .speed = speed_of(entry->ifa_name),
    };
}

nw_result_t nw_tcp_card_create(const nw_interface_rules_t *rules, nw_tcp_card_t *card)
{
    *card = (nw_tcp_card_t){.stack = identify_stack()};
    if (getentropy(&card->id, sizeof card->id) != 0 ||
        getentropy(card->secret, sizeof card->secret) != 0)
        return NW_FAIL(NW_ERR_SYSTEM, "the kernel gives no random bytes");
    card->addresses = calloc(NW_TCP_ADDRESSES_MAX, sizeof *card->addresses);
    struct ifaddrs *entries = NULL;
    if (!card->addresses || getifaddrs(&entries) != 0)
        return NW_FAIL(NW_ERR_SYSTEM, "cannot list the network interfaces: %s", nw_errno_text());
    for (const struct ifaddrs *entry = entries; entry && card->address_count < NW_TCP_ADDRESSES_MAX;
         entry = entry->ifa_next)
        add_if_usable(card, rules, entry);
    freeifaddrs(entries);
    if (card->address_count == 0)
        return NW_FAIL(NW_ERR_SETTING,
                       "no interface that NEARWIRE_TCP_INTERFACES allows is up and has an address");
    return NW_OK;
}

void nw_tcp_card_destroy(nw_tcp_card_t *card)
{
    free(card->addresses);
}

void nw_tcp_card_pack(const nw_tcp_card_t *card, nw_packer_t *packer)
{
    nw_pack_bytes(packer, &(uint32_t){NW_TCP_VERSION}, sizeof(uint32_t));
    nw_pack_u64(packer, card->id);
    nw_pack_u64(packer, card->secret[0]);
    nw_pack_u64(packer, card->secret[1]);
    nw_pack_u64(packer, card->stack);
    nw_pack_u32(packer, card->address_count);
    for (uint32_t i = 0; i < card->address_count; i++) {
        const nw_tcp_address_t *address = &card->addresses[i];
        nw_pack_bytes(packer, &address->subnet.address, sizeof address->subnet.address);
        nw_pack_u32(packer, address->port);
        nw_pack_u32(packer, address->interface);
        nw_pack_u32(packer, address->speed);
    }
}

static bool is_loopback(const nw_tcp_address_t *address)
{
    const nw_subnet_t ipv4 = {nw_address_of_ipv4((struct in_addr){htonl(INADDR_LOOPBACK)}),
                              NW_IPV4_OFFSET_BITS + 8};
    return IN6_IS_ADDR_LOOPBACK(&address->subnet.address) ||
           nw_subnet_holds(&ipv4, &address->subnet.address);
}

/* An address that both hosts hold, as docker0's often is, would lead back here. */
static bool can_lead_away(const nw_tcp_card_t *own, const nw_tcp_address_t *address)
{
    for (uint32_t i = 0; i < own->address_count; i++)
        if (IN6_ARE_ADDR_EQUAL(&own->addresses[i].subnet.address, &address->subnet.address))
            return false;
    return !is_loopback(address);
}

static bool has_way_to(const nw_tcp_card_t *to, const nw_tcp_card_t *from)
{
    for (uint32_t i = 0; i < to->address_count; i++)
        if (can_lead_away(from, &to->addresses[i]))
            return true;
    return false;
}

/* Both directions count, so that the two ranks decide alike. */
static nw_result_t keep_ways_to(nw_tcp_card_t *card, const nw_tcp_card_t *own)
{
    if (card->stack == own->stack && card->address_count > 0) {
        card->address_count = 1; /* within one stack every address is as good as the first */
        return NW_OK;
    }
    const bool has_way_back = has_way_to(own, card);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < card->address_count; i++)
        if (can_lead_away(own, &card->addresses[i]))
            card->addresses[kept++] = card->addresses[i];
    card->address_count = kept;
    if (kept == 0 || !has_way_back)
        return NW_FAIL(NW_ERR_UNREACHABLE, "no address leads %s; see NEARWIRE_TCP_INTERFACES",
                       kept == 0 ? "to it from here" : "from it to here");
    return NW_OK;
}

static nw_tcp_address_t unpack_address(nw_unpacker_t *packed)
{
    nw_tcp_address_t address = {0};
    nw_unpack_bytes(packed, &address.subnet.address, sizeof address.subnet.address);
    address.port = nw_unpack_u32(packed);
    address.interface = nw_unpack_u32(packed);
    address.speed = (uint32_t)nw_max_size(nw_unpack_u32(packed), 1);
    return address;
}

nw_result_t nw_tcp_card_unpack(nw_unpacker_t packed, const nw_tcp_card_t *own, nw_tcp_card_t *card)
{
    uint32_t version = 0;
    nw_unpack_bytes(&packed, &version, sizeof version);
    *card = (nw_tcp_card_t){.id = nw_unpack_u64(&packed)};
    card->secret[0] = nw_unpack_u64(&packed);
    card->secret[1] = nw_unpack_u64(&packed);
    card->stack = nw_unpack_u64(&packed);
    const size_t count = nw_min_size(nw_unpack_u32(&packed), NW_TCP_ADDRESSES_MAX);
    card->addresses = calloc(nw_max_size(count, 1), sizeof *card->addresses);
    if (!card->addresses)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a peer's addresses");
    while (card->address_count < count)
        card->addresses[card->address_count++] = unpack_address(&packed);
    if (version != NW_TCP_VERSION || !nw_unpacked_all(&packed))
        return NW_FAIL(NW_ERR_FORMAT,
                       "it runs another release of nearwire, or has another byte order");
    return keep_ways_to(card, own);
}

const nw_tcp_address_t *nw_tcp_card_facing(const nw_tcp_card_t *card,
                                           const nw_tcp_address_t *address)
{
    for (uint32_t i = 0; i < card->address_count; i++)
        if (nw_subnet_holds(&card->addresses[i].subnet, &address->subnet.address))
            return &card->addresses[i];
    return NULL;
}

nw_tcp_socket_address_t nw_tcp_socket_address(const nw_tcp_address_t *address)
{
    const struct in6_addr *ip = &address->subnet.address;
    const uint16_t port = htons((uint16_t)address->port);
    nw_tcp_socket_address_t result = {
        .ipv6 = {.sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = *ip}};
    if (IN6_IS_ADDR_V4MAPPED(ip))
        result.ipv4 = (struct sockaddr_in){
            .sin_family = AF_INET, .sin_port = port, .sin_addr = {ip->s6_addr32[3]}};
    return result;
}
