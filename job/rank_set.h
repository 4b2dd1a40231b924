/* A set of a job's ranks, for `nearwire ps`. It is part of the page's layout (job/ps_page.h). */
#ifndef NW_JOB_RANK_SET_H
#define NW_JOB_RANK_SET_H

#include <stdbool.h>
#include <stdint.h>

enum {
    NW_RANK_SET_LIMIT = 1 << 16,
    NW_RANK_SET_WORDS = NW_RANK_SET_LIMIT / 64,
};

typedef struct nw_rank_set {
    uint64_t words[NW_RANK_SET_WORDS];
} nw_rank_set_t;

#define NW_FOR_EACH_RANK(rank, set)                         \
    for (int(rank) = nw_rank_set_next(set, 0); (rank) >= 0; \
         (rank) = nw_rank_set_next(set, (rank) + 1))

static inline bool nw_rank_set_has(const nw_rank_set_t *set, int rank)
{
    return (unsigned)rank < NW_RANK_SET_LIMIT && (set->words[rank / 64] >> rank % 64 & 1);
}

/* Returns false for a rank that no set can hold. */
static inline bool nw_rank_set_add(nw_rank_set_t *set, int rank)
{
    if ((unsigned)rank >= NW_RANK_SET_LIMIT)
        return false;
    set->words[rank / 64] |= UINT64_C(1) << rank % 64;
    return true;
}

static inline void nw_rank_set_remove(nw_rank_set_t *set, int rank)
{
    if (nw_rank_set_has(set, rank))
        set->words[rank / 64] ^= UINT64_C(1) << rank % 64;
}

/* The lowest member that is at least `from`, or -1. */
static inline int nw_rank_set_next(const nw_rank_set_t *set, int from)
{
    for (; from < NW_RANK_SET_LIMIT; from = (from / 64 + 1) * 64)
        if (set->words[from / 64] >> from % 64)
            return from + __builtin_ctzll(set->words[from / 64] >> from % 64);
    return -1;
}

static inline int nw_rank_set_count(const nw_rank_set_t *set)
{
    int count = 0;
    for (int i = 0; i < NW_RANK_SET_WORDS; i++)
        count += __builtin_popcountll(set->words[i]);
    return count;
}

#endif
