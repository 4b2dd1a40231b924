/* The reductions over messages. */
#include "base/copy.h"
#include "coll/bcast.h"
#include "coll/relayed.h"

#include <stdlib.h>

enum {
    /* A slice of the result is still in the cache when it is sent on. */
    LARGEST_SLICE = 512 << 10,
    WIDEST_ELEMENT = sizeof(double),
};

/* An operand that is combined as it arrives, straight from the transport's memory. Whatever comes
 * out of order, or in the middle of an element, waits in `spill` until the end. */
typedef struct intake {
    nw_combine_fn *combine;
    char *out;
    const char *left;
    char *spill;
    size_t combined;
} intake_t;

static void take_in(void *context, size_t offset, const void *packed, size_t size)
{
    intake_t *intake = context;
    const size_t whole = offset == intake->combined ? size - size % WIDEST_ELEMENT : 0;
    intake->combine(intake->out + offset, intake->left + offset, packed, whole);
    intake->combined += whole;
    nw_copy(intake->spill + offset + whole, (const char *)packed + whole, size - whole);
}

/* Buffers of a slice's size. */
typedef struct scratch {
    char *spill;
    char *result; /* for a rank without an output */
} scratch_t;

/* This rank's operand comes first, then those of the ranks before it, going backwards. */
static void reduce_own_slice(const nw_circle_t *circle, const nw_call_t *call, nw_slices_t slices,
                             char *result, char *spill)
{
    const nw_piece_t own = nw_slice_of(slices, circle->rank);
    for (int distance = 1; distance < circle->size; distance++) {
        const int to = nw_circle_rank_at(circle, distance);
        const nw_piece_t given = nw_slice_of(slices, to);
        const char *left = distance == 1 ? call->in + own.offset : result;
        intake_t intake = {call->combine, result, left, spill, 0};
        const nw_layout_t layout = nw_layout_custom(&intake, own.size, NULL, take_in);
        nw_relay_start_receive_layout(circle, nw_circle_rank_at(circle, -distance), &layout);
        if (!nw_relay_send(circle, to, call->in + given.offset, given.size))
            continue;
        const size_t done = intake.combined;
        call->combine(result + done, left + done, spill + done, own.size - done);
    }
}

static void collect_slices(const nw_circle_t *circle, char *buffer, nw_slices_t slices)
{
    for (int distance = 1; distance < circle->size; distance++) {
        const int from = nw_circle_rank_at(circle, distance);
        const nw_piece_t slice = nw_slice_of(slices, from);
        nw_relay_receive(circle, from, buffer + slice.offset, slice.size);
    }
}

static void reduce_part(const nw_circle_t *circle, const nw_call_t *call, scratch_t scratch)
{
    const nw_slices_t slices = nw_slices_cut(call->size, circle->size);
    const nw_piece_t own = nw_slice_of(slices, circle->rank);
    char *result = call->out ? call->out + own.offset : scratch.result;
    reduce_own_slice(circle, call, slices, result, scratch.spill);
    if (call->root == NW_ALL_RANKS)
        nw_relayed_spread(circle, call->out, slices);
    else if (call->root == circle->rank)
        collect_slices(circle, call->out, slices);
    else
        nw_relay_send(circle, call->root, result, own.size);
}

void nw_relayed_reduce_slices(const nw_circle_t *circle, const nw_call_t *call)
{
    const size_t most = nw_min_size((size_t)circle->size * LARGEST_SLICE, call->size);
    const size_t slice = nw_slices_cut(most, circle->size).slice;
    const scratch_t scratch = {nw_relay_allocate(circle->relay, slice),
                               call->out ? NULL : nw_relay_allocate(circle->relay, slice)};
    for (size_t done = 0; done < call->size; done += most) {
        const nw_call_t part = nw_call_part(call, done, most);
        reduce_part(circle, &part, scratch);
    }
    free(scratch.spill);
    free(scratch.result);
}

/* A running result, and room for the next operand. */
typedef struct tally {
    const nw_circle_t *circle;
    const nw_call_t *call;
    char *sum;
    char *operand;
} tally_t;

static tally_t open_tally(const nw_circle_t *circle, const nw_call_t *call)
{
    char *memory = nw_relay_allocate(circle->relay, 2 * call->size);
    if (memory)
        nw_copy(memory, call->in, call->size);
    return (tally_t){circle, call, memory, memory ? memory + call->size : NULL};
}

static void close_tally(const tally_t *tally)
{
    if (tally->sum && tally->call->out && tally->circle->relay->result == NW_OK)
        nw_copy(tally->call->out, tally->sum, tally->call->size);
    free(tally->sum);
}

static void add_operand(const tally_t *tally, int from, bool goes_first)
{
    const size_t size = tally->call->size;
    if (nw_relay_receive(tally->circle, from, tally->operand, size))
        tally->call->combine(tally->sum, goes_first ? tally->operand : tally->sum,
                             goes_first ? tally->sum : tally->operand, size);
}

/* Recursive doubling. The ranks past the largest power of two each go through one below it. */
void nw_relayed_reduce_pairs(const nw_circle_t *circle, const nw_call_t *call)
{
    const tally_t tally = open_tally(circle, call);
    const int rank = circle->rank;
    int core = 1;
    while (core <= circle->size / 2)
        core *= 2;
    const int twin = rank ^ core;
    if (rank >= core) {
        nw_relay_send(circle, twin, tally.sum, call->size);
        nw_relay_receive(circle, twin, tally.sum, call->size);
    } else {
        if (twin < circle->size)
            add_operand(&tally, twin, false);
        for (int bit = 1; bit < core; bit *= 2) {
            nw_relay_start_send(circle, rank ^ bit, tally.sum, call->size);
            add_operand(&tally, rank ^ bit, rank & bit);
        }
        if (twin < circle->size)
            nw_relay_send(circle, twin, tally.sum, call->size);
    }
    close_tally(&tally);
}

void nw_relayed_reduce_tree(const nw_circle_t *circle, const nw_tree_t *tree, const nw_call_t *call)
{
    const tally_t tally = open_tally(circle, call);
    const int head = tree->top[0];
    for (int i = 1; i < tree->family_size; i++)
        add_operand(&tally, tree->family[i], false);
    for (int i = 1; circle->rank == head && i < tree->top_size; i++)
        add_operand(&tally, tree->top[i], false);
    if (circle->rank != head)
        nw_relay_send(circle, tree->parent < 0 ? head : tree->parent, tally.sum, call->size);

    if (call->root == NW_ALL_RANKS)
        nw_relayed_bcast_bytes(circle, head, tally.sum, call->size);
    else if (call->root != head && circle->rank == head)
        nw_relay_send(circle, call->root, tally.sum, call->size);
    else if (call->root != head && circle->rank == call->root)
        nw_relay_receive(circle, head, tally.sum, call->size);
    close_tally(&tally);
}
