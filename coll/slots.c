#include "coll/slots.h"

#include "coll/executor.h"
#include "coll/operand.h"
#include "coll/operation.h"
#include "coll/revoke.h"

#include <assert.h>
#include <stdlib.h>

enum {
    BARE_POLLS = 64,
};

/* Slots follow the shared area. A slot is a head in the first plane and a cell in each other: were
 * its cells in a row, a reader's prefetcher would take the next from its writer. Any change needs a
 * new NW_SM_LAYOUT_ID. */
enum {
    PLANES = 1 + NW_UP_CELLS + NW_DOWN_CELLS,
    SLOT_COUNT = (NW_SM_COLL_AREA_SIZE - NW_AREA_SIZE) / sizeof(nw_cell_t) / PLANES,
};

static_assert(sizeof(nw_coll_slot_t) == sizeof(nw_cell_t), "the planes are of one size");

NW_INLINE nw_cell_t *cell_of(nw_coll_slot_t *slot, size_t index)
{
    return (nw_cell_t *)(void *)(slot + (1 + index) * SLOT_COUNT);
}

NW_INLINE nw_cell_t *up_cell(nw_coll_slot_t *slot, uint64_t number)
{
    return cell_of(slot, number % NW_UP_CELLS);
}

/* Levels below the last cell's share that one. */
static nw_cell_t *down_cell(nw_coll_slot_t *slot, int level)
{
    return cell_of(slot, NW_UP_CELLS + nw_min_size((size_t)level, NW_DOWN_CELLS) - 1);
}

typedef struct seat {
    nw_coll_slot_t *slot;
    nw_peer_t *peer;
} seat_t;

typedef struct row {
    int count;
    int own;
    seat_t seats[NW_RADIX]; /* the leaders of a group's parts */
} row_t;

typedef struct nw_slots {
    nw_coll_slot_t *own;
    seat_t parent; /* none among the topmost */
    int led;       /* it has children at the levels from this one down, and is never 0 */
    int depth;
    row_t rows[]; /* by level */
} slots_t;

static nw_coll_slot_t *slots_of(const nw_peer_t *peer)
{
    return (nw_coll_slot_t *)(void *)(nw_area_of(peer) + NW_AREA_SIZE);
}

/* The first level whose row this rank reads. */
static int first_row(const slots_t *slots)
{
    return slots->led == 1 ? 0 : slots->led;
}

static int count_users(const slots_t *slots, const nw_hierarchy_t *hierarchy)
{
    int users = slots->led == 1 ? 1 : 2;
    for (int level = first_row(slots); level < slots->depth; level++)
        users += hierarchy->levels[level].count - 1;
    return users;
}

/* A cleared slot, or -1. */
static int take_slot(int users)
{
    nw_coll_slot_t *slots = slots_of(nw_peer_at(nw_engine.rank));
    for (int index = 0; index < SLOT_COUNT; index++) {
        if (!nw_coll_slot_try_take(&slots[index], users))
            continue;
        for (size_t i = 0; i < NW_UP_CELLS + NW_DOWN_CELLS; i++)
            nw_cell_clear(cell_of(&slots[index], i));
        return index;
    }
    return -1;
}

static seat_t seat_of(const nw_comm_t *comm, const int *indices, int rank)
{
    return (seat_t){slots_of(comm->peers[rank]) + indices[rank], comm->peers[rank]};
}

static void seat_partners(slots_t *slots, const nw_group_t *group, const int *indices)
{
    const nw_hierarchy_t *hierarchy = group->by_location;
    slots->own = seat_of(group->comm, indices, hierarchy->rank).slot;
    if (slots->led > 1)
        slots->parent =
            seat_of(group->comm, indices, nw_leader_at(hierarchy, slots->led - 1, NW_NO_ROOT));
    for (int level = first_row(slots); level < slots->depth; level++) {
        row_t *row = &slots->rows[level];
        row->count = hierarchy->levels[level].count;
        row->own = hierarchy->levels[level].own;
        for (int part = 0; part < row->count; part++)
            row->seats[part] = seat_of(group->comm, indices,
                                       nw_leader_of_part(hierarchy, level, part, NW_NO_ROOT));
    }
}

