/* Opens and closes the shared-memory transport. */
#include "sm_btl/sm.h"

#include "base/error.h"
#include "base/pages.h"
#include "base/topology.h"
#include "rml_bcast/share.h"
#include "sm_btl/state.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

static nw_sm_part_t *part_of(const nw_sm_t *sm, size_t index)
{
    return (void *)(sm->first_part + index * sm->part_size);
}

static nw_peer_state_t state_of_peer(const nw_btl_endpoint_t *endpoint)
{
    return nw_life_state(&((const nw_sm_endpoint_t *)(const void *)endpoint)->part->life);
}

static void destroy(nw_sm_t *sm)
{
    free(sm->polled);
    free(sm->endpoints);
    free(sm);
}

static void close_sm(nw_btl_t *btl)
{
    nw_sm_t *sm = nw_sm_of(btl);
    nw_sm_resume_rings(sm);
    for (size_t i = 0; i < sm->size; i++)
        nw_sm_drop_mappings(&sm->endpoints[i], true);
    nw_life_end(&sm->life_holder);
    if (sm->segment)
        nw_segment_detach(sm->segment);
    else
        munmap(sm->part, sm->part_size);
    destroy(sm);
}

static const nw_btl_ops_t ops = {
    .send_short = nw_sm_send_short,
    .send_small = nw_sm_send_small,
    .take_small = nw_sm_take_small,
    .send = nw_sm_send,
    .await_room = nw_sm_await_room,
    .is_far = nw_sm_is_far,
    .can_access = nw_sm_can_access,
    .read = nw_sm_read,
    .write = nw_sm_write,
    .map = nw_sm_map,
    .claim = nw_sm_claim,
    .state = state_of_peer,
    .disconnect = nw_sm_disconnect,
    .poll = nw_sm_poll,
    .prepare_sleep = nw_sm_prepare_sleep,
    .close = close_sm,
};

/* A rank that is alone does not pay for loading the topology. */
static nw_binding_t find_binding(const nw_team_t *node, const char *job)
{
    const nw_location_t location = nw_location_of_node(job, node->ranks[0]);
    const nw_affinity_t affinity = nw_topology_own_affinity();
    return node->size > 1 ? nw_topology_locate(location, &affinity)
                          : (nw_binding_t){.location = location};
}

static nw_sm_t *create(const nw_team_t *node, const nw_sm_options_t *options)
{
    nw_sm_t *sm = calloc(1, sizeof *sm);
    if (!sm)
        return NULL;
    sm->base.ops = &ops;
    sm->am = options->am;
    sm->most_polled = NW_SM_MOST_POLLED;
    sm->size = (size_t)node->size;
    sm->index = (size_t)node->index;
    sm->part_size = nw_whole_pages(sizeof(nw_sm_part_t) + sm->size * sizeof(nw_sm_pair_t));
    sm->identity = (nw_sm_identity_t){
        .token_address = (uintptr_t)&sm->identity.token,
        .pid = getpid(),
    };
    sm->binding = find_binding(node, options->job);
    sm->strategies = &options->settings->copy;
    nw_sm_choosers_init(sm);
    nw_sm_staging_init(&sm->staging);
    sm->polled = calloc(sm->size, sizeof *sm->polled);
    sm->endpoints = calloc(sm->size, sizeof *sm->endpoints);
    if (sm->polled && sm->endpoints)
        return sm;
    destroy(sm);
    return NULL;
}

static nw_result_t prepare_part(void *context, void *base)
{
    nw_sm_t *sm = context;
    if (getentropy(&sm->identity.token, sizeof sm->identity.token) != 0)
        return NW_FAIL(NW_ERR_SYSTEM, "the kernel gives no random bytes");
    sm->first_part = base;
    sm->part = part_of(sm, sm->index);
    nw_sm_buffers_init(&sm->buffers, base, sm->part_size, sm->index);
    sm->part->identity = sm->identity;
    sm->part->binding = sm->binding;
    return nw_life_begin(&sm->life_holder, &sm->part->life);
}

static void abandon_part(void *context)
{
    nw_sm_t *sm = context;
    nw_life_end(&sm->life_holder);
}

static void connect_peer(nw_sm_t *sm, size_t index, int peer)
{
    nw_sm_part_t *part = part_of(sm, index);
    nw_sm_endpoint_t *endpoint = &sm->endpoints[index];
    *endpoint = (nw_sm_endpoint_t){
        .base = {.ops = &ops, .transport = NW_TRANSPORT_SM},
        .sm = sm,
        .peer = peer,
        .part = part,
        .outbound = &sm->part->pairs[index],
        .inbound = &part->pairs[sm->index],
    };
    endpoint->slow_fetches = nw_bindings_are_far(&sm->part->binding, &part->binding) ? ~0U : 0;
    nw_sm_quota_init(&endpoint->quota, &endpoint->outbound->released);
}

