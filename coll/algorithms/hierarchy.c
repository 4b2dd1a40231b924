#include "coll/algorithms/hierarchy.h"

#include <stdlib.h>
#include <string.h>

enum {
    KEY_NODE,
    KEY_PACKAGE,
    KEY_NUMA,
    KEY_L3,
    KEY_RANK,
    KEY_COUNT,
    /* INT_MAX ranks take 16 levels between nodes, and 8 at each level within one. */
    DEEPEST = 16 + 8 * (KEY_COUNT - 1),
};

typedef struct member {
    uint32_t keys[KEY_COUNT];
} member_t;

static int first_difference(const member_t *a, const member_t *b)
{
    int key = 0;
    while (key < KEY_RANK && a->keys[key] == b->keys[key])
        key++;
    return key;
}

static int compare_members(const void *left, const void *right)
{
    const member_t *a = left;
    const member_t *b = right;
    const int key = first_difference(a, b);
    return (a->keys[key] > b->keys[key]) - (a->keys[key] < b->keys[key]);
}

/* Nodes go in the order of their lowest ranks, since their numbers change from run to run. */
static void sort_members(member_t *members, int size)
{
    qsort(members, (size_t)size, sizeof *members, compare_members);
    for (int first = 0, end = 0; first < size; first = end) {
        uint32_t lowest = UINT32_MAX;
        for (; end < size && members[end].keys[KEY_NODE] == members[first].keys[KEY_NODE]; end++)
            lowest = members[end].keys[KEY_RANK] < lowest ? members[end].keys[KEY_RANK] : lowest;
        for (int i = first; i < end; i++)
            members[i].keys[KEY_NODE] = lowest;
    }
    qsort(members, (size_t)size, sizeof *members, compare_members);
}

/* The domains in a range of members: its runs at the coarsest level at which it differs. */
typedef struct domains {
    int key;
    int count;
} domains_t;

static domains_t find_domains(const member_t *members, int first, int end)
{
    domains_t domains = {KEY_RANK, 1};
    for (int i = first + 1; i < end; i++) {
        const int key = first_difference(&members[i - 1], &members[i]);
        if (key < domains.key)
            domains = (domains_t){key, 1};
        domains.count += key == domains.key;
    }
    return domains;
}

/* As few as leave the levels below no deeper than they must be. */
static int count_parts(domains_t domains)
{
    const int radix = domains.key == KEY_NODE ? NW_NETWORK_RADIX : NW_RADIX;
    int parts = domains.count;
    while (parts > radix)
        parts = (parts - 1) / radix + 1;
    return parts;
}

static nw_level_t split(const member_t *members, int first, int end, int position)
{
    const domains_t domains = find_domains(members, first, end);
    const int parts = count_parts(domains);
    nw_level_t level = {.count = 1, .starts = {first}};
    for (int i = first + 1, domain = 0; i < end && level.count < parts; i++) {
        if (first_difference(&members[i - 1], &members[i]) != domains.key ||
            ++domain != (int64_t)level.count * domains.count / parts)
            continue;
        level.own += i <= position;
        level.starts[level.count++] = i;
    }
    level.starts[level.count] = end;
    return level;
}

typedef struct builder {
    const member_t *members;
    int position;
    int depth;
    nw_level_t *levels;
    nw_slice_pool_t pool;
} builder_t;

/* A group's cut follows from all the groups within it. Only those that hold this rank are kept. */
// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST levels
static nw_cut_t visit_group(builder_t *builder, int first, int end, int depth)
{
    if (end - first == 1)
        return nw_cut_of_rank(&builder->pool, (int)builder->members[first].keys[KEY_RANK]);
    const int first_slice = builder->pool.count;
    nw_level_t level = split(builder->members, first, end, builder->position);
    for (int part = 0; part < level.count; part++)
        level.part_cuts[part] =
            visit_group(builder, level.starts[part], level.starts[part + 1], depth + 1);
    level.cut = nw_cut_nest(&builder->pool, level.part_cuts, level.count);
    if (builder->position < first || builder->position >= end)
        return nw_cut_move(&builder->pool, level.cut, first_slice);
    builder->levels[depth] = level;
    builder->depth++;
    return level.cut;
}

static nw_hierarchy_t *pack(const builder_t *builder, int size, int rank)
{
    const member_t *members = builder->members;
    const size_t level_bytes = (size_t)builder->depth * sizeof(nw_level_t);
    const size_t slice_bytes = (size_t)builder->pool.count * sizeof(nw_slice_t);
    nw_hierarchy_t *hierarchy =
        malloc(sizeof *hierarchy + 2 * (size_t)size * sizeof(int) + level_bytes + slice_bytes);
    if (!hierarchy)
        return NULL;
    int *const ranks = (int *)(hierarchy + 1);
    int *const positions = ranks + size;
    nw_level_t *const levels = memcpy(positions + size, builder->levels, level_bytes);
    *hierarchy = (nw_hierarchy_t){
        .size = size,
        .rank = rank,
        .position = builder->position,
        .depth = builder->depth,
        .is_one_node = find_domains(members, 0, size).key != KEY_NODE,
        .ranks = ranks,
        .positions = positions,
        .levels = levels,
        .slices = memcpy(levels + builder->depth, builder->pool.slices, slice_bytes),
    };
    for (int i = 0; i < size; i++) {
        ranks[i] = (int)members[i].keys[KEY_RANK];
        positions[ranks[i]] = i;
    }
    return hierarchy;
}

static nw_hierarchy_t *build(const member_t *members, int size, int rank)
{
    nw_level_t levels[DEEPEST];
    builder_t builder = {.members = members, .levels = levels};
    while (members[builder.position].keys[KEY_RANK] != (uint32_t)rank)
        builder.position++;
    visit_group(&builder, 0, size, 0);
    nw_hierarchy_t *hierarchy = builder.pool.lacks_memory ? NULL : pack(&builder, size, rank);
    free(builder.pool.slices);
    return hierarchy;
}

nw_hierarchy_t *nw_hierarchy_new(const nw_location_t *locations, int size, int rank,
                                 bool keeps_order)
{
    member_t *members = calloc((size_t)size, sizeof *members);
    if (!members)
        return NULL;
    for (int i = 0; i < size; i++) {
        const nw_location_t at = locations[i];
        members[i] = (member_t){{at.node, at.package, at.numa, at.l3, (uint32_t)i}};
    }
    if (!keeps_order)
        sort_members(members, size);
    nw_hierarchy_t *hierarchy = build(members, size, rank);
    free(members);
    return hierarchy;
}

static int leader_of(const nw_hierarchy_t *hierarchy, int first, int end, int root)
{
    const bool holds_root = root != NW_NO_ROOT && hierarchy->positions[root] >= first &&
                            hierarchy->positions[root] < end;
    return holds_root ? root : hierarchy->ranks[first];
}

int nw_leader_at(const nw_hierarchy_t *hierarchy, int level, int root)
{
    const nw_level_t *group = &hierarchy->levels[level];
    return leader_of(hierarchy, group->starts[0], group->starts[group->count], root);
}

int nw_leader_of_part(const nw_hierarchy_t *hierarchy, int level, int part, int root)
{
    const int *starts = hierarchy->levels[level].starts;
    return leader_of(hierarchy, starts[part], starts[part + 1], root);
}

int nw_led_level(const nw_hierarchy_t *hierarchy, int root)
{
    int level = 0;
    while (level < hierarchy->depth && nw_leader_at(hierarchy, level, root) != hierarchy->rank)
        level++;
    return level;
}
