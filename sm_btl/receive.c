/* Polls the inbox, and the rings of a bounded number of peers that have been busy lately. */
#include "base/clock.h"
#include "base/fence.h"
#include "sm_btl/state.h"

enum {
    POLLS_BETWEEN_SWEEPS = 1 << 17,
    SLOTS_FREED_AT_ONCE = NW_SM_RING_SLOTS / 8,
    MOST_FRAMES_IN_A_POLL = 64,
    SLOTS_FETCHED_AHEAD = 6,
    LARGEST_EXPECTED = 512,
    /* A synchronous send puts its own frame and a FIN between two fragments. */
    MOST_FRAMES_BETWEEN_EXPECTED = 2,
};

static const unsigned char *fragment_of(const nw_sm_endpoint_t *from, const nw_sm_frame_t *frame)
{
    return frame->offset + (frame->buffer ? nw_sm_buffer_bytes(&from->sm->buffers, frame->buffer)
                                          : from->part->staging);
}

static void keep_buffer(const nw_sm_endpoint_t *from, const nw_sm_frame_t *frame, uint32_t size)
{
    if (size >= NW_SM_SMALLEST_MIGRATING)
        nw_sm_buffer_keep(&from->sm->buffers, frame->buffer, size);
}

NW_OUT_OF_LINE static nw_delivery_t deliver_fragment(const nw_sm_endpoint_t *from,
                                                     const nw_sm_frame_t *frame, uint32_t size)
{
    const nw_sm_copy_note_t note = frame->note;
    const uint64_t start = note.is_timed ? nw_clock_now() : 0;
    const nw_delivery_t delivery = nw_am_deliver(
        from->sm->am, &(nw_frame_t){frame->header, fragment_of(from, frame), size, from->peer, 0,
                                    (uint8_t)nw_sm_methods[note.method].out,
                                    (uint8_t)nw_sm_methods[note.method].strategy});
    if (!nw_is_taken(delivery))
        return delivery;
    if (note.is_timed)
        atomic_fetch_add_explicit(&from->part->copies_out[note.class][note.method],
                                  nw_sm_timing(nw_clock_now() - start, size), memory_order_relaxed);
    keep_buffer(from, frame, size);
    return delivery;
}

NW_INLINE nw_delivery_t deliver(const nw_sm_endpoint_t *from, const nw_sm_frame_t *frame,
                                uint32_t size)
{
    if (size > NW_BTL_SHORT_MAX)
        return deliver_fragment(from, frame, size);
    return nw_am_deliver(from->sm->am,
                         &(nw_frame_t){frame->header, frame->payload, size, from->peer, 0, 0, 0});
}

/* A short fragment would cost a second cache miss after its frame's. But the sender allocates in
 * order, so its lines can be fetched in every poll, and their miss overlaps the frame's. */
NW_INLINE void expect_next(nw_sm_polled_t *polled, const nw_sm_frame_t *frame, uint32_t size)
{
    if (size <= NW_BTL_SHORT_MAX) {
        if (NW_UNLIKELY(polled->expected_size > 0) &&
            ++polled->frames_between > MOST_FRAMES_BETWEEN_EXPECTED)
            polled->expected_size = 0;
        return;
    }
    polled->frames_between = 0;
    const char *const payload = (const char *)&polled->from->part->staging[frame->offset];
    polled->expected_size = payload == polled->next_payload && size <= LARGEST_EXPECTED ? size : 0;
    polled->next_payload = payload + nw_round_up(size, NW_SM_STAGING_UNIT);
}

NW_INLINE void fetch_expected(const nw_sm_polled_t *polled)
{
    for (uint32_t offset = 0; NW_UNLIKELY(offset < polled->expected_size); offset += NW_CACHE_LINE)
        __builtin_prefetch(polled->next_payload + offset);
}

NW_INLINE void release_fragment(const nw_sm_endpoint_t *from)
{
    _Atomic(uint32_t) *released = &from->inbound->released;
    atomic_store_explicit(released, atomic_load_explicit(released, memory_order_relaxed) + 1,
                          memory_order_release);
}

NW_INLINE void release_frame(const nw_sm_endpoint_t *from, nw_spsc_t *queue,
                             const nw_sm_frame_t *frame, uint32_t size)
{
    if (size > NW_BTL_SHORT_MAX && !frame->buffer)
        release_fragment(from);
    if (NW_UNLIKELY(nw_spsc_advance(queue) >= SLOTS_FREED_AT_ONCE))
        nw_spsc_free_slots(queue);
}

NW_INLINE nw_delivery_t take_from_ring(nw_sm_polled_t *polled, nw_spsc_t *queue,
                                       const nw_sm_frame_t *frame)
{
    const nw_sm_endpoint_t *const from = polled->from;
    nw_spsc_prefetch(queue, 1);
    nw_spsc_prefetch(queue, SLOTS_FETCHED_AHEAD);
    const uint32_t size = frame->size;
    expect_next(polled, frame, size);
    const nw_delivery_t delivery = deliver(from, frame, size);
    if (NW_LIKELY(nw_is_taken(delivery)))
        release_frame(from, queue, frame, size);
    return delivery;
}

