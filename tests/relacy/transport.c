/* The shared-memory transport, with ranks that sleep whenever they cannot go on. */
#include "base/clock.h"
#include "rml_bcast/share.h"
#include "sm_btl/sm.h"
#include "sm_btl/state.h"
#include "tests/relacy/checker.h"
#include "tests/relacy/hooks.h"

#include <string.h>
#include <sys/mman.h>

enum {
    RECEIVER,
    SENDER,
    OTHER_SENDER,
    RANKS,
    SHORT = 8,
    STAGED = NW_BTL_SHORT_MAX + 8,
};

static nw_btl_t *ranks[RANKS];
static uint64_t sent[RANKS];
static uint64_t received[RANKS];
static uint64_t unread;

static nw_delivery_t deliver(const nw_frame_t *frame)
{
    uint64_t number = 0;
    CHECK(frame->size >= sizeof number);
    memcpy(&number, frame->payload, sizeof number);
    CHECK(frame->header.words[1] == ++received[frame->peer] && number == received[frame->peer]);
    return --unread % 2 == 0 ? NW_DELIVERY_TAKEN : NW_DELIVERY_EXPECTS_MORE;
}

static const nw_am_table_t am = {{deliver}};

static void open_rank(int index)
{
    static const int numbers[RANKS] = {RECEIVER, SENDER, OTHER_SENDER};
    static const nw_settings_t settings;
    nw_team_t node = {.size = RANKS, .index = index, .ranks = numbers};
    const nw_sm_options_t options = {.settings = &settings, .am = &am, .job = ""};
    CHECK(nw_sm_open(&node, &options, &ranks[index]) == NW_OK);
}

