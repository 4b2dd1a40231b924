/* Frames go through the receiver's inbox (an MPSC queue) until the pair is busy, and then through
 * an SPSC ring of their own.
 *
 * Order holds across the change. A new ring is announced through the inbox, behind the frames sent
 * there, and a ring is passed over or reassigned only when it is parked and empty. */
#include "base/copy.h"
#include "base/fence.h"
#include "base/topology.h"
#include "sm_btl/state.h"

enum {
    FRAMES_TO_EARN_A_RING = 8,
    FRAMES_TO_DROP_FENCES = 64,
    SLOTS_CLAIMED_AHEAD = 16,
    SLOTS_RECLAIMED_AHEAD = 2, /* from a receiver that has caught up and fetched them too soon */
    /* The receiver copies one chunk out while the sender copies the next in. */
    CHUNKS_PER_MESSAGE = 4,
    SMALLEST_CHUNK = 4 << 10,
    SMALLEST_SLOW_STARTING_CHUNK = 8 << 10, /* for a string instruction, or with a store fence */
    USUAL_CHUNK = 32 << 10,
    /* A long message fills the pipeline anyway, and gains from fewer frames. */
    CHUNKS_PER_LONG_MESSAGE = 16,
    LARGEST_CHUNK = 128 << 10,
    LARGEST_PREPARED = 4 << 10,
    LEAST_PREPARED_IN_A_CROWD = 1 << 10,
};

static void push_to_inbox(const nw_sm_endpoint_t *to, void *node)
{
    nw_mpsc_push(&to->part->inbox, node);
    nw_doorbell_ring(&to->part->doorbell);
}

static void resume_ring(nw_sm_endpoint_t *to)
{
    if (!nw_parking_resume(&to->ring->parking))
        return;
    to->fenced_frames = 0;
    nw_sm_frame_t *notice = (void *)to->ring->notice.item;
    notice->size = NW_SM_RING_NOTICE;
    notice->ring = (uint32_t)(to->ring - to->sm->part->rings);
    push_to_inbox(to, notice);
}

void nw_sm_resume_rings(nw_sm_t *sm)
{
    for (size_t i = 0; i < NW_SM_RINGS; i++)
        if (sm->ring_users[i] && !nw_spsc_is_drained(nw_sm_ring_queue(&sm->part->rings[i])))
            resume_ring(sm->ring_users[i]);
}

NW_OUT_OF_LINE static void finish_fenced_commit(nw_sm_endpoint_t *to)
{
    resume_ring(to);
    if (++to->fenced_frames % FRAMES_TO_DROP_FENCES == 0)
        nw_parking_drop_fences(&to->ring->parking);
}

NW_INLINE void commit_to_ring(nw_sm_endpoint_t *to, nw_sm_ring_t *ring)
{
    nw_spsc_commit(nw_sm_ring_queue(ring));
    nw_spsc_prefetch_free(nw_sm_ring_queue(ring), SLOTS_CLAIMED_AHEAD);
    nw_spsc_prefetch_free(nw_sm_ring_queue(ring), SLOTS_RECLAIMED_AHEAD);
    nw_fence_light();
    if (NW_UNLIKELY(!nw_parking_is_unfenced(&ring->parking)))
        finish_fenced_commit(to);
}

static bool is_unused(nw_sm_ring_t *ring)
{
    return nw_parking_is_parked(&ring->parking) && nw_spsc_is_drained(nw_sm_ring_queue(ring));
}

NW_INLINE bool refuses_rings(const nw_sm_endpoint_t *to)
{
    return atomic_load_explicit(&to->part->refuses_rings, memory_order_relaxed);
}

/* NULL if the next frame is for the inbox. */
NW_INLINE nw_sm_ring_t *choose_ring(const nw_sm_endpoint_t *to)
{
    nw_sm_ring_t *ring = to->ring;
    return NW_UNLIKELY(refuses_rings(to)) && ring && is_unused(ring) ? NULL : ring;
}

