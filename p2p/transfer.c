/* Whatever the strategy, a failed read or write falls back to staging, and a sender that stays
 * away is not waited for: the receiver pulls what is missing. */
#include "p2p/transfer.h"

#include "base/clock.h"
#include "base/topology.h"
#include "p2p/fetch.h"
#include "p2p/replies.h"

enum {
    /* A sender that comes back finds most of the work still there for it. */
    TAKEOVER_PIECE = 256 << 10,
    BOUNCE_SIZE = 64 << 10,
    PAGE = 4 << 10,
};

static const uint64_t patience = 50 * NW_MICROSECOND;

static nw_message_t *first_of(const nw_list_t *transfers)
{
    return nw_list_is_empty(transfers) ? NULL
                                       : NW_CONTAINER_OF(transfers->next, nw_message_t, link);
}

static void end(nw_message_t *message)
{
    nw_list_remove(&message->link);
    nw_request_complete(message->transfer.request);
    if (!message->transfer.owes_done)
        message->offer.token = 0;
    nw_message_finish(message);
}

/* Transfers overlap, so each is charged only from the end of the one before. */
static void succeed(nw_message_t *message)
{
    const nw_transfer_t *transfer = &message->transfer;
    nw_peer_t *peer = message->peer;
    const uint64_t start = nw_max_size(transfer->start, peer->transfers.last_end);
    const uint64_t now = nw_clock_now();
    const nw_choice_t choice = transfer->choice;
    const size_t size = transfer->size;
    end(message);
    peer->transfers.last_end = now;
    nw_tuner_record(choice, size, now - start);
    nw_job.stats.transfers[choice.strategy]++;
}

static void ask(nw_message_t *message)
{
    nw_transfers_t *transfers = &message->peer->transfers;
    message->transfer.serial = transfers->next_serial++;
    message->transfer.owes_done = message->offer.address != 0;
    if (nw_list_is_empty(&transfers->staged))
        transfers->silent_since = 0;
    nw_list_move(&transfers->staged, &message->link);
    nw_reply(message, NW_FRAME_ASK);
}

static void fall_back_to_staging(nw_message_t *message)
{
    message->offer.address = 0;
    message->transfer.pulled_from = message->transfer.size;
    message->transfer.choice = (nw_choice_t){.strategy = NW_STRATEGY_CACHED};
    ask(message);
}

static void *map(nw_btl_endpoint_t *endpoint, uint64_t address, size_t size)
{
    return endpoint->ops->map ? endpoint->ops->map(endpoint, address, size) : NULL;
}

static bool pull(const nw_message_t *message, size_t from, size_t to)
{
    nw_btl_endpoint_t *endpoint = message->peer->endpoint;
    nw_cursor_t *data = &message->transfer.request->data;
    const uint64_t address = message->offer.address;
    if (nw_cursor_is_contiguous(data))
        return endpoint->ops->read(endpoint, (char *)data->layout.base + from, address + from,
                                   to - from);
    const void *mapped = map(endpoint, address + from, to - from);
    if (mapped) {
        nw_cursor_unpack(data, from, mapped, to - from);
        return true;
    }
    static char bounce[BOUNCE_SIZE];
    for (size_t offset = from; offset < to; offset += sizeof bounce) {
        const size_t size = nw_min_size(sizeof bounce, to - offset);
        if (!endpoint->ops->read(endpoint, bounce, address + offset, size))
            return false;
        nw_cursor_unpack(data, offset, bounce, size);
    }
    return true;
}

/* Ends a direct transfer of which only [from, to) is missing. */
static void pull_rest(nw_message_t *message, size_t from, size_t to)
{
    if (pull(message, from, to))
        succeed(message);
    else
        fall_back_to_staging(message);
}

/* Each rank of a pair takes the same half in both directions, so that data which is passed back
 * stays in one cache. */
static void share_out(nw_message_t *message, nw_reach_t reach)
{
    nw_transfer_t *transfer = &message->transfer;
    const size_t middle = transfer->size / 2 / PAGE * PAGE;
    transfer->lent_to = transfer->size;
    if (reach == NW_REACH_MAPPED_TARGET)
        return;
    if (message->peer->rank < nw_job.rank && middle > 0)
        transfer->lent_to = middle;
    else
        transfer->lent_from = middle;
}

static bool is_all_lent(const nw_transfer_t *transfer)
{
    return transfer->lent_to - transfer->lent_from == transfer->size;
}

static bool offer_share(const nw_message_t *message)
{
    const nw_transfer_t *transfer = &message->transfer;
    nw_peer_t *peer = message->peer;
    const nw_split_t split = {
        .ticket = peer->transfers.ticket + 1,
        .address = (uintptr_t)transfer->request->data.layout.base + transfer->lent_from,
        .offset = transfer->lent_from,
        .size = transfer->lent_to - transfer->lent_from,
        .is_whole = is_all_lent(transfer),
    };
    if (!nw_peer_send_short(peer, nw_header_of_value(NW_FRAME_SPLIT, 0, message->offer.token),
                            &split, sizeof split))
        return false;
    peer->transfers.ticket++;
    return true;
}

