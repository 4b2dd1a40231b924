#include "verbs_btl/port.h"

#include "base/error.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HOP_LIMIT = 64
};

const char *const nw_fabric_names[NW_FABRIC_COUNT] = {
    "InfiniBand", "RoCE v2 on IPv4", "RoCE v2 on IPv6", "RoCE v2 on link-local IPv6", "RoCE v1"};

typedef struct search {
    const nw_settings_t *settings;
    nw_port_t *ports;
    size_t count;
    char obstacles[NW_ERROR_MAX];
} search_t;

static struct in6_addr gid_of(const struct ibv_gid_entry *entry)
{
    struct in6_addr gid;
    memcpy(&gid, entry->gid.raw, sizeof gid);
    return gid;
}

static nw_fabric_t fabric_of(const struct ibv_gid_entry *entry)
{
    const struct in6_addr gid = gid_of(entry);
    if (entry->gid_type != IBV_GID_TYPE_ROCE_V2)
        return entry->gid_type == IBV_GID_TYPE_IB ? NW_FABRIC_INFINIBAND : NW_FABRIC_ROCE_V1;
    if (IN6_IS_ADDR_V4MAPPED(&gid))
        return NW_FABRIC_ROCE_IPV4;
    return IN6_IS_ADDR_LINKLOCAL(&gid) ? NW_FABRIC_ROCE_LINK_LOCAL : NW_FABRIC_ROCE_IPV6;
}

/* A rule may name the device, or the device and the port. */
static bool is_allowed(const nw_interface_rules_t *rules, const nw_port_t *port,
                       const struct ibv_gid_entry *entry)
{
    const struct in6_addr gid = gid_of(entry);
    char name[IBV_SYSFS_NAME_MAX + sizeof ":255"];
    snprintf(name, sizeof name, "%s:%u", port->context->device->name, port->number);
    const bool by_port = nw_interface_is_allowed(rules, name, &gid);
    const bool by_device = nw_interface_is_allowed(rules, port->context->device->name, &gid);
    return rules->is_excluding ? by_port && by_device : by_port || by_device;
}

static nw_result_t choose_gid(const nw_settings_t *settings, nw_port_t *port, int table_size)
{
    const size_t capacity = (size_t)table_size * port->limits.phys_port_cnt;
    struct ibv_gid_entry *table = calloc(capacity, sizeof *table);
    const ssize_t count =
        table ? nw_ibv.query_gid_table(port->context, table, capacity, 0, sizeof *table) : 0;
    bool is_left_out = false;
    port->address.fabric = NW_FABRIC_COUNT;
    for (ssize_t i = 0; i < count; i++) {
        const struct ibv_gid_entry *entry = &table[i];
        if (entry->port_num != port->number || entry->gid_index > UINT8_MAX ||
            (settings->verbs_gid != NW_AUTO && entry->gid_index != settings->verbs_gid))
            continue;
        is_left_out = !is_allowed(&settings->verbs_devices, port, entry);
        if (is_left_out || fabric_of(entry) >= port->address.fabric)
            continue;
        port->address.fabric = fabric_of(entry);
        port->address.gid = gid_of(entry);
        port->gid_index = (uint8_t)entry->gid_index;
    }
    free(table);
    if (port->address.fabric != NW_FABRIC_COUNT)
        return NW_OK;
    if (is_left_out)
        return NW_FAIL(NW_ERR_SETTING, "is left out by NEARWIRE_VERBS_DEVICES");
    return NW_FAIL(NW_ERR_SETTING, "has no address%s",
                   settings->verbs_gid == NW_AUTO ? "" : " at the index NEARWIRE_VERBS_GID");
}

static nw_result_t choose_mtu(const nw_settings_t *settings, nw_port_t *port, enum ibv_mtu active)
{
    port->address.mtu =
        settings->verbs_mtu == NW_AUTO ? active : (enum ibv_mtu)(IBV_MTU_256 + settings->verbs_mtu);
    if (port->address.mtu <= active)
        return NW_OK;
    nw_set_error("takes only these values of NEARWIRE_VERBS_MTU: 256");
    for (enum ibv_mtu mtu = IBV_MTU_512; mtu <= active; mtu++)
        nw_set_error("%s, %zu", nw_last_error(), nw_mtu_bytes(mtu));
    return NW_ERR_SETTING;
}

/* Takes the first full membership, since two limited members cannot talk to each other. */
static nw_result_t choose_pkey(const nw_settings_t *settings, nw_port_t *port, uint16_t table_size)
{
    const size_t wanted = settings->verbs_pkey;
    uint32_t *chosen = &port->address.pkey;
    for (uint16_t index = 0; index < table_size && !(*chosen & NW_PKEY_FULL_MEMBER); index++) {
        __be16 entry = 0;
        if (nw_ibv.query_pkey(port->context, port->number, index, &entry) != 0)
            continue;
        const uint16_t pkey = be16toh(entry);
        const size_t partition = pkey & NW_PKEY_PARTITION;
        if (partition == 0 || (wanted != NW_AUTO && partition != (wanted & NW_PKEY_PARTITION)))
            continue;
        if (*chosen == 0 || (pkey & NW_PKEY_FULL_MEMBER)) {
            *chosen = pkey;
            port->pkey_index = index;
        }
    }
    if (*chosen == 0 && wanted != NW_AUTO)
        return NW_FAIL(NW_ERR_SETTING, "is not in the partition NEARWIRE_VERBS_PKEY=%#zx", wanted);
    if (*chosen == 0) /* the table cannot be read, so assume the default at index 0 */
        *chosen = NW_PKEY_FULL_MEMBER | NW_PKEY_PARTITION;
    return NW_OK;
}

