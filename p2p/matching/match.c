#include "p2p/matching/match.h"

enum {
    MOST_SCANNED = 8 /* as in a halo exchange; beyond it, the hash table is faster */
};

static bool fits(nw_envelope_t envelope, unsigned pattern)
{
    return envelope.tag >= 0 || !(pattern & NW_PATTERN_ANY_TAG);
}

static nw_envelope_t key_of(nw_envelope_t envelope, unsigned pattern)
{
    if (pattern & NW_PATTERN_ANY_SOURCE)
        envelope.source = NW_ANY_SOURCE;
    if (pattern & NW_PATTERN_ANY_TAG)
        envelope.tag = NW_ANY_TAG;
    return envelope;
}

static nw_request_t *posted_of(nw_table_entry_t *entry)
{
    return entry ? NW_CONTAINER_OF(entry, nw_request_t, posted.entry) : NULL;
}

NW_OUT_OF_LINE static void file_receives(void)
{
    NW_LIST_FOR_EACH(link, &nw_p2p()->matching.unfiled) {
        nw_request_t *request = NW_CONTAINER_OF(link, nw_request_t, link);
        const nw_envelope_t wanted = request->posted.entry.key;
        request->posted.order = ++nw_p2p()->matching.last_order;
        nw_p2p()->matching.posted_wildcards += nw_pattern_of(wanted) != 0;
        nw_table_append(&nw_p2p()->matching.posted, &request->posted.entry, wanted);
    }
    nw_list_init(&nw_p2p()->matching.unfiled);
}

NW_OUT_OF_LINE static nw_request_t *search_with_wildcards(nw_envelope_t envelope)
{
    nw_request_t *first = NULL;
    for (unsigned pattern = 0; pattern < NW_PATTERNS && fits(envelope, pattern); pattern++) {
        nw_request_t *request =
            posted_of(nw_table_oldest(&nw_p2p()->matching.posted, key_of(envelope, pattern)));
        if (request && (!first || request->posted.order < first->posted.order))
            first = request;
    }
    return first;
}

static nw_request_t *search_table(nw_envelope_t envelope)
{
    if (!nw_list_is_empty(&nw_p2p()->matching.unfiled))
        file_receives();
    if (nw_p2p()->matching.posted_wildcards > 0)
        return search_with_wildcards(envelope);
    return posted_of(nw_table_oldest(&nw_p2p()->matching.posted, envelope));
}

nw_request_t *nw_posted_search(nw_envelope_t envelope)
{
    if (nw_p2p()->matching.posted.keys > 0)
        return search_table(envelope);
    unsigned scanned = 0;
    NW_LIST_FOR_EACH(link, &nw_p2p()->matching.unfiled) {
        nw_request_t *request = NW_CONTAINER_OF(link, nw_request_t, link);
        if (nw_envelope_fits(envelope, request->posted.entry.key))
            return request;
        if (++scanned == MOST_SCANNED)
            return search_table(envelope);
    }
    return NULL;
}

static void append_posted(nw_table_entry_t *entry, void *list)
{
    nw_list_append(list, &posted_of(entry)->link);
}

void nw_posted_list(nw_list_t *list)
{
    file_receives();
    nw_table_visit(&nw_p2p()->matching.posted, append_posted, list);
}

static nw_message_t *message_of(nw_list_t *link)
{
    return NW_CONTAINER_OF(link, nw_message_t, link);
}

static bool is_filed(const nw_message_t *message, unsigned pattern)
{
    return (nw_p2p()->matching.filed_patterns >> pattern & 1) && fits(message->envelope, pattern);
}

static void file_under(nw_message_t *message, unsigned pattern)
{
    if (is_filed(message, pattern))
        nw_table_append(&nw_p2p()->matching.unexpected, &message->entries[pattern],
                        key_of(message->envelope, pattern));
}

static size_t *count_for(uint64_t key)
{
    const uint32_t hash = (uint32_t)(key & NW_CONTEXT_MAX) * UINT32_C(0x9e3779b9);
    return &nw_p2p()->matching.arrivals_by_context[hash >> (32 - NW_CONTEXT_HASH_BITS)];
}

bool nw_unexpected_may_exist(uint64_t key)
{
    return *count_for(key) > 0;
}

void nw_unexpected_add(nw_message_t *message)
{
    ++*count_for(message->envelope.context);
    nw_list_append(&nw_p2p()->matching.arrivals, &message->link);
    message->is_filed = false;
}

void nw_unexpected_remove(nw_message_t *message)
{
    --*count_for(message->envelope.context);
    nw_list_remove(&message->link);
    for (unsigned pattern = 0; message->is_filed && pattern < NW_PATTERNS; pattern++)
        if (is_filed(message, pattern))
            nw_table_remove(&nw_p2p()->matching.unexpected, &message->entries[pattern]);
}

/* Those that are not filed are the latest. */
static void file_messages(void)
{
    nw_list_t *const arrivals = &nw_p2p()->matching.arrivals;
    nw_list_t *link = arrivals;
    while (link->previous != arrivals && !message_of(link->previous)->is_filed)
        link = link->previous;
    for (; link != arrivals; link = link->next) {
        message_of(link)->is_filed = true;
        for (unsigned pattern = 0; pattern < NW_PATTERNS; pattern++)
            file_under(message_of(link), pattern);
    }
}

static void start_filing_under(unsigned pattern)
{
    nw_p2p()->matching.filed_patterns |= 1U << pattern;
    NW_LIST_FOR_EACH(link, &nw_p2p()->matching.arrivals)
        file_under(message_of(link), pattern);
}

NW_OUT_OF_LINE nw_message_t *nw_unexpected_search(nw_envelope_t wanted)
{
    const unsigned pattern = nw_pattern_of(wanted);
    file_messages();
    if (NW_UNLIKELY(!(nw_p2p()->matching.filed_patterns >> pattern & 1)))
        start_filing_under(pattern);
    nw_table_entry_t *entry = nw_table_oldest(&nw_p2p()->matching.unexpected, wanted);
    return entry ? NW_CONTAINER_OF(entry - pattern, nw_message_t, entries) : NULL;
}

NW_OUT_OF_LINE nw_message_t *nw_unexpected_scan(nw_envelope_t wanted)
{
    unsigned scanned = 0;
    NW_LIST_FOR_EACH(link, &nw_p2p()->matching.arrivals) {
        if (nw_envelope_fits(message_of(link)->envelope, wanted))
            return message_of(link);
        if (++scanned == MOST_SCANNED || message_of(link)->is_filed)
            return nw_unexpected_search(wanted);
    }
    return NULL;
}