/* Prefers a ring that nobody has, and otherwise takes one that its receiver has parked. */
static size_t find_ring(const nw_sm_t *sm)
{
    size_t found = NW_SM_RINGS;
    for (size_t i = 0; i < NW_SM_RINGS; i++) {
        if (!sm->ring_users[i])
            return i;
        if (is_unused(&sm->part->rings[i]))
            found = i;
    }
    return found;
}

static void count_towards_ring(nw_sm_endpoint_t *to)
{
    if (++to->frames_without_ring % FRAMES_TO_EARN_A_RING != 0 || to->ring || refuses_rings(to))
        return;
    nw_sm_t *sm = to->sm;
    const size_t index = find_ring(sm);
    if (index == NW_SM_RINGS)
        return;
    nw_sm_ring_t *ring = &sm->part->rings[index];
    if (sm->ring_users[index])
        sm->ring_users[index]->ring = NULL;
    else
        nw_spsc_init(nw_sm_ring_queue(ring), NW_SM_RING_SLOTS);
    sm->ring_users[index] = to;
    to->ring = ring;
}

static void send_through_inbox(nw_sm_endpoint_t *to, nw_sm_frame_t *node)
{
    push_to_inbox(to, node);
    count_towards_ring(to);
}

static nw_sm_frame_t *alloc_node(nw_sm_endpoint_t *to)
{
    nw_sm_t *sm = to->sm;
    uint32_t offset = 0;
    if (nw_sm_staging_alloc(&sm->staging, &to->quota, sizeof(nw_mpsc_node_t), &offset) != 0)
        return (void *)&sm->part->staging[offset];
    if (!nw_sm_quota_is_starved(&to->quota))
        return NULL;
    nw_sm_staging_alloc_spare(&sm->staging, &to->quota);
    return (void *)to->outbound->spare.item;
}

NW_INLINE void fill_short(nw_sm_frame_t *frame, nw_btl_header_t header, const void *payload,
                          size_t size)
{
    nw_copy_short(frame->payload, payload, size);
    frame->header = header;
    frame->size = (uint32_t)size;
}

NW_OUT_OF_LINE static bool send_short_without_ring(nw_sm_endpoint_t *to, nw_btl_header_t header,
                                                   const void *payload, size_t size)
{
    nw_sm_frame_t *node = alloc_node(to);
    if (!node)
        return false;
    fill_short(node, header, payload, size);
    send_through_inbox(to, node);
    return true;
}

bool nw_sm_send_short(nw_btl_endpoint_t *endpoint, nw_btl_header_t header, const void *payload,
                      size_t size)
{
    nw_sm_endpoint_t *to = nw_sm_endpoint_of(endpoint);
    nw_sm_ring_t *ring = choose_ring(to);
    if (NW_UNLIKELY(!ring))
        return send_short_without_ring(to, header, payload, size);
    nw_sm_frame_t *frame = nw_spsc_reserve(nw_sm_ring_queue(ring));
    if (NW_UNLIKELY(!frame))
        return false;
    fill_short(frame, header, payload, size);
    commit_to_ring(to, ring);
    return true;
}

static void copy_in(void *to, const nw_btl_payload_t *payload, size_t size)
{
    if (payload->pack)
        payload->pack(payload->source, payload->offset, to, size);
    else
        nw_copy(to, (const char *)payload->source + payload->offset, size);
}

static size_t send_short_piece(nw_sm_endpoint_t *to, nw_btl_header_t header,
                               const nw_btl_payload_t *payload)
{
    char piece[NW_BTL_SHORT_MAX];
    const size_t size = nw_min_size(sizeof piece, payload->size - payload->offset);
    copy_in(piece, payload, size);
    return nw_sm_send_short(&to->base, header, piece, size) ? size : 0;
}

