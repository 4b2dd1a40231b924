/* The frames of the message protocol.
 *
 * A message up to the eager limit is pushed: EAGER, then MORE until it is whole. A larger one is
 * only announced, by OFFER, and the receiver that matches it chooses how it travels:
 *
 *   staged   ASK ->, <- DATA..., and DONE -> if the receiver kept the right to pull the rest
 *   pull     the receiver reads it, DONE ->
 *   split    SPLIT ->, the receiver reads one half and the sender writes the other, <- WROTE,
 *            DONE ->; the sender's half is all of it if only the receiver's buffer is shareable
 *   rdma     the offer is a KEYED_OFFER, the receiver's adapter reads it, DONE ->
 *
 * A small synchronous message is an OFFER that is pushed all the same, and answered by DONE. So is
 * a CANCEL, if it finds the offer still unmatched. Tokens
 * are the sender's request pointers; serials number a pair's ASKs and SPLITs. */
#ifndef NW_P2P_WIRE_H
#define NW_P2P_WIRE_H

#include "base/compiler.h"
#include "btl/rdma.h"
#include "p2p/envelope.h"

typedef enum nw_frame_kind {
    NW_FRAME_EAGER,       /* envelope and size; the first bytes */
    NW_FRAME_MORE,        /* the next bytes of the message being pushed */
    NW_FRAME_OFFER,       /* envelope; nw_offer_t */
    NW_FRAME_ASK,         /* serial and token; nw_ask_t */
    NW_FRAME_DATA,        /* serial and offset; bytes */
    NW_FRAME_SPLIT,       /* token; nw_split_t */
    NW_FRAME_WROTE,       /* whether it worked */
    NW_FRAME_DONE,        /* the send's result, in place of a serial, and token */
    NW_FRAME_THROTTLE,    /* whether to push no more payload */
    NW_FRAME_GUEST,       /* bytes of another protocol */
    NW_FRAME_KEYED_OFFER, /* envelope; nw_keyed_offer_t */
    NW_FRAME_CANCEL,      /* envelope; token */
    NW_FRAME_QUERY,       /* see p2p/deadlock.h */
    NW_FRAME_ANSWER,      /* nw_activity_t */
} nw_frame_kind_t;

typedef struct nw_offer {
    uint64_t token;
    uint64_t size;
    uint64_t address; /* 0 unless the message may be pulled */
    uint32_t is_pushed;
    uint32_t is_withheld; /* it would have been eager, but for the throttle */
} nw_offer_t;

typedef struct nw_keyed_offer {
    uint64_t token;
    uint64_t size;
    uint64_t address;
    nw_rdma_key_t key;
} nw_keyed_offer_t;

typedef struct nw_ask {
    uint64_t size;
    uint32_t is_streaming;
    uint32_t will_say_done;
} nw_ask_t;

typedef struct nw_split {
    uint64_t ticket;
    uint64_t address; /* where the sender's half goes */
    uint64_t offset;
    uint64_t size;
    uint64_t is_whole;
} nw_split_t;

/* The first word holds kind, size, and either a context with its generation (p2p/context.h) or, in
 * the upper half, a serial. The second holds source and tag, or one value. */
enum {
    NW_KIND_BITS = 5,
    NW_SIZE_BITS = 21,
    NW_CONTEXT_BITS = 31,
    NW_GENERATIONS = 1 << (64 - NW_KIND_BITS - NW_SIZE_BITS - NW_CONTEXT_BITS),
};

NW_INLINE uint64_t nw_wire_context(uint32_t number, uint8_t generation)
{
    return number | (uint64_t)generation << NW_CONTEXT_BITS;
}

NW_INLINE uint64_t nw_generation_of(uint64_t wire_context)
{
    return wire_context >> NW_CONTEXT_BITS;
}

NW_INLINE nw_btl_header_t nw_header_of_message(nw_frame_kind_t kind, nw_envelope_t envelope,
                                               size_t size)
{
    return (nw_btl_header_t){{kind | (size | envelope.context << NW_SIZE_BITS) << NW_KIND_BITS,
                              (uint32_t)envelope.source | (uint64_t)(uint32_t)envelope.tag << 32}};
}

NW_INLINE nw_btl_header_t nw_header_of_value(nw_frame_kind_t kind, uint32_t serial, uint64_t value)
{
    return (nw_btl_header_t){{kind | (uint64_t)serial << 32, value}};
}

NW_INLINE nw_frame_kind_t nw_header_kind(nw_btl_header_t header)
{
    return (nw_frame_kind_t)(header.words[0] % (1 << NW_KIND_BITS));
}

NW_INLINE size_t nw_header_size(nw_btl_header_t header)
{
    return (header.words[0] >> NW_KIND_BITS) % (1 << NW_SIZE_BITS);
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
                           .context = header.words[0] >> (NW_KIND_BITS + NW_SIZE_BITS)};
}

#endif