static void end_split(nw_peer_t *peer, bool has_written)
{
    nw_message_t *message = first_of(&peer->transfers.direct);
    const nw_transfer_t *transfer = &message->transfer;
    peer->transfers.awaits_wrote = false;
    peer->transfers.unclaimed_since = 0;
    if (!transfer->has_own_share)
        fall_back_to_staging(message);
    else if (has_written)
        succeed(message);
    else
        pull_rest(message, transfer->lent_from, transfer->lent_to);
}

/* Once the sender has claimed its share, the buffer is in use until its WROTE comes. */
static void take_back_share(nw_peer_t *peer)
{
    peer->transfers.unclaimed_since = 0;
    if (peer->endpoint->ops->claim(peer->endpoint, true, peer->transfers.ticket))
        end_split(peer, false);
}

static void run_split(nw_message_t *message)
{
    nw_transfer_t *transfer = &message->transfer;
    nw_peer_t *peer = message->peer;
    peer->transfers.awaits_wrote = true;
    if (is_all_lent(transfer)) {
        transfer->has_own_share = true;
        peer->transfers.unclaimed_since = nw_clock_now();
        return;
    }
    transfer->has_own_share = transfer->lent_from > 0
                                  ? pull(message, 0, transfer->lent_from)
                                  : pull(message, transfer->lent_to, transfer->size);
    take_back_share(peer);
}

void nw_transfer_on_wrote(nw_peer_t *peer, bool has_written)
{
    if (!has_written && is_all_lent(&first_of(&peer->transfers.direct)->transfer))
        peer->transfers.cannot_map = true;
    end_split(peer, has_written);
}

static void run_direct(nw_message_t *message)
{
    if (message->transfer.choice.strategy == NW_STRATEGY_SPLIT && offer_share(message))
        run_split(message);
    else
        pull_rest(message, 0, message->transfer.size);
}

static nw_message_t *first_to_take_over(const nw_transfers_t *transfers)
{
    NW_LIST_FOR_EACH(link, &transfers->staged) {
        nw_message_t *message = NW_CONTAINER_OF(link, nw_message_t, link);
        if (message->offer.address != 0)
            return message;
    }
    return NULL;
}

static bool has_lost_patience(nw_transfers_t *transfers)
{
    if (transfers->has_just_heard) {
        transfers->has_just_heard = false; /* and needs no clock */
        return false;
    }
    const uint64_t now = nw_clock_now();
    if (transfers->silent_since == 0)
        transfers->silent_since = now;
    return now - transfers->silent_since > patience;
}

static void take_over(nw_message_t *message)
{
    nw_transfer_t *transfer = &message->transfer;
    const size_t missing = transfer->pulled_from - transfer->staged;
    const size_t from = transfer->pulled_from - nw_min_size(missing, TAKEOVER_PIECE);
    if (!pull(message, from, transfer->pulled_from)) {
        message->offer.address = 0;
        return;
    }
    transfer->pulled_from = from;
    if (from == transfer->staged)
        succeed(message);
}

static bool run(nw_task_t *task)
{
    nw_transfers_t *transfers = NW_CONTAINER_OF(task, nw_transfers_t, task);
    nw_message_t *direct = first_of(&transfers->direct);
    if (direct && !transfers->awaits_wrote) {
        run_direct(direct);
        return true;
    }
    if (transfers->unclaimed_since != 0 && nw_clock_now() - transfers->unclaimed_since > patience) {
        take_back_share(NW_CONTAINER_OF(transfers, nw_peer_t, transfers));
        return true;
    }
    nw_message_t *staged = first_to_take_over(transfers);
    if (staged && has_lost_patience(transfers)) {
        take_over(staged);
        return true;
    }
    if (!direct && !staged)
        nw_job_retire(task);
    return false;
}

static bool prepare_sleep(nw_task_t *task)
{
    const nw_transfers_t *transfers = NW_CONTAINER_OF(task, nw_transfers_t, task);
    return (nw_list_is_empty(&transfers->direct) || transfers->awaits_wrote) &&
           transfers->unclaimed_since == 0 && !first_to_take_over(transfers);
}

void nw_transfers_init(nw_transfers_t *transfers)
{
    *transfers = (nw_transfers_t){
        .task = {NW_LIST_INIT(transfers->task.link), run, prepare_sleep},
        .staged = NW_LIST_INIT(transfers->staged),
        .direct = NW_LIST_INIT(transfers->direct),
        .fetched = NW_LIST_INIT(transfers->fetched),
        .next_serial = UINT32_MAX - 1, /* so that every run crosses the wrap */
    };
}

