/* Matching: the posted and unexpected queues, searched in constant time. Needs the engine's lock.
 *
 * A receive is filed under its own pattern, wildcards and all; a message looks under the four that
 * it fits, and takes the receive posted first. A message is filed under each of those patterns, so
 * a receive looks under one. Patterns that the program has never used are left out.
 *
 * Most messages come in the order of their receives, so receives first wait in a plain queue. They
 * are filed only when a message passes over several, and messages only when a receive does. */
#ifndef NW_P2P_MATCHING_MATCH_H
#define NW_P2P_MATCHING_MATCH_H

#include "p2p/core/message.h"

nw_request_t *nw_posted_search(nw_envelope_t envelope);

/* Appends every posted receive to `list`, by its `link`. They stay posted. */
void nw_posted_list(nw_list_t *list);

void nw_unexpected_add(nw_message_t *message);
void nw_unexpected_remove(nw_message_t *message);

/* Each finds the oldest that fits. The first files them all, and the second only if there are many.
 */
nw_message_t *nw_unexpected_search(nw_envelope_t wanted);
nw_message_t *nw_unexpected_scan(nw_envelope_t wanted);

NW_INLINE unsigned nw_pattern_of(nw_envelope_t wanted)
{
    return (wanted.source == NW_ANY_SOURCE ? NW_PATTERN_ANY_SOURCE : 0U) |
           (wanted.tag == NW_ANY_TAG ? NW_PATTERN_ANY_TAG : 0U);
}

NW_INLINE void nw_posted_add(nw_request_t *request, nw_envelope_t wanted)
{
    request->posted.entry.key = wanted;
    request->posted.order = 0;
    nw_list_append(&nw_p2p()->matching.unfiled, &request->link);
}

NW_INLINE void nw_posted_remove(nw_request_t *request)
{
    if (request->posted.order == 0) {
        nw_list_unlink(&request->link);
        return;
    }
    nw_p2p()->matching.posted_wildcards -= nw_pattern_of(request->posted.entry.key) != 0;
    nw_table_remove(&nw_p2p()->matching.posted, &request->posted.entry);
}

NW_INLINE bool nw_is_any_posted(void)
{
    return !nw_list_is_empty(&nw_p2p()->matching.unfiled) || nw_p2p()->matching.posted.keys > 0;
}

NW_INLINE bool nw_envelope_fits(nw_envelope_t envelope, nw_envelope_t wanted)
{
    return envelope.context == wanted.context &&
           (envelope.source == wanted.source || wanted.source == NW_ANY_SOURCE) &&
           (envelope.tag == wanted.tag || (wanted.tag == NW_ANY_TAG && envelope.tag >= 0));
}

/* The oldest receive, if no receive has been filed and the message fits it. */
NW_INLINE nw_request_t *nw_posted_oldest_if_fits(nw_envelope_t envelope)
{
    nw_matching_t *matching = &nw_p2p()->matching;
    if (NW_UNLIKELY(matching->posted.keys > 0 || nw_list_is_empty(&matching->unfiled)))
        return NULL;
    nw_request_t *oldest = NW_CONTAINER_OF(matching->unfiled.next, nw_request_t, link);
    return NW_LIKELY(nw_envelope_fits(envelope, oldest->posted.entry.key)) ? oldest : NULL;
}

NW_INLINE nw_request_t *nw_posted_find(nw_envelope_t envelope)
{
    nw_request_t *oldest = nw_posted_oldest_if_fits(envelope);
    return oldest || !nw_is_any_posted() ? oldest : nw_posted_search(envelope);
}

/* False if it is certain that none is on that communicator. */
bool nw_unexpected_may_exist(uint64_t key);

NW_INLINE nw_message_t *nw_unexpected_find(nw_envelope_t wanted)
{
    return nw_list_is_empty(&nw_p2p()->matching.arrivals) ? NULL : nw_unexpected_scan(wanted);
}

#endif
