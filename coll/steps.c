#include "coll/steps.h"

#include "base/error.h"
#include "base/topology.h"
#include "coll/small.h"

enum {
    /* Below this, a copy for each receiver costs less than their answers. */
    SMALLEST_SHARED = 2 << 10,
};

static nw_comm_t *comm_of(const nw_operation_t *operation)
{
    return operation->wait.group->comm;
}

NW_COLD static void note_other_size(nw_operation_t *operation, int rank, size_t size, size_t room)
{
    const nw_collective_t *call = operation->schedule.call;
    if (!(call->flags & NW_COLL_LENIENT) && call->kind != NW_COLL_BCAST) {
        nw_group_fail(
            operation->wait.group,
            NW_FAIL(NW_ERR_TRUNCATED,
                    "the ranks' collectives differ: rank %d sent %zu bytes where %zu were due",
                    rank, size, room));
    } else if (size > room && operation->overflow.result == NW_OK) {
        operation->overflow = (nw_status_t){NW_ERR_TRUNCATED, rank, 0, size};
    }
}

static int rank_of(const nw_comm_t *comm, const nw_peer_t *peer)
{
    int rank = 0;
    while (comm->peers[rank] != peer)
        rank++;
    return rank;
}

NW_INLINE void check_receive(nw_operation_t *operation, const nw_request_t *request)
{
    const size_t size = operation->schedule.stage.received = request->status.size;
    const size_t room = request->data.layout.size;
    const bool may_be_short = operation->schedule.call->kind == NW_COLL_BCAST;
    if (NW_UNLIKELY(size > room || (size < room && !may_be_short)))
        note_other_size(operation, rank_of(comm_of(operation), request->peer), size, room);
}

nw_request_t *nw_settle(nw_operation_t *operation, nw_queue_t *queue)
{
    for (nw_request_t *request = NULL;
         (request = queue->first) && nw_request_state(request) == NW_REQUEST_COMPLETE;) {
        if (NW_UNLIKELY(request->status.result != NW_OK &&
                        request->status.result != NW_ERR_TRUNCATED))
            nw_group_fail(operation->wait.group, NW_ERR_PEER_GONE);
        else if (queue == &operation->receives)
            check_receive(operation, request);
        queue->first = request->next_step;
        nw_request_give_back(request);
    }
    return queue->first;
}

/* For a message to or from that rank, or NULL after a failure. */
NW_INLINE nw_request_t *new_request(nw_operation_t *operation, int rank, nw_request_state_t state,
                                    nw_span_t span)
{
    if (NW_UNLIKELY(!comm_of(operation)->peers[rank]->endpoint)) {
        nw_group_fail(operation->wait.group, nw_comm_refuse(comm_of(operation), rank));
        return NULL;
    }
    nw_request_t *request = nw_request_take();
    if (NW_UNLIKELY(!request)) {
        nw_fail_for_memory(operation->wait.group);
        return NULL;
    }
    nw_request_init(request, state, span.layout);
    nw_cursor_narrow(&request->data, span.offset, span.size);
    request->role = NW_ROLE_STEP;
    return request;
}

NW_INLINE nw_envelope_t envelope_to(const nw_operation_t *operation, int rank)
{
    return nw_step_envelope_to(comm_of(operation), rank, operation->tag);
}

NW_OUT_OF_LINE static void post_send(nw_operation_t *operation, const nw_step_t *step,
                                     bool is_synchronous)
{
    nw_request_t *request = new_request(operation, step->peer, NW_REQUEST_UNSENT, step->from);
    if (!request)
        return;
    nw_queue_push(&operation->sends, request);
    nw_post_send(request, comm_of(operation), step->peer, envelope_to(operation, step->peer),
                 is_synchronous);
}

NW_INLINE void send_span(nw_operation_t *operation, const nw_step_t *step)
{
    if (!nw_try_send_span(comm_of(operation), step->peer, operation->tag, step->from))
        post_send(operation, step, false);
}

/* Its first reader is the farthest. */
static const char *copy_to_area(nw_span_t from, nw_peer_t *reader)
{
    char *copy = nw_area_find_room(from.size);
    if (!copy && nw_progress_drain()) /* answers may have freed some */
        copy = nw_area_find_room(from.size);
    if (copy && nw_has_gaps(from))
        nw_layout_pack(from.layout, from.offset, copy, from.size);
    else if (copy)
        nw_sm_copy_for(reader->endpoint, copy, nw_address_of(from), from.size);
    return copy;
}

static bool continues_run(const nw_operation_t *operation, const nw_step_t *step)
{
    return step > operation->schedule.steps && step[-1].kind == NW_STEP_SHARE &&
           nw_is_same_place(step[-1].from, step->from) && step[-1].from.size == step->from.size;
}

