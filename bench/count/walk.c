#include "bench/count/walk.h"

#include "coll/algorithms/algorithms.h"

#include <stdlib.h>
#include <string.h>

/* A send or a receive that its rank has yet to wait for. */
typedef struct transfer {
    struct transfer *next_of_rank;
    struct transfer *next_of_pair;
    struct transfer *partner; /* from the match until either is over */
    nw_span_t span;
    bool is_send;
    bool is_matched;

    /* The message. A receive gets these from its send. */
    size_t size;
    size_t chain;
    size_t serial;
    char *bytes;
} transfer_t;

typedef struct queue {
    transfer_t *first;
    transfer_t *last;
} queue_t;

typedef struct player {
    nw_schedule_t schedule;
    nw_algorithm_fn *algorithm;
    size_t next_step;
    size_t scratch_capacity;
    queue_t sends;
    queue_t receives;
    nw_layout_t operand; /* where a reducing step receives */
    bool is_taking_in;
    bool is_done;
    size_t chain;
    size_t serial;
    size_t touched;
} player_t;

typedef struct walker {
    const machine_t *machine;
    bool has_bytes;
    player_t *players;
    queue_t *pairs;    /* by sender and receiver: unmatched sends, or else unmatched receives */
    size_t copies;     /* made so far */
    size_t *last_copy; /* that has entered, by tier and domain */
    counts_t counts;
} walker_t;

static void require(walker_t *walker, bool condition, const char *failure)
{
    if (!condition && !walker->counts.failure)
        walker->counts.failure = failure;
}

static void touch(player_t *player, size_t size)
{
    player->touched += size;
    player->serial += size;
}

static char *duplicate(const char *bytes, size_t size)
{
    return memcpy(or_abort(malloc(size)), bytes, size);
}

/* A rank may receive again what it is sending, since that changes nothing. */
static void spoil(char *room, const char *message, size_t size)
{
    for (size_t i = 0; i < size; i++)
        room[i] = (char)(room[i] == message[i] ? room[i] : ~message[i]);
}

static void match(transfer_t *send, transfer_t *receive)
{
    send->is_matched = receive->is_matched = true;
    receive->size = send->size;
    receive->chain = send->chain;
    receive->serial = send->serial;
    receive->bytes = send->bytes ? duplicate(send->bytes, send->size) : NULL;
    send->partner = receive;
    receive->partner = send;
    if (send->bytes && send->size <= receive->span.size)
        spoil(nw_address_of(receive->span), send->bytes, send->size);
}

static void post(walker_t *walker, int from, int to, transfer_t value)
{
    transfer_t *transfer = or_abort(malloc(sizeof *transfer));
    *transfer = value;
    queue_t *own = value.is_send ? &walker->players[from].sends : &walker->players[to].receives;
    *(own->first ? &own->last->next_of_rank : &own->first) = transfer;
    own->last = transfer;

    queue_t *pair = &walker->pairs[(size_t)from * (size_t)walker->machine->ranks + (size_t)to];
    transfer_t *other = pair->first;
    if (other && other->is_send != value.is_send) {
        pair->first = other->next_of_pair;
        match(value.is_send ? transfer : other, value.is_send ? other : transfer);
    } else {
        *(other ? &pair->last->next_of_pair : &pair->first) = transfer;
        pair->last = transfer;
    }
}

static void count_crossings(walker_t *walker, int from, int to, size_t size)
{
    const machine_t *machine = walker->machine;
    const bool is_remote = machine->locations[from].node != machine->locations[to].node;
    for (tier_t tier = TIER_NODE; tier < TIER_CORE; tier++) {
        const int domain = machine_domain(machine, to, tier);
        size_t *last = &walker->last_copy[(size_t)domain * TIER_CORE + tier];
        if (domain != machine_domain(machine, from, tier) && (is_remote || *last != walker->copies))
            walker->counts.entering[tier] += size;
        *last = walker->copies;
    }
    if (from != to)
        walker->counts.lines += 1 + nw_round_up(size, NW_CACHE_LINE) / NW_CACHE_LINE;
}

static bool continues_run(const player_t *player, const nw_step_t *step)
{
    return step->kind == NW_STEP_SHARE && player->next_step > 0 && step[-1].kind == NW_STEP_SHARE &&
           nw_is_same_place(step[-1].from, step->from) && step[-1].from.size == step->from.size;
}

