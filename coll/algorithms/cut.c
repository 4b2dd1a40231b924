#include "coll/algorithms/cut.h"

#include "base/compiler.h"

#include <stdlib.h>
#include <string.h>

/* Shares and allowances are multiples of 1 / ONE, so that all machines round alike. */
enum {
    ONE = 720720,
    BUDGET = 4 * ONE,
    AMPLE = 1000 * ONE,
};

static size_t divide_up(size_t dividend, size_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static void append(nw_slice_pool_t *pool, nw_slice_t slice)
{
    if (pool->count == pool->capacity) {
        const int capacity = 2 * pool->capacity + NW_RADIX;
        nw_slice_t *slices = reallocarray(pool->slices, (size_t)capacity, sizeof *slices);
        pool->lacks_memory |= !slices;
        if (!slices)
            return;
        pool->slices = slices;
        pool->capacity = capacity;
    }
    pool->slices[pool->count++] = slice;
}

nw_cut_t nw_cut_of_rank(nw_slice_pool_t *pool, int rank)
{
    append(pool, (nw_slice_t){NW_CUT_WHOLE, rank});
    return (nw_cut_t){.first = pool->count - 1, .count = 1, .ranks = 1, .allowance = BUDGET};
}

/* At one level of an allreduce, a rank touches twice what it gives away: as operand and as sum.
 * What it keeps, it touches for each operand and once to pass on the sum, but the two operands of a
 * pair take one pass. This is how many more times that is. */
static size_t cost_of_keeping(int count)
{
    return count == 2 ? 0 : (size_t)count - 1;
}

/* That which leaves the whole budget for what is kept, as the levels above may need it. */
static size_t largest_share(nw_cut_t part, int count)
{
    const size_t spare = part.allowance - (size_t)2 * ONE;
    return nw_min_size(spare / (cost_of_keeping(count) + BUDGET / ONE), ONE);
}

static size_t allowance_after(nw_cut_t part, int count, size_t share)
{
    const size_t left = part.allowance - (size_t)2 * ONE - cost_of_keeping(count) * share;
    return nw_min_size(left * ONE / share, AMPLE);
}

/* What the larger parts cannot afford goes to those that can. Returns the cut without slices. */
static nw_cut_t share_out(const nw_cut_t *parts, int count, size_t *shares)
{
    nw_cut_t cut = {.allowance = AMPLE};
    for (int part = 0; part < count; part++)
        cut.ranks += parts[part].ranks;
    size_t given = 0;
    size_t room = 0;
    for (int part = 0; part < count; part++) {
        const size_t largest = largest_share(parts[part], count);
        const size_t even = divide_up((size_t)parts[part].ranks * ONE, (size_t)cut.ranks);
        shares[part] = nw_min_size(even, largest);
        given += shares[part];
        room += largest - shares[part];
    }
    for (int part = 0; part < count; part++) {
        const size_t own_room = largest_share(parts[part], count) - shares[part];
        if (given < ONE && own_room > 0)
            shares[part] += divide_up((ONE - given) * own_room, room);
        cut.allowance =
            (uint32_t)nw_min_size(cut.allowance, allowance_after(parts[part], count, shares[part]));
    }
    return cut;
}

/* A part's slice at the point that the group's cut has reached. */
typedef struct claim {
    nw_slice_t slice;
    uint32_t due; /* how much of it its rank has yet to get */
    int next;
    size_t share;
} claim_t;

/* Returns where the first of the claims ends. */
static uint32_t renew_claims(const nw_slice_pool_t *pool, claim_t *claims, int count, uint32_t at)
{
    uint32_t end = NW_CUT_WHOLE;
    for (claim_t *claim = claims; claim < claims + count; claim++) {
        if (claim->slice.end == at) {
            claim->slice = pool->slices[claim->next++];
            claim->due = (uint32_t)divide_up((claim->slice.end - at) * claim->share, ONE);
        }
        end = claim->slice.end < end ? claim->slice.end : end;
    }
    return end;
}

static claim_t *most_urgent(claim_t *claims, int count)
{
    claim_t *best = claims;
    for (claim_t *claim = claims + 1; claim < claims + count; claim++)
        if (claim->due > 0 && (best->due == 0 || claim->slice.end < best->slice.end))
            best = claim;
    return best;
}

/* Earliest deadline first, which meets every claim with at most twice the parts' slices. */
nw_cut_t nw_cut_nest(nw_slice_pool_t *pool, const nw_cut_t *parts, int count)
{
    size_t shares[NW_RADIX];
    nw_cut_t cut = share_out(parts, count, shares);
    claim_t claims[NW_RADIX] = {0};
    for (int part = 0; part < count; part++)
        claims[part] = (claim_t){.next = parts[part].first, .share = shares[part]};
    cut.first = pool->count;
    for (uint32_t at = 0; at < NW_CUT_WHOLE && !pool->lacks_memory;) {
        const uint32_t room = renew_claims(pool, claims, count, at) - at;
        claim_t *claim = most_urgent(claims, count);
        const uint32_t taken = claim->due < room ? claim->due : room;
        claim->due -= taken;
        at += taken > 0 ? taken : room; /* rounding may leave a sliver that nobody claims */
        if (pool->count > cut.first && pool->slices[pool->count - 1].rank == claim->slice.rank)
            pool->count--;
        append(pool, (nw_slice_t){at, claim->slice.rank});
    }
    cut.count = pool->count - cut.first;
    return cut;
}

nw_cut_t nw_cut_move(nw_slice_pool_t *pool, nw_cut_t cut, int first)
{
    if (cut.count > 0)
        memmove(pool->slices + first, pool->slices + cut.first,
                (size_t)cut.count * sizeof *pool->slices);
    pool->count = first + cut.count;
    cut.first = first;
    return cut;
}