/* After a failure the slot is lost, since members that have heard of it will still leave it. */
static nw_result_t agree_on_slots(nw_group_t *group, int tag, slots_t *slots, int *indices)
{
    const nw_comm_t *comm = group->comm;
    const int users = count_users(slots, group->by_location);
    const int own = indices[comm->rank] = take_slot(users);
    const nw_collective_t allgather = {
        .kind = NW_COLL_ALLGATHER,
        .flags = NW_COLL_IN_PLACE,
        .out.layout = nw_layout_contiguous(indices, (size_t)comm->size * sizeof *indices),
    };
    const nw_result_t result = nw_execute(group, &allgather, tag, NULL);
    if (result != NW_OK)
        return result;
    bool all_have_one = true;
    for (int rank = 0; rank < comm->size; rank++)
        all_have_one &= indices[rank] >= 0;
    if (all_have_one) {
        seat_partners(slots, group, indices);
        group->slots = slots;
    } else if (own >= 0) {
        nw_coll_slot_leave(seat_of(comm, indices, comm->rank).slot, users);
    }
    return NW_OK;
}

/* Locations on different hosts may be alike by chance, and all members would see that. */
static bool shares_memory(const nw_comm_t *comm)
{
    for (int rank = 0; rank < comm->size; rank++)
        if (!nw_area_of(comm->peers[rank]))
            return false;
    return true;
}

nw_result_t nw_slots_open(nw_group_t *group, int tag)
{
    const nw_hierarchy_t *hierarchy = group->by_location;
    if (hierarchy->size == 1 || !shares_memory(group->comm))
        return NW_OK;
    slots_t *slots = calloc(1, sizeof *slots + (size_t)hierarchy->depth * sizeof *slots->rows);
    int *indices = calloc((size_t)hierarchy->size, sizeof *indices);
    nw_result_t result = NW_OK;
    if (slots && indices) {
        const int led = nw_led_level(hierarchy, NW_NO_ROOT);
        slots->led = led > 1 ? led : 1;
        slots->depth = hierarchy->depth;
        result = agree_on_slots(group, tag, slots, indices);
    } else {
        nw_engine_lock();
        nw_fail_for_memory(group);
        nw_engine_unlock();
        result = nw_group_report(group);
    }
    if (group->slots != slots)
        free(slots);
    free(indices);
    return result;
}

void nw_slots_close(nw_group_t *group)
{
    slots_t *slots = group->slots;
    if (!slots)
        return;
    for (int level = first_row(slots); level < slots->depth; level++)
        for (int part = 0; part < slots->rows[level].count; part++)
            if (part != slots->rows[level].own)
                nw_coll_slot_leave(slots->rows[level].seats[part].slot, 1);
    if (slots->parent.slot)
        nw_coll_slot_leave(slots->parent.slot, 1);
    nw_coll_slot_leave(slots->own, 1);
    free(slots);
}

/* One call. A barrier has no bytes. */
typedef struct meeting {
    nw_group_t *group;
    uint64_t number;
    size_t size;
    const nw_reduction_t *reduction;
} meeting_t;

typedef struct watch {
    const nw_cell_t *cell;
    uint64_t least_stamp;
    const nw_peer_t *poster;
    const nw_group_t *group;
} watch_t;

static bool is_decided(void *context)
{
    const watch_t *watch = context;
    return nw_cell_stamp(watch->cell) >= watch->least_stamp || nw_group_has_failed(watch->group) ||
           watch->poster->route.state != NW_PEER_ALIVE || watch->group->comm->has_dead_member;
}

NW_OUT_OF_LINE static bool await_post(meeting_t meeting, const nw_cell_t *cell, nw_peer_t *poster)
{
    const nw_coll_kind_t kind = meeting.size > 0 ? NW_COLL_ALLREDUCE : NW_COLL_BARRIER;
    const nw_signature_t signature = {meeting.number, kind, meeting.size};
    nw_group_wait_t wait = {.group = meeting.group, .peer = poster, .signature = &signature};
    watch_t watch = {cell, nw_stamp(meeting.number, 0), poster, meeting.group};
    nw_engine_lock();
    nw_group_begin_wait(&wait);
    nw_engine_unlock();
    nw_progress_watch(nw_kind_name(kind), poster->number, is_decided, &watch);
    nw_engine_lock();
    nw_group_end_wait(&wait);

    /* A post made before the poster failed or ended still counts. */
    const uint64_t stamp = nw_cell_stamp(cell);
    const bool has_come = stamp == nw_stamp(meeting.number, meeting.size);
    if (!has_come)
        nw_group_fail(meeting.group,
                      stamp >= watch.least_stamp ? nw_refuse_other_call(poster) : NW_ERR_PEER_GONE);
    nw_engine_unlock();
    return has_come;
}

