#include "sm_btl/chooser.h"

#include <stdatomic.h>

enum {
    /* The first lap of the staging area is slowed by page faults. */
    FIRST_REST = 2 << 20,
    /* Not a power of two, so that the turns move along within like messages. */
    SAMPLE = 1200 << 10,
    /* More than a receiver may hold. */
    AWAITED = 1 << 20,
    SHORTEST_REST = 32 << 20,
    LONGEST_REST = 512 << 20,
};

static const float switching_ratio = 0.97F;
/* Memory takes a short turn's stores faster than it can keep up, and all cores share it. */
static const float surcharge_on_streaming = 1.25F;

void nw_sm_chooser_init(nw_sm_chooser_t *chooser, nw_sm_method_t first_guess)
{
    *chooser = (nw_sm_chooser_t){.best = first_guess, .bytes_left = FIRST_REST};
}

nw_sm_method_t nw_sm_chooser_best(const nw_sm_chooser_t *chooser, unsigned allowed)
{
    return allowed >> chooser->best & 1 ? chooser->best : (nw_sm_method_t)__builtin_ctz(allowed);
}

static float cost_of(nw_sm_timing_t timing)
{
    return (float)(timing >> 32) / (float)(uint32_t)timing;
}

static float weight_of(nw_sm_method_t method, nw_sm_method_t holder)
{
    return (nw_sm_methods[method].in == NW_COPY_BY_STREAMING ? surcharge_on_streaming : 1) *
           (method == holder ? switching_ratio : 1);
}

/* Noise only ever adds, so a method counts with the lower of its last two costs. */
static void judge(nw_sm_chooser_t *chooser, _Atomic(nw_sm_timing_t) copies_out[NW_SM_METHODS])
{
    const nw_sm_method_t holder = chooser->best;
    /* Its whole turn has gone to a receiver that is late. */
    if (chooser->copies_in[holder] &&
        !atomic_load_explicit(&copies_out[holder], memory_order_relaxed))
        return;
    float least = 0;
    for (nw_sm_method_t method = 0; method < NW_SM_METHODS; method++) {
        const nw_sm_timing_t in = chooser->copies_in[method];
        const nw_sm_timing_t out = atomic_load_explicit(&copies_out[method], memory_order_relaxed);
        const float last = chooser->last_costs[method];
        const float now = chooser->last_costs[method] = in && out ? cost_of(in) + cost_of(out) : 0;
        const float cost = (last > 0 && last < now ? last : now) * weight_of(method, holder);
        if (cost > 0 && (least == 0 || cost < least)) {
            least = cost;
            chooser->best = method;
        }
    }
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
        const nw_sm_method_t holder = chooser->best;
        judge(chooser, copies_out);
        chooser->rest = nw_min_size(chooser->best == holder ? 4 * chooser->rest : 0, LONGEST_REST);
        chooser->rest = nw_max_size(chooser->rest, SHORTEST_REST);
        chooser->phase = NW_SM_RESTING;
        chooser->bytes_left = (ptrdiff_t)chooser->rest;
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
    const nw_sm_method_t method = NW_LIKELY(chooser->phase != NW_SM_SAMPLING)
                                      ? nw_sm_chooser_best(chooser, allowed)
                                      : whose_turn(allowed, SAMPLE - (size_t)chooser->bytes_left);
    chooser->bytes_left -= (ptrdiff_t)size;
    return method;
}
