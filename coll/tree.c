#include "coll/tree.h"

#include <stdlib.h>
#include <string.h>

static int compare_members(const void *first, const void *second)
{
    const nw_tree_member_t *a = first;
    const nw_tree_member_t *b = second;
    for (int level = 0; level < NW_DOMAIN_COUNT; level++)
        if (a->place.domains[level] != b->place.domains[level])
            return a->place.domains[level] - b->place.domains[level];
    return a->rank - b->rank;
}

/* How many members from the first on share their `depth` largest domains. */
static int count_alike(const nw_tree_member_t *members, int count, int depth)
{
    int alike = 1;
    while (alike < count &&
           memcmp(&members[0].place, &members[alike].place, (size_t)depth * sizeof(int)) == 0)
        alike++;
    return alike;
}

static void form_cohort(nw_tree_t *tree, const nw_tree_member_t *cohort, int size)
{
    const int own_rank = tree->family[0];
    for (int i = 1; i < size; i++) {
        if (cohort[0].rank == own_rank)
            tree->family[tree->family_size++] = cohort[i].rank;
        if (cohort[i].rank == own_rank)
            tree->parent = cohort[0].rank;
    }
}

/* Cuts each run of alike members into even cohorts. Keeps only their leaders, and counts them. */
static int form_cohorts(nw_tree_t *tree, nw_tree_member_t *members, int count, int depth)
{
    int leaders = 0;
    for (int first = 0; first < count;) {
        const int alike = count_alike(members + first, count - first, depth);
        const int cohorts = (alike + NW_COHORT_MAX - 1) / NW_COHORT_MAX;
        const int size = (alike + cohorts - 1) / cohorts;
        form_cohort(tree, members + first, size);
        members[leaders++] = members[first];
        first += size;
    }
    return leaders;
}

static bool is_one_cohort(const nw_tree_member_t *members, int count, int depth)
{
    return count <= NW_COHORT_MAX && count_alike(members, count, depth) == count;
}

void nw_tree_build(nw_tree_t *tree, nw_tree_member_t *members, int count, int own_rank)
{
    *tree = (nw_tree_t){.parent = -1, .family_size = 1, .family = {own_rank}};
    int depth = count > NW_COHORT_MAX ? NW_DOMAIN_COUNT : 0;
    if (depth > 0)
        qsort(members, (size_t)count, sizeof *members, compare_members);
    while (!is_one_cohort(members, count, depth)) {
        const int leaders = form_cohorts(tree, members, count, depth);
        depth -= leaders == count;
        count = leaders;
    }
    tree->top_size = count;
    for (int i = 0; i < count; i++)
        tree->top[i] = members[i].rank;
}