static void send_span(walker_t *walker, player_t *player, const nw_step_t *step)
{
    const int rank = player->schedule.hierarchy->rank;
    const size_t size = step->from.size;
    if (!continues_run(player, step)) {
        walker->copies++;
        touch(player, size);
    }
    count_crossings(walker, rank, step->peer, size);
    char *bytes = walker->has_bytes && size > 0 ? duplicate(nw_address_of(step->from), size) : NULL;
    post(walker, rank, step->peer,
         (transfer_t){.span = step->from,
                      .is_send = true,
                      .size = size,
                      .chain = player->chain + 1,
                      .serial = player->serial,
                      .bytes = bytes});
}

static void receive(walker_t *walker, const player_t *player, int from, nw_span_t to)
{
    post(walker, from, player->schedule.hierarchy->rank, (transfer_t){.span = to});
}

static void finish_receive(walker_t *walker, player_t *player, const transfer_t *transfer)
{
    const size_t room = transfer->span.size;
    const bool may_be_short = player->schedule.call->kind == NW_COLL_BCAST;
    require(walker, transfer->size == room || (may_be_short && transfer->size < room),
            "a message of another size than was due");
    if (transfer->bytes && transfer->size <= room)
        memcpy(nw_address_of(transfer->span), transfer->bytes, transfer->size);
    player->schedule.stage.received = transfer->size;
    player->chain = nw_max_size(player->chain, transfer->chain);
    player->serial = nw_max_size(player->serial, transfer->serial);
    touch(player, transfer->size);
}

static void drop_first(queue_t *queue)
{
    transfer_t *transfer = queue->first;
    queue->first = transfer->next_of_rank;
    free(transfer->bytes);
    free(transfer);
}

/* The last moment at which the transport could have read the message. */
static void part(walker_t *walker, const transfer_t *transfer)
{
    const transfer_t *send = transfer->is_send ? transfer : transfer->partner;
    require(walker, !send->bytes || memcmp(send->bytes, nw_address_of(send->span), send->size) == 0,
            "bytes changed while they were being sent");
    transfer->partner->partner = NULL;
}

/* Returns whether all are over. */
static bool settle(walker_t *walker, player_t *player, queue_t *queue)
{
    while (queue->first && queue->first->is_matched) {
        const transfer_t *transfer = queue->first;
        if (transfer->partner)
            part(walker, transfer);
        if (!transfer->is_send)
            finish_receive(walker, player, transfer);
        drop_first(queue);
    }
    return !queue->first;
}

static bool settle_all(walker_t *walker, player_t *player)
{
    return settle(walker, player, &player->receives) && settle(walker, player, &player->sends);
}

static void combine(walker_t *walker, const player_t *player, nw_span_t left, nw_span_t right,
                    nw_span_t to)
{
    require(walker, left.size == to.size && right.size == to.size && to.size % WORD == 0,
            "operands of different sizes, or of broken elements");
    require(walker, !nw_has_gaps(left) && !nw_has_gaps(right) && !nw_has_gaps(to),
            "an operand with gaps");
    if (!walker->has_bytes || to.size == 0 || walker->counts.failure)
        return;
    char *sum = duplicate(nw_address_of(right), to.size);
    player->schedule.call->reduction.function(NULL, nw_address_of(left), sum, to.size / WORD);
    memcpy(nw_address_of(to), sum, to.size);
    free(sum);
}

static bool reduce_message(walker_t *walker, player_t *player, const nw_step_t *step)
{
    if (!player->is_taking_in) {
        player->operand.size = step->to.size;
        player->operand.base = walker->has_bytes ? new_array(step->to.size, 1) : NULL;
        receive(walker, player, step->peer, nw_whole(&player->operand));
    }
    player->is_taking_in = !settle(walker, player, &player->receives);
    if (player->is_taking_in)
        return false;
    const nw_span_t message = nw_whole(&player->operand);
    const bool is_left = step->kind == NW_STEP_REDUCE_LEFT;
    combine(walker, player, is_left ? message : step->from, is_left ? step->from : message,
            step->to);
    free(player->operand.base);
    player->operand.base = NULL;
    return true;
}

static void copy(walker_t *walker, nw_span_t from, nw_span_t to)
{
    require(walker, from.size == to.size, "a copy between spans of different sizes");
    if (walker->has_bytes && from.size == to.size)
        memmove(nw_address_of(to), nw_address_of(from), to.size);
}

