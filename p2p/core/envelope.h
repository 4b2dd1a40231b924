/* What a receive and a message are matched by. */
#ifndef NW_P2P_CORE_ENVELOPE_H
#define NW_P2P_CORE_ENVELOPE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* The tag of the messages that revoke collectives and make windows. */
#define NW_INTERNAL_TAG INT_MIN

/* Collectives have tags of their own, in a twin of the communicator's context. On the wire their
 * messages have this source; in matching they have this bit, and the peer's number as source. */
#define NW_COLLECTIVE_SOURCE (-2)
#define NW_COLLECTIVE_CONTEXT (UINT64_C(1) << 31)

typedef struct nw_envelope {
    int32_t source;
    int32_t tag;
    uint64_t context; /* the sender's form of it or the receiver's: see p2p/matching/context.h */
} nw_envelope_t;

/* For one in the receiver's form. */
static inline bool nw_envelope_is_internal(nw_envelope_t envelope)
{
    return envelope.tag == NW_INTERNAL_TAG || (envelope.context & NW_COLLECTIVE_CONTEXT);
}

#endif