static size_t chunk_size(const nw_sm_endpoint_t *to, const nw_btl_payload_t *payload)
{
    const size_t long_share = nw_round_up(payload->size / CHUNKS_PER_LONG_MESSAGE, SMALLEST_CHUNK);
    if (long_share > USUAL_CHUNK)
        return nw_min_size(long_share, LARGEST_CHUNK);
    if (payload->is_followed || to->sm->is_crowded)
        return USUAL_CHUNK;
    const size_t smallest = nw_sm_methods[to->last_method].in == NW_COPY_BY_VECTORS
                                ? SMALLEST_CHUNK
                                : SMALLEST_SLOW_STARTING_CHUNK;
    const size_t share = nw_round_up(payload->size / CHUNKS_PER_MESSAGE, SMALLEST_CHUNK);
    return nw_min_size(nw_max_size(share, smallest), USUAL_CHUNK);
}

/* nw_sm_fill has already counted a longer fragment towards the next probe. */
static bool is_known_near(nw_sm_endpoint_t *to, size_t size)
{
    return !nw_sm_is_far(&to->base, size < NW_SM_SMALLEST_CHOSEN ? size : 0) &&
           to->is_distance_confirmed;
}

/* Since the last call. */
static bool has_answered(nw_sm_endpoint_t *to)
{
    const uint32_t before = to->frames_heard;
    to->frames_heard = to->polled ? nw_sm_ring_queue(to->polled->ring)->head : before;
    return to->frames_heard != before;
}

/* The next message is likely to be of the same size. In a stream it comes too soon for its lines,
 * so those of the one after it count too. A crowded rank sends several in its next turn. A near
 * peer's lines come quickly enough, so that a prefetch only delays the rest. */
static size_t size_to_prepare(nw_sm_endpoint_t *to, size_t size)
{
    if (to->sm->is_crowded)
        return nw_max_size(size, LEAST_PREPARED_IN_A_CROWD);
    if (is_known_near(to, size))
        return 0;
    return has_answered(to) ? size : 2 * size;
}

/* Prefetches the next fragment for writing, which invalidates its last reader's copy. */
static void prepare_for_next(nw_sm_endpoint_t *to, size_t last_size)
{
    const nw_sm_t *const sm = to->sm;
    const size_t size = size_to_prepare(to, last_size);
    const size_t start = (size_t)sm->staging.cursor * NW_SM_STAGING_UNIT;
    const size_t end = nw_min_size(start + size, NW_SM_STAGING_SIZE);
    for (size_t offset = start; offset < end; offset += NW_CACHE_LINE)
        __builtin_prefetch(&sm->part->staging[offset], 1);
}

/* A prefetch would only slow streaming stores, and hide a cost from the chooser. */
static bool may_prepare_after(nw_sm_copy_note_t note)
{
    return nw_sm_methods[note.method].in == NW_COPY_BY_VECTORS && !note.is_timed;
}

NW_INLINE void fill_long(nw_sm_frame_t *frame, nw_btl_header_t header, nw_sm_buffer_t buffer,
                         uint32_t offset, nw_sm_copy_note_t note, size_t size)
{
    frame->header = header;
    frame->buffer = buffer;
    frame->offset = offset;
    frame->note = note;
    frame->size = (uint32_t)size;
}

/* Buffers are mostly placed alike within a cache line. A fragment that is too saves both copies
 * their split loads. */
static uint32_t place_in_line(const nw_btl_payload_t *payload)
{
    return payload->pack || payload->size < NW_SM_SMALLEST_CHOSEN
               ? 0
               : ((uintptr_t)payload->source + payload->offset) % NW_CACHE_LINE;
}

/* Copying into a buffer is quick, so the receiver's start on each further chunk would cost more
 * than the pipeline gains. Packing is not. A short tail will go without one. */
static size_t size_for_buffers(const nw_btl_payload_t *payload, size_t chunk)
{
    if (payload->pack && chunk < NW_SM_BUFFER_SIZE)
        return chunk;
    const size_t rest = payload->size - payload->offset;
    const size_t tail = rest % NW_SM_BUFFER_SIZE;
    return tail < NW_SM_SMALLEST_MIGRATING ? rest - tail : rest;
}

