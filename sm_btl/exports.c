/* Exported segments, which peers map on demand, as with XPMEM. No message is needed, and the owner
 * never waits for a peer to unmap.
 *
 * Each entry is a seqlock: its sequence is odd while it is listed, and its other fields change only
 * while it is even. The entry that a transfer uses cannot change meanwhile; any other may, which
 * reading the sequence twice shows. */
#include "sm_btl/state.h"

#include <stdlib.h>
#include <string.h>

struct nw_sm_mapping {
    uint64_t sequence;
    nw_segment_t *segment; /* NULL if attaching has failed */
};

int nw_sm_export(nw_btl_t *btl, const nw_segment_t *segment)
{
    nw_sm_exports_t *exports = &nw_sm_of(btl)->part->exports;
    uint8_t packed[NW_DESCRIPTOR_MAX];
    const size_t size = nw_descriptor_pack(nw_segment_descriptor(segment), packed);
    uint32_t slot = 0;
    while (slot < exports->count && exports->entries[slot].sequence % 2 != 0)
        slot++;
    if (slot == NW_SM_EXPORTS || size > sizeof exports->descriptors[slot])
        return -1;
    nw_sm_export_t *entry = &exports->entries[slot];
    memcpy(exports->descriptors[slot], packed, size);
    entry->descriptor_size = size;
    entry->base = (uintptr_t)nw_segment_base(segment);
    entry->size = nw_segment_size(segment);
    entry->sequence++;
    if (slot == exports->count)
        exports->count++;
    return (int)slot;
}

void nw_sm_withdraw(nw_btl_t *btl, int slot)
{
    nw_sm_exports_t *exports = &nw_sm_of(btl)->part->exports;
    exports->entries[slot].sequence++;
    exports->withdrawals++;
}

static nw_segment_t *attach(const nw_sm_exports_t *exports, size_t slot)
{
    nw_descriptor_t descriptor;
    nw_segment_t *segment = NULL;
    if (nw_descriptor_unpack(exports->descriptors[slot], exports->entries[slot].descriptor_size,
                             &descriptor) == NW_OK &&
        nw_segment_attach(&descriptor, &segment) == NW_OK)
        nw_segment_seal(segment);
    return segment;
}

static char *base_here(nw_sm_endpoint_t *peer, size_t slot, uint64_t sequence)
{
    if (!peer->mappings)
        peer->mappings = calloc(NW_SM_EXPORTS, sizeof(struct nw_sm_mapping));
    if (!peer->mappings)
        return NULL;
    struct nw_sm_mapping *mapping = &peer->mappings[slot];
    if (mapping->sequence != sequence) {
        nw_segment_detach(mapping->segment);
        *mapping = (struct nw_sm_mapping){sequence, attach(&peer->part->exports, slot)};
    }
    return mapping->segment ? nw_segment_base(mapping->segment) : NULL;
}

void *nw_sm_map(nw_btl_endpoint_t *endpoint, uint64_t address, size_t size)
{
    nw_sm_endpoint_t *peer = nw_sm_endpoint_of(endpoint);
    const nw_sm_exports_t *exports = &peer->part->exports;
    const size_t count = exports->count;
    for (size_t slot = 0; slot < count; slot++) {
        const nw_sm_export_t *entry = &exports->entries[slot];
        const uint64_t sequence = entry->sequence;
        const uint64_t within = address - entry->base;
        const uint64_t room = entry->size;
        if (sequence % 2 == 0 || within >= room || size > room - within ||
            entry->sequence != sequence)
            continue;
        if (nw_sm_is_self(peer))
            return nw_sm_pointer(address);
        char *base = base_here(peer, slot, sequence);
        return base ? base + within : NULL;
    }
    return NULL;
}

/* A peer that has died withdraws nothing. */
static uint64_t count_changes(const nw_sm_endpoint_t *peer)
{
    return nw_life_state(&peer->part->life) == NW_PEER_ALIVE ? peer->part->exports.withdrawals
                                                             : UINT64_MAX;
}

static bool may_have_stale(const nw_sm_endpoint_t *peer)
{
    return peer->mappings && peer->changes_seen != count_changes(peer);
}

bool nw_sm_has_stale_mappings(nw_btl_t *btl)
{
    const nw_sm_t *sm = nw_sm_of(btl);
    for (size_t i = 0; i < sm->size; i++)
        if (may_have_stale(&sm->endpoints[i]))
            return true;
    return false;
}

void nw_sm_drop_mappings(nw_sm_endpoint_t *peer, bool drops_all)
{
    struct nw_sm_mapping *mappings = peer->mappings;
    for (size_t slot = 0; mappings && slot < NW_SM_EXPORTS; slot++) {
        if (drops_all || mappings[slot].sequence != peer->part->exports.entries[slot].sequence) {
            nw_segment_detach(mappings[slot].segment);
            mappings[slot].segment = NULL;
        }
    }
    if (drops_all) {
        peer->mappings = NULL;
        free(mappings);
    }
}

void nw_sm_drop_stale_mappings(nw_btl_t *btl)
{
    const nw_sm_t *sm = nw_sm_of(btl);
    for (nw_sm_endpoint_t *peer = sm->endpoints; peer < &sm->endpoints[sm->size]; peer++) {
        if (!may_have_stale(peer))
            continue;
        peer->changes_seen = count_changes(peer);
        nw_sm_drop_mappings(peer, peer->changes_seen == UINT64_MAX);
    }
}
