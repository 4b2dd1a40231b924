/* What a receive and a message are matched by. */
#ifndef NW_P2P_ENVELOPE_H
#define NW_P2P_ENVELOPE_H

#include <stdint.h>

typedef struct nw_envelope {
    int32_t source;
    int32_t tag;
    uint64_t context; /* the sender's form of it or the receiver's: see p2p/context.h */
} nw_envelope_t;

#endif