static size_t send_in_buffer(nw_sm_endpoint_t *to, nw_sm_frame_t *frame, nw_btl_header_t header,
                             const nw_btl_payload_t *payload, size_t chunk)
{
    if (chunk < NW_SM_SMALLEST_MIGRATING)
        return 0;
    const size_t wanted = size_for_buffers(payload, chunk);
    const nw_sm_buffer_t buffer = nw_sm_buffer_take(&to->sm->buffers, wanted);
    if (buffer == NW_SM_NO_BUFFER)
        return 0;
    const size_t size = nw_min_size(wanted, NW_SM_BUFFER_SIZE);
    const uint32_t offset = place_in_line(payload);
    unsigned char *const bytes = nw_sm_buffer_bytes(&to->sm->buffers, buffer) + offset;
    fill_long(frame, header, buffer, offset, nw_sm_fill(to, bytes, payload, size, true), size);
    return size;
}

NW_OUT_OF_LINE static bool send_by_chosen_method(nw_sm_endpoint_t *to, nw_sm_frame_t *frame,
                                                 nw_btl_header_t header, const void *bytes,
                                                 size_t size)
{
    const nw_btl_payload_t payload = {.source = nw_without_const(bytes), .size = size};
    if (send_in_buffer(to, frame, header, &payload, size) > 0) {
        commit_to_ring(to, to->ring);
        return true;
    }
    const uint32_t lead = place_in_line(&payload);
    uint32_t offset = 0;
    if (!nw_sm_staging_alloc_small(&to->sm->staging, &to->quota, lead + size, &offset))
        return false;
    const nw_sm_copy_note_t note =
        nw_sm_fill(to, &to->sm->part->staging[offset + lead], &payload, size, false);
    fill_long(frame, header, NW_SM_NO_BUFFER, offset + lead, note, size);
    commit_to_ring(to, to->ring);
    if (may_prepare_after(note))
        prepare_for_next(to, size);
    return true;
}

bool nw_sm_send_small(nw_btl_endpoint_t *endpoint, nw_btl_header_t header, const void *payload,
                      size_t size)
{
    nw_sm_endpoint_t *to = nw_sm_endpoint_of(endpoint);
    nw_sm_ring_t *ring = choose_ring(to);
    nw_sm_frame_t *frame = ring ? nw_spsc_reserve(nw_sm_ring_queue(ring)) : NULL;
    if (frame && size >= NW_SM_SMALLEST_CHOSEN)
        return send_by_chosen_method(to, frame, header, payload, size);
    uint32_t offset = 0;
    if (!frame || !nw_sm_staging_alloc_small(&to->sm->staging, &to->quota, size, &offset))
        return false;
    nw_copy(&to->sm->part->staging[offset], payload, size);
    fill_long(frame, header, NW_SM_NO_BUFFER, offset, (nw_sm_copy_note_t){.method = NW_SM_VECTORS},
              size);
    commit_to_ring(to, ring);
    prepare_for_next(to, size);
    return true;
}

