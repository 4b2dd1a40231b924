/* What a receive and a message are matched by. */
#ifndef NW_P2P_CORE_ENVELOPE_H
#define NW_P2P_CORE_ENVELOPE_H

#include <limits.h>
#include <stdint.h>

/* The tag of the messages that collectives and the making of windows send. */
#define NW_INTERNAL_TAG INT_MIN

typedef struct nw_envelope {
    int32_t source;
    int32_t tag;
    uint64_t context; /* the sender's form of it or the receiver's: see p2p/matching/context.h */
} nw_envelope_t;

#endif