nw_result_t nw_sm_open(nw_team_t *node, const nw_sm_options_t *options, nw_btl_t **btl)
{
    nw_sm_t *sm = create(node, options);
    if (!sm)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for %d local peers", node->size);
    const nw_share_plan_t plan = {
        .message_id = NW_SM_LAYOUT_ID,
        .size = sm->size * sm->part_size,
        .own_offset = sm->index * sm->part_size,
        .own_size = sm->part_size,
        .prepare = prepare_part,
        .abandon = abandon_part,
        .context = sm,
    };
    if (sm->size > 1 && !options->keeps_ptracer &&
        (nw_choices_contain(sm->strategies, NW_STRATEGY_PULL) ||
         nw_choices_contain(sm->strategies, NW_STRATEGY_SPLIT)))
        nw_sm_allow_access();
    const nw_result_t result = nw_share_segment(node, options->settings, &plan, &sm->segment);
    if (result != NW_OK) {
        destroy(sm);
        return result;
    }
    const nw_bindings_t bindings = {&part_of(sm, 0)->binding, sm->part_size, sm->size};
    sm->is_crowded = sm->size > 1 && nw_bindings_are_crowded(bindings);
    if (sm->is_crowded) {
        const size_t cpus = (size_t)nw_topology_available_cpus();
        sm->ranks_per_cpu = (sm->size + cpus - 1) / cpus;
        sm->staging.short_lap = NW_SM_CROWDED_LAP / NW_SM_STAGING_UNIT;
    }
    nw_topology_set_cache_share(nw_bindings_cache_share(bindings, &sm->binding));
    for (size_t i = 0; i < sm->size; i++)
        connect_peer(sm, i, node->ranks[i]);
    *btl = &sm->base;
    return NW_OK;
}

nw_result_t nw_sm_open_alone(int rank, const nw_sm_options_t *options, nw_btl_t **btl)
{
    nw_sm_t *sm = create(&(nw_team_t){.size = 1, .ranks = &rank}, options);
    void *part =
        sm ? mmap(NULL, sm->part_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
           : MAP_FAILED;
    nw_result_t result = NW_ERR_NO_MEMORY;
    if (part == MAP_FAILED)
        nw_set_error("no memory for a rank's messages to itself");
    else
        result = prepare_part(sm, part);
    if (result == NW_OK) {
        connect_peer(sm, 0, rank);
        *btl = &sm->base;
        return NW_OK;
    }
    if (part != MAP_FAILED)
        munmap(part, sm->part_size);
    if (sm)
        destroy(sm);
    return result;
}

nw_btl_endpoint_t *nw_sm_endpoint(nw_btl_t *btl, int index)
{
    return &nw_sm_of(btl)->endpoints[index].base;
}

nw_sm_neighbour_t nw_sm_neighbour(nw_btl_t *btl, int index)
{
    const nw_sm_endpoint_t *endpoint = &nw_sm_of(btl)->endpoints[index];
    return (nw_sm_neighbour_t){endpoint->part->coll_area, &endpoint->part->doorbell,
                               endpoint->sm->is_crowded};
}

nw_location_t nw_sm_location(nw_btl_t *btl, int index)
{
    return part_of(nw_sm_of(btl), (size_t)index)->binding.location;
}

nw_location_t nw_sm_own_location(nw_btl_t *btl)
{
    return nw_sm_of(btl)->binding.location;
}

bool nw_sm_is_crowded(nw_btl_t *btl)
{
    return nw_sm_of(btl)->is_crowded;
}

/* A rank sends, stages and receives that much. And it has at least its staging area, with as much
 * again of its own. */
bool nw_sm_crowd_fits_cache(nw_btl_t *btl, size_t exchanged)
{
    const nw_sm_t *sm = nw_sm_of(btl);
    const size_t footprint = nw_max_size(3 * exchanged, 2 * (size_t)NW_SM_STAGING_SIZE);
    return sm->is_crowded && !nw_topology_fills_cache(sm->ranks_per_cpu * footprint);
}

bool nw_sm_has_neighbours(nw_btl_t *btl)
{
    return nw_sm_of(btl)->size > 1;
}

nw_doorbell_t *nw_sm_doorbell(nw_btl_t *btl)
{
    return &nw_sm_of(btl)->part->doorbell;
}

nw_backing_t nw_sm_backing(nw_btl_t *btl)
{
    const nw_segment_t *segment = nw_sm_of(btl)->segment;
    return segment ? nw_segment_backing(segment) : NW_BACKING_COUNT;
}

nw_crowd_t nw_sm_crowd(nw_btl_t *btl)
{
    const nw_sm_t *sm = nw_sm_of(btl);
    const nw_affinity_t *own = &sm->binding.affinity;
    nw_crowd_t crowd = {.local_rank = (uint32_t)sm->index, .cpus = part_of(sm, 0)->cpus};
    for (size_t i = 0; sm->is_crowded && i < sm->size; i++) {
        if (i == sm->index)
            crowd.index = crowd.ranks;
        crowd.ranks += CPU_EQUAL_S(sizeof *own, own->sets, part_of(sm, i)->binding.affinity.sets);
    }
    return crowd;
}

uint64_t nw_sm_id(nw_btl_t *btl)
{
    const nw_sm_t *sm = nw_sm_of(btl);
    return sm->segment ? part_of(sm, 0)->identity.token : 0;
}