/* Clears the offer's address if it is of no use. */
static nw_reach_t find_reach(nw_message_t *message)
{
    const nw_peer_t *peer = message->peer;
    const nw_cursor_t *data = &message->transfer.request->data;
    const size_t size = message->transfer.size;
    const uint64_t address = message->offer.address;
    if (address != 0 && (nw_tuner_allows(NW_STRATEGY_PULL) || nw_tuner_allows(NW_STRATEGY_SPLIT))) {
        const bool is_contiguous = nw_cursor_is_contiguous(data);
        const bool is_target_mapped =
            is_contiguous && peer->endpoint->ops->map && !peer->transfers.cannot_map &&
            map(nw_peers[nw_job.rank]->endpoint, (uintptr_t)data->layout.base, size);
        if (map(peer->endpoint, address, size))
            return is_target_mapped ? NW_REACH_MAPPED_BOTH : NW_REACH_MAPPED_SOURCE;
        if (is_target_mapped)
            return NW_REACH_MAPPED_TARGET;
        if (peer->endpoint->ops->can_access(peer->endpoint))
            return is_contiguous ? NW_REACH_DIRECT : NW_REACH_STAGING;
    }
    message->offer.address = 0;
    return NW_REACH_STAGING;
}

/* On a crowded CPU the sender is probably not running, so it is better not needed. */
static nw_choice_t choose(const nw_message_t *message, nw_reach_t reach)
{
    nw_peer_t *peer = message->peer;
    const nw_transfer_t *transfer = &message->transfer;
    if (peer->endpoint->transport != NW_TRANSPORT_SM)
        return (nw_choice_t){.strategy = NW_STRATEGY_CACHED};
    const bool has_address = message->offer.address != 0;
    if (has_address && (peer->rank == nw_job.rank || nw_backoff_has_met_crowd(transfer->start)) &&
        nw_tuner_allows(NW_STRATEGY_PULL))
        return (nw_choice_t){.strategy = NW_STRATEGY_PULL};
    return nw_tuner_choose(&peer->tuner, peer->endpoint, transfer->size, reach,
                           !nw_transfers_are_done(&peer->transfers));
}

void nw_transfer_on_fetched(nw_message_t *message, bool has_worked)
{
    (has_worked ? end : fall_back_to_staging)(message);
}

void nw_transfer_start(nw_message_t *message, nw_request_t *request)
{
    nw_peer_t *peer = message->peer;
    const size_t size = nw_min_size(message->offer.size, request->data.layout.size);
    nw_transfer_t *transfer = &message->transfer;
    *transfer = (nw_transfer_t){
        .request = request,
        .size = size,
        .pulled_from = size,
        .owes_done = true,
        .fills_cache = nw_topology_fills_cache(size),
        .start = nw_clock_now(),
    };
    if (size == 0) {
        end(message);
        return;
    }
    if (message->has_key && nw_fetch_start(message))
        return;
    const nw_reach_t reach = find_reach(message);
    transfer->choice = choose(message, reach);
    share_out(message, reach);
    if (message->offer.address != 0)
        nw_job_schedule(&peer->transfers.task);
    if (transfer->choice.strategy >= NW_STRATEGY_PULL)
        nw_list_append(&peer->transfers.direct, &message->link);
    else
        ask(message);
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

void nw_transfer_on_data(nw_peer_t *peer, nw_btl_header_t header, const void *bytes, size_t size)
{
    peer->transfers.silent_since = 0;
    peer->transfers.has_just_heard = true;
    nw_message_t *message = find_staged(&peer->transfers, nw_header_serial(header));
    if (!message)
        return;
    nw_transfer_t *transfer = &message->transfer;
    nw_cursor_t *data = &transfer->request->data;
    if (transfer->fills_cache && nw_cursor_is_contiguous(data))
        nw_copy_kernel->streaming((char *)data->layout.base + nw_header_value(header), bytes, size);
    else
        nw_cursor_store(data, nw_header_value(header), bytes, size);
    nw_tuner_follow(&peer->tuner, peer->endpoint, transfer->size, transfer->staged,
                    transfer->staged + size);
    transfer->staged += size;
    if (transfer->staged >= transfer->pulled_from)
        succeed(message);
}

static void fail_all(nw_list_t *transfers)
{
    NW_LIST_FOR_EACH(link, transfers) {
        nw_message_t *message = NW_CONTAINER_OF(link, nw_message_t, link);
        message->transfer.request->status.result = NW_ERR_PEER_GONE;
        end(message);
    }
}

void nw_transfers_abandon(nw_peer_t *peer)
{
    fail_all(&peer->transfers.direct);
    fail_all(&peer->transfers.staged);
    peer->transfers.unclaimed_since = 0;
    peer->transfers.awaits_wrote = false;
}
