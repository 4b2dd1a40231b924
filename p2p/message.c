#include "p2p/message.h"

#include "base/error.h"
#include "p2p/buffering.h"
#include "p2p/context.h"
#include "p2p/deadlock.h"
#include "p2p/fetch.h"
#include "p2p/flow.h"
#include "p2p/match.h"
#include "p2p/replies.h"
#include "p2p/transfer.h"

#include <stdlib.h>

static nw_list_t set_aside = NW_LIST_INIT(set_aside);
static bool is_refusing;

static void release_hold(nw_message_t *message)
{
    nw_flow_release(message->held);
    message->held = 0;
}

void nw_message_finish(nw_message_t *message)
{
    nw_peer_t *peer = message->peer;
    if (peer->incoming.message == message)
        peer->incoming.message = NULL;
    release_hold(message);
    if (NW_UNLIKELY(message->buffer))
        nw_buffer_release(message->buffer, NULL);
    if (message->offer.token != 0 && !(peer->obstacles & NW_PEER_IS_GONE)) {
        nw_reply(message, NW_FRAME_DONE);
        return;
    }
    nw_list_remove(&message->reply_link);
    free(message);
}

static void accept_pushed(nw_message_t *message, nw_request_t *request)
{
    nw_incoming_t *incoming = &message->peer->incoming;
    const bool is_whole = incoming->message != message;
    nw_cursor_store(&request->data, 0, message->payload,
                    is_whole ? message->offer.size : incoming->arrived);
    if (is_whole)
        nw_request_complete(request);
    else
        incoming->request = request;
    nw_message_finish(message);
}

void nw_message_accept(nw_message_t *message, nw_request_t *request)
{
    message->senders_result = NW_OK;
    nw_list_remove(&message->reply_link);
    nw_request_note_match(request, message->peer, message->envelope, message->offer.size);
    if (message->offer.is_pushed) {
        accept_pushed(message, request);
    } else if (message->buffer) {
        nw_buffer_release(message->buffer, request);
        message->buffer = NULL;
        nw_message_finish(message);
    } else if (message->peer->obstacles & NW_PEER_IS_GONE) {
        nw_request_fail(request, NW_ERR_PEER_GONE);
        nw_message_finish(message);
    } else {
        nw_transfer_start(message, request);
    }
}

nw_message_t *nw_message_new(nw_peer_t *peer, nw_envelope_t envelope, const nw_offer_t *offer,
                             size_t room)
{
    nw_message_t *message = malloc(sizeof *message + room);
    if (!message) {
        static bool has_warned;
        if (!has_warned)
            nw_warn("rank %d has no memory for a message from rank %d, and waits for some; lower "
                    "NEARWIRE_UNEXPECTED_LIMIT or raise the memory limit",
                    nw_job.rank, peer->number);
        has_warned = true;
        return NULL;
    }
    message->envelope = envelope;
    message->peer = peer;
    message->offer = *offer;
    message->held = 0;
    message->buffer = NULL;
    /* An eager message that is dropped is no error for its sender either. */
    message->senders_result = offer->is_withheld ? NW_OK : NW_ERR_PEER_GONE;
    message->has_key = false;
    nw_list_init(&message->link);
    nw_list_init(&message->reply_link);
    return message;
}

NW_OUT_OF_LINE bool nw_message_take_offer(nw_peer_t *peer, nw_envelope_t envelope,
                                          const nw_offer_t *offer, const nw_rdma_key_t *key)
{
    nw_request_t *request = nw_posted_find(envelope);
    const bool is_kept = !request && !is_refusing && nw_context_expects(envelope);
    const size_t room = is_kept && offer->is_pushed ? offer->size : 0;
    nw_message_t *message = nw_message_new(peer, envelope, offer, key ? sizeof(nw_fetch_t) : room);
    if (!message)
        return false;
    if (key)
        nw_fetch_keep_key(message, key);
    if (offer->is_pushed)
        peer->incoming =
            (nw_incoming_t){.message = offer->size > 0 ? message : NULL, .size = offer->size};
    if (request) {
        nw_posted_remove(request);
        nw_message_accept(message, request);
    } else if (is_kept) {
        nw_unexpected_add(message);
        message->held = offer->is_pushed ? sizeof *message + room : 0;
        nw_flow_hold(peer, message->held);
        if (NW_UNLIKELY(offer->is_withheld))
            nw_deadlock_watch(message);
    } else {
        nw_message_finish(message);
    }
    return true;
}

void nw_message_set_aside(nw_message_t *message)
{
    nw_unexpected_remove(message);
    nw_list_append(&set_aside, &message->link);
}

void nw_message_cancel(nw_envelope_t envelope, uint64_t token)
{
    nw_message_t *const oldest = nw_unexpected_find(envelope);
    nw_message_t *message = oldest;
    while (message && message->offer.token != token) {
        message =
            NW_CONTAINER_OF(message->entries[0].same_key.next, nw_message_t, entries[0].same_key);
        if (message == oldest)
            return;
    }
    if (!message)
        return;
    message->senders_result = NW_ERR_CANCELLED;
    nw_unexpected_remove(message);
    nw_message_finish(message);
}

void nw_messages_drop(uint64_t context, int tag)
{
    NW_LIST_FOR_EACH(link, &nw_matching.arrivals) {
        nw_message_t *message = NW_CONTAINER_OF(link, nw_message_t, link);
        if (message->envelope.context == context &&
            (tag == NW_ANY_TAG || message->envelope.tag == tag)) {
            nw_unexpected_remove(message);
            nw_message_finish(message);
        }
    }
}

void nw_messages_refuse(void)
{
    is_refusing = true;
    NW_LIST_FOR_EACH(link, &nw_matching.arrivals)
        nw_message_set_aside(NW_CONTAINER_OF(link, nw_message_t, link));
    NW_LIST_FOR_EACH(link, &set_aside) {
        nw_list_remove(link);
        nw_message_finish(NW_CONTAINER_OF(link, nw_message_t, link));
    }
}
