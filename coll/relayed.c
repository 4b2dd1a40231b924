/* The collectives over messages that only move bytes. */
#include "coll/relayed.h"

#include "base/copy.h"

#include <stdlib.h>

enum {
    SWAPS_AT_ONCE = NW_RELAY_MOST_PENDING / 2,
};

void nw_relayed_barrier(const nw_circle_t *circle)
{
    for (int distance = 1; distance < circle->size; distance *= 2) {
        char token = 0;
        nw_relay_start_send(circle, nw_circle_rank_at(circle, distance), "", 1);
        nw_relay_receive(circle, nw_circle_rank_at(circle, -distance), &token, 1);
    }
}

/* The slices of `count` ranks from `first` on: those up to the last rank, or those past it. */
static nw_piece_t run_of_slices(const nw_circle_t *circle, nw_slices_t slices, int first, int count,
                                bool is_wrapped)
{
    const int end = first + count - (is_wrapped ? circle->size : 0);
    const size_t start = is_wrapped ? 0 : nw_slice_start(slices, first);
    return (nw_piece_t){start, nw_slice_start(slices, end < 0 ? 0 : end) - start};
}

/* Bruck's allgather: each rank doubles what it holds in every round. */
void nw_relayed_spread_from(const nw_circle_t *circle, int holder, char *buffer, nw_slices_t slices)
{
    for (int held = 1; held < circle->size; held *= 2) {
        const int count = held < circle->size - held ? held : circle->size - held;
        const int from = nw_circle_rank_at(circle, held);
        const int to = nw_circle_rank_at(circle, -held);
        for (int is_wrapped = 0; is_wrapped < 2; is_wrapped++) {
            const nw_piece_t taken = run_of_slices(circle, slices, from, count, is_wrapped);
            const nw_piece_t given = run_of_slices(circle, slices, circle->rank, count, is_wrapped);
            if (circle->rank != holder)
                nw_relay_start_receive(circle, from, buffer + taken.offset, taken.size);
            if (to != holder)
                nw_relay_start_send(circle, to, buffer + given.offset, given.size);
        }
        nw_relay_finish(circle->relay);
    }
}

void nw_relayed_spread(const nw_circle_t *circle, char *buffer, nw_slices_t slices)
{
    nw_relayed_spread_from(circle, -1, buffer, slices);
}

void nw_relayed_allgather(const nw_circle_t *circle, const nw_call_t *call)
{
    char *own = call->out + (size_t)circle->rank * call->size;
    if (call->in != own && circle->relay->result == NW_OK)
        nw_copy(own, call->in, call->size);
    nw_relayed_spread(circle, call->out,
                      (nw_slices_t){call->size, (size_t)circle->size * call->size});
}

/* In each round the ranks that add up to its number swap blocks. */
static void swap_in_place(const nw_circle_t *circle, char *blocks, size_t size)
{
    char *copy = nw_relay_allocate(circle->relay, size);
    for (int round = 0; round < circle->size; round++) {
        const int partner = (round + circle->size - circle->rank) % circle->size;
        char *block = blocks + (size_t)partner * size;
        if (partner == circle->rank)
            continue;
        if (copy)
            nw_copy(copy, block, size);
        nw_relay_start_receive(circle, partner, block, size);
        nw_relay_send(circle, partner, copy, size);
    }
    free(copy);
}

/* A rank copies its own block while its first messages are under way. */
void nw_relayed_alltoall(const nw_circle_t *circle, const nw_call_t *call)
{
    const size_t size = call->size;
    const size_t own = (size_t)circle->rank * size;
    if (call->in == call->out) {
        swap_in_place(circle, call->out, size);
        return;
    }
    for (int first = 1; first < circle->size; first += SWAPS_AT_ONCE) {
        for (int step = first; step < first + SWAPS_AT_ONCE && step < circle->size; step++) {
            const int from = nw_circle_rank_at(circle, -step);
            const int to = nw_circle_rank_at(circle, step);
            nw_relay_start_receive(circle, from, call->out + (size_t)from * size, size);
            nw_relay_start_send(circle, to, call->in + (size_t)to * size, size);
        }
        if (first == 1)
            nw_copy(call->out + own, call->in + own, size);
        nw_relay_finish(circle->relay);
    }
}
