/* The first message always comes down a binomial tree. It is the data, or else a notice, which is
 * told apart by its length: data of just that length follows a notice too. */
#include "coll/bcast.h"

#include "coll/relayed.h"

#include <stdlib.h>

enum {
    /* Down a tree the root sends the whole buffer once for each level, and in slices twice. */
    FEWEST_RANKS_FOR_SLICES = 5,
    SMALLEST_SLICE = 32 << 10,
    NOTICE_SIZE = 37,
};

typedef union notice {
    struct {
        uint64_t size;
        uint64_t is_lost;
    };
    char bytes[NOTICE_SIZE];
} notice_t;

static bool is_sliced(const nw_circle_t *circle, size_t size)
{
    return circle->size >= FEWEST_RANKS_FOR_SLICES && size >= (size_t)circle->size * SMALLEST_SLICE;
}

static void receive_from_parent(const nw_circle_t *circle, int parent, nw_bcast_t *bcast)
{
    notice_t notice = {.bytes = ""};
    const nw_layout_t *data = bcast->data;
    const bool is_small = data->size < NOTICE_SIZE;
    const nw_layout_t spare = nw_layout_contiguous(&notice, NOTICE_SIZE);
    bcast->size = nw_relay_receive_any(circle, parent, is_small ? &spare : data);
    if (bcast->size != NOTICE_SIZE) {
        if (is_small)
            nw_layout_unpack(data, 0, &notice, nw_min_size(bcast->size, data->size));
        return;
    }
    if (!is_small)
        nw_layout_pack(data, 0, &notice, NOTICE_SIZE);
    bcast->size = notice.size;
    bcast->is_lost = notice.is_lost;
    if (!bcast->is_lost && bcast->size == NOTICE_SIZE)
        nw_relay_receive_any(circle, parent, data);
}

static void send_to_child(const nw_circle_t *circle, int child, const nw_bcast_t *bcast)
{
    const bool has_data = !bcast->is_lost && !is_sliced(circle, bcast->size);
    if (!has_data || bcast->size == NOTICE_SIZE) {
        notice_t notice = {.bytes = ""};
        notice.size = bcast->size;
        notice.is_lost = bcast->is_lost;
        nw_relay_send(circle, child, &notice, NOTICE_SIZE);
    }
    nw_layout_t sent = *bcast->data;
    sent.size = bcast->size;
    if (has_data)
        nw_relay_send_layout(circle, child, &sent);
}

/* Scatter and allgather. */
static void send_in_slices(const nw_circle_t *circle, int root, char *bytes, size_t size)
{
    const nw_slices_t slices = nw_slices_cut(size, circle->size);
    if (circle->rank != root) {
        const nw_piece_t own = nw_slice_of(slices, circle->rank);
        nw_relay_receive(circle, root, bytes + own.offset, own.size);
    }
    for (int distance = 1; circle->rank == root && distance < circle->size; distance++) {
        const int to = nw_circle_rank_at(circle, distance);
        const nw_piece_t slice = nw_slice_of(slices, to);
        nw_relay_send(circle, to, bytes + slice.offset, slice.size);
    }
    nw_relayed_spread_from(circle, root, bytes, slices);
}

/* A rank with gaps, or with too little room, takes part through a copy. */
static void bcast_in_slices(const nw_circle_t *circle, int root, const nw_bcast_t *bcast)
{
    const nw_layout_t *data = bcast->data;
    if (data->kind == NW_LAYOUT_CONTIGUOUS && data->size >= bcast->size) {
        send_in_slices(circle, root, data->base, bcast->size);
        return;
    }
    char *copy = nw_relay_allocate(circle->relay, bcast->size);
    if (!copy)
        return;
    if (circle->rank == root)
        nw_layout_pack(data, 0, copy, bcast->size);
    send_in_slices(circle, root, copy, bcast->size);
    if (circle->rank != root && circle->relay->result == NW_OK)
        nw_layout_unpack(data, 0, copy, nw_min_size(bcast->size, data->size));
    free(copy);
}

/* A rank's parent lies back by the lowest bit of its distance from the root. */
void nw_relayed_bcast(const nw_circle_t *circle, int root, nw_bcast_t *bcast)
{
    const int position = nw_circle_rank_at(circle, -root);
    int bit = 1;
    while (bit < circle->size && !(position & bit))
        bit *= 2;
    if (position != 0)
        receive_from_parent(circle, nw_circle_rank_at(circle, -bit), bcast);
    const bool is_short = bcast->size > bcast->data->size;
    const bool has_slices = !bcast->is_lost && is_sliced(circle, bcast->size);
    bcast->is_lost |= is_short && !has_slices;
    for (bit /= 2; bit > 0; bit /= 2)
        if (position + bit < circle->size)
            send_to_child(circle, nw_circle_rank_at(circle, bit), bcast);
    if (has_slices)
        bcast_in_slices(circle, root, bcast);
    bcast->is_lost |= is_short;
}

void nw_relayed_bcast_bytes(const nw_circle_t *circle, int root, void *data, size_t size)
{
    const nw_layout_t layout = nw_layout_contiguous(data, size);
    nw_bcast_t bcast = {&layout, size, false};
    if (circle->relay->result == NW_OK)
        nw_relayed_bcast(circle, root, &bcast);
    if (bcast.size != size || bcast.is_lost)
        nw_relay_fail_on_sizes(circle->relay, nw_circle_member(circle, root), bcast.size, size);
}
