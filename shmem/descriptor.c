/* A packed descriptor is: magic, version, backing, size, token, name, checksum of all before it.
 * Every version starts with the same two fields. */
#include "base/error.h"
#include "shmem/backing.h"
#include "shmem/buffer.h"

#include <inttypes.h>

#define MAGIC UINT32_C(0x6473776e) /* "nwsd" */
#define VERSION UINT32_C(1)

/* FNV-1a, which no change to a single byte escapes. */
static uint32_t checksum(const uint8_t *bytes, size_t size)
{
    uint32_t hash = UINT32_C(2166136261);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * UINT32_C(16777619);
    return hash;
}

size_t nw_descriptor_pack(const nw_descriptor_t *descriptor, uint8_t packed[NW_DESCRIPTOR_MAX])
{
    nw_packer_t packer = {.bytes = packed, .capacity = NW_DESCRIPTOR_MAX};
    nw_pack_u32(&packer, MAGIC);
    nw_pack_u32(&packer, VERSION);
    nw_pack_u32(&packer, descriptor->backing);
    nw_pack_u64(&packer, descriptor->size);
    nw_pack_bytes(&packer, descriptor->token, NW_TOKEN_SIZE);
    nw_pack_text(&packer, descriptor->name);
    nw_pack_u32(&packer, checksum(packed, packer.size));
    return packer.size;
}

static nw_result_t unpack_version(nw_unpacker_t *unpacker)
{
    const uint32_t magic = nw_unpack_u32(unpacker);
    const uint32_t version = nw_unpack_u32(unpacker);
    if (unpacker->failed || magic != MAGIC)
        return NW_FAIL(NW_ERR_FORMAT, "these bytes are not a segment descriptor");
    if (version != VERSION)
        return NW_FAIL(NW_ERR_FORMAT,
                       "the segment descriptor has version %" PRIu32 ", not %" PRIu32
                       "; all processes must use the same release of nearwire",
                       version, VERSION);
    return NW_OK;
}

nw_result_t nw_descriptor_unpack(const void *packed, size_t size, nw_descriptor_t *descriptor)
{
    nw_unpacker_t unpacker = {.next = packed, .left = size};
    const nw_result_t result = unpack_version(&unpacker);
    if (result != NW_OK)
        return result;
    const uint32_t backing = nw_unpack_u32(&unpacker);
    const uint64_t segment_size = nw_unpack_u64(&unpacker);
    nw_unpack_bytes(&unpacker, descriptor->token, NW_TOKEN_SIZE);
    nw_unpack_text(&unpacker, descriptor->name, sizeof descriptor->name);
    const uint32_t expected = checksum(packed, size - unpacker.left);
    if (nw_unpack_u32(&unpacker) != expected || !nw_unpacked_all(&unpacker) ||
        backing >= NW_BACKING_COUNT || segment_size == 0 || segment_size > NW_SEGMENT_SIZE_MAX)
        return NW_FAIL(NW_ERR_FORMAT, "the segment descriptor (%zu bytes) is truncated or corrupt",
                       size);
    descriptor->backing = (nw_backing_t)backing;
    descriptor->size = (size_t)segment_size;
    return NW_OK;
}
