#include "base/location.h"

#include "base/compiler.h"
#include "base/siphash.h"

#include <string.h>

enum {
    /* Where a share of the L3 is less, the core's own L2 makes up for it. */
    SMALLEST_CACHE_SHARE = 2 << 20
};

nw_location_t nw_location_of_node(const char *job, int lowest_rank)
{
    const uint64_t hash = nw_siphash((const uint64_t[2]){0}, job, strlen(job));
    const uint32_t node = (uint32_t)(hash & INT32_MAX) + (uint32_t)lowest_rank;
    return (nw_location_t){node, NW_LOCATION_ANY, NW_LOCATION_ANY, NW_LOCATION_ANY};
}

static const nw_binding_t *binding_at(nw_bindings_t bindings, size_t index)
{
    return (const void *)((const char *)bindings.first + index * bindings.stride);
}

static int count_alike(nw_bindings_t bindings, const nw_binding_t *binding)
{
    int count = 0;
    for (size_t i = 0; i < bindings.count; i++) {
        const nw_binding_t *other = binding_at(bindings, i);
        count += other->first_cpu == binding->first_cpu && other->cpu_count == binding->cpu_count;
    }
    return count;
}

bool nw_bindings_are_crowded(nw_bindings_t bindings)
{
    nw_affinity_t all = {0};
    bool has_quota_for_all = false;
    for (size_t i = 0; i < bindings.count; i++) {
        const nw_binding_t *binding = binding_at(bindings, i);
        if (count_alike(bindings, binding) > binding->cpu_count)
            return true;
        CPU_OR_S(sizeof all, all.sets, all.sets, binding->affinity.sets);
        has_quota_for_all |= (size_t)binding->quota >= bindings.count;
    }
    return !has_quota_for_all || (size_t)CPU_COUNT_S(sizeof all, all.sets) < bindings.count;
}

static bool is_in_same_objects(nw_location_t a, nw_location_t b)
{
    return a.package == b.package && a.numa == b.numa && a.l3 == b.l3;
}

size_t nw_bindings_cache_share(nw_bindings_t bindings, const nw_binding_t *own)
{
    if (own->l3_count == 0)
        return 0;
    size_t ranks = 0;
    for (size_t i = 0; i < bindings.count; i++) {
        const nw_location_t other = binding_at(bindings, i)->location;
        ranks += own->l3_count == 1 ? other.l3 == own->location.l3
                                    : is_in_same_objects(other, own->location);
    }
    const size_t to_each_l3 = (ranks + (size_t)own->l3_count - 1) / (size_t)own->l3_count;
    const size_t running = nw_max_size(nw_min_size(to_each_l3, (size_t)own->l3_cpus), 1);
    return nw_max_size(own->l3_size / running, SMALLEST_CACHE_SHARE);
}

bool nw_bindings_are_far(const nw_binding_t *a, const nw_binding_t *b)
{
    return a != b && (a->l3_count > 1 || b->l3_count > 1 || a->location.l3 != b->location.l3 ||
                      a->location.package != b->location.package);
}
