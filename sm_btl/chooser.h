/* Chooses the instructions that copy a fragment into the staging area and out again.
 *
 * Which are fastest depends on the CPU, on the distance and on the size, so the sender measures.
 * For a short while the methods take turns, and both sides time their copies.
 * The method that takes the least time on the two CPUs together is then used for a long while.
 *
 * A turn finds the staging area as the former best has left it: on Zen 3, ordinary stores look
 * three times faster after streaming ones than after their own. So a new winner is on probation.
 * It runs alone for a lap, is timed again, and goes if it is clearly behind the former best.
 *
 * Since only the copies are timed, it works alike for a stream, an exchange and a collective, and
 * what is learnt with one peer holds for all at that distance. It reads no clock and shares no
 * memory. */
#ifndef NW_SM_BTL_CHOOSER_H
#define NW_SM_BTL_CHOOSER_H

#include "base/copy.h"
#include "base/settings.h"

/* In the order of their turns. Streaming comes last, since it slows the next copy into a buffer. */
typedef enum nw_sm_method {
    NW_SM_VECTORS,
    NW_SM_VECTORS_THEN_INTERLEAVED,
    NW_SM_STRINGS,
    NW_SM_STREAMING,
    NW_SM_STREAMING_THEN_STRING,
    NW_SM_METHODS,
} nw_sm_method_t;

static const struct {
    nw_copy_way_t in;
    nw_copy_way_t out;
    nw_strategy_t strategy;
} nw_sm_methods[NW_SM_METHODS] = {
    [NW_SM_VECTORS] = {NW_COPY_BY_VECTORS, NW_COPY_BY_VECTORS, NW_STRATEGY_CACHED},
    [NW_SM_VECTORS_THEN_INTERLEAVED] = {NW_COPY_BY_VECTORS, NW_COPY_INTERLEAVED,
                                        NW_STRATEGY_CACHED},
    [NW_SM_STRINGS] = {NW_COPY_BY_STRING, NW_COPY_BY_STRING, NW_STRATEGY_STRING},
    [NW_SM_STREAMING] = {NW_COPY_BY_STREAMING, NW_COPY_INTERLEAVED, NW_STRATEGY_STREAMING},
    [NW_SM_STREAMING_THEN_STRING] = {NW_COPY_BY_STREAMING, NW_COPY_BY_STRING,
                                     NW_STRATEGY_STREAMING},
};

/* A sum of copies: nanoseconds in the high half, and bytes in the low. So one atomic adds both. */
typedef uint64_t nw_sm_timing_t;

/* An interrupted copy counts as a slow one, and no more. */
static inline nw_sm_timing_t nw_sm_timing(uint64_t time, size_t size)
{
    enum {
        SLOWEST = 2 /* nanoseconds a byte */
    };
    return (uint64_t)nw_min_size(time, SLOWEST * size) << 32 | size;
}

typedef enum nw_sm_phase {
    NW_SM_RESTING,
    NW_SM_SAMPLING,
    NW_SM_AWAITING, /* the receivers' timings */
} nw_sm_phase_t;

/* For one class of fragments. */
typedef struct nw_sm_chooser {
    nw_sm_method_t best;
    nw_sm_method_t proven; /* the best, unless that is on probation */
    nw_sm_phase_t phase;
    ptrdiff_t bytes_left; /* in this phase */
    size_t rest;          /* in bytes; it grows while the best stays the same */
    nw_sm_timing_t copies_in[NW_SM_METHODS];
    float last_costs[NW_SM_METHODS]; /* in nanoseconds a byte; 0 is unknown */
    float costs[NW_SM_METHODS];      /* the lower of the last two, since noise only ever adds */
} nw_sm_chooser_t;

void nw_sm_chooser_init(nw_sm_chooser_t *chooser, nw_sm_method_t first_guess);

/* `allowed` has a bit for each method, and at least one. */
nw_sm_method_t nw_sm_chooser_best(const nw_sm_chooser_t *chooser, unsigned allowed);

/* The method for the next fragment, whose copies are to be timed while the phase is sampling. The
 * receivers add theirs to `copies_out`. */
nw_sm_method_t nw_sm_choose(nw_sm_chooser_t *chooser, unsigned allowed, size_t size,
                            _Atomic(nw_sm_timing_t) copies_out[NW_SM_METHODS]);

#endif
