/* The layout of the node's segment: one part for each rank, on that rank's NUMA node.
 *
 * A part holds its rank's inbox and everything that the rank sends from: rings, the staging area
 * and a few lines for each peer. Zeroed memory is a valid part. This is a wire format: any change
 * needs a new NW_SM_LAYOUT_ID. */
#ifndef NW_SM_BTL_SEGMENT_H
#define NW_SM_BTL_SEGMENT_H

#include "base/compiler.h"
#include "base/crowd.h"
#include "base/life.h"
#include "btl/btl.h"
#include "fifo/doorbell.h"
#include "fifo/mpsc.h"
#include "fifo/parking.h"
#include "fifo/spsc.h"
#include "sm_btl/chooser.h"
#include "sm_btl/sm.h"

#include <assert.h>

#define NW_SM_LAYOUT_ID UINT32_C(0x534d0010)

enum {
    NW_SM_RINGS = 32,
    /* Enough for the 26 neighbours of a halo. Other senders keep to the inbox. */
    NW_SM_MOST_POLLED = 32,
    NW_SM_RING_SLOTS = 256,
    /* Larger than most L2 caches, so that lines have left the receiver's before they are reused. */
    NW_SM_STAGING_SIZE = 1536 << 10,
    /* Ranks that take turns on a CPU share its caches, so they use less while they can. */
    NW_SM_CROWDED_LAP = 128 << 10,
    NW_SM_STAGING_UNIT = 256,
    NW_SM_STAGING_UNITS = NW_SM_STAGING_SIZE / NW_SM_STAGING_UNIT,
    NW_SM_BUFFERS = 20,
    NW_SM_BUFFER_SIZE = 32 << 10,
    NW_SM_PAGE = 4096,
    NW_SM_EXPORTS = 128,
    NW_SM_EXPORT_DESCRIPTOR_MAX = 192,
};

/* Fragments have a class for each of these, near and far. */
typedef enum nw_sm_band {
    NW_SM_SHORT,
    NW_SM_LONG,
    NW_SM_UNCACHED, /* of a message so large that the cache will not hold it for long */
    NW_SM_PACKED,
    NW_SM_SHORT_MIGRATING, /* these are in buffers of migrating.h */
    NW_SM_LONG_MIGRATING,
    NW_SM_PACKED_MIGRATING,
    NW_SM_CLASSES = 2 * (NW_SM_PACKED_MIGRATING + 1),
} nw_sm_band_t;

/* How a fragment is to be copied out. It is one word, since bytes would be put together on the
 * stack, where the load would have to wait for all of the fragment's stores. */
typedef struct nw_sm_copy_note {
    uint32_t method : 8;
    uint32_t class : 8;
    uint32_t is_timed : 16;
} nw_sm_copy_note_t;

/* Values of `size` that mark a control frame, which the transport handles itself. */
#define NW_SM_RING_NOTICE UINT32_MAX
#define NW_SM_WAKE_REQUEST (UINT32_MAX - 1)

/* The item of a ring's slot or of an inbox node. It is packed only to fit them. */
typedef struct __attribute__((packed, aligned(4))) nw_sm_frame {
    nw_btl_header_t header;
    union {
        unsigned char payload[NW_BTL_SHORT_MAX];
        struct {
            uint32_t buffer; /* that holds a longer payload; 0 is the sender's staging area */
            uint32_t offset;
            nw_sm_copy_note_t note;
        };
        uint32_t ring; /* in a notice */
    };
    uint32_t size;
} nw_sm_frame_t;

/* A ring to one receiver (Open MPI's fast box). */
typedef struct nw_sm_ring {
    nw_mpsc_node_t notice; /* pushed to the receiver's inbox to have the ring polled */
    alignas(NW_CACHE_LINE) nw_parking_t parking;
    alignas(NW_CACHE_LINE) unsigned char queue[NW_SPSC_SIZE(NW_SM_RING_SLOTS)];
} nw_sm_ring_t;

/* In the sender's part, for one receiver. */
typedef struct nw_sm_pair {
    nw_mpsc_node_t spare; /* carries a frame when other receivers hold all of the staging area */
    nw_mpsc_node_t wake_request; /* asks the receiver to ring the sender's doorbell */
    alignas(NW_CACHE_LINE) _Atomic(uint32_t) released; /* counts fragments */
    atomic_bool awaits_wake;
    alignas(NW_CACHE_LINE) _Atomic(uint64_t) claimed; /* the owner's last ticket to be claimed */
} nw_sm_pair_t;

/* Written once, before any peer looks. */
typedef struct nw_sm_identity {
    uint64_t token;
    uint64_t token_address; /* of a private copy, which proves whose memory `pid` leads to */
    int32_t pid;
} nw_sm_identity_t;

typedef struct nw_sm_export {
    _Atomic(uint64_t) sequence;
    _Atomic(uint64_t) base; /* in the owner's process */
    _Atomic(uint64_t) size;
    uint64_t descriptor_size;
} nw_sm_export_t;

/* The segments that the part's rank exports for mapping. */
typedef struct nw_sm_exports {
    _Atomic(uint32_t) count; /* of entries that have ever been used */
    _Atomic(uint64_t) withdrawals;
    nw_sm_export_t entries[NW_SM_EXPORTS];
    uint8_t descriptors[NW_SM_EXPORTS][NW_SM_EXPORT_DESCRIPTOR_MAX];
} nw_sm_exports_t;

typedef struct nw_sm_part {
    nw_mpsc_t inbox;
    alignas(NW_CACHE_LINE) nw_doorbell_t doorbell;
    atomic_bool refuses_rings; /* it is polling as many as it will; only a hint */
    alignas(NW_CACHE_LINE) nw_life_t life;
    nw_sm_identity_t identity;
    nw_binding_t binding; /* written once too */
    alignas(NW_CACHE_LINE) _Atomic(nw_sm_timing_t) copies_out[NW_SM_CLASSES][NW_SM_METHODS];
    alignas(NW_CACHE_LINE) _Atomic(uint32_t) returned_buffers; /* one bit for each */
    alignas(NW_CACHE_LINE) nw_sm_exports_t exports;
    nw_cpu_record_t cpus[NW_CPU_RECORDS]; /* the first part's serve the node */
    nw_sm_ring_t rings[NW_SM_RINGS];
    alignas(NW_SM_PAGE) unsigned char staging[NW_SM_STAGING_SIZE];
    unsigned char coll_area[NW_SM_COLL_AREA_SIZE];
    unsigned char buffers[NW_SM_BUFFERS][NW_SM_BUFFER_SIZE + NW_SM_STAGING_UNIT];
    nw_sm_pair_t pairs[];
} nw_sm_part_t;

static_assert(sizeof(nw_sm_frame_t) == NW_FIFO_ITEM_SIZE, "a frame is one item");
static_assert(sizeof(nw_spsc_slot_t) == NW_CACHE_LINE, "a short message is one cache line");
static_assert(sizeof(nw_mpsc_node_t) == NW_CACHE_LINE, "a short message is one cache line");
static_assert(sizeof(nw_sm_pair_t) == 256, "the only memory that grows with the ranks squared");

static inline nw_spsc_t *nw_sm_ring_queue(nw_sm_ring_t *ring)
{
    return (nw_spsc_t *)(void *)ring->queue;
}

#endif
