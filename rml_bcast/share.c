/* In each round the leader offers a segment, every member tries to join it, and the team agrees on
 * the outcome. When it has no backing left it offers nothing, and its error is that outcome. */
#include "rml_bcast/share.h"

#include "base/error.h"
#include "base/topology.h"
#include "rml_bcast/bcast.h"
#include "shmem/capacity.h"
#include "shmem/order.h"

#include <stdatomic.h>

typedef struct search {
    nw_team_t *team;
    const nw_settings_t *settings;
    const nw_share_plan_t *plan;
    nw_segment_t *segment; /* of this round */
    bool exhausted;

    /* The leader's alone. */
    nw_backing_order_t order;
    size_t tried;
    nw_refusals_t refusals;
} search_t;

static bool leads(const search_t *search)
{
    return search->team->index == 0;
}

static nw_backing_order_t order_of(const nw_settings_t *settings, const nw_share_plan_t *plan)
{
    nw_backing_order_t order = nw_backing_order_of(settings);
    nw_backing_order_prefer_memory(&order, settings->shmem_dir);
    if (plan->is_lazy)
        nw_backing_order_prefer_no_quota(&order);
    return order;
}

static bool stays_lazy(const nw_share_plan_t *plan, nw_backing_t backing)
{
    return plan->is_lazy && !nw_backing_has_quota(backing);
}

/* A lazy plan can be of any size, and a quota can be larger than the memory that is free. */
static nw_result_t check_room(const nw_share_plan_t *plan, nw_backing_t backing)
{
    if (!plan->is_lazy)
        return NW_OK;
    const size_t room = stays_lazy(plan, backing) ? nw_memory_capacity() : nw_memory_available();
    if (room > 0 && plan->size > room)
        return NW_FAIL(NW_ERR_NO_MEMORY, "this node has no memory beyond %zu MiB", room >> 20);
    return NW_OK;
}

static void create_next(search_t *search)
{
    while (!search->segment && search->tried < search->order.count) {
        const nw_backing_t backing = search->order.backings[search->tried++];
        nw_result_t result = check_room(search->plan, backing);
        if (result == NW_OK)
            result = nw_segment_create(backing, search->settings->shmem_dir, search->plan->size,
                                       &search->segment);
        if (result != NW_OK)
            nw_refusals_add(&search->refusals, backing, result);
    }
}

static nw_result_t exchange_offer(search_t *search, nw_team_message_t *offer)
{
    if (leads(search))
        create_next(search);
    if (!search->segment)
        return nw_bcast_exchange(search->team, offer, NULL);
    uint8_t packed[NW_DESCRIPTOR_MAX];
    const size_t size = nw_descriptor_pack(nw_segment_descriptor(search->segment), packed);
    nw_packer_t packer = nw_bcast_begin(offer, search->plan->message_id);
    nw_pack_bytes(&packer, packed, size);
    return nw_bcast_exchange(search->team, offer, &packer);
}

static nw_result_t attach_offered(search_t *search, const nw_team_message_t *offer)
{
    nw_unpacker_t packed;
    nw_descriptor_t descriptor;
    nw_result_t result = nw_bcast_open(offer, search->plan->message_id, &packed);
    if (result == NW_OK)
        result = nw_descriptor_unpack(packed.next, packed.left, &descriptor);
    if (result != NW_OK)
        return result;
    if (descriptor.size != search->plan->size)
        return NW_FAIL(NW_ERR_FORMAT,
                       "expected a segment of %zu bytes, but rank %d made one of %zu; all ranks "
                       "must use the same NEARWIRE_ settings and the same release of nearwire",
                       search->plan->size, search->team->ranks[0], descriptor.size);
    if (!nw_choices_contain(&search->settings->shmem, descriptor.backing))
        return NW_FAIL(NW_ERR_SETTING,
                       "its NEARWIRE_SHMEM leaves this backing out; give all ranks the same value");
    return nw_segment_attach(&descriptor, &search->segment);
}

static nw_result_t set_up_own_part(const search_t *search)
{
    const nw_share_plan_t *plan = search->plan;
    char *base = nw_segment_base(search->segment);
    nw_topology_bind_memory(base + plan->own_offset, plan->own_size);
    nw_topology_bind_memory(base + plan->control_offset, plan->control_size);
    nw_result_t result =
        nw_segment_reserve(search->segment, plan->control_offset, plan->control_size);
    if (result == NW_OK && !stays_lazy(plan, nw_segment_backing(search->segment)))
        result = nw_segment_reserve(search->segment, plan->own_offset, plan->own_size);
    return result == NW_OK && plan->prepare ? plan->prepare(plan->context, base) : result;
}

static nw_result_t join(search_t *search, const nw_team_message_t *offer)
{
    if (leads(search) && search->exhausted)
        return nw_refusals_report(&search->refusals, search->plan->size);
    const nw_result_t result = leads(search) ? NW_OK : attach_offered(search, offer);
    return result == NW_OK ? set_up_own_part(search) : result;
}

static nw_result_t play_round(search_t *search)
{
    nw_team_message_t offer;
    nw_result_t result = exchange_offer(search, &offer);
    if (result != NW_OK)
        return result;
    search->exhausted = offer.size == 0;
    const nw_result_t own = join(search, &offer);
    result = nw_team_agree(search->team, own);
    /* Whoever gets here first removes the name, in case the leader has died or is about to. */
    if (search->segment)
        nw_segment_unlink(search->segment);
    if (own == NW_OK && result != NW_OK && search->plan->abandon)
        search->plan->abandon(search->plan->context);
    return result;
}

static void warn_if_on_disk(const search_t *search)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    const char *directory = search->settings->shmem_dir;
    if (leads(search) && nw_segment_backing(search->segment) == NW_BACKING_MMAP &&
        !nw_directory_is_memory(directory) && !atomic_flag_test_and_set(&warned))
        nw_warn("%s is not in memory, so messages may be slow; set NEARWIRE_SHMEM_DIR to a tmpfs, "
                "or allow another backing in NEARWIRE_SHMEM",
                directory);
}

nw_result_t nw_share_segment(nw_team_t *team, const nw_settings_t *settings,
                             const nw_share_plan_t *plan, nw_segment_t **segment)
{
    search_t search = {
        .team = team, .settings = settings, .plan = plan, .order = order_of(settings, plan)};
    *segment = NULL;
    for (nw_result_t result = NW_OK; (result = play_round(&search)) != NW_OK;) {
        if (leads(&search) && search.segment)
            nw_refusals_add(&search.refusals, nw_segment_backing(search.segment), result);
        nw_segment_detach(search.segment);
        search.segment = NULL;
        if (team->is_broken || result == NW_ERR_FORMAT || search.exhausted)
            return result;
    }
    warn_if_on_disk(&search);
    *segment = search.segment;
    return NW_OK;
}