/* Replaces the library's. Each rank opens the next from here, so all have prepared on return. */
nw_result_t nw_share_segment(nw_team_t *team, const nw_settings_t *settings,
                             const nw_share_plan_t *plan, nw_segment_t **segment)
{
    (void)settings, (void)segment;
    static void *base;
    if (!base)
        base = mmap(NULL, plan->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(base != MAP_FAILED && plan->prepare(plan->context, base) == NW_OK);
    if (team->index + 1 < team->size)
        open_rank(team->index + 1);
    return NW_OK;
}

static nw_btl_endpoint_t *way_from(int rank)
{
    return nw_sm_endpoint(ranks[rank], RECEIVER);
}

static bool try_to_send(int rank, size_t size)
{
    nw_btl_endpoint_t *to = way_from(rank);
    const nw_btl_header_t header = {{0, sent[rank] + 1}};
    uint64_t words[STAGED / sizeof(uint64_t)] = {sent[rank] + 1};
    const nw_btl_payload_t payload = {.source = words, .size = size};
    const bool is_sent = size == SHORT ? to->ops->send_short(to, header, words, size)
                                       : to->ops->send(to, header, &payload) > 0;
    sent[rank] += is_sent;
    return is_sent;
}

/* These two take their steps in the order of a waiting rank's. */
static void send_one(int rank, size_t size)
{
    nw_doorbell_t *bell = nw_sm_doorbell(ranks[rank]);
    while (!try_to_send(rank, size)) {
        const uint32_t ticket = nw_doorbell_arm(bell);
        way_from(rank)->ops->await_room(way_from(rank));
        if (try_to_send(rank, size))
            return;
        nw_doorbell_sleep(bell, ticket, NW_FOREVER);
    }
}

static void receive_all(void)
{
    nw_btl_t *btl = ranks[RECEIVER];
    nw_doorbell_t *bell = nw_sm_doorbell(btl);
    while (unread > 0) {
        if (btl->ops->poll(btl))
            continue;
        const uint32_t ticket = nw_doorbell_arm(bell);
        if (btl->ops->prepare_sleep(btl))
            nw_doorbell_sleep(bell, ticket, NW_FOREVER);
    }
}

static void send_two(void)
{
    send_one(SENDER, SHORT);
    send_one(SENDER, SHORT);
}

static void send_three(void)
{
    send_two();
    send_one(SENDER, SHORT);
}

static void send_three_and_rest(void)
{
    send_three();
    ranks[SENDER]->ops->prepare_sleep(ranks[SENDER]);
}

static void send_three_staged(void)
{
    for (int i = 0; i < 3; i++)
        send_one(SENDER, STAGED);
}

static void send_from_another(void)
{
    send_one(OTHER_SENDER, SHORT);
}

static void pass_one_frame(void)
{
    unread = 1;
    CHECK(try_to_send(SENDER, SHORT));
    receive_all();
}

/* Leaves the ring polled, and so small that a few frames fill it. */
static void earn_ring(size_t capacity)
{
    const nw_sm_endpoint_t *to = nw_sm_endpoint_of(way_from(SENDER));
    while (!to->ring)
        pass_one_frame();
    CHECK(nw_spsc_init(nw_sm_ring_queue(to->ring), capacity) == NW_OK);
    pass_one_frame();
}

/* As if absent receivers held all the rest. */
static void shrink_staging(uint32_t units)
{
    nw_sm_staging_t *staging = &nw_sm_of(ranks[SENDER])->staging;
    nw_sm_staging_reclaim_all(staging, &nw_sm_endpoint_of(way_from(SENDER))->quota);
    memset(&staging->is_allocated[units], true, NW_SM_STAGING_UNITS - units);
    staging->free_units = units;
    staging->cursor = 0;
}

static void start_without_ring(void)
{
    open_rank(0);
    unread = 3;
}

/* The frame that earned the ring is still in the inbox. */
static void start_with_new_ring(void)
{
    open_rank(0);
    CHECK(try_to_send(SENDER, SHORT));
    while (!nw_sm_endpoint_of(way_from(SENDER))->ring) {
        unread = 1;
        receive_all();
        CHECK(try_to_send(SENDER, SHORT));
    }
    unread = 3;
}

static void start_with_ring(void)
{
    open_rank(0);
    earn_ring(4);
    unread = 3;
}

static void start_with_unfenced_ring(void)
{
    start_with_ring();
    nw_parking_drop_fences(&nw_sm_endpoint_of(way_from(SENDER))->ring->parking);
}

static void start_with_unfenced_ring_on_real_cpus(void)
{
    start_with_unfenced_ring();
    does_time_deliver_stores = true;
}

static void start_before_fences_are_dropped(void)
{
    start_with_ring();
    nw_sm_endpoint_of(way_from(SENDER))->fenced_frames = UINT32_MAX;
}

static void start_with_no_room_for_the_ring(void)
{
    start_with_ring();
    nw_sm_of(ranks[RECEIVER])->most_polled = 0;
}

static void start_with_ring_of_one(void)
{
    open_rank(0);
    earn_ring(1);
    unread = 3;
}

static void start_with_ring_and_little_staging(void)
{
    open_rank(0);
    earn_ring(4);
    shrink_staging(2);
    unread = 3;
}

static void start_without_staging(void)
{
    open_rank(0);
    shrink_staging(0);
    unread = 3;
}

SCENARIO(inbox_of_two_senders, 2, start_without_ring, receive_all, send_two, send_from_another);
SCENARIO(inbox_gives_way_to_a_ring, 2, start_with_new_ring, receive_all, send_two);
SCENARIO(ring_is_parked_and_announced, 2, start_with_ring, receive_all, send_three);
SCENARIO(ring_is_parked_after_its_grace, 2, start_with_unfenced_ring_on_real_cpus, receive_all,
         send_three);
SCENARIO(ring_is_parked_too_soon_and_resumed, 2, start_with_unfenced_ring, receive_all,
         send_three_and_rest);
SCENARIO(ring_is_parked_as_it_drops_its_fences, 2, start_before_fences_are_dropped, receive_all,
         send_three_and_rest);
SCENARIO(ring_gives_way_to_the_inbox, 2, start_with_no_room_for_the_ring, receive_all, send_three);
SCENARIO(full_ring_makes_the_sender_ask_to_be_woken, 1, start_with_ring_of_one, receive_all,
         send_three);
SCENARIO(staged_bytes_are_used_again, 1, start_with_ring_and_little_staging, receive_all,
         send_three_staged);
SCENARIO(spare_node_is_used_again, 1, start_without_staging, receive_all, send_three);
