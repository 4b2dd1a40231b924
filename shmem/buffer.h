/* Packed buffers: fields one after another, little-endian, with no padding. Running off the end
 * is remembered, so callers check once, after the last field. */
#ifndef NW_SHMEM_BUFFER_H
#define NW_SHMEM_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct nw_packer {
    uint8_t *bytes;
    size_t capacity;
    size_t size;
    bool failed;
} nw_packer_t;

typedef struct nw_unpacker {
    const uint8_t *next;
    size_t left;
    bool failed;
} nw_unpacker_t;

void nw_pack_bytes(nw_packer_t *packer, const void *bytes, size_t size);
void nw_pack_u32(nw_packer_t *packer, uint32_t value);
void nw_pack_u64(nw_packer_t *packer, uint64_t value);
void nw_pack_text(nw_packer_t *packer, const char *text);

/* After a failure these give zeros and empty texts. */
void nw_unpack_bytes(nw_unpacker_t *unpacker, void *bytes, size_t size);
uint32_t nw_unpack_u32(nw_unpacker_t *unpacker);
uint64_t nw_unpack_u64(nw_unpacker_t *unpacker);
/* Fails if the text holds a zero byte, or does not fit with its terminator. */
void nw_unpack_text(nw_unpacker_t *unpacker, char *text, size_t capacity);

/* The next `size` bytes, as a buffer of their own. */
nw_unpacker_t nw_unpack_part(nw_unpacker_t *unpacker, size_t size);

/* Whether every field was there, and nothing is left over. */
bool nw_unpacked_all(const nw_unpacker_t *unpacker);

#endif