/* Returns false if it must wait. */
static bool take_step(walker_t *walker, player_t *player, const nw_step_t *step)
{
    switch (step->kind) {
    case NW_STEP_SEND:
    case NW_STEP_SHARE:
        send_span(walker, player, step);
        break;
    case NW_STEP_RECEIVE:
        receive(walker, player, step->peer, step->to);
        break;
    case NW_STEP_COPY:
        copy(walker, step->from, step->to);
        touch(player, step->to.size);
        break;
    case NW_STEP_REDUCE:
        combine(walker, player, step->from, step->to, step->to);
        touch(player, step->to.size);
        break;
    case NW_STEP_REDUCE_LEFT:
    case NW_STEP_REDUCE_RIGHT:
        return reduce_message(walker, player, step);
    case NW_STEP_WAIT_RECEIVES:
        return settle(walker, player, &player->receives);
    case NW_STEP_WAIT_ALL:
        return settle_all(walker, player);
    }
    return true;
}

static void plan_round(walker_t *walker, player_t *player)
{
    nw_schedule_t *schedule = &player->schedule;
    nw_schedule_round(schedule, player->algorithm);
    require(walker, !schedule->lacks_memory, "no memory");
    player->next_step = 0;
    if (walker->has_bytes && schedule->scratch.size > player->scratch_capacity) {
        player->scratch_capacity = schedule->scratch.size;
        schedule->scratch.base = or_abort(realloc(schedule->scratch.base, schedule->scratch.size));
    }
}

/* Returns whether it got any further. */
static bool advance(walker_t *walker, player_t *player)
{
    const nw_schedule_t *schedule = &player->schedule;
    bool has_moved = false;
    for (; !player->is_done && !walker->counts.failure; has_moved = true) {
        if (player->next_step < schedule->step_count) {
            const bool was_taking_in = player->is_taking_in;
            if (!take_step(walker, player, &schedule->steps[player->next_step]))
                return has_moved || player->is_taking_in != was_taking_in;
            player->next_step++;
        } else if (!settle_all(walker, player)) {
            break;
        } else if (schedule->stage.is_last) {
            player->is_done = true;
        } else {
            plan_round(walker, player);
        }
    }
    return has_moved;
}

static void retire(walker_t *walker, player_t *player)
{
    counts_t *counts = &walker->counts;
    require(walker, player->is_done, "deadlock");
    counts->chain = nw_max_size(counts->chain, player->chain);
    counts->serial = nw_max_size(counts->serial, player->serial);
    counts->touched = nw_max_size(counts->touched, player->touched);
    counts->rounds = nw_max_size(counts->rounds, player->schedule.stage.rounds);
    while (player->sends.first)
        drop_first(&player->sends);
    while (player->receives.first)
        drop_first(&player->receives);
    free(player->operand.base);
    free(player->schedule.scratch.base);
    nw_schedule_destroy(&player->schedule);
}

counts_t walk(const machine_t *machine, const call_t *calls)
{
    const size_t ranks = (size_t)machine->ranks;
    const nw_reduction_t *reduction = &calls->collective.reduction;
    walker_t walker = {
        .machine = machine,
        .has_bytes = reduction->function != NULL,
        .players = new_array(ranks, sizeof *walker.players),
        .pairs = new_array(ranks * ranks, sizeof *walker.pairs),
        .last_copy = new_array((size_t)machine->cores * TIER_CORE, sizeof *walker.last_copy),
    };
    for (size_t rank = 0; rank < ranks; rank++) {
        nw_schedule_t *schedule = &walker.players[rank].schedule;
        schedule->hierarchy =
            (reduction->keeps_order ? machine->by_rank : machine->by_location)[rank];
        schedule->call = &calls[rank].collective;
        walker.players[rank].algorithm = nw_algorithm_for(schedule->hierarchy, schedule->call);
    }
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (size_t rank = 0; rank < ranks; rank++)
            has_moved |= advance(&walker, &walker.players[rank]);
    }
    for (size_t rank = 0; rank < ranks; rank++)
        retire(&walker, &walker.players[rank]);
    free(walker.players);
    free(walker.pairs);
    free(walker.last_copy);
    return walker.counts;
}

counts_t count_call(const machine_t *machine, const call_spec_t *spec)
{
    call_t *calls = calls_new(spec, machine->ranks);
    const counts_t counts = walk(machine, calls);
    calls_free(calls, machine->ranks);
    return counts;
}