/* A rank on another node gains from the copy only if that saves packing. Without room in the area,
 * this is a plain send. On a crowded node that waits for its receive: the sender is far ahead
 * already, and the receiver would have to keep copies of all that follows. */
NW_OUT_OF_LINE static void share(nw_operation_t *operation, const nw_step_t *step)
{
    const nw_comm_t *comm = comm_of(operation);
    const bool is_on_node = nw_area_of(comm->peers[step->peer]);
    if (!continues_run(operation, step))
        operation->copy = NULL;
    if (!operation->copy && (is_on_node || nw_has_gaps(step->from)))
        operation->copy = copy_to_area(step->from, comm->peers[step->peer]);
    if (!operation->copy) {
        post_send(operation, step, comm->peers[step->peer]->route.is_crowded);
        return;
    }
    const nw_layout_t copy = nw_layout_contiguous(operation->copy, step->from.size);
    nw_request_t *request = new_request(operation, step->peer, NW_REQUEST_UNSENT, nw_whole(&copy));
    if (!request)
        return;
    request->is_in_area = true;
    nw_area_hold(operation->copy, copy.size);
    nw_queue_push(is_on_node ? &operation->shares : &operation->sends, request);
    nw_post_send(request, comm, step->peer, envelope_to(operation, step->peer), is_on_node);
    if (nw_request_state(request) == NW_REQUEST_UNSENT)
        nw_alarm_raise(&nw_engine.alarm);
}

/* Only this operation has its tag. */
NW_INLINE bool take_next(nw_operation_t *operation, int rank, void *to, size_t size)
{
    if (operation->receives.first ||
        !nw_try_receive(comm_of(operation), rank, operation->tag, to, size))
        return false;
    operation->schedule.stage.received = size;
    return true;
}

NW_OUT_OF_LINE static void post_receive(nw_operation_t *operation, int rank, const nw_span_t *to)
{
    nw_request_t *request = new_request(operation, rank, NW_REQUEST_POSTED, *to);
    if (!request)
        return;
    nw_queue_push(&operation->receives, request);
    nw_post_receive(request, comm_of(operation), rank,
                    nw_step_wanted_from(comm_of(operation), rank, operation->tag));
}

NW_INLINE void receive(nw_operation_t *operation, int rank, const nw_span_t *to)
{
    if (nw_has_gaps(*to) || !take_next(operation, rank, nw_address_of(*to), to->size))
        post_receive(operation, rank, to);
}

NW_OUT_OF_LINE static void copy_with_gaps(nw_span_t from, nw_span_t to, size_t size)
{
    enum {
        PIECE = 16 << 10 /* which stays in the first cache */
    };
    if (!nw_has_gaps(to)) {
        nw_layout_pack(from.layout, from.offset, nw_address_of(to), size);
    } else if (!nw_has_gaps(from)) {
        nw_layout_unpack(to.layout, to.offset, nw_address_of(from), size);
    } else {
        nw_cursor_t source = {.layout = *from.layout, .start = from.offset};
        nw_cursor_t target = {.layout = *to.layout, .start = to.offset};
        for (size_t done = 0; done < size; done += PIECE) {
            const size_t piece = nw_min_size(size - done, PIECE);
            nw_cursor_pack(&source, done, nw_p2p()->bounce, piece);
            nw_cursor_unpack(&target, done, nw_p2p()->bounce, piece);
        }
    }
}

/* If the two ends fill the cache, the call's other blocks would drive this one out anyway. */
NW_OUT_OF_LINE static void move_long(void *to, const void *from, size_t size)
{
    if (nw_overlap(to, from, size))
        memmove(to, from, size);
    else
        nw_copy_by(nw_topology_fills_cache(2 * size) ? nw_copy_way_between_caches()
                                                     : NW_COPY_BY_VECTORS,
                   to, from, size);
}

NW_INLINE void copy(nw_operation_t *operation, nw_span_t from, nw_span_t to)
{
    const size_t size = nw_min_size(from.size, to.size);
    if (NW_UNLIKELY(from.size != to.size))
        note_other_size(operation, comm_of(operation)->rank, from.size, to.size);
    if (nw_has_gaps(from) || nw_has_gaps(to))
        copy_with_gaps(from, to, size);
    else if (NW_LIKELY(size <= NW_LONGEST_MOVE &&
                       !nw_overlap(nw_address_of(to), nw_address_of(from), size)))
        nw_copy(nw_address_of(to), nw_address_of(from), size);
    else if (nw_address_of(to) != nw_address_of(from))
        move_long(nw_address_of(to), nw_address_of(from), size);
}

