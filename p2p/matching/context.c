#include "p2p/matching/context.h"

#include <stdlib.h>

static const uint64_t one_communicator = UINT64_C(1) << 32;

static nw_context_t *find(uint64_t key)
{
    nw_table_entry_t *entry =
        nw_table_oldest(&nw_p2p()->contexts, (nw_envelope_t){.context = key & NW_CONTEXT_MAX});
    return entry ? NW_CONTAINER_OF(entry, nw_context_t, entry) : NULL;
}

void nw_contexts_close(void)
{
    for (nw_context_t *context = NULL; (context = nw_p2p()->newest_context); free(context)) {
        nw_p2p()->newest_context = context->older;
        free(context->generations);
    }
    nw_table_destroy(&nw_p2p()->contexts);
}

static bool make_room(nw_context_t *context, size_t peer_count)
{
    if (peer_count <= context->peer_count)
        return true;
    uint8_t *generations = realloc(context->generations, peer_count);
    if (!generations)
        return false;
    memset(generations + context->peer_count, 0, peer_count - context->peer_count);
    context->generations = generations;
    context->peer_count = peer_count;
    return true;
}

nw_context_t *nw_context_use(uint32_t number, int highest_peer)
{
    nw_context_t *context = find(number);
    if (!context && (context = malloc(sizeof *context))) {
        *context = (nw_context_t){.older = nw_p2p()->newest_context, .key = number};
        nw_p2p()->newest_context = context;
        nw_table_append(&nw_p2p()->contexts, &context->entry, (nw_envelope_t){.context = number});
    }
    return context && make_room(context, (size_t)highest_peer + 1) ? context : NULL;
}

void nw_context_retire(nw_context_t *context, nw_peer_t *const *peers, const uint8_t *generations,
                       int count)
{
    context->key += one_communicator;
    context->is_revoked = false;
    for (int i = 0; i < count; i++) {
        context->generations[peers[i]->number] = (uint8_t)((generations[i] + 1) % NW_GENERATIONS);
        peers[i]->last_context = (nw_context_cache_t){0};
    }
}

bool nw_context_expects(nw_envelope_t envelope)
{
    const nw_context_t *context = find(envelope.context);
    return !context || ((envelope.context & ~NW_COLLECTIVE_CONTEXT) == context->key &&
                        !(context->is_revoked && nw_envelope_is_internal(envelope)));
}

NW_OUT_OF_LINE void nw_context_look_up(nw_peer_t *peer, uint64_t wire_context)
{
    const nw_context_t *context = find(wire_context);
    uint64_t key = context ? context->key : wire_context & NW_CONTEXT_MAX;
    if (context && (size_t)peer->number < context->peer_count) {
        const uint64_t age = context->generations[peer->number] - nw_generation_of(wire_context);
        key -= age % NW_GENERATIONS * one_communicator;
    }
    peer->last_context = (nw_context_cache_t){wire_context, key};
}
