#include "shmem/buffer.h"

#include <endian.h>
#include <string.h>

void nw_pack_bytes(nw_packer_t *packer, const void *bytes, size_t size)
{
    packer->failed |= size > packer->capacity - packer->size;
    if (packer->failed)
        return;
    memcpy(packer->bytes + packer->size, bytes, size);
    packer->size += size;
}

void nw_pack_u32(nw_packer_t *packer, uint32_t value)
{
    const uint32_t little = htole32(value);
    nw_pack_bytes(packer, &little, sizeof little);
}

void nw_pack_u64(nw_packer_t *packer, uint64_t value)
{
    const uint64_t little = htole64(value);
    nw_pack_bytes(packer, &little, sizeof little);
}

void nw_pack_text(nw_packer_t *packer, const char *text)
{
    const size_t length = strlen(text);
    nw_pack_u32(packer, (uint32_t)length);
    nw_pack_bytes(packer, text, length);
}

void nw_unpack_bytes(nw_unpacker_t *unpacker, void *bytes, size_t size)
{
    unpacker->failed |= size > unpacker->left;
    if (unpacker->failed) {
        memset(bytes, 0, size);
        return;
    }
    memcpy(bytes, unpacker->next, size);
    unpacker->next += size;
    unpacker->left -= size;
}

uint32_t nw_unpack_u32(nw_unpacker_t *unpacker)
{
    uint32_t little = 0;
    nw_unpack_bytes(unpacker, &little, sizeof little);
    return le32toh(little);
}

uint64_t nw_unpack_u64(nw_unpacker_t *unpacker)
{
    uint64_t little = 0;
    nw_unpack_bytes(unpacker, &little, sizeof little);
    return le64toh(little);
}

void nw_unpack_text(nw_unpacker_t *unpacker, char *text, size_t capacity)
{
    const size_t length = nw_unpack_u32(unpacker);
    unpacker->failed |=
        length >= capacity || length > unpacker->left || memchr(unpacker->next, '\0', length);
    const size_t taken = unpacker->failed ? 0 : length;
    nw_unpack_bytes(unpacker, text, taken);
    text[taken] = '\0';
}

nw_unpacker_t nw_unpack_part(nw_unpacker_t *unpacker, size_t size)
{
    unpacker->failed |= size > unpacker->left;
    const nw_unpacker_t part = {unpacker->next, unpacker->failed ? 0 : size, unpacker->failed};
    unpacker->next += part.left;
    unpacker->left -= part.left;
    return part;
}

bool nw_unpacked_all(const nw_unpacker_t *unpacker)
{
    return !unpacker->failed && unpacker->left == 0;
}
