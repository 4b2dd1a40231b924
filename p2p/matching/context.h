/* Keeps apart the communicators that use one context in turn. Needs the engine's lock.
 *
 * A message may arrive after its communicator has been freed, even after the next one has been
 * made. So each pair of ranks counts the communicators that it has shared and freed on a context,
 * and a message carries that generation. The receiver turns it into the key of the communicator
 * that it was sent on, and matching sees only keys. */
#ifndef NW_P2P_MATCHING_CONTEXT_H
#define NW_P2P_MATCHING_CONTEXT_H

#include "p2p/core/peer.h"

typedef struct nw_context {
    nw_table_entry_t entry;
    struct nw_context *older;
    uint64_t key;    /* the number, and above its 32 bits how many have been freed */
    bool is_revoked; /* see coll/revoke.h */
    size_t peer_count;
    uint8_t *generations; /* by peer */
} nw_context_t;

void nw_contexts_close(void);

/* Finds or adds the record, which lasts as long as the job. NULL stands for NW_ERR_NO_MEMORY. */
nw_context_t *nw_context_use(uint32_t number, int highest_peer);

/* For a communicator that is being freed, whose generations these are. */
void nw_context_retire(nw_context_t *context, nw_peer_t *const *peers, const uint8_t *generations,
                       int count);

/* Whether a receive may still be posted for a message that none has matched. */
bool nw_context_expects(nw_envelope_t envelope);

void nw_context_look_up(nw_peer_t *peer, uint64_t wire_context);

NW_INLINE bool nw_context_is_cached(const nw_peer_t *peer, nw_btl_header_t header)
{
    return nw_header_envelope(header).context == peer->last_context.on_wire;
}

/* The envelope of a message from the peer, with its key. */
NW_INLINE nw_envelope_t nw_envelope_from(nw_peer_t *peer, nw_btl_header_t header)
{
    nw_envelope_t envelope = nw_header_envelope(header);
    if (NW_UNLIKELY(!nw_context_is_cached(peer, header)))
        nw_context_look_up(peer, envelope.context);
    envelope.context = peer->last_context.key;
    if (envelope.source == NW_COLLECTIVE_SOURCE)
        return (nw_envelope_t){peer->number, envelope.tag,
                               envelope.context | NW_COLLECTIVE_CONTEXT};
    return envelope;
}

#endif
