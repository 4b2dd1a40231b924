/* A send and a receive pair up in the order in which they were made: the sender sends a plan at
 * once, under a tag that no other message has. The data then travels in pieces, each of whole
 * partitions of the sender's, on a communicator of the pair's own. A piece's number is its tag. */
#include "preload/partitioned.h"

#include "preload/context.h"
#include "preload/progress.h"
#include "preload/send.h"

#include <stdlib.h>

enum {
    /* Short partitions share a piece, but on Open MPI a program can count on each by itself. */
    SMALLEST_PIECE = NW_BY_ABI(16 << 10, 0, 16 << 10),
};

typedef struct plan {
    uint32_t context;
    int piece_count;
    size_t piece_size; /* of all but the last */
    size_t size;
} plan_t;

typedef struct piece {
    nw_request_t *inner;
    const nw_layout_t *whole;
    size_t offset;
    int unready; /* the sender's partitions */
} piece_t;

typedef struct pairing {
    pthread_mutex_t mutex; /* threads may mark partitions at once, and any may get the plan */
    plan_t plan;
    nw_served_request_t *request; /* NULL once the program has freed it */
    bool is_sender;
    bool awaits_plan;
    bool is_started;
    int partitions;
    int partitions_in_a_piece;
    nw_result_t result;
    nw_comm_t *pair; /* the sender, then the receiver */
    piece_t *pieces;
} pairing_t;

static int tag_of_plan(int tag)
{
    return NW_ANY_TAG - 1 - tag % (INT_MAX - 1);
}

static void note(pairing_t *pairing, nw_result_t result)
{
    if (pairing->result == NW_OK)
        pairing->result = result;
}

static void pack_piece(void *context, size_t offset, void *packed, size_t size)
{
    const piece_t *piece = context;
    nw_layout_pack(piece->whole, piece->offset + offset, packed, size);
}

static void unpack_piece(void *context, size_t offset, const void *packed, size_t size)
{
    const piece_t *piece = context;
    nw_layout_unpack(piece->whole, piece->offset + offset, packed, size);
}

static void start_piece(pairing_t *pairing, int index)
{
    piece_t *const piece = &pairing->pieces[index];
    const nw_layout_t *const whole = piece->whole = &pairing->request->layout;
    piece->offset = nw_min_size((size_t)index * pairing->plan.piece_size, whole->size);
    const size_t size = nw_min_size(pairing->plan.piece_size, whole->size - piece->offset);
    const nw_layout_t layout =
        whole->kind == NW_LAYOUT_CONTIGUOUS
            ? nw_layout_contiguous(nw_mpi_at((uintptr_t)whole->base, (ptrdiff_t)piece->offset),
                                   size)
            : nw_layout_custom(piece, size, pack_piece, unpack_piece);
    note(pairing, pairing->is_sender
                      ? nw_isend_layout(pairing->pair, 1, index, &layout, 0, &piece->inner)
                      : nw_irecv_layout(pairing->pair, 0, index, &layout, &piece->inner));
}

static void start_pieces(pairing_t *pairing)
{
    for (int i = 0; pairing->pieces && i < pairing->plan.piece_count; i++) {
        const int left = pairing->partitions - i * pairing->partitions_in_a_piece;
        if (!pairing->is_sender)
            start_piece(pairing, i);
        else
            pairing->pieces[i].unready =
                left < pairing->partitions_in_a_piece ? left : pairing->partitions_in_a_piece;
    }
}

static void follow_plan(pairing_t *pairing)
{
    const nw_served_comm_t *const comm = pairing->request->comm;
    const int own = comm->members[comm->rank];
    const int other = comm->members[pairing->request->peer];
    const int members[] = {pairing->is_sender ? own : other, pairing->is_sender ? other : own};
    note(pairing, pairing->plan.context ? NW_OK : NW_ERR_NO_MEMORY);
    note(pairing,
         nw_comm_create(pairing->plan.context, members, 2, !pairing->is_sender, &pairing->pair));
    if (pairing->result == NW_OK)
        pairing->pieces = calloc((size_t)pairing->plan.piece_count + 1, sizeof *pairing->pieces);
    note(pairing, pairing->pieces ? NW_OK : NW_ERR_NO_MEMORY);
}

