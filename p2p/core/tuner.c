#include "p2p/core/tuner.h"

#include "base/topology.h"
#include "job/engine.h"

#include <stdlib.h>

enum {
    /* Messages of this size evict the line by which the distance is measured. */
    SMALLEST_EVICTING = 4 << 20,
    /* A message of this size and its copy overflow a core's own caches. */
    SMALLEST_LEAVING_CORE = 1 << 20,

    /* One class for each doubling of the size. */
    FIRST_CLASS_BITS = 16,
    SIZE_CLASSES = 11,
    CLASSES = 2 * NW_REACH_COUNT * SIZE_CLASSES,
    FIRST_BANDIT_BITS = 10,
    BANDITS = 16, /* for each kind of work */

    /* A lap of the staging area. A single copy shows its worth sooner. */
    SAMPLE_BYTES = 2 << 20,
    SHORT_SAMPLE_BYTES = 256 << 10,
    /* In the first, the caches still hold what the best strategy left there. */
    SAMPLES_IN_A_TRIAL = 3,
    LONGEST_BURST = 128 << 20,
    TRIALS_TAKE_ONE_PART_IN = 64,
};

/* In nanoseconds for each byte of a trial. The first transfers are slowed by page faults, and prove
 * nothing; and a short run would never earn its trials back. */
static const float first_debt = 0.05F;
static const float most_credit = 2e5F;
static const float switching_ratio = 0.98F;
static const float stale_switching_ratio = 0.75F;
/* The first choice is given up only for a clear gain. */
static const float preferred_discount = 0.92F;
static const float discount_for_keeping_lines = 0.8F;

/* Costs are in nanoseconds a byte; 0 is unknown. */
typedef struct measured {
    float sample_time;
    size_t sample_bytes;
    float latest;
    float cost; /* the lower of the last two samples, since noise only ever adds */
} cost_t;

struct nw_size_class {
    cost_t costs[NW_STRATEGY_COUNT];
    unsigned allowed; /* one bit for each strategy; 0 until the class opens */
    nw_strategy_t preferred;
    nw_strategy_t best;
    nw_strategy_t candidate;
    nw_strategy_t running;
    size_t run_bytes; /* since it was chosen */
    float credit;     /* the time that trials may lose */
    bool is_far;
};

/* Valgrind cannot see the bytes that another process writes, and would report them as undefined. */
void nw_tuners_open(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    if (!preloaded || !strstr(preloaded, "vgpreload_memcheck"))
        return;
    nw_choices_t *strategies = &nw_engine.settings.copy;
    const nw_choices_t chosen = *strategies;
    strategies->count = 0;
    for (size_t i = 0; i < chosen.count; i++)
        if (chosen.order[i] != NW_STRATEGY_SPLIT)
            strategies->order[strategies->count++] = chosen.order[i];
}

bool nw_tuner_allows(nw_strategy_t strategy)
{
    return nw_choices_contain(&nw_engine.settings.copy, strategy);
}

bool nw_tuner_allows_staging(void)
{
    return nw_tuner_allows(NW_STRATEGY_CACHED) || nw_tuner_allows(NW_STRATEGY_STRING) ||
           nw_tuner_allows(NW_STRATEGY_STREAMING);
}

bool nw_single_copy_takes_lines(size_t size, bool is_far)
{
    return size < SMALLEST_LEAVING_CORE || (is_far && !nw_topology_fills_cache(size));
}

static bool suits(nw_strategy_t strategy, nw_reach_t reach)
{
    if (strategy == NW_STRATEGY_PULL)
        return reach != NW_REACH_STAGING && reach != NW_REACH_MAPPED_TARGET;
    if (strategy == NW_STRATEGY_SPLIT)
        return reach != NW_REACH_STAGING && reach != NW_REACH_MAPPED_SOURCE;
    return true;
}

static nw_strategy_t preferred_for(nw_reach_t reach)
{
    if (reach < NW_REACH_MAPPED_SOURCE)
        return NW_STRATEGY_CACHED;
    return suits(NW_STRATEGY_SPLIT, reach) && nw_tuner_allows(NW_STRATEGY_SPLIT) ? NW_STRATEGY_SPLIT
                                                                                 : NW_STRATEGY_PULL;
}

static unsigned allowed_for(nw_reach_t reach)
{
    const nw_choices_t *chosen = &nw_engine.settings.copy;
    unsigned allowed = 0;
    for (size_t i = 0; i < chosen->count; i++)
        allowed |= chosen->order[i] < NW_STRATEGY_PULL
                       ? 1U << NW_STRATEGY_CACHED
                       : (unsigned)suits(chosen->order[i], reach) << chosen->order[i];
    return allowed != 0 ? allowed : 1U << NW_STRATEGY_CACHED;
}

static void open_class(nw_size_class_t *class, size_t size, nw_reach_t reach)
{
    *class = (nw_size_class_t){.allowed = allowed_for(reach)};
    class->best = preferred_for(reach);
    if (!(class->allowed >> class->best & 1))
        class->best = (nw_strategy_t)__builtin_ctz(class->allowed);
    class->preferred = class->running = class->best;
    class->credit =
        -first_debt * (float)nw_max_size(size, (size_t)SAMPLES_IN_A_TRIAL * SHORT_SAMPLE_BYTES);
}

static size_t sample_size(const nw_size_class_t *class, nw_strategy_t strategy)
{
    return strategy == class->best || strategy == NW_STRATEGY_CACHED ? SAMPLE_BYTES
                                                                     : SHORT_SAMPLE_BYTES;
}

