#include "coll/relayed.h"

#include "base/copy.h"
#include "coll/relay.h"

#include <stdlib.h>

enum {
    /* Operands are received in pieces that are still in the cache when they are combined. */
    LARGEST_OPERAND = 256 << 10
};

/* The rank this far round the ring, in either direction. */
static int neighbour(const nw_comm_t *comm, int distance)
{
    return (comm->rank + distance + comm->size) % comm->size;
}

nw_result_t nw_relayed_barrier(nw_comm_t *comm)
{
    nw_relay_t relay = {.comm = comm};
    for (int distance = 1; distance < comm->size; distance *= 2) {
        char token = 0;
        nw_relay_start_send(&relay, neighbour(comm, distance), "", 1);
        nw_relay_receive(&relay, neighbour(comm, -distance), &token, 1);
    }
    return relay.result;
}

/* A binomial tree: a rank's parent lies back by the lowest bit of its distance from the root. */
nw_result_t nw_relayed_bcast(nw_comm_t *comm, const nw_call_t *call)
{
    nw_relay_t relay = {.comm = comm};
    const int position = neighbour(comm, -call->root);
    int bit = 1;
    while (bit < comm->size && !(position & bit))
        bit *= 2;
    if (position != 0)
        nw_relay_receive(&relay, neighbour(comm, -bit), call->out, call->size);
    for (bit /= 2; bit > 0; bit /= 2)
        if (position + bit < comm->size)
            nw_relay_send(&relay, neighbour(comm, bit), call->out, call->size);
    return relay.result;
}

/* The slices of `count` ranks from `first` on: those up to the last rank, or those past it. */
static nw_range_t span(const nw_comm_t *comm, nw_slices_t slices, int first, int count,
                       bool is_wrapped)
{
    const int end = first + count - (is_wrapped ? comm->size : 0);
    const size_t start = is_wrapped ? 0 : nw_slice_start(slices, first);
    return (nw_range_t){start, nw_slice_start(slices, end < 0 ? 0 : end) - start};
}

/* Each rank holds its own slice, and doubles what it holds in every round. */
static void spread_slices(nw_relay_t *relay, char *buffer, nw_slices_t slices)
{
    const nw_comm_t *comm = relay->comm;
    for (int held = 1; held < comm->size; held *= 2) {
        const int count = held < comm->size - held ? held : comm->size - held;
        const int from = neighbour(comm, held);
        for (int is_wrapped = 0; is_wrapped < 2; is_wrapped++) {
            const nw_range_t taken = span(comm, slices, from, count, is_wrapped);
            const nw_range_t given = span(comm, slices, comm->rank, count, is_wrapped);
            nw_relay_start_receive(relay, from, buffer + taken.offset, taken.size);
            nw_relay_send(relay, neighbour(comm, -held), buffer + given.offset, given.size);
        }
    }
}

nw_result_t nw_relayed_allgather(nw_comm_t *comm, const nw_call_t *call)
{
    nw_relay_t relay = {.comm = comm};
    char *own = call->out + (size_t)comm->rank * call->size;
    if (call->in != own)
        nw_copy(own, call->in, call->size);
    spread_slices(&relay, call->out, (nw_slices_t){call->size, (size_t)comm->size * call->size});
    return relay.result;
}

/* This rank's operand comes first, then those of the ranks before it, going backwards. */
static void reduce_own_slice(nw_relay_t *relay, const nw_call_t *call, nw_slices_t slices,
                             char *result)
{
    const nw_comm_t *comm = relay->comm;
    const size_t most = nw_min_size(slices.slice, LARGEST_OPERAND);
    char *operand = nw_relay_allocate(relay, most);
    for (size_t done = 0; done < slices.slice; done += most) {
        const nw_range_t own = nw_slice_piece(slices, comm->rank, done, most);
        for (int distance = 1; distance < comm->size; distance++) {
            const int to = neighbour(comm, distance);
            const nw_range_t given = nw_slice_piece(slices, to, done, most);
            nw_relay_start_receive(relay, neighbour(comm, -distance), operand, own.size);
            if (nw_relay_send(relay, to, call->in + given.offset, given.size) && own.size > 0)
                call->combine(result + done, distance == 1 ? call->in + own.offset : result + done,
                              operand, own.size);
        }
    }
    free(operand);
}

static void collect_slices(nw_relay_t *relay, char *buffer, nw_slices_t slices)
{
    for (int distance = 1; distance < relay->comm->size; distance++) {
        const int from = neighbour(relay->comm, distance);
        const nw_range_t slice = nw_slice_piece(slices, from, 0, slices.slice);
        nw_relay_receive(relay, from, buffer + slice.offset, slice.size);
    }
}

nw_result_t nw_relayed_reduce_slices(nw_comm_t *comm, const nw_call_t *call)
{
    nw_relay_t relay = {.comm = comm};
    const nw_slices_t slices = nw_slices_for_reducing(call->size, comm->size);
    const nw_range_t own = nw_slice_piece(slices, comm->rank, 0, slices.slice);
    if (call->root == NW_ALL_RANKS) {
        reduce_own_slice(&relay, call, slices, call->out + own.offset);
        spread_slices(&relay, call->out, slices);
    } else if (call->root == comm->rank) {
        reduce_own_slice(&relay, call, slices, call->out + own.offset);
        collect_slices(&relay, call->out, slices);
    } else {
        char *result = nw_relay_allocate(&relay, slices.slice);
        reduce_own_slice(&relay, call, slices, result);
        nw_relay_send(&relay, call->root, result, own.size);
        free(result);
    }
    return relay.result;
}

/* In each round the ranks that add up to its number swap blocks, which also works in place. A rank
 * copies its own block while its first swap is under way. */
nw_result_t nw_relayed_alltoall(nw_comm_t *comm, const nw_call_t *call)
{
    nw_relay_t relay = {.comm = comm};
    const size_t size = call->size;
    const size_t own = (size_t)comm->rank * size;
    char *copy = call->in == call->out ? nw_relay_allocate(&relay, size) : NULL;
    bool has_own = call->in == call->out;
    for (int round = 0; round < comm->size; round++) {
        const int partner = (round + comm->size - comm->rank) % comm->size;
        const size_t offset = (size_t)partner * size;
        if (partner == comm->rank)
            continue;
        if (copy)
            nw_copy(copy, call->in + offset, size);
        nw_relay_start_receive(&relay, partner, call->out + offset, size);
        nw_relay_start_send(&relay, partner, copy ? copy : call->in + offset, size);
        if (!has_own)
            nw_copy(call->out + own, call->in + own, size);
        has_own = true;
        nw_relay_finish(&relay);
    }
    free(copy);
    return relay.result;
}