static void destroy(pairing_t *pairing)
{
    nw_comm_free(pairing->pair);
    nw_context_give_back(pairing->plan.context);
    free(pairing->pieces);
    free(pairing);
}

static void on_plan(void *context, const nw_status_t *outcome)
{
    pairing_t *const pairing = context;
    nw_guard(&pairing->mutex);
    pairing->awaits_plan = false;
    note(pairing, outcome->result);
    const bool is_freed = !pairing->request;
    if (!is_freed)
        follow_plan(pairing);
    if (!is_freed && pairing->is_started)
        start_pieces(pairing);
    nw_unguard(&pairing->mutex);
    if (is_freed)
        destroy(pairing);
}

static nw_result_t start(nw_served_request_t *request)
{
    pairing_t *const pairing = request->state;
    nw_guard(&pairing->mutex);
    pairing->is_started = true;
    start_pieces(pairing);
    nw_unguard(&pairing->mutex);
    return NW_OK;
}

/* Whether those pieces are complete which hold any of the bytes from `first` to `end`. The
 * last piece stands for any bytes beyond it. */
static bool are_complete(pairing_t *pairing, size_t first, size_t end)
{
    nw_guard(&pairing->mutex);
    bool are_all = !pairing->awaits_plan;
    const size_t piece_size = nw_max_size(pairing->plan.piece_size, 1);
    const size_t count = pairing->pieces ? (size_t)pairing->plan.piece_count : 0;
    for (size_t i = nw_min_size(first / piece_size, count - 1);
         are_all && i < count && i * piece_size < end; i++) {
        piece_t *const piece = &pairing->pieces[i];
        are_all = piece->unready == 0 && nw_request_is_done(piece->inner);
        if (are_all)
            note(pairing, nw_wait(&piece->inner, NULL));
    }
    nw_unguard(&pairing->mutex);
    return are_all;
}

static bool poll(nw_served_request_t *request)
{
    pairing_t *const pairing = request->state;
    if (!are_complete(pairing, 0, SIZE_MAX))
        return false;
    request->outcome =
        (nw_status_t){pairing->result, request->peer, request->tag, pairing->plan.size};
    return true;
}

static void end(nw_served_request_t *request)
{
    pairing_t *const pairing = request->state;
    nw_guard(&pairing->mutex);
    pairing->request = NULL;
    const bool awaits_plan = pairing->awaits_plan;
    nw_unguard(&pairing->mutex);
    if (!awaits_plan)
        destroy(pairing);
}

static const nw_request_ops_t ops = {.start = start, .poll = poll, .end = end};

static nw_result_t send_plan(pairing_t *pairing, size_t partition_size)
{
    const nw_served_request_t *const request = pairing->request;
    const size_t fitting = SMALLEST_PIECE / nw_max_size(partition_size, 1);
    pairing->partitions_in_a_piece = (int)nw_max_size(fitting, 1);
    pairing->plan = (plan_t){
        .context = nw_context_lease(2),
        .piece_count = pairing->partitions / pairing->partitions_in_a_piece +
                       (pairing->partitions % pairing->partitions_in_a_piece != 0),
        .piece_size = (size_t)pairing->partitions_in_a_piece * partition_size,
        .size = request->layout.size,
    };
    follow_plan(pairing);
    const nw_layout_t plan = nw_layout_contiguous(&pairing->plan, sizeof pairing->plan);
    note(pairing, nw_send_copy(request->comm, request->peer, tag_of_plan(request->tag), &plan));
    return pairing->result;
}

static nw_result_t await_plan(pairing_t *pairing)
{
    const nw_served_request_t *const request = pairing->request;
    nw_request_t *receive = NULL;
    const nw_result_t result =
        nw_irecv(request->comm->inner, request->peer, tag_of_plan(request->tag), &pairing->plan,
                 sizeof pairing->plan, &receive);
    pairing->awaits_plan = result == NW_OK;
    if (result == NW_OK)
        nw_request_notify(receive, on_plan, pairing);
    nw_request_free(receive);
    return result;
}

