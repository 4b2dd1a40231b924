#include "p2p/rendezvous/staged.h"

#include "p2p/core/control.h"
#include "p2p/rendezvous/advice.h"

enum {
    /* A sender that comes back finds most of the work still there for it. */
    TAKEOVER_PIECE = 256 << 10,
    TURNS_WITHOUT_CLOCK = 64,
};

/* The sender has to wait for its turn on a CPU. */
static const uint64_t patience_in_a_crowd = 500 * NW_MICROSECOND;

void nw_staged_start(nw_message_t *message)
{
    nw_transfers_t *transfers = &message->peer->transfers;
    message->transfer.serial = transfers->next_serial++;
    message->owes_fin = message->may_pull || message->advice.wants_time;
    if (nw_list_is_empty(&transfers->staged))
        transfers->silent_since = 0;
    nw_list_move(&transfers->staged, &message->link);
    nw_control_reply(message, NW_AM_CTS);
}

void nw_staged_take_up(nw_message_t *message)
{
    message->may_pull = false;
    message->transfer.pulled_from = message->transfer.size;
    message->transfer.choice = (nw_choice_t){.strategy = NW_STRATEGY_CACHED};
    nw_staged_start(message);
}

/* A serial before the first is that of a transfer which was pulled to its end. */
static nw_message_t *find_staged(const nw_transfers_t *transfers, uint32_t serial)
{
    NW_LIST_FOR_EACH(link, &transfers->staged) {
        nw_message_t *message = NW_CONTAINER_OF(link, nw_message_t, link);
        if ((int32_t)(message->transfer.serial - serial) >= 0)
            return message->transfer.serial == serial ? message : NULL;
    }
    return NULL;
}

/* A message that would fill the cache is stored past it. A string instruction sees to that itself.
 */
static void store(const nw_transfer_t *transfer, const nw_frame_t *frame)
{
    const bool streams = transfer->fills_cache && frame->way != NW_COPY_BY_STRING;
    nw_cursor_store_by(streams ? NW_COPY_BY_STREAMING : frame->way, &transfer->request->data,
                       nw_header_value(frame->header) + frame->offset, frame->payload, frame->size);
}

nw_delivery_t nw_staged_on_data(const nw_frame_t *frame)
{
    nw_peer_t *peer = nw_peer_at(frame->peer);
    peer->transfers.silent_since = 0;
    peer->transfers.silent_turns = 0;
    nw_message_t *message = find_staged(&peer->transfers, nw_header_serial(frame->header));
    if (!message)
        return NW_DELIVERY_TAKEN;
    nw_transfer_t *transfer = &message->transfer;
    const uint64_t start = nw_advice_start_timing(message->advice);
    store(transfer, frame);
    nw_advice_add_time(&message->copy_time, start);
    if (frame->size > NW_BTL_SHORT_MAX)
        transfer->staged_by = frame->strategy;
    transfer->staged += frame->size;
    if (transfer->staged >= transfer->pulled_from)
        nw_transfer_succeed(message);
    return NW_DELIVERY_TAKEN;
}

static nw_message_t *first_to_take_over(const nw_transfers_t *transfers)
{
    NW_LIST_FOR_EACH(link, &transfers->staged) {
        nw_message_t *message = NW_CONTAINER_OF(link, nw_message_t, link);
        if (message->may_pull)
            return message;
    }
    return NULL;
}

static bool has_lost_patience(nw_transfers_t *transfers)
{
    /* Between two fragments, reading the clock would only delay the next. */
    if (transfers->silent_turns < TURNS_WITHOUT_CLOCK) {
        transfers->silent_turns +=
            nw_progress_is_borrowing_time() || nw_backoff_is_crowded() ? TURNS_WITHOUT_CLOCK : 1;
        return false;
    }
    const uint64_t now = nw_clock_now();
    if (transfers->silent_since == 0)
        transfers->silent_since = now;
    return now - transfers->silent_since >
           (nw_backoff_is_crowded() ? patience_in_a_crowd : NW_TRANSFER_PATIENCE);
}

static void take_over(nw_message_t *message)
{
    nw_transfer_t *transfer = &message->transfer;
    const size_t missing = transfer->pulled_from - transfer->staged;
    const size_t from = transfer->pulled_from - nw_min_size(missing, TAKEOVER_PIECE);
    if (!nw_transfer_pull(message, from, transfer->pulled_from)) {
        message->may_pull = false;
        return;
    }
    transfer->pulled_from = from;
    message->advice.wants_time = false; /* it would be neither way's */
    message->copy_time = 0;
    if (from == transfer->staged)
        nw_transfer_succeed(message);
}

bool nw_staged_is_busy(const nw_transfers_t *transfers)
{
    return first_to_take_over(transfers) != NULL;
}

bool nw_staged_advance(nw_transfers_t *transfers)
{
    nw_message_t *message = first_to_take_over(transfers);
    if (!message || !has_lost_patience(transfers))
        return false;
    take_over(message);
    return true;
}