/* A copy that is to be timed is left to a delivery. */
NW_OUT_OF_LINE static bool take_by_chosen_method(const nw_sm_endpoint_t *from,
                                                 const nw_sm_frame_t *frame, void *to, size_t size)
{
    if (frame->note.is_timed)
        return false;
    nw_copy_by(nw_sm_methods[frame->note.method].out, to, fragment_of(from, frame), size);
    keep_buffer(from, frame, (uint32_t)size);
    return true;
}

/* While a ring is polled, its first frame is the next from that peer. A caller that takes frames
 * this way keeps up with their sender, so a prefetch would only take slots from that one. */
bool nw_sm_take_small(nw_btl_endpoint_t *endpoint, nw_btl_header_t header, void *to, size_t size)
{
    const nw_sm_endpoint_t *const from = nw_sm_endpoint_of(endpoint);
    nw_sm_polled_t *const polled = from->polled;
    if (!polled)
        return false;
    nw_spsc_t *const queue = nw_sm_ring_queue(polled->ring);
    const nw_sm_frame_t *const frame = nw_spsc_peek(queue);
    if (!frame || frame->size != size || frame->header.words[0] != header.words[0] ||
        frame->header.words[1] != header.words[1])
        return false;
    if (size < NW_SM_SMALLEST_CHOSEN)
        nw_copy(to, size > NW_BTL_SHORT_MAX ? &from->part->staging[frame->offset] : frame->payload,
                size);
    else if (!take_by_chosen_method(from, frame, to, size))
        return false;
    polled->was_busy = true;
    expect_next(polled, frame, (uint32_t)size);
    release_frame(from, queue, frame, (uint32_t)size);
    return true;
}

/* Delivers one frame unless more are expected: peeking at the next slot costs a cache miss. */
NW_INLINE bool poll_ring(nw_sm_polled_t *polled)
{
    nw_spsc_t *queue = nw_sm_ring_queue(polled->ring);
    const nw_sm_frame_t *frame = nw_spsc_peek(queue);
    fetch_expected(polled);
    if (!frame) {
        nw_spsc_free_slots(queue);
        return false;
    }
    polled->was_busy = true;
    nw_delivery_t delivery = NW_DELIVERY_REFUSED;
    unsigned frames = 0;
    do
        delivery = take_from_ring(polled, queue, frame);
    while (delivery == NW_DELIVERY_EXPECTS_MORE && ++frames < MOST_FRAMES_IN_A_POLL &&
           (frame = nw_spsc_peek(queue)));
    return frames > 0 || delivery != NW_DELIVERY_REFUSED;
}

/* One lap is all that the ring held at the start, however fast its sender refills it. Each frame
 * may be postponed once. */
static void drain_ring(nw_sm_polled_t *polled)
{
    for (size_t i = 0; i < 2 * (size_t)NW_SM_RING_SLOTS && poll_ring(polled); i++)
        continue;
}

static void answer_wake_request(const nw_sm_endpoint_t *from)
{
    if (from->polled)
        drain_ring(from->polled);
    atomic_store_explicit(&from->inbound->awaits_wake, false, memory_order_release);
    nw_doorbell_ring(&from->part->doorbell);
}

static void set_polled_count(nw_sm_t *sm, size_t count)
{
    sm->polled_count = count;
    const bool refuses = count >= sm->most_polled;
    if (atomic_load_explicit(&sm->part->refuses_rings, memory_order_relaxed) != refuses)
        atomic_store_explicit(&sm->part->refuses_rings, refuses, memory_order_relaxed);
}

static void start_polling(nw_sm_t *sm, nw_sm_endpoint_t *from, nw_sm_ring_t *ring)
{
    from->polled = &sm->polled[sm->polled_count];
    *from->polled = (nw_sm_polled_t){.ring = ring, .from = from, .was_busy = true};
    set_polled_count(sm, sm->polled_count + 1);
}

static void stop_polling(nw_sm_t *sm, nw_sm_polled_t *polled)
{
    nw_sm_endpoint_t *const from = polled->from;
    set_polled_count(sm, sm->polled_count - 1);
    *polled = sm->polled[sm->polled_count];
    polled->from->polled = polled;
    from->polled = NULL;
}

NW_OUT_OF_LINE static bool take_from_inbox(nw_sm_t *sm, const nw_sm_frame_t *node)
{
    /* Every node lies in its sender's part. */
    nw_sm_endpoint_t *from =
        &sm->endpoints[(size_t)((const char *)node - sm->first_part) / sm->part_size];
    const uint32_t size = node->size;
    const nw_delivery_t delivery =
        size < NW_SM_WAKE_REQUEST ? deliver(from, node, size) : NW_DELIVERY_TAKEN;
    if (!nw_is_taken(delivery))
        return delivery == NW_DELIVERY_POSTPONED;
    nw_mpsc_release(&sm->part->inbox);
    if (size == NW_SM_RING_NOTICE)
        start_polling(sm, from, &from->part->rings[node->ring]);
    else if (size == NW_SM_WAKE_REQUEST)
        answer_wake_request(from);
    else
        release_fragment(from);
    return true;
}