/* These match only each other, so both ends can be the host's: those of a rank's sends to itself,
 * and all if the host has no hook, for then a plan could go unheeded while its receiver waits
 * there. */
static int make(nw_served_comm_t *comm, nw_transfer_t transfer, int partitions, bool is_sender,
                MPI_Request *handle)
{
    nw_checked_t checked;
    if (!nw_progress_state.has_hook || !handle || partitions < 0 ||
        !nw_check_transfer(comm, transfer, false, &checked) || checked.peer == NW_NO_RANK ||
        checked.peer == comm->rank)
        return NW_PASS;
    nw_served_request_t *const request = nw_request_new_with(comm, &ops, sizeof(pairing_t));
    if (!request)
        return nw_conclude(comm, NW_ERR_NO_MEMORY);
    const size_t partition_size = nw_mpi_size(checked.buffer);
    checked.buffer.count *= (size_t)partitions;
    nw_request_set_buffer(request, &checked.buffer);
    request->peer = checked.peer;
    request->tag = checked.tag;
    pairing_t *const pairing = request->state;
    *pairing = (pairing_t){.mutex = PTHREAD_MUTEX_INITIALIZER,
                           .request = request,
                           .is_sender = is_sender,
                           .partitions = partitions};
    return nw_request_persist(
        request, is_sender ? send_plan(pairing, partition_size) : await_plan(pairing), handle);
}

int nw_serve_psend_init(nw_served_comm_t *comm, nw_transfer_t transfer, int partitions,
                        MPI_Request *handle)
{
    return make(comm, transfer, partitions, true, handle);
}

int nw_serve_precv_init(nw_served_comm_t *comm, nw_transfer_t transfer, int partitions,
                        MPI_Request *handle)
{
    return make(comm, transfer, partitions, false, handle);
}

static pairing_t *pairing_of(MPI_Request handle, bool is_sender)
{
    const nw_served_request_t *const request = nw_served_request(handle);
    pairing_t *const pairing = request && request->ops == &ops ? request->state : NULL;
    return pairing && pairing->is_sender == is_sender ? pairing : NULL;
}

static bool mark_ready(pairing_t *pairing, int partition)
{
    if (partition < 0 || partition >= pairing->partitions)
        return false;
    const int index = partition / pairing->partitions_in_a_piece;
    if (pairing->pieces[index].unready == 0)
        return false;
    if (--pairing->pieces[index].unready == 0)
        start_piece(pairing, index);
    return true;
}

int nw_serve_pready(MPI_Request handle, MPI_Count count, const int *list, int first)
{
    pairing_t *const pairing = pairing_of(handle, true);
    if (!pairing)
        return NW_PASS;
    bool is_valid = true;
    nw_guard(&pairing->mutex);
    for (int i = 0; i < count && is_valid; i++)
        is_valid = mark_ready(pairing, list ? list[i] : first + i);
    nw_unguard(&pairing->mutex);
    return is_valid ? MPI_SUCCESS : nw_raise(pairing->request->comm->handle, MPI_ERR_OTHER);
}

int nw_serve_parrived(MPI_Request handle, int partition, int *has_arrived)
{
    pairing_t *const pairing = pairing_of(handle, false);
    if (!pairing)
        return NW_PASS;
    if (!has_arrived || partition < 0 || partition >= pairing->partitions)
        return nw_raise(pairing->request->comm->handle, MPI_ERR_OTHER);
    /* An empty partition arrives too, so it counts as a byte. */
    const size_t size = nw_max_size(pairing->request->layout.size / (size_t)pairing->partitions, 1);
    const size_t first = (size_t)partition * size;
    nw_progress();
    *has_arrived = !pairing->request->is_active || are_complete(pairing, first, first + size);
    return MPI_SUCCESS;
}