static size_t class_of(size_t size, size_t first_bits, size_t count)
{
    const size_t bits = 64 - (size_t)__builtin_clzll(size);
    return nw_min_size(bits - nw_min_size(bits, first_bits), count - 1);
}

static nw_strategy_t start_trial(nw_size_class_t *class)
{
    do
        class->candidate = (class->candidate + 1) % NW_STRATEGY_COUNT;
    while (class->candidate == class->best || !(class->allowed >> class->candidate & 1));
    cost_t *candidate = &class->costs[class->candidate];
    *candidate = (cost_t){.cost = candidate->cost};
    return class->candidate;
}

/* In advance, because many messages may start before one has ended. */
static void pay_for_trial(nw_size_class_t *class, size_t size)
{
    const float cost = class->costs[class->best].cost;
    const float known = class->costs[class->running].cost;
    const float loss = known > 0 ? known - cost : cost;
    const float least_loss = cost / 2; /* the caches take a while to recover */
    class->credit -= (loss > least_loss ? loss : least_loss) * (float)size;
}

static bool is_trial_due(const nw_size_class_t *class)
{
    return class->credit >= 0 && class->costs[class->best].cost > 0 &&
           class->allowed != 1U << class->best;
}

/* Strategies that overlap slow each other down unevenly, so they change between bursts. */
static nw_strategy_t next_to_run(nw_size_class_t *class, size_t size, bool is_in_burst)
{
    const size_t shortest_run =
        class->running == class->best
            ? 0
            : SAMPLES_IN_A_TRIAL *
                  nw_max_size(sample_size(class, class->running), nw_min_size(size, SAMPLE_BYTES));
    if (class->run_bytes >= (is_in_burst ? LONGEST_BURST : shortest_run)) {
        class->running = is_trial_due(class) ? start_trial(class) : class->best;
        class->run_bytes = 0;
    }
    class->run_bytes += size;
    if (class->running != class->best)
        pay_for_trial(class, size);
    return class->running;
}

nw_choice_t nw_tuner_choose(nw_tuner_t *tuner, nw_btl_endpoint_t *endpoint, size_t size,
                            nw_reach_t reach, nw_traffic_t traffic)
{
    const bool is_distant = endpoint->ops->is_far(endpoint, size < SMALLEST_EVICTING ? size : 0);
    if (!tuner->classes)
        tuner->classes = calloc(CLASSES, sizeof *tuner->classes);
    if (!tuner->classes)
        return (nw_choice_t){.strategy = NW_STRATEGY_CACHED};
    const size_t doublings = class_of(size, FIRST_CLASS_BITS, SIZE_CLASSES);
    nw_size_class_t *class = &tuner->classes[(doublings * NW_REACH_COUNT + reach) * 2 + is_distant];
    if (class->allowed != allowed_for(reach))
        open_class(class, size, reach);
    class->is_far = is_distant;
    if (traffic == NW_TRAFFIC_EXCHANGE)
        return (nw_choice_t){.strategy = class->preferred};
    return (nw_choice_t){next_to_run(class, size, traffic == NW_TRAFFIC_BURST), class};
}

bool nw_tuner_favours_staging(nw_choice_t choice)
{
    return choice.class && choice.strategy == NW_STRATEGY_CACHED &&
           choice.class->best == NW_STRATEGY_CACHED && nw_tuner_allows_staging();
}

static void end_sample(cost_t *measured)
{
    const float cost = measured->sample_time / (float)measured->sample_bytes;
    const bool was_faster = measured->latest > 0 && measured->latest < cost;
    *measured = (cost_t){.latest = cost, .cost = was_faster ? measured->latest : cost};
}

static float discount_on(const nw_size_class_t *class, size_t size)
{
    return class->preferred == NW_STRATEGY_CACHED && nw_single_copy_takes_lines(size, class->is_far)
               ? discount_for_keeping_lines
               : preferred_discount;
}

void nw_tuner_record(nw_choice_t choice, size_t size, uint64_t time)
{
    nw_size_class_t *class = choice.class;
    if (!class || !(class->allowed >> choice.strategy & 1))
        return;
    if (choice.strategy == class->best && class->credit < most_credit)
        class->credit += (float)time / TRIALS_TAKE_ONE_PART_IN;
    cost_t *measured = &class->costs[choice.strategy];
    measured->sample_time +=
        (float)time * (choice.strategy == class->preferred ? discount_on(class, size) : 1);
    measured->sample_bytes += size;
    if (measured->sample_bytes < sample_size(class, choice.strategy))
        return;
    end_sample(measured);
    /* An older figure wins too, if the best one has since become much slower. */
    for (nw_strategy_t other = 0; other < NW_STRATEGY_COUNT; other++) {
        const float ratio = other == choice.strategy ? switching_ratio : stale_switching_ratio;
        const float cost = class->costs[other].cost;
        if (cost > 0 && cost < ratio * class->costs[class->best].cost)
            class->best = other;
    }
}

nw_bandit_t *nw_tuner_bandit(nw_tuner_t *tuner, nw_work_t work, size_t size)
{
    if (!tuner->bandits)
        tuner->bandits = calloc((size_t)BANDITS * NW_WORK_KINDS, sizeof *tuner->bandits);
    if (!tuner->bandits)
        return NULL;
    return &tuner->bandits[class_of(size, FIRST_BANDIT_BITS, BANDITS) * NW_WORK_KINDS + work];
}

void nw_tuner_destroy(nw_tuner_t *tuner)
{
    free(tuner->bandits);
    free(tuner->classes);
}
