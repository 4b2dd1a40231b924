#include "verbs_btl/address.h"

#include "base/error.h"
#include "verbs_btl/wire.h"

#include <string.h>
#include <unistd.h>

enum {
    SUBNET_PREFIX_SIZE = 8
};

nw_result_t nw_verbs_address_randomize(nw_verbs_address_t *address)
{
    if (getentropy(address, offsetof(nw_verbs_address_t, datagram_qp)) != 0)
        return NW_FAIL(NW_ERR_SYSTEM, "the kernel gives no random bytes");
    address->qkey &= INT32_MAX; /* the others are privileged */
    return NW_OK;
}

void nw_verbs_address_pack(const nw_verbs_address_t *address, nw_packer_t *packer)
{
    nw_pack_bytes(packer, &(uint32_t){NW_VERBS_VERSION}, sizeof(uint32_t));
    nw_pack_u64(packer, address->id);
    nw_pack_bytes(packer, address->secret, sizeof address->secret);
    nw_pack_u32(packer, address->qkey);
    nw_pack_u32(packer, address->datagram_qp);
    nw_pack_u32(packer, address->window);
    nw_pack_u32(packer, address->rail_count);
    for (const nw_port_address_t *rail = address->rails;
         rail < address->rails + address->rail_count; rail++) {
        nw_pack_bytes(packer, &rail->gid, sizeof rail->gid);
        nw_pack_u32(packer, rail->lid);
        nw_pack_u32(packer, rail->pkey);
        nw_pack_u32(packer, rail->needs_grh);
        nw_pack_u32(packer, rail->fabric);
        nw_pack_u32(packer, rail->mtu);
        nw_pack_u32(packer, rail->reads_served);
        nw_pack_u32(packer, rail->largest_message);
    }
}

static uint32_t unpack_at_most(nw_unpacker_t *packed, uint32_t most)
{
    return (uint32_t)nw_min_size(nw_unpack_u32(packed), most);
}

static void unpack_rail(nw_unpacker_t *packed, const nw_port_address_t *own,
                        nw_port_address_t *rail)
{
    nw_unpack_bytes(packed, &rail->gid, sizeof rail->gid);
    rail->lid = nw_unpack_u32(packed);
    rail->pkey = nw_unpack_u32(packed);
    rail->needs_grh = nw_unpack_u32(packed) != 0;
    rail->fabric = (nw_fabric_t)unpack_at_most(packed, NW_FABRIC_COUNT - 1);
    rail->mtu = (enum ibv_mtu)unpack_at_most(packed, own->mtu);
    rail->reads_served = unpack_at_most(packed, own->reads_served);
    rail->largest_message = unpack_at_most(packed, own->largest_message);
}

static nw_result_t check_fabric(const nw_port_address_t *here, const nw_port_address_t *there)
{
    if (here->fabric != there->fabric)
        return NW_FAIL(NW_ERR_UNREACHABLE, "%s here, but %s there", nw_fabric_names[here->fabric],
                       nw_fabric_names[there->fabric]);
    if (here->fabric == NW_FABRIC_INFINIBAND &&
        memcmp(&here->gid, &there->gid, SUBNET_PREFIX_SIZE) != 0)
        return NW_FAIL(NW_ERR_UNREACHABLE, "it is on another InfiniBand subnet");
    if (((here->pkey ^ there->pkey) & NW_PKEY_PARTITION) != 0 ||
        !((here->pkey | there->pkey) & NW_PKEY_FULL_MEMBER))
        return NW_FAIL(NW_ERR_UNREACHABLE,
                       "P_Key %#x here cannot reach %#x there; see NEARWIRE_VERBS_PKEY", here->pkey,
                       there->pkey);
    return NW_OK;
}

nw_result_t nw_verbs_address_unpack(nw_unpacker_t packed, const nw_verbs_address_t *own,
                                    nw_verbs_address_t *address)
{
    uint32_t version = 0;
    nw_unpack_bytes(&packed, &version, sizeof version);
    address->id = nw_unpack_u64(&packed);
    nw_unpack_bytes(&packed, address->secret, sizeof address->secret);
    address->qkey = nw_unpack_u32(&packed);
    address->datagram_qp = nw_unpack_u32(&packed);
    address->window = unpack_at_most(&packed, NW_VERBS_WINDOW_MAX);
    const uint32_t count = unpack_at_most(&packed, NW_VERBS_RAILS_MAX);
    for (uint32_t i = 0; i < count; i++)
        unpack_rail(&packed, &own->rails[i], &address->rails[i]);
    address->rail_count = (uint32_t)nw_min_size(count, own->rail_count);
    if (version != NW_VERBS_VERSION || !nw_unpacked_all(&packed) || count == 0 ||
        address->rails->mtu < IBV_MTU_256)
        return NW_FAIL(NW_ERR_FORMAT,
                       "it runs another release of nearwire, or has another byte order");
    return check_fabric(own->rails, address->rails);
}
