/* A rank blocks only once it has started all of its sends, and only for a receive that the model
 * says will be served. So a hang is a lost message. */
#include "tests/model/round.h"

#include "tests/model/plan.h"
#include "tests/support/cases.h"
#include "tests/support/shaped.h"

#include <nearwire/p2p.h>

#include <inttypes.h>
#include <stdlib.h>

#define OK(call) CHECK_EQ(call, NW_OK)

typedef struct send {
    int dest;
    const letter_t *letter;
    shaped_t *buffer; /* NULL once it has ended */
    nw_request_t *request;
} send_t;

typedef struct receive {
    int source;
    int tag;
    shaped_t *buffer; /* NULL for a probe that leaves its message */
    nw_request_t *request;
    nw_status_t status; /* once there is no request */
    bool may_be_cancelled;
} receive_t;

typedef struct round {
    mood_t mood;
    uint64_t random;
    uint64_t *events;
    nw_comm_t *comm;
    size_t ranks;
    size_t total; /* of the messages that this rank sends, and of those that it gets */
    stream_t *outgoing;
    stream_t *incoming;
    send_t *sends;
    size_t started;
    receive_t *window; /* a ring, in the order of posting */
    size_t posted;
    size_t judged;
    size_t received;
} round_t;

static size_t below(round_t *round, size_t limit)
{
    return random_below(&round->random, limit);
}

static bool is_odd_one(round_t *round)
{
    return below(round, round->mood.oddity) == 0;
}

static shaped_t *new_buffer(round_t *round, size_t size)
{
    const shape_t shape = is_odd_one(round) ? (shape_t)below(round, SHAPE_COUNT) : CONTIGUOUS;
    return shaped_new(shape, size, random_next(&round->random));
}

/* Sending */

static void start_send(round_t *round)
{
    size_t dest = round->started > 0 ? (size_t)round->sends[round->started - 1].dest : 0;
    if (below(round, round->mood.burst) == 0)
        dest = below(round, round->ranks);
    while (round->outgoing[dest].first == round->mood.count)
        dest = (dest + 1) % round->ranks;
    const letter_t *letter = &round->outgoing[dest].letters[round->outgoing[dest].first++];

    send_t *send = &round->sends[round->started++];
    *send = (send_t){(int)dest, letter, new_buffer(round, letter->size), NULL};
    shaped_fill(send->buffer, letter->seed);
    const nw_layout_t *layout = shaped_layout(send->buffer);
    const unsigned flags = is_odd_one(round) ? NW_SEND_SYNC : 0;
    if (layout->kind == NW_LAYOUT_CONTIGUOUS && !flags)
        OK(nw_isend(round->comm, send->dest, letter->tag, layout->base, layout->size,
                    &send->request));
    else
        OK(nw_isend_layout(round->comm, send->dest, letter->tag, layout, flags, &send->request));
}

static nw_result_t test_send(send_t *send)
{
    bool done = false;
    const nw_result_t result = nw_test(&send->request, &done, NULL);
    if (done && send->buffer) {
        CHECK(shaped_close(send->buffer, send->letter->size, send->letter->seed));
        send->buffer = NULL;
    }
    return result;
}

/* A cancelled letter is sent again, so the plan holds unless the first one also arrives. */
static void cancel_last_send(round_t *round)
{
    send_t *send = &round->sends[round->started - 1];
    nw_cancel(send->request);
    while (!nw_request_is_done(send->request))
        nw_progress();
    const nw_result_t result = test_send(send);
    if (result != NW_ERR_CANCELLED) {
        OK(result);
        return;
    }
    round->outgoing[send->dest].first--;
    round->started--;
    round->events[CANCELLED_SENDS]++;
}

static void send_burst(round_t *round)
{
    if (round->started == round->total)
        return;
    for (size_t left = 1 + below(round, round->mood.burst);
         left > 0 && round->started < round->total; left--) {
        start_send(round);
        if (below(round, 4 * round->mood.oddity) == 0 && round->sends[round->started - 1].request)
            cancel_last_send(round);
    }
}

/* Receiving */

static receive_t *receive_at(const round_t *round, size_t index)
{
    return &round->window[index % round->mood.window];
}

static bool source_matches(const receive_t *receive, int source)
{
    return receive->source == NW_ANY_SOURCE || receive->source == source;
}

/* Exact only for the oldest receive. */
static bool will_be_served(const round_t *round, const receive_t *receive)
{
    for (size_t source = 0; source < round->ranks; source++)
        if (source_matches(receive, (int)source) &&
            earliest_match(&round->incoming[source], receive->tag))
            return true;
    return false;
}

