/* Copies a fragment into the staging area, by the method that its class's chooser gives. */
#include "base/clock.h"
#include "base/topology.h"
#include "sm_btl/state.h"

enum {
    /* A shorter copy takes little longer than its first miss, so its time says little. */
    SMALLEST_TIMED = 4 << 10,
    LARGEST_SHORT_MESSAGE = 32 << 10,
    BOUNCE_SIZE = 8 << 10,
};

/* Memory is never the shorter way for lines that are in the sender's cache already. */
static nw_sm_method_t first_guess(nw_sm_band_t band, bool is_far, nw_copy_way_t known)
{
    if (known == NW_COPY_BY_STRING &&
        (is_far || (band != NW_SM_PACKED && band != NW_SM_PACKED_MIGRATING)))
        return NW_SM_STRINGS;
    return known == NW_COPY_BY_STREAMING && is_far && band < NW_SM_SHORT_MIGRATING ? NW_SM_STREAMING
                                                                                   : NW_SM_VECTORS;
}

void nw_sm_choosers_init(nw_sm_t *sm)
{
    const nw_copy_way_t known = nw_copy_way_between_caches();
    for (unsigned i = 0; i < NW_SM_CLASSES; i++)
        nw_sm_chooser_init(&sm->choosers[i], first_guess(i / 2, i % 2, known));
}

/* Interleaved streams read fastest from a distant cache. But they leave the lines slower for their
 * sender to write again, which the samples do not show. A migrating buffer is next written by its
 * reader, and a message in memory gains more than that. */
static unsigned allowed_methods(const nw_sm_t *sm, bool may_interleave)
{
    unsigned strategies = 0;
    for (size_t i = 0; i < sm->strategies->count; i++)
        strategies |= 1U << sm->strategies->order[i];
    unsigned allowed = 0;
    for (nw_sm_method_t method = 0; method < NW_SM_METHODS; method++)
        allowed |= (strategies >> nw_sm_methods[method].strategy & 1) << method;
    if (!may_interleave)
        allowed &= ~(1U << NW_SM_VECTORS_THEN_INTERLEAVED);
    return allowed ? allowed : 1U << NW_SM_VECTORS;
}

/* On a short fragment, the fence after streaming stores would cost most of the time, except on CPUs
 * whose caches are slower to reach than their memory. */
static nw_sm_method_t best_for(const nw_sm_chooser_t *chooser, unsigned allowed, size_t size)
{
    const unsigned rest = allowed & ~(1U << NW_SM_STREAMING | 1U << NW_SM_STREAMING_THEN_STRING);
    const bool may_stream =
        size >= SMALLEST_TIMED ||
        (size >= NW_SM_SMALLEST_CHOSEN && nw_copy_way_between_caches() == NW_COPY_BY_STREAMING);
    return nw_sm_chooser_best(chooser, may_stream || !rest ? allowed : rest);
}

/* A program that sends this much has at least as much to receive, and the data that both come from
 * and go to. */
static bool is_in_memory(const nw_btl_payload_t *payload)
{
    return payload->size > LARGEST_SHORT_MESSAGE && nw_topology_fills_cache(4 * payload->size);
}

static nw_sm_band_t band_of(const nw_btl_payload_t *payload, bool is_migrating)
{
    if (payload->pack)
        return is_migrating ? NW_SM_PACKED_MIGRATING : NW_SM_PACKED;
    if (payload->size <= LARGEST_SHORT_MESSAGE)
        return is_migrating ? NW_SM_SHORT_MIGRATING : NW_SM_SHORT;
    if (is_migrating)
        return NW_SM_LONG_MIGRATING;
    return is_in_memory(payload) ? NW_SM_UNCACHED : NW_SM_LONG;
}

static unsigned class_of(nw_sm_endpoint_t *to, const nw_btl_payload_t *payload, size_t size,
                         bool is_migrating)
{
    return 2 * band_of(payload, is_migrating) + nw_sm_is_far(&to->base, size);
}

/* Pack functions use ordinary stores, so they fill a bounce buffer that stays in the L1 cache. */
NW_OUT_OF_LINE static void pack_and_copy(nw_copy_way_t way, char *to,
                                         const nw_btl_payload_t *payload, size_t size)
{
    alignas(NW_CACHE_LINE) char bounce[BOUNCE_SIZE];
    for (size_t done = 0; done < size; done += sizeof bounce) {
        const size_t piece = nw_min_size(sizeof bounce, size - done);
        payload->pack(payload->source, payload->offset + done, bounce, piece);
        nw_copy_by(way, to + done, bounce, piece);
    }
}

static void copy_in(nw_sm_method_t method, void *to, const nw_btl_payload_t *payload, size_t size)
{
    const nw_copy_way_t way = nw_sm_methods[method].in;
    if (payload->pack && way == NW_COPY_BY_VECTORS)
        payload->pack(payload->source, payload->offset, to, size);
    else if (payload->pack)
        pack_and_copy(way, to, payload, size);
    else
        nw_copy_by(way == NW_COPY_BY_VECTORS && is_in_memory(payload) ? NW_COPY_INTERLEAVED : way,
                   to, (const char *)payload->source + payload->offset, size);
}

nw_sm_copy_note_t nw_sm_fill(nw_sm_endpoint_t *to, void *fragment, const nw_btl_payload_t *payload,
                             size_t size, bool is_migrating)
{
    nw_sm_t *const sm = to->sm;
    const unsigned class = class_of(to, payload, size, is_migrating);
    nw_sm_chooser_t *const chooser = &sm->choosers[class];
    const bool counts = size >= SMALLEST_TIMED;
    const unsigned allowed = allowed_methods(sm, is_migrating || class / 2 == NW_SM_UNCACHED);
    const nw_sm_method_t method =
        counts ? nw_sm_choose(chooser, allowed, size, sm->part->copies_out[class])
               : best_for(chooser, allowed, size);
    const bool is_timed = counts && chooser->phase == NW_SM_SAMPLING;
    const uint64_t start = is_timed ? nw_clock_now() : 0;
    copy_in(method, fragment, payload, size);
    if (is_timed) {
        /* The clock does not wait for stores. Intel's CPUs hide 6 KiB of streaming ones from it. */
        atomic_thread_fence(memory_order_seq_cst);
        chooser->copies_in[method] += nw_sm_timing(nw_clock_now() - start, size);
    }
    if (counts)
        to->last_method = method;
    return (nw_sm_copy_note_t){(uint8_t)method, (uint8_t) class, is_timed};
}

void nw_sm_copy_for(nw_btl_endpoint_t *reader, void *to, void *from, size_t size)
{
    nw_sm_endpoint_t *const peer = nw_sm_endpoint_of(reader);
    const nw_btl_payload_t payload = {.source = from, .size = size};
    const nw_sm_chooser_t *const chooser =
        &peer->sm->choosers[class_of(peer, &payload, size, false)];
    copy_in(size < NW_SM_SMALLEST_CHOSEN
                ? NW_SM_VECTORS
                : best_for(chooser, allowed_methods(peer->sm, false), size),
            to, &payload, size);
}
