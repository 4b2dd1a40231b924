/* A burst of messages from one rank to another. One side starts at BEGIN and the other at MIDDLE,
 * so only the later side may block, unless both start together. */
#include "tests/differential/requests.h"

#include <stdio.h>

enum {
    SMALL_SIZE = 300, /* the limit in a long burst */
    SHORT_BURST = 3,
};

typedef int blocking_send_fn(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int request_send_fn(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static const struct send_call {
    const char *name;
    blocking_send_fn *blocking;
    request_send_fn *start;
    bool is_persistent, is_ready;
} send_calls[] = {
    {"MPI_Send", .blocking = MPI_Send},
    {"MPI_Send", .blocking = MPI_Send},
    {"MPI_Ssend", .blocking = MPI_Ssend},
    {"MPI_Bsend", .blocking = MPI_Bsend},
    {"MPI_Rsend", .blocking = MPI_Rsend, .is_ready = true},
    {"MPI_Isend", .start = MPI_Isend},
    {"MPI_Isend", .start = MPI_Isend},
    {"MPI_Isend", .start = MPI_Isend},
    {"MPI_Issend", .start = MPI_Issend},
    {"MPI_Ibsend", .start = MPI_Ibsend},
    {"MPI_Irsend", .start = MPI_Irsend, .is_ready = true},
    {"MPI_Send_init", .start = MPI_Send_init, .is_persistent = true},
    {"MPI_Send_init", .start = MPI_Send_init, .is_persistent = true},
    {"MPI_Ssend_init", .start = MPI_Ssend_init, .is_persistent = true},
    {"MPI_Bsend_init", .start = MPI_Bsend_init, .is_persistent = true},
    {"MPI_Rsend_init", .start = MPI_Rsend_init, .is_persistent = true, .is_ready = true},
};

/* Those from RECV on block. */
enum {
    IRECV,
    RECV_INIT,
    CANCELLED_IRECV, /* nothing is sent */
    RECV,
    PROBE,
    IPROBE,
    MPROBE,
    IMPROBE,
    RECEIVE_CALL_COUNT,
};

static const char *const receive_names[] = {
    "MPI_Irecv",
    "MPI_Recv_init",
    "MPI_Irecv, to be cancelled",
    "MPI_Recv",
    "MPI_Probe and MPI_Recv",
    "MPI_Iprobe and MPI_Irecv",
    "MPI_Mprobe and MPI_Mrecv",
    "MPI_Improbe and MPI_Imrecv",
};

static void choose_calls(step_t *step, uint64_t *dice)
{
    message_t *message = &step->message;
    message->send_call = draw(dice, COUNT_OF(send_calls));
    const struct send_call *send = &send_calls[message->send_call];
    const bool must_post = send->is_ready || (send->blocking && step->from == step->to);
    message->receive_call =
        must_post || one_in(dice, 3) ? draw(dice, RECV_INIT + 1) : draw(dice, RECEIVE_CALL_COUNT);
    const bool receive_blocks = message->receive_call >= RECV;
    const bool send_is_late =
        send->is_ready || send->blocking || (!receive_blocks && one_in(dice, 2));
    message->send_phase = send_is_late ? MIDDLE : BEGIN;
    message->receive_phase = receive_blocks || !send_is_late ? MIDDLE : BEGIN;
    /* Open MPI may send a restarted buffered send's old data. */
    message->restarted = (send->start == MPI_Send_init || send->start == MPI_Ssend_init) &&
                         message->receive_call == RECV_INIT;
}

static void choose(step_t *step, uint64_t *dice)
{
    message_t *message = &step->message;
    choose_calls(step, dice);
    message->burst = 1 + draw(dice, one_in(dice, 6) ? MAX_BURST : SHORT_BURST);
    message->any_source = one_in(dice, 3);
    const bool is_sent_once = !message->restarted && message->receive_call != CANCELLED_IRECV;
    message->any_tag = is_sent_once && one_in(dice, 3);
    message->common_tag = is_sent_once && one_in(dice, 2);
    /* Open MPI can miss the truncation of a persistent receive, or of a message to oneself. */
    message->truncated = is_sent_once && message->receive_call != RECV_INIT && one_in(dice, 8) &&
                         step->from != step->to;
    step->on_world = one_in(dice, 3);
}

/* The place of a step's phase in the order in which a thread plays. */
static int moment_of(const step_t *step, phase_t phase)
{
    return (step->ticks[phase] * PHASE_COUNT + (int)phase) * MAX_STEPS + step->number;
}

static bool is_rival(const step_t *step, const step_t *other)
{
    return other != step && other->kept && other->kind == &message_kind && other->to == step->to &&
           other->comm == step->comm && other->on_world == step->on_world &&
           (step->on_world || other->thread == step->thread);
}

/* A rival's message is out of reach if its receive is posted first, or if the same thread of the
 * same rank sends it later. */
static void yield_to_rival(step_t *step, const step_t *rival)
{
    message_t *message = &step->message;
    const phase_t last_receive = rival->message.restarted ? END : rival->message.receive_phase;
    const bool is_unordered = rival->thread != step->thread;
    if (!is_unordered && moment_of(rival, last_receive) < moment_of(step, message->receive_phase))
        return;
    if (rival->from != step->from)
        message->any_source &= !message->any_tag && !message->common_tag;
    else if (is_unordered ||
             moment_of(rival, rival->message.send_phase) < moment_of(step, message->send_phase))
        message->any_tag = message->common_tag = false;
}

/* When a call reports one failed request, Open MPI frees all that have failed, unreported. */
static bool fails_with(const step_t *step, const step_t *other)
{
    return other < step && other->kind == &message_kind && other->message.truncated &&
           other->thread == step->thread && other->ticks[DUE] == step->ticks[DUE];
}

static void settle(step_t *step)
{
    for (const step_t *other = plan.steps; other < plan.steps + plan.step_count; other++) {
        if (is_rival(step, other))
            yield_to_rival(step, other);
        if (fails_with(step, other))
            step->message.truncated = false;
    }
}

static int size_at(const step_t *step, int index)
{
    uint64_t dice = dice_for(step->dice, index);
    if (index == 0)
        return step->size;
    return index < SHORT_BURST ? draw_size(&dice) : draw(&dice, SMALL_SIZE);
}

static int capacity_at(const step_t *step, int index)
{
    uint64_t dice = dice_for(~step->dice, index);
    const int size = size_at(step, index);
    if (step->message.truncated && index == 0 && size > 0)
        return one_in(&dice, 2) ? size - 1 : draw(&dice, size);
    return one_in(&dice, 2) ? size : size + draw(&dice, SMALL_SIZE);
}

static int tag_of(const step_t *step)
{
    return step->message.common_tag ? COMMON_TAG : step->number;
}

static void send_one(const step_t *step, int index)
{
    const struct send_call *call = &send_calls[step->message.send_call];
    const uint64_t dice = dice_for(step->dice, index);
    MPI_Comm comm = comm_of(step);
    const int dest = rank_in(comm, step->to);
    layout_t layout = make_layout(step->shapes[0], MPI_BYTE, size_at(step, index), dice);
    operation_t *send = new_operation(step);
    send->out = filled_buffer(layout.span, dice);
    send->is_persistent = call->is_persistent;
    if (call->blocking)
        finish_operation(
            send,
            call->blocking(send->out.data, layout.count, layout.type, dest, tag_of(step), comm),
            NULL);
    else
        OK(call->start(send->out.data, layout.count, layout.type, dest, tag_of(step), comm,
                       &send->request));
    if (call->is_persistent)
        OK(MPI_Start(&send->request));
    free_layout(&layout);
}

/* Probes, if the step's call does. Returns the message of a matched probe. */
static MPI_Message probe(const step_t *step, int index, int source, int tag)
{
    const int call = step->message.receive_call;
    MPI_Message matched = MPI_MESSAGE_NULL;
    MPI_Status status;
    if (call < PROBE)
        return matched;
    if (call == PROBE)
        OK(MPI_Probe(source, tag, comm_of(step), &status));
    else if (call == MPROBE)
        OK(MPI_Mprobe(source, tag, comm_of(step), &matched, &status));
    for (int found = call == PROBE || call == MPROBE; !found; give_way())
        OK(call == IPROBE ? MPI_Iprobe(source, tag, comm_of(step), &found, &status)
                          : MPI_Improbe(source, tag, comm_of(step), &found, &matched, &status));
    record_status(step, -1 - index, &status);
    return matched;
}

static void receive_one(const step_t *step, int index)
{
    const int call = step->message.receive_call;
    const uint64_t dice = dice_for(~step->dice, index);
    MPI_Comm comm = comm_of(step);
    const int source = step->message.any_source ? MPI_ANY_SOURCE : rank_in(comm, step->from);
    const int tag = step->message.any_tag ? MPI_ANY_TAG : tag_of(step);
    MPI_Message matched = probe(step, index, source, tag);
    layout_t layout = make_layout(step->shapes[1], MPI_BYTE, capacity_at(step, index), dice);
    operation_t *receive = new_operation(step);
    /* Open MPI writes the whole of a large message to a contiguous buffer that is too short. */
    const size_t size = (size_t)size_at(step, index);
    receive->in = blank_buffer(layout.span > size ? layout.span : size, dice);
    receive->has_status = true;
    void *data = receive->in.data;
    MPI_Status status;
    if (call == RECV || call == PROBE) {
        finish_operation(receive,
                         MPI_Recv(data, layout.count, layout.type, source, tag, comm, &status),
                         &status);
    } else if (call == MPROBE) {
        finish_operation(receive, MPI_Mrecv(data, layout.count, layout.type, &matched, &status),
                         &status);
    } else if (call == IMPROBE) {
        OK(MPI_Imrecv(data, layout.count, layout.type, &matched, &receive->request));
    } else if (call == RECV_INIT) {
        OK(MPI_Recv_init(data, layout.count, layout.type, source, tag, comm, &receive->request));
        OK(MPI_Start(&receive->request));
    } else {
        OK(MPI_Irecv(data, layout.count, layout.type, source, tag, comm, &receive->request));
    }
    free_layout(&layout);
}

/* A token on the side tells a ready send that its receives are posted. */
static void start(const step_t *step, phase_t phase)
{
    const message_t *message = &step->message;
    const bool is_sent = message->receive_call != CANCELLED_IRECV;
    const bool needs_token = send_calls[message->send_call].is_ready && step->from != step->to;
    if (me == step->to && phase == message->receive_phase) {
        for (int i = 0; i < message->burst; i++)
            receive_one(step, i);
        if (needs_token)
            OK(MPI_Bsend(NULL, 0, MPI_BYTE, step->from, step->number, side_comm_of(step)));
    }
    if (me == step->from && phase == message->send_phase && is_sent) {
        if (needs_token)
            OK(MPI_Recv(NULL, 0, MPI_BYTE, step->to, step->number, side_comm_of(step),
                        MPI_STATUS_IGNORE));
        for (int i = 0; i < message->burst; i++)
            send_one(step, i);
    }
}

static void start_early(step_t *step)
{
    start(step, BEGIN);
}

static void start_late(step_t *step)
{
    start(step, MIDDLE);
    operation_t *receives;
    const int count = operations_of(step, &receives);
    for (int i = 0; step->message.receive_call == CANCELLED_IRECV && i < count; i++)
        OK(MPI_Cancel(&receives[i].request));
}

static void restart(const step_t *step)
{
    operation_t *operations;
    const int count = operations_of(step, &operations);
    for (operation_t *operation = operations; operation < operations + count; operation++) {
        if (operation->out.memory)
            fill_pattern(operation->out.data, operation->out.size, ~step->dice);
        OK(MPI_Startall(1, &operation->request));
    }
    for (operation_t *operation = operations; operation < operations + count; operation++) {
        MPI_Status status;
        finish_operation(operation, MPI_Wait(&operation->request, &status), &status);
    }
}

static void end(step_t *step)
{
    if (step->message.restarted)
        restart(step);
    free_operations(step);
}

static void describe_side(const step_t *step, phase_t phase, int rank, const char *call,
                          int (*bytes_at)(const step_t *, int), int shape)
{
    printf("    tick %d: rank %d calls %s for", step->ticks[phase], rank, call);
    for (int i = 0; i < step->message.burst; i++)
        printf(" %d", bytes_at(step, i));
    printf(" bytes, %s", shape_names[shape]);
}

static void describe(const step_t *step)
{
    const message_t *message = &step->message;
    if (message->receive_call != CANCELLED_IRECV) {
        describe_side(step, message->send_phase, step->from, send_calls[message->send_call].name,
                      size_at, step->shapes[0]);
        printf(", tag %d\n", tag_of(step));
    }
    describe_side(step, message->receive_phase, step->to, receive_names[message->receive_call],
                  capacity_at, step->shapes[1]);
    printf("%s%s\n", message->any_source ? ", any source" : "",
           message->any_tag ? ", any tag" : "");
    describe_completion(step);
    if (message->restarted)
        printf("    tick %d: both start them again\n", step->ticks[END]);
}

const kind_t message_kind = {
    .choose = choose,
    .settle = settle,
    .describe = describe,
    .play = {[BEGIN] = start_early, [MIDDLE] = start_late, [END] = end},
};