/* RoCE always has a GRH. On InfiniBand a port may require one, as SR-IOV functions do, and no other
 * header holds a traffic class. */
static void choose_route(const nw_settings_t *settings, nw_port_t *port, uint8_t port_flags)
{
    port->service_level = (uint8_t)settings->verbs_sl;
    port->traffic_class = (uint8_t)settings->verbs_traffic_class;
    port->address.needs_grh = port->address.fabric != NW_FABRIC_INFINIBAND ||
                              (port_flags & IBV_QPF_GRH_REQUIRED) || port->traffic_class != 0;
}

static nw_result_t examine(const nw_settings_t *settings, nw_port_t *port)
{
    struct ibv_port_attr attributes = {0};
    if (nw_ibv.query_device(port->context, &port->limits) != 0 ||
        nw_ibv.query_port(port->context, port->number, (void *)&attributes) != 0)
        return NW_FAIL(NW_ERR_SYSTEM, "cannot be queried: %s", nw_errno_text());
    if (attributes.state != IBV_PORT_ACTIVE)
        return NW_FAIL(NW_ERR_UNREACHABLE, "is down");
    if (port->context->device->transport_type != IBV_TRANSPORT_IB || port->limits.max_srq == 0)
        return NW_FAIL(NW_ERR_UNREACHABLE, "lacks datagrams or shared receive queues");
    port->address.lid = attributes.lid;
    port->address.reads_served = (uint32_t)port->limits.max_qp_rd_atom;
    port->address.largest_message = attributes.max_msg_sz;
    nw_result_t result = choose_gid(settings, port, attributes.gid_tbl_len);
    choose_route(settings, port, attributes.flags);
    if (result == NW_OK)
        result = choose_pkey(settings, port, attributes.pkey_tbl_len);
    return result == NW_OK ? choose_mtu(settings, port, attributes.active_mtu) : result;
}

/* A port of a better kind replaces those found so far. */
static bool keep(search_t *search, const nw_port_t *port)
{
    while (search->count > 0 && port->address.fabric < search->ports->address.fabric)
        nw_ibv.close_device(search->ports[--search->count].context);
    if (search->count == NW_VERBS_RAILS_MAX ||
        (search->count > 0 && port->address.fabric != search->ports->address.fabric))
        return false;
    search->ports[search->count++] = *port;
    return true;
}

/* Returns how many ports the device has. */
static unsigned try_port(search_t *search, struct ibv_device *device, unsigned number)
{
    nw_port_t port = {.context = nw_ibv.open_device(device), .number = (uint8_t)number};
    nw_result_t result = NW_ERR_SYSTEM;
    if (port.context)
        result = examine(search->settings, &port);
    else
        nw_set_error("cannot be opened: %s", nw_errno_text());
    const size_t used = strlen(search->obstacles);
    if (result != NW_OK)
        snprintf(search->obstacles + used, sizeof search->obstacles - used, "%s%s:%u %s",
                 used > 0 ? "; " : "", device->name, number, nw_last_error());
    if (port.context && (result != NW_OK || !keep(search, &port)))
        nw_ibv.close_device(port.context);
    return port.limits.phys_port_cnt;
}

static int compare_names(const void *one, const void *other)
{
    return strverscmp((*(struct ibv_device *const *)one)->name,
                      (*(struct ibv_device *const *)other)->name);
}

nw_result_t nw_ports_open(const nw_settings_t *settings, nw_port_t ports[NW_VERBS_RAILS_MAX],
                          size_t *count)
{
    search_t search = {.settings = settings, .ports = ports};
    int device_count = 0;
    struct ibv_device **devices = nw_ibv.get_device_list(&device_count);
    if (!devices)
        return NW_FAIL(NW_ERR_UNREACHABLE, "cannot list the RDMA devices: %s", nw_errno_text());
    qsort(devices, (size_t)device_count, sizeof(struct ibv_device *), compare_names);
    for (int i = 0; i < device_count; i++)
        for (unsigned number = 1, port_count = 1; number <= port_count; number++)
            port_count = try_port(&search, devices[i], number);
    nw_ibv.free_device_list(devices);
    *count = search.count;
    if (device_count == 0)
        return NW_FAIL(NW_ERR_UNREACHABLE,
                       "there is no RDMA device, or its driver (ibverbs-providers) is missing");
    return search.count > 0 ? NW_OK : NW_FAIL(NW_ERR_UNREACHABLE, "%s", search.obstacles);
}

struct ibv_ah_attr nw_port_path(const nw_port_t *port, const nw_port_address_t *to)
{
    struct ibv_ah_attr path = {
        .grh = {.sgid_index = port->gid_index,
                .hop_limit = HOP_LIMIT,
                .traffic_class = port->traffic_class},
        .dlid = (uint16_t)to->lid,
        .sl = port->service_level,
        .is_global = port->address.needs_grh || to->needs_grh,
        .port_num = port->number,
    };
    memcpy(path.grh.dgid.raw, &to->gid, sizeof to->gid);
    return path;
}