/* Aims at a letter near the front of a stream, though an earlier receive may get it. */
static receive_t aim(round_t *round, size_t *capacity)
{
    size_t source = below(round, round->ranks);
    while (round->incoming[source].first == round->mood.count)
        source = (source + 1) % round->ranks;
    const stream_t *stream = &round->incoming[source];
    const size_t ahead = nw_min_size(stream->count - stream->first, 2 * round->mood.window);
    const letter_t *letter = &stream->letters[stream->first + below(round, ahead)];
    *capacity = is_odd_one(round) ? letter->size : round->mood.largest;
    return (receive_t){.source = is_odd_one(round) ? NW_ANY_SOURCE : (int)source,
                       .tag = is_odd_one(round) ? NW_ANY_TAG : letter->tag};
}

static bool probe(round_t *round, receive_t *receive, bool blocks)
{
    bool found = blocks;
    if (blocks)
        OK(nw_probe(round->comm, receive->source, receive->tag, &receive->status));
    else
        OK(nw_iprobe(round->comm, receive->source, receive->tag, &found, &receive->status));
    return found;
}

static bool probe_and_receive(round_t *round, receive_t *receive, bool blocks)
{
    nw_message_t *message = NULL;
    nw_status_t status;
    OK((blocks ? nw_mprobe : nw_improbe)(round->comm, receive->source, receive->tag, &message,
                                         &status));
    if (!message)
        return false;
    receive->buffer = new_buffer(round, status.size);
    OK(nw_imrecv_layout(message, shaped_layout(receive->buffer), &receive->request));
    return true;
}

static bool start_receive(round_t *round, receive_t *receive, size_t capacity, bool blocks)
{
    receive->buffer = new_buffer(round, capacity);
    const nw_layout_t *layout = shaped_layout(receive->buffer);
    if (layout->kind != NW_LAYOUT_CONTIGUOUS) {
        OK(nw_irecv_layout(round->comm, receive->source, receive->tag, layout, &receive->request));
    } else if (blocks) {
        const nw_result_t result = nw_recv(round->comm, receive->source, receive->tag, layout->base,
                                           capacity, &receive->status);
        CHECK_EQ(result, receive->status.result);
    } else {
        OK(nw_irecv(round->comm, receive->source, receive->tag, layout->base, capacity,
                    &receive->request));
    }
    return true;
}

static void post(round_t *round)
{
    if (round->posted - round->judged == round->mood.window || round->received == round->total)
        return;
    size_t capacity = 0;
    receive_t *receive = receive_at(round, round->posted);
    *receive = aim(round, &capacity);
    const bool blocks = round->started == round->total && round->posted == round->judged &&
                        will_be_served(round, receive);
    if (!is_odd_one(round))
        round->posted += start_receive(round, receive, capacity, blocks);
    else
        round->posted += (below(round, 2) ? probe : probe_and_receive)(round, receive, blocks);
}

static void collect(receive_t *receive, bool waits)
{
    if (!receive->request)
        return;
    bool done = false;
    const nw_result_t result = waits ? nw_wait(&receive->request, &receive->status)
                                     : nw_test(&receive->request, &done, &receive->status);
    CHECK_EQ(result, receive->request ? NW_OK : receive->status.result);
}

/* If a later receive has had a message that fits this one, this one had matched before. */
static void cancel(const round_t *round, size_t index)
{
    receive_t *receive = receive_at(round, index);
    if (!receive->request || receive->may_be_cancelled)
        return;
    receive->may_be_cancelled = true;
    for (size_t i = index + 1; i < round->posted; i++) {
        const receive_t *later = receive_at(round, i);
        if (!later->request && later->status.result != NW_ERR_CANCELLED &&
            source_matches(receive, later->status.source) &&
            tag_matches(receive->tag, later->status.tag))
            receive->may_be_cancelled = false;
    }
    nw_cancel(receive->request);
}

/* Judging */