size_t nw_sm_send(nw_btl_endpoint_t *endpoint, nw_btl_header_t header,
                  const nw_btl_payload_t *payload)
{
    nw_sm_endpoint_t *to = nw_sm_endpoint_of(endpoint);
    const size_t wanted = nw_min_size(payload->size - payload->offset, chunk_size(to, payload));
    if (wanted <= NW_BTL_SHORT_MAX)
        return send_short_piece(to, header, payload);

    nw_sm_ring_t *ring = choose_ring(to);
    nw_sm_frame_t *frame = ring ? nw_spsc_reserve(nw_sm_ring_queue(ring)) : NULL;
    if (ring && !frame)
        return 0;

    const size_t sent = ring ? send_in_buffer(to, frame, header, payload, wanted) : 0;
    if (sent > 0) {
        commit_to_ring(to, ring);
        return sent;
    }

    /* Without a ring, the fragment starts with the inbox node. */
    const uint32_t lead = (ring ? 0 : (uint32_t)sizeof(nw_mpsc_node_t)) + place_in_line(payload);
    unsigned char *const staging = to->sm->part->staging;
    uint32_t offset = 0;
    if (wanted == LARGEST_CHUNK && !payload->pack)
        nw_sm_staging_stagger(&to->sm->staging, (uintptr_t)payload->source + payload->offset);
    const size_t allocated =
        nw_sm_staging_alloc(&to->sm->staging, &to->quota, lead + wanted, &offset);
    if (allocated == 0)
        return nw_sm_quota_is_starved(&to->quota) ? send_short_piece(to, header, payload) : 0;

    const size_t size = allocated - lead;
    nw_sm_copy_note_t note = {NW_SM_VECTORS, 0, false};
    if (payload->size < NW_SM_SMALLEST_CHOSEN)
        copy_in(&staging[offset + lead], payload, size);
    else
        note = nw_sm_fill(to, &staging[offset + lead], payload, size, false);
    if (!ring)
        frame = (void *)&staging[offset];
    fill_long(frame, header, NW_SM_NO_BUFFER, offset + lead, note, size);
    if (ring)
        commit_to_ring(to, ring);
    else
        send_through_inbox(to, frame);
    if (payload->size <= LARGEST_PREPARED && !payload->is_followed && may_prepare_after(note))
        prepare_for_next(to, payload->size);
    return size;
}

/* The request is behind all that was sent, so the receiver has made room when it answers. If one is
 * on its way already, the doorbell's fences make sure that its answer ends this sleep. */
void nw_sm_await_room(nw_btl_endpoint_t *endpoint)
{
    const nw_sm_endpoint_t *to = nw_sm_endpoint_of(endpoint);
    /* Pairs with the release in the answer: the node has left the inbox. */
    if (atomic_exchange_explicit(&to->outbound->awaits_wake, true, memory_order_acquire))
        return;
    nw_sm_frame_t *request = (void *)to->outbound->wake_request.item;
    request->size = NW_SM_WAKE_REQUEST;
    push_to_inbox(to, request);
}

bool nw_sm_is_drained(nw_btl_endpoint_t *endpoint)
{
    const nw_sm_endpoint_t *to = nw_sm_endpoint_of(endpoint);
    if (nw_sm_is_self(to) && to->ring)
        nw_spsc_free_slots(nw_sm_ring_queue(to->ring));
    return atomic_load_explicit(to->quota.released, memory_order_relaxed) == to->quota.allocated &&
           (!to->ring || nw_spsc_is_drained(nw_sm_ring_queue(to->ring)));
}

/* In an exchange, a rank that waits for its turn passes on what its peer has just sent. By the
 * buffers at hand alone, it would start each round without any. */
bool nw_sm_count_on_buffers(nw_btl_endpoint_t *endpoint, size_t size)
{
    const nw_sm_endpoint_t *to = nw_sm_endpoint_of(endpoint);
    /* Buffers would leave the cache before their reader's turn, and one copy is then quicker. */
    if (to->sm->is_crowded &&
        nw_topology_fills_cache(to->sm->ranks_per_cpu * NW_SM_MOST_HELD * NW_SM_BUFFER_SIZE))
        return false;
    nw_sm_buffers_t *const buffers = &to->sm->buffers;
    const size_t count =
        nw_max_size(nw_sm_buffers_at_hand(buffers), nw_sm_buffers_take_peak(buffers));
    return size <= count * NW_SM_BUFFER_SIZE && choose_ring(to);
}

bool nw_sm_has_room_for(nw_btl_endpoint_t *endpoint, size_t size)
{
    nw_sm_endpoint_t *to = nw_sm_endpoint_of(endpoint);
    return nw_sm_staging_has_room(&to->sm->staging, &to->quota, size);
}
