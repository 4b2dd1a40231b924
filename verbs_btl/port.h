/* Finds the ports to use, and an address and a packet size for each. */
#ifndef NW_VERBS_BTL_PORT_H
#define NW_VERBS_BTL_PORT_H

#include "base/settings.h"
#include "verbs_btl/library.h"

enum {
    NW_VERBS_RAILS_MAX = 4,
    /* The two parts of a P_Key. */
    NW_PKEY_PARTITION = 0x7fff,
    NW_PKEY_FULL_MEMBER = 0x8000,
};

/* Only ports of one kind can reach each other. The best is first. */
typedef enum nw_fabric {
    NW_FABRIC_INFINIBAND,
    NW_FABRIC_ROCE_IPV4,
    NW_FABRIC_ROCE_IPV6,
    NW_FABRIC_ROCE_LINK_LOCAL,
    NW_FABRIC_ROCE_V1,
    NW_FABRIC_COUNT,
} nw_fabric_t;

extern const char *const nw_fabric_names[NW_FABRIC_COUNT];

/* What a peer needs to know of a port. */
typedef struct nw_port_address {
    struct in6_addr gid;
    uint32_t lid;
    uint32_t pkey;
    bool needs_grh; /* a global route header on packets from and to it */
    nw_fabric_t fabric;
    enum ibv_mtu mtu;
    uint32_t reads_served; /* at a time, on one connection */
    uint32_t largest_message;
} nw_port_address_t;

typedef struct nw_port {
    struct ibv_context *context;
    struct ibv_device_attr limits;
    uint8_t number;
    uint8_t gid_index;
    uint16_t pkey_index;
    uint8_t service_level;
    uint8_t traffic_class;
    nw_port_address_t address;
} nw_port_t;

/* Opens at least one port, or fails. All are of the same kind. */
nw_result_t nw_ports_open(const nw_settings_t *settings, nw_port_t ports[NW_VERBS_RAILS_MAX],
                          size_t *count);

struct ibv_ah_attr nw_port_path(const nw_port_t *port, const nw_port_address_t *to);

static inline size_t nw_mtu_bytes(enum ibv_mtu mtu)
{
    return (size_t)256 << (mtu - IBV_MTU_256);
}

#endif
