/* The wire format of the eager and rendezvous protocols. job/am.h lists the kinds of frame, and
 * docs/architecture.md draws their order.
 *
 * A token is the sender's pointer to its request. Serials number a pair's CTS frames. */
#ifndef NW_P2P_CORE_WIRE_H
#define NW_P2P_CORE_WIRE_H

#include "base/compiler.h"
#include "btl/rdma.h"
#include "job/am.h"
#include "p2p/core/envelope.h"

/* See rendezvous/advice.h. Zero is none. */
typedef struct nw_advice {
    uint8_t arm;
    bool is_binding; /* even outside an exchange */
    bool wants_time; /* of the receiver's copy, in the FIN */
    bool is_far;     /* as the sender saw it then */
} nw_advice_t;

/* Ready to send. */
typedef struct nw_rts {
    uint64_t token;
    uint64_t size;
    uint64_t address; /* of the sender's buffer */
    bool may_pull;    /* that buffer has no gaps */
    bool is_withheld; /* the message would have been eager, but for the throttle */
    bool may_buffer;  /* the host would complete the send without its receive */
    nw_advice_t advice;
    uint8_t padding;
} nw_rts_t;

/* The same, for a buffer that is registered for RDMA. */
typedef struct nw_rdma_rts {
    uint64_t token;
    uint64_t size;
    uint64_t address;
    nw_rdma_key_t key;
} nw_rdma_rts_t;

/* Clear to send. */
typedef struct nw_cts {
    uint64_t size;
    uint32_t will_send_fin;
    uint32_t credit; /* bytes of later messages that may be eager, though they are past the limit */
} nw_cts_t;

/* Asks the sender to write part of the message into the receiver's buffer. */
typedef struct nw_split {
    uint64_t ticket;
    uint64_t address; /* where the sender's half goes */
    uint64_t offset;
    uint64_t size;
    uint64_t is_whole;
} nw_split_t;

/* The first word holds kind, size, and either a context with its generation
 * (p2p/matching/context.h) or, in the upper half, a serial. The second holds source and tag, or one
 * value. */
enum {
    NW_SIZE_BITS = 21,
    NW_EAGER_MAX = 1 << (NW_SIZE_BITS - 1),
    NW_CONTEXT_BITS = 31,
    NW_GENERATIONS = 1 << (64 - NW_AM_KIND_BITS - NW_SIZE_BITS - NW_CONTEXT_BITS),
};

NW_INLINE uint64_t nw_wire_context(uint32_t number, uint8_t generation)
{
    return number | (uint64_t)generation << NW_CONTEXT_BITS;
}

NW_INLINE uint64_t nw_generation_of(uint64_t wire_context)
{
    return wire_context >> NW_CONTEXT_BITS;
}

NW_INLINE nw_btl_header_t nw_header_of_message(nw_am_kind_t kind, nw_envelope_t envelope,
                                               size_t size)
{
    return (nw_btl_header_t){{kind | (size | envelope.context << NW_SIZE_BITS) << NW_AM_KIND_BITS,
                              (uint32_t)envelope.source | (uint64_t)(uint32_t)envelope.tag << 32}};
}

NW_INLINE nw_btl_header_t nw_header_of_value(nw_am_kind_t kind, uint32_t serial, uint64_t value)
{
    return (nw_btl_header_t){{kind | (uint64_t)serial << 32, value}};
}

NW_INLINE size_t nw_header_size(nw_btl_header_t header)
{
    return (header.words[0] >> NW_AM_KIND_BITS) % (1 << NW_SIZE_BITS);
}

NW_INLINE uint32_t nw_header_serial(nw_btl_header_t header)
{
    return (uint32_t)(header.words[0] >> 32);
}

NW_INLINE uint64_t nw_header_value(nw_btl_header_t header)
{
    return header.words[1];
}

NW_INLINE nw_envelope_t nw_header_envelope(nw_btl_header_t header)
{
    return (nw_envelope_t){.source = (int32_t)(uint32_t)header.words[1],
                           .tag = (int32_t)(uint32_t)(header.words[1] >> 32),
                           .context = header.words[0] >> (NW_AM_KIND_BITS + NW_SIZE_BITS)};
}

#endif