static void reduce(const nw_operation_t *operation, const nw_step_t *step)
{
    const bool has_left = nw_engine_step_out();
    nw_combine(&operation->schedule.call->reduction, nw_address_of(step->to),
               nw_address_of(step->from), nw_address_of(step->to), step->to.size);
    nw_engine_step_in(has_left);
}

/* The program's function leaves its result in the right operand, so a message that is that one goes
 * straight to the result's place. */
static bool lands_in_result(const nw_reduction_t *reduction, const nw_step_t *step)
{
    return reduction->function && step->kind == NW_STEP_REDUCE_RIGHT &&
           !nw_overlap(nw_address_of(step->to), nw_address_of(step->from), step->to.size);
}

static void begin_intake(nw_operation_t *operation, const nw_step_t *step)
{
    const nw_reduction_t *reduction = &operation->schedule.call->reduction;
    const size_t size = step->to.size;
    const bool is_in_result = lands_in_result(reduction, step);
    if (!is_in_result && !nw_operation_reserve(operation, &operation->spill, size))
        return;
    const bool is_spilt = reduction->function || size <= NW_BTL_SHORT_MAX;
    operation->intake = (nw_intake_t){
        .kernel = is_spilt ? NULL : nw_combiners[reduction->type][reduction->op],
        .out = nw_address_of(step->to),
        .other = nw_address_of(step->from),
        .is_left = step->kind == NW_STEP_REDUCE_LEFT,
        .size = size,
        .spill = is_in_result ? nw_address_of(step->to) : operation->spill.bytes,
    };
    if (take_next(operation, step->peer, operation->intake.spill, size))
        return;
    const nw_layout_t layout = nw_intake_layout(&operation->intake);
    post_receive(operation, step->peer, &(nw_span_t){&layout, 0, size});
}

static nw_request_t *reduce_message(nw_operation_t *operation, const nw_step_t *step)
{
    if (!operation->is_taking_in)
        begin_intake(operation, step);
    nw_request_t *awaited =
        operation->receives.first ? nw_settle(operation, &operation->receives) : NULL;
    operation->is_taking_in = awaited != NULL;
    if (!awaited && operation->intake.combined < operation->intake.size &&
        !nw_group_has_failed(operation->wait.group)) {
        const bool has_left = nw_engine_step_out();
        nw_intake_finish(&operation->intake, &operation->schedule.call->reduction);
        nw_engine_step_in(has_left);
    }
    return awaited;
}

NW_INLINE nw_request_t *take_step(nw_operation_t *operation, const nw_step_t *step)
{
    switch (step->kind) {
    case NW_STEP_SEND:
        send_span(operation, step);
        break;
    case NW_STEP_SHARE:
        if (step->from.size < SMALLEST_SHARED)
            send_span(operation, step);
        else
            share(operation, step);
        break;
    case NW_STEP_RECEIVE:
        receive(operation, step->peer, &step->to);
        break;
    case NW_STEP_COPY:
        copy(operation, step->from, step->to);
        break;
    case NW_STEP_REDUCE:
        reduce(operation, step);
        break;
    case NW_STEP_REDUCE_LEFT:
    case NW_STEP_REDUCE_RIGHT:
        return reduce_message(operation, step);
    case NW_STEP_WAIT_RECEIVES:
        return operation->receives.first ? nw_settle(operation, &operation->receives) : NULL;
    case NW_STEP_WAIT_ALL:
        return nw_settle_all(operation);
    }
    return NULL;
}

nw_request_t *nw_take_steps(nw_operation_t *operation)
{
    const nw_group_t *const group = operation->wait.group;
    const nw_step_t *const steps = operation->schedule.steps;
    const size_t count = operation->schedule.step_count;
    for (size_t i = operation->next_step; i < count; i++) {
        nw_request_t *const awaited = take_step(operation, &steps[i]);
        if (awaited || nw_group_has_failed(group)) {
            operation->next_step = i;
            return awaited;
        }
    }
    operation->next_step = count;
    return nw_settle_all(operation);
}

void nw_mark_backlogs(nw_operation_t *operation)
{
    const nw_comm_t *comm = comm_of(operation);
    for (int rank = 0; rank < comm->size; rank++) {
        if (!nw_needs_marker(comm->peers[rank]))
            continue;
        nw_request_t *marker = nw_request_take();
        if (!marker) {
            nw_fail_for_memory(operation->wait.group);
            return;
        }
        nw_queue_push(&operation->sends, marker);
        nw_post_marker(marker, comm->peers[rank]);
    }
}
