#include "p2p/matching/unexpected.h"

#include "p2p/core/flow.h"
#include "p2p/matching/context.h"
#include "p2p/matching/match.h"

bool nw_unexpected_is_wanted(nw_envelope_t envelope)
{
    return !nw_p2p()->matching.is_refusing && nw_context_expects(envelope);
}

void nw_unexpected_keep(nw_message_t *message, size_t held)
{
    nw_unexpected_add(message);
    message->held = held;
    nw_flow_hold(message->peer, held);
}

void nw_unexpected_set_aside(nw_message_t *message)
{
    nw_unexpected_remove(message);
    nw_list_append(&nw_p2p()->matching.probed, &message->link);
}

static void discard(nw_message_t *message)
{
    if (message->place == NW_PAYLOAD_BUFFERED)
        nw_buffer_release(message->buffer, NULL);
    nw_message_finish(message);
}

void nw_unexpected_drop(uint64_t key, bool only_internal)
{
    if (!nw_unexpected_may_exist(key))
        return;
    NW_LIST_FOR_EACH(link, &nw_p2p()->matching.arrivals) {
        nw_message_t *message = NW_CONTAINER_OF(link, nw_message_t, link);
        if ((message->envelope.context & ~NW_COLLECTIVE_CONTEXT) == key &&
            (!only_internal || nw_envelope_is_internal(message->envelope))) {
            nw_unexpected_remove(message);
            discard(message);
        }
    }
}

void nw_unexpected_refuse(void)
{
    nw_matching_t *matching = &nw_p2p()->matching;
    matching->is_refusing = true;
    NW_LIST_FOR_EACH(link, &matching->arrivals)
        nw_unexpected_set_aside(NW_CONTAINER_OF(link, nw_message_t, link));
    NW_LIST_FOR_EACH(link, &matching->probed) {
        nw_list_remove(link);
        discard(NW_CONTAINER_OF(link, nw_message_t, link));
    }
}

static nw_message_t *find_by_token(nw_envelope_t envelope, uint64_t token)
{
    nw_message_t *const oldest = nw_unexpected_search(envelope);
    nw_message_t *message = oldest;
    while (message && !(message->owes_fin && message->token == token)) {
        message =
            NW_CONTAINER_OF(message->entries[0].same_key.next, nw_message_t, entries[0].same_key);
        if (message == oldest)
            return NULL;
    }
    return message;
}

nw_delivery_t nw_unexpected_on_cancel(const nw_frame_t *frame)
{
    uint64_t token = 0;
    memcpy(&token, frame->payload, sizeof token);
    nw_message_t *message =
        find_by_token(nw_envelope_from(nw_peer_at(frame->peer), frame->header), token);
    if (message) {
        message->senders_result = NW_ERR_CANCELLED;
        nw_unexpected_remove(message);
        discard(message);
    }
    return NW_DELIVERY_TAKEN;
}