static bool is_in_grace(nw_sm_polled_t *polled)
{
    if (!nw_parking_ask_for_fences(&polled->ring->parking))
        return polled->grace_end != 0 && nw_clock_now() < polled->grace_end;
    polled->grace_end = nw_clock_now() + NW_STORE_GRACE;
    return true;
}

static void try_to_park(nw_sm_t *sm, nw_sm_polled_t *polled)
{
    nw_parking_t *parking = &polled->ring->parking;
    nw_spsc_t *queue = nw_sm_ring_queue(polled->ring);
    if (is_in_grace(polled) || !nw_parking_begin(parking))
        return;
    nw_spsc_free_slots(queue);
    if (nw_spsc_peek(queue))
        nw_parking_cancel(parking);
    else if (nw_parking_finish(parking))
        stop_polling(sm, polled);
}

NW_OUT_OF_LINE static void park_all_but(nw_sm_t *sm, size_t kept)
{
    for (size_t i = sm->polled_count; i-- > kept;)
        try_to_park(sm, &sm->polled[i]);
}

/* Parks the rings that have not been busy, and starts a new period for the others. */
NW_OUT_OF_LINE static void sweep(nw_sm_t *sm)
{
    nw_sm_buffers_sweep(&sm->buffers);
    nw_sm_resume_rings(sm);
    for (size_t i = sm->polled_count; i-- > 0 && sm->polled_count > 1;) {
        if (sm->polled[i].was_busy)
            sm->polled[i].was_busy = false;
        else
            try_to_park(sm, &sm->polled[i]);
    }
}

/* Only nodes that have been taken off the stack already, since looking for more costs a miss. */
NW_OUT_OF_LINE static bool poll_inbox(nw_sm_t *sm)
{
    nw_mpsc_t *inbox = &sm->part->inbox;
    unsigned frames = 0;
    while (frames < MOST_FRAMES_IN_A_POLL && nw_mpsc_has_taken(inbox) &&
           take_from_inbox(sm, nw_mpsc_peek(inbox)))
        frames++;
    return frames > 0;
}

bool nw_sm_poll(nw_btl_t *btl)
{
    nw_sm_t *sm = nw_sm_of(btl);
    bool has_moved = NW_UNLIKELY(nw_mpsc_peek(&sm->part->inbox)) && poll_inbox(sm);
    for (size_t i = 0; i < sm->polled_count; i++)
        has_moved |= poll_ring(&sm->polled[i]);
    /* Several senders may announce their rings before they see that there is no room. */
    if (NW_UNLIKELY(sm->polled_count > sm->most_polled))
        park_all_but(sm, sm->most_polled);
    if (NW_UNLIKELY(++sm->polls % POLLS_BETWEEN_SWEEPS == 0))
        sweep(sm);
    return has_moved;
}

inline bool nw_sm_is_quiet(nw_btl_t *btl)
{
    nw_sm_t *sm = nw_sm_of(btl);
    for (size_t i = 0; i < sm->polled_count; i++) {
        if (nw_spsc_peek(nw_sm_ring_queue(sm->polled[i].ring)))
            return false;
        fetch_expected(&sm->polled[i]);
    }
    return nw_mpsc_is_empty(&sm->part->inbox);
}

/* With every ring parked, any frame comes with a push to the inbox, which rings the doorbell. */
bool nw_sm_prepare_sleep(nw_btl_t *btl)
{
    nw_sm_t *sm = nw_sm_of(btl);
    nw_sm_resume_rings(sm);
    park_all_but(sm, 0);
    return sm->polled_count == 0 && !nw_mpsc_peek(&sm->part->inbox);
}

/* Two stacks cover all that was pushed before the call: the one already taken, and the next. Stop
 * there, since live peers may push for ever. */
static bool drain_inbox(nw_sm_t *sm)
{
    nw_mpsc_t *inbox = &sm->part->inbox;
    for (int stack = 0; stack < 2 && nw_mpsc_peek(inbox); stack++)
        while (nw_mpsc_has_taken(inbox))
            if (!take_from_inbox(sm, nw_mpsc_peek(inbox)))
                return false;
    return true;
}

static void reclaim_ring(nw_sm_endpoint_t *to)
{
    nw_sm_t *sm = to->sm;
    sm->ring_users[to->ring - sm->part->rings] = NULL;
    to->ring->parking = (nw_parking_t){NW_RING_PARKED};
    to->ring = NULL;
}

bool nw_sm_disconnect(nw_btl_endpoint_t *endpoint)
{
    nw_sm_endpoint_t *peer = nw_sm_endpoint_of(endpoint);
    nw_sm_t *sm = peer->sm;
    if (!drain_inbox(sm))
        return false;
    nw_sm_polled_t *polled = peer->polled;
    if (polled) {
        drain_ring(polled);
        if (nw_spsc_peek(nw_sm_ring_queue(polled->ring)))
            return false;
        stop_polling(sm, polled);
    }
    if (peer->ring)
        reclaim_ring(peer);
    nw_sm_staging_reclaim_all(&sm->staging, &peer->quota);
    return true;
}