static void judge_match(round_t *round, const receive_t *receive)
{
    const nw_status_t *status = &receive->status;
    CHECK((size_t)status->source < round->ranks && source_matches(receive, status->source));
    stream_t *stream = &round->incoming[status->source];
    letter_t *letter = earliest_match(stream, receive->tag);
    CHECK(letter);
    CHECK_EQ(status->tag, letter->tag);
    CHECK_EQ(status->size, letter->size);
    if (!receive->buffer) {
        round->events[PROBES]++;
        return;
    }
    const size_t filled = nw_min_size(letter->size, shaped_layout(receive->buffer)->size);
    CHECK_EQ(status->result, filled < letter->size ? NW_ERR_TRUNCATED : NW_OK);
    CHECK(shaped_close(receive->buffer, filled, letter->seed));
    take_letter(stream, letter);
    round->received++;
    round->events[MESSAGES]++;
    round->events[BYTES] += filled;
    round->events[TRUNCATIONS] += filled < letter->size;
    round->events[WILDCARDS] += receive->source == NW_ANY_SOURCE || receive->tag == NW_ANY_TAG;
}

static void judge_oldest(round_t *round)
{
    if (round->posted == round->judged)
        return;
    receive_t *receive = receive_at(round, round->judged);
    const bool is_in_vain = !will_be_served(round, receive);
    if (is_in_vain)
        cancel(round, round->judged);
    collect(receive, is_in_vain || round->started == round->total);
    if (receive->request)
        return;
    round->judged++;
    if (receive->status.result != NW_ERR_CANCELLED) {
        judge_match(round, receive);
        return;
    }
    CHECK(receive->may_be_cancelled && shaped_close(receive->buffer, 0, 0));
    round->events[CANCELLED_RECEIVES]++;
}

/* The round */

static void take_step(round_t *round, const round_options_t *options)
{
    const size_t in_flight = round->posted - round->judged;
    const size_t choice = below(round, 64);
    if (choice < 12)
        send_burst(round);
    else if (choice < 36)
        post(round);
    else if (choice < 56)
        judge_oldest(round);
    else if (choice < 59 && round->started > 0)
        OK(test_send(
            &round->sends[round->started - 1 - below(round, nw_min_size(round->started, 8))]));
    else if (choice < 62 && in_flight > 0)
        collect(receive_at(round, round->judged + below(round, in_flight)), false);
    else if (choice == 62 && in_flight > 0)
        cancel(round, round->judged + below(round, in_flight));
    if (options->meddle && below(round, 4) == 0)
        options->meddle(&round->random);
}

/* The ranks are those of the world, turned by some amount. */
static nw_comm_t *new_comm(const round_options_t *options, size_t ranks)
{
    const size_t turn = options->seed % ranks;
    int *members = new_zeroed(ranks, sizeof *members);
    for (size_t i = 0; i < ranks; i++)
        members[(i + turn) % ranks] = (int)i;
    nw_comm_t *comm = NULL;
    OK(nw_comm_create(options->context, members, (int)ranks,
                      (int)(((size_t)nw_rank(nw_world()) + turn) % ranks), &comm));
    free(members);
    return comm;
}

static void open_round(round_t *round, const round_options_t *options)
{
    round->mood = mood_of(options->seed);
    round->ranks = (size_t)nw_size(nw_world());
    round->total = round->ranks * round->mood.count;
    round->comm = new_comm(options, round->ranks);
    const int me = nw_rank(round->comm);
    round->random = ~options->seed + (uint64_t)me;
    round->outgoing = new_zeroed(round->ranks, sizeof(stream_t));
    round->incoming = new_zeroed(round->ranks, sizeof(stream_t));
    round->sends = new_zeroed(round->total, sizeof(send_t));
    round->window = new_zeroed(round->mood.window, sizeof(receive_t));
    for (int other = 0; other < (int)round->ranks; other++) {
        round->outgoing[other] = plan_stream(options->seed, me, other);
        round->incoming[other] = plan_stream(options->seed, other, me);
    }
}

static void close_round(round_t *round)
{
    for (size_t i = 0; i < round->total; i++) {
        OK(nw_wait(&round->sends[i].request, NULL));
        OK(test_send(&round->sends[i]));
    }
    CHECK(!probe(round, &(receive_t){.source = NW_ANY_SOURCE, .tag = NW_ANY_TAG}, false));
    nw_comm_free(round->comm);
    for (size_t other = 0; other < round->ranks; other++) {
        free(round->outgoing[other].letters);
        free(round->incoming[other].letters);
    }
    free(round->outgoing);
    free(round->incoming);
    free(round->sends);
    free(round->window);
}

void run_round(round_options_t options, uint64_t events[EVENT_COUNT])
{
    note_case("rank %d in the round with seed %" PRIu64, nw_rank(nw_world()), options.seed);
    round_t round = {0};
    round.events = events;
    open_round(&round, &options);
    while (round.started < round.total || round.received < round.total ||
           round.judged < round.posted)
        take_step(&round, &options);
    close_round(&round);
}
