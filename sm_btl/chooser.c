#include "sm_btl/chooser.h"

#include <stdatomic.h>

enum {
    /* Over a lap of the staging area. The first one is slowed by page faults. */
    WARM_UP = 2 << 20,
    /* Not a power of two, so that the turns move along within like messages. */
    SAMPLE = 1200 << 10,
    /* More than a receiver may hold. */
    AWAITED = 1 << 20,
    SHORTEST_REST = 32 << 20,
    LONGEST_REST = 512 << 20,
};

static const float switching_ratio = 0.97F;
/* One sample is set against the lower of two. */
static const float slack_on_probation = 1.15F;
/* Memory takes a short turn's stores faster than it can keep up, and all cores share it. */
static const float surcharge_on_streaming = 1.25F;

void nw_sm_chooser_init(nw_sm_chooser_t *chooser, nw_sm_method_t first_guess)
{
    *chooser = (nw_sm_chooser_t){.best = first_guess, .proven = first_guess, .bytes_left = WARM_UP};
}

nw_sm_method_t nw_sm_chooser_best(const nw_sm_chooser_t *chooser, unsigned allowed)
{
    return allowed >> chooser->best & 1 ? chooser->best : (nw_sm_method_t)__builtin_ctz(allowed);
}

static float cost_of(nw_sm_timing_t timing)
{
    return (float)(timing >> 32) / (float)(uint32_t)timing;
}

/* In the latest sample; 0 is unknown. */
static float sampled_cost(const nw_sm_chooser_t *chooser, nw_sm_method_t method,
                          _Atomic(nw_sm_timing_t) copies_out[NW_SM_METHODS])
{
    const nw_sm_timing_t in = chooser->copies_in[method];
    const nw_sm_timing_t out = atomic_load_explicit(&copies_out[method], memory_order_relaxed);
    return in && out ? cost_of(in) + cost_of(out) : 0;
}

static float score_of(const nw_sm_chooser_t *chooser, nw_sm_method_t method)
{
    return chooser->costs[method] *
           (nw_sm_methods[method].in == NW_COPY_BY_STREAMING ? surcharge_on_streaming : 1) *
           (method == chooser->proven ? switching_ratio : 1);
}

static bool beats(const nw_sm_chooser_t *chooser, nw_sm_method_t method, nw_sm_method_t other)
{
    return chooser->costs[method] > 0 &&
           (chooser->costs[other] == 0 || score_of(chooser, method) < score_of(chooser, other));
}

static nw_sm_method_t find_winner(const nw_sm_chooser_t *chooser)
{
    nw_sm_method_t winner = chooser->proven;
    for (nw_sm_method_t method = 0; method < NW_SM_METHODS; method++)
        if (beats(chooser, method, winner))
            winner = method;
    return winner;
}

static bool is_on_probation(const nw_sm_chooser_t *chooser)
{
    return chooser->best != chooser->proven;
}

static void judge_all(nw_sm_chooser_t *chooser, _Atomic(nw_sm_timing_t) copies_out[NW_SM_METHODS])
{
    /* Its whole turn has gone to a receiver that is late. */
    if (chooser->copies_in[chooser->proven] &&
        sampled_cost(chooser, chooser->proven, copies_out) == 0)
        return;
    for (nw_sm_method_t method = 0; method < NW_SM_METHODS; method++) {
        const float last = chooser->last_costs[method];
        const float now = chooser->last_costs[method] = sampled_cost(chooser, method, copies_out);
        chooser->costs[method] = last > 0 && last < now ? last : now;
    }
    chooser->best = find_winner(chooser);
}

static bool has_passed(const nw_sm_chooser_t *chooser, nw_sm_method_t tried)
{
    const float to_beat = score_of(chooser, chooser->proven);
    return chooser->costs[tried] > 0 &&
           (to_beat == 0 || score_of(chooser, tried) < slack_on_probation * to_beat);
}

/* After a failure it is the runner-up's turn, unless that copies in by the same way. */
static void end_probation(nw_sm_chooser_t *chooser,
                          _Atomic(nw_sm_timing_t) copies_out[NW_SM_METHODS])
{
    const nw_sm_method_t tried = chooser->best;
    chooser->costs[tried] = chooser->last_costs[tried] = sampled_cost(chooser, tried, copies_out);
    if (has_passed(chooser, tried)) {
        chooser->proven = tried;
        chooser->rest = 0;
        return;
    }
    for (nw_sm_method_t method = 0; method < NW_SM_METHODS; method++)
        if (method != chooser->proven && nw_sm_methods[method].in == nw_sm_methods[tried].in)
            chooser->costs[method] = 0;
    chooser->best = find_winner(chooser);
}

/* Returns the bytes until the next sample. */
static size_t judge(nw_sm_chooser_t *chooser, _Atomic(nw_sm_timing_t) copies_out[NW_SM_METHODS])
{
    if (is_on_probation(chooser))
        end_probation(chooser, copies_out);
    else
        judge_all(chooser, copies_out);
    if (is_on_probation(chooser))
        return WARM_UP;
    chooser->rest = nw_min_size(nw_max_size(4 * chooser->rest, SHORTEST_REST), LONGEST_REST);
    return chooser->rest;
}

static void begin_next_phase(nw_sm_chooser_t *chooser,
                             _Atomic(nw_sm_timing_t) copies_out[NW_SM_METHODS])
{
    if (chooser->phase == NW_SM_RESTING) {
        for (nw_sm_method_t method = 0; method < NW_SM_METHODS; method++) {
            chooser->copies_in[method] = 0;
            atomic_store_explicit(&copies_out[method], 0, memory_order_relaxed);
        }
        chooser->phase = NW_SM_SAMPLING;
        chooser->bytes_left = SAMPLE;
    } else if (chooser->phase == NW_SM_SAMPLING) {
        chooser->phase = NW_SM_AWAITING;
        chooser->bytes_left = AWAITED;
    } else {
        chooser->phase = NW_SM_RESTING;
        chooser->bytes_left = (ptrdiff_t)judge(chooser, copies_out);
    }
}

/* A turn is one stretch of fragments. Single ones would not show what a method gains from the
 * hardware's prefetcher, which runs on from each to the next. */
static nw_sm_method_t whose_turn(unsigned allowed, size_t bytes_sampled)
{
    for (size_t turn = bytes_sampled * (size_t)__builtin_popcount(allowed) / SAMPLE; turn > 0;
         turn--)
        allowed &= allowed - 1;
    return (nw_sm_method_t)__builtin_ctz(allowed);
}

nw_sm_method_t nw_sm_choose(nw_sm_chooser_t *chooser, unsigned allowed, size_t size,
                            _Atomic(nw_sm_timing_t) copies_out[NW_SM_METHODS])
{
    if (NW_UNLIKELY(chooser->bytes_left <= 0))
        begin_next_phase(chooser, copies_out);
    const nw_sm_method_t method =
        NW_LIKELY(chooser->phase != NW_SM_SAMPLING) || is_on_probation(chooser)
            ? nw_sm_chooser_best(chooser, allowed)
            : whose_turn(allowed, SAMPLE - (size_t)chooser->bytes_left);
    chooser->bytes_left -= (ptrdiff_t)size;
    return method;
}
