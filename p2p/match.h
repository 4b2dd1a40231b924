/* Posted receives and unexpected messages, matched in constant time. Needs the job's lock.
 *
 * A receive is filed under its own pattern, wildcards and all; a message looks under the four that
 * it fits, and takes the receive posted first. A message is filed under each of those patterns, so
 * a receive looks under one. Patterns that the program has never used are left out. */
#ifndef NW_P2P_MATCH_H
#define NW_P2P_MATCH_H

#include "p2p/message.h"

typedef struct nw_matching {
    uint64_t next_order;
    size_t posted_wildcards;
    unsigned filed_patterns; /* one bit each */
    nw_list_t arrivals;      /* the unexpected messages, oldest first */
    nw_table_t posted;
    nw_table_t unexpected;
} nw_matching_t;

extern nw_matching_t nw_matching;

void nw_matching_open(void);
void nw_matching_close(void);

nw_request_t *nw_posted_find_with_wildcards(nw_envelope_t envelope);

/* Appends every posted receive to `list`, by its `link`. They stay posted. */
void nw_posted_list(nw_list_t *list);

void nw_unexpected_add(nw_message_t *message);
void nw_unexpected_remove(nw_message_t *message);
nw_message_t *nw_unexpected_search(nw_envelope_t wanted);

NW_INLINE unsigned nw_pattern_of(nw_envelope_t wanted)
{
    return (wanted.source == NW_ANY_SOURCE ? NW_PATTERN_ANY_SOURCE : 0U) |
           (wanted.tag == NW_ANY_TAG ? NW_PATTERN_ANY_TAG : 0U);
}

NW_INLINE nw_request_t *nw_posted_of(nw_table_entry_t *entry)
{
    return entry ? NW_CONTAINER_OF(entry, nw_request_t, posted.entry) : NULL;
}

NW_INLINE void nw_posted_add(nw_request_t *request, nw_envelope_t wanted)
{
    request->posted.order = nw_matching.next_order++;
    nw_matching.posted_wildcards += nw_pattern_of(wanted) != 0;
    nw_table_append(&nw_matching.posted, &request->posted.entry, wanted);
}

NW_INLINE void nw_posted_remove(nw_request_t *request)
{
    nw_matching.posted_wildcards -= nw_pattern_of(request->posted.entry.key) != 0;
    nw_table_remove(&nw_matching.posted, &request->posted.entry);
}

NW_INLINE nw_request_t *nw_posted_find(nw_envelope_t envelope)
{
    if (nw_matching.posted_wildcards > 0)
        return nw_posted_find_with_wildcards(envelope);
    return nw_posted_of(nw_table_oldest(&nw_matching.posted, envelope));
}

NW_INLINE nw_message_t *nw_unexpected_find(nw_envelope_t wanted)
{
    return nw_list_is_empty(&nw_matching.arrivals) ? NULL : nw_unexpected_search(wanted);
}

#endif