/* The first polls do nothing else, because driving the transports would add to the latency. */
NW_INLINE const char *read_cell(meeting_t meeting, const nw_cell_t *cell, nw_peer_t *poster)
{
    for (int polls = nw_backoff_is_crowded() ? 1 : BARE_POLLS; polls > 0; polls--) {
        if (nw_cell_stamp(cell) == nw_stamp(meeting.number, meeting.size))
            return cell->payload;
        nw_cpu_pause();
    }
    return await_post(meeting, cell, poster) ? cell->payload : NULL;
}

/* `own` may equal `out`. */
NW_INLINE bool fold_row(meeting_t meeting, const row_t *row, const char *own, char *out)
{
    alignas(NW_CACHE_LINE) char partial[NW_CELL_PAYLOAD];
    const char *sum = NULL;
    for (int part = row->count - 1; part >= 0; part--) {
        const seat_t *seat = &row->seats[part];
        const char *operand =
            part == row->own ? own
                             : read_cell(meeting, up_cell(seat->slot, meeting.number), seat->peer);
        if (!operand)
            return false;
        /* The program's function may overwrite its right operand, which can be another's cell. */
        char *target =
            meeting.size > 0 && part == 0 && !meeting.reduction->function ? out : partial;
        if (meeting.size > 0 && sum)
            nw_combine(meeting.reduction, target, operand, sum, meeting.size);
        sum = sum ? target : operand;
    }
    if (meeting.size > 0 && sum == partial)
        nw_copy_short(out, partial, meeting.size);
    return true;
}

NW_INLINE void wake_row(const row_t *row)
{
    for (int part = 0; part < row->count; part++)
        if (part != row->own)
            nw_neighbour_wake(&row->seats[part].peer->route.neighbour);
}

NW_INLINE void post_up(meeting_t meeting, nw_coll_slot_t *own, const char *bytes)
{
    nw_cell_post(up_cell(own, meeting.number), nw_stamp(meeting.number, meeting.size), bytes,
                 meeting.size);
    __builtin_prefetch(up_cell(own, meeting.number + 1), 1);
}

NW_INLINE bool meet_equals(meeting_t meeting, const slots_t *slots, const char *in, char *out)
{
    post_up(meeting, slots->own, in);
    wake_row(&slots->rows[0]);
    return fold_row(meeting, &slots->rows[0], in, out);
}

static bool meet_parent(meeting_t meeting, const slots_t *slots, const char *in, char *out)
{
    post_up(meeting, slots->own, in);
    nw_neighbour_wake(&slots->parent.peer->route.neighbour);
    const char *result =
        read_cell(meeting, down_cell(slots->parent.slot, slots->led - 1), slots->parent.peer);
    if (result)
        nw_copy_short(out, result, meeting.size);
    return result;
}

NW_OUT_OF_LINE static bool meet_through_tree(meeting_t meeting, const slots_t *slots,
                                             const char *in, char *out)
{
    alignas(NW_CACHE_LINE) char sum[NW_CELL_PAYLOAD] = "";
    for (int level = slots->depth - 1; level >= slots->led; level--, in = sum)
        if (!fold_row(meeting, &slots->rows[level], in, sum))
            return false;
    if (!(slots->led == 1 ? meet_equals(meeting, slots, in, out)
                          : meet_parent(meeting, slots, in, out)))
        return false;
    for (int level = slots->led; level < slots->depth; level++) {
        if (level == slots->led || level <= NW_DOWN_CELLS)
            nw_cell_post(down_cell(slots->own, level), nw_stamp(meeting.number, meeting.size), out,
                         meeting.size);
        wake_row(&slots->rows[level]);
    }
    return true;
}

NW_INLINE nw_result_t meet(meeting_t meeting, const char *in, char *out)
{
    nw_group_t *group = meeting.group;
    const slots_t *slots = group->slots;
    if (NW_UNLIKELY(nw_p2p()->backlogged_peers > 0))
        nw_flush(group);
    const bool is_well = !nw_group_has_failed(group) &&
                         (slots->depth == 1 ? meet_equals(meeting, slots, in, out)
                                            : meet_through_tree(meeting, slots, in, out));
    return NW_LIKELY(is_well) ? NW_OK : nw_group_report(group);
}

nw_result_t nw_slots_barrier(nw_group_t *group, uint64_t number)
{
    char nothing = 0;
    return meet((meeting_t){group, number, 0, NULL}, &nothing, &nothing);
}

nw_result_t nw_slots_allreduce(nw_group_t *group, uint64_t number, const void *in, void *out,
                               size_t size, const nw_reduction_t *reduction)
{
    return meet((meeting_t){group, number, size, reduction}, in, out);
}
