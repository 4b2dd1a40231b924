#include "p2p/tuner.h"

#include "job/job.h"

#include <stdlib.h>

enum {
    BYTES_BETWEEN_PROBES = 128 << 10,
    /* A message this large drives the probed line out of any cache, so the probe comes early in it.
     */
    SMALLEST_FLOOD = 4 << 20,
    PROBED_OFFSET = 256 << 10,
    SMALLEST_STREAMED_PUSH = 2 << 10,

    /* One class for each doubling of the size. */
    FIRST_CLASS_BITS = 16,
    SIZE_CLASSES = 11,
    CONTESTS = 2 * NW_REACH_COUNT * SIZE_CLASSES,

    /* Strategies are timed over a lap of the staging area. In the first of a trial's two, the
     * caches still hold what the champion left there. */
    HEAT_BYTES = 2 << 20,
    TRIAL_BYTES = 2 * HEAT_BYTES,
    LONGEST_BURST = 128 << 20,
    TRIALS_TAKE_ONE_PART_IN = 64,
};

/* In nanoseconds for each byte of a trial. The first transfers are slowed by page faults, and prove
 * nothing; and a short run would never earn its trials back. */
static const float first_debt = 0.05F;
static const float most_credit = 2e5F;
static const float winning_ratio = 0.98F;
static const float comeback_ratio = 0.75F;
/* The strategy that the distance suggests is given up only for a clear gain. */
static const float favourite_handicap = 0.92F;

/* Costs are in nanoseconds a byte; 0 is unknown. */
typedef struct contender {
    float heat_time;
    size_t heat_bytes;
    float latest;
    float cost; /* the lower of the last two heats, since noise only ever adds */
} contender_t;

struct nw_contest {
    contender_t contenders[NW_STRATEGY_COUNT];
    unsigned allowed; /* one bit for each strategy; 0 until the contest opens */
    nw_strategy_t favourite;
    nw_strategy_t champion;
    nw_strategy_t challenger;
    nw_strategy_t running;
    size_t run_bytes; /* since it was chosen */
    float credit;     /* the time that trials may lose */
};

/* Valgrind cannot see the bytes that another process writes, and would report them as undefined. */
void nw_tuners_open(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    if (!preloaded || !strstr(preloaded, "vgpreload_memcheck"))
        return;
    nw_choices_t *strategies = &nw_job.settings.copy;
    const nw_choices_t chosen = *strategies;
    strategies->count = 0;
    for (size_t i = 0; i < chosen.count; i++)
        if (chosen.order[i] != NW_STRATEGY_SPLIT)
            strategies->order[strategies->count++] = chosen.order[i];
}

bool nw_tuner_allows(nw_strategy_t strategy)
{
    return nw_choices_contain(&nw_job.settings.copy, strategy);
}

static void probe(nw_tuner_t *tuner, nw_btl_endpoint_t *endpoint)
{
    tuner->bytes_until_probe = BYTES_BETWEEN_PROBES;
    tuner->is_far = endpoint->ops->is_far && endpoint->ops->is_far(endpoint);
}

static bool is_far(nw_tuner_t *tuner, nw_btl_endpoint_t *endpoint, size_t size)
{
    tuner->bytes_until_probe -= size < SMALLEST_FLOOD ? (ptrdiff_t)size : 0;
    if (NW_UNLIKELY(tuner->bytes_until_probe < 0))
        probe(tuner, endpoint);
    return tuner->is_far;
}

void nw_tuner_follow(nw_tuner_t *tuner, nw_btl_endpoint_t *endpoint, size_t size, size_t from,
                     size_t to)
{
    if (NW_UNLIKELY(size >= SMALLEST_FLOOD && from <= PROBED_OFFSET && PROBED_OFFSET < to))
        probe(tuner, endpoint);
}

/* Between CPUs that share no cache, memory is the shorter way. */
static nw_strategy_t staged_strategy(bool is_distant)
{
    const bool prefers_streaming = is_distant || !nw_tuner_allows(NW_STRATEGY_CACHED);
    return prefers_streaming && nw_tuner_allows(NW_STRATEGY_STREAMING) ? NW_STRATEGY_STREAMING
                                                                       : NW_STRATEGY_CACHED;
}

bool nw_tuner_streams_push(nw_tuner_t *tuner, nw_btl_endpoint_t *endpoint, size_t size)
{
    return size >= SMALLEST_STREAMED_PUSH &&
           staged_strategy(is_far(tuner, endpoint, size)) == NW_STRATEGY_STREAMING;
}

static bool suits(nw_strategy_t strategy, nw_reach_t reach)
{
    if (strategy == NW_STRATEGY_PULL)
        return reach != NW_REACH_STAGING && reach != NW_REACH_MAPPED_TARGET;
    if (strategy == NW_STRATEGY_SPLIT)
        return reach != NW_REACH_STAGING && reach != NW_REACH_MAPPED_SOURCE;
    return true;
}

static nw_strategy_t favourite_of(nw_reach_t reach, bool is_distant)
{
    if (reach < NW_REACH_MAPPED_SOURCE)
        return staged_strategy(is_distant);
    return suits(NW_STRATEGY_SPLIT, reach) && nw_tuner_allows(NW_STRATEGY_SPLIT) ? NW_STRATEGY_SPLIT
                                                                                 : NW_STRATEGY_PULL;
}

static unsigned allowed_for(nw_reach_t reach)
{
    const nw_choices_t *chosen = &nw_job.settings.copy;
    unsigned allowed = 0;
    for (size_t i = 0; i < chosen->count; i++)
        allowed |= (unsigned)suits(chosen->order[i], reach) << chosen->order[i];
    return allowed != 0 ? allowed : 1U << NW_STRATEGY_CACHED;
}

static void open_contest(nw_contest_t *contest, size_t size, nw_reach_t reach, bool is_distant)
{
    *contest = (nw_contest_t){.allowed = allowed_for(reach)};
    contest->champion = favourite_of(reach, is_distant);
    if (!(contest->allowed >> contest->champion & 1))
        contest->champion = (nw_strategy_t)__builtin_ctz(contest->allowed);
    contest->favourite = contest->running = contest->champion;
    contest->credit = -first_debt * (float)nw_max_size(size, TRIAL_BYTES);
}

static size_t size_class(size_t size)
{
    const size_t bits = 64 - (size_t)__builtin_clzll(size);
    return nw_min_size(bits - nw_min_size(bits, FIRST_CLASS_BITS), SIZE_CLASSES - 1);
}

static nw_strategy_t start_trial(nw_contest_t *contest)
{
    do
        contest->challenger = (contest->challenger + 1) % NW_STRATEGY_COUNT;
    while (contest->challenger == contest->champion ||
           !(contest->allowed >> contest->challenger & 1));
    contender_t *challenger = &contest->contenders[contest->challenger];
    *challenger = (contender_t){.cost = challenger->cost};
    return contest->challenger;
}

/* In advance, because many messages may start before one has ended. */
static void pay_for_trial(nw_contest_t *contest, size_t size)
{
    const float cost = contest->contenders[contest->champion].cost;
    const float known = contest->contenders[contest->running].cost;
    const float loss = known > 0 ? known - cost : cost;
    const float least_loss = cost / 2; /* the caches take a while to recover */
    contest->credit -= (loss > least_loss ? loss : least_loss) * (float)size;
}

static bool is_trial_due(const nw_contest_t *contest)
{
    return contest->credit >= 0 && contest->contenders[contest->champion].cost > 0 &&
           contest->allowed != 1U << contest->champion;
}

/* Strategies that overlap slow each other down unevenly, so they change between bursts. */
static nw_strategy_t next_to_run(nw_contest_t *contest, size_t size, bool is_in_burst)
{
    const size_t shortest_run = contest->running == contest->champion ? 0 : TRIAL_BYTES;
    if (contest->run_bytes >= (is_in_burst ? LONGEST_BURST : shortest_run)) {
        contest->running = is_trial_due(contest) ? start_trial(contest) : contest->champion;
        contest->run_bytes = 0;
    }
    contest->run_bytes += size;
    if (contest->running != contest->champion)
        pay_for_trial(contest, size);
    return contest->running;
}

nw_choice_t nw_tuner_choose(nw_tuner_t *tuner, nw_btl_endpoint_t *endpoint, size_t size,
                            nw_reach_t reach, nw_company_t company)
{
    const bool is_distant = is_far(tuner, endpoint, size);
    if (!tuner->contests)
        tuner->contests = calloc(CONTESTS, sizeof *tuner->contests);
    if (!tuner->contests)
        return (nw_choice_t){.strategy = staged_strategy(is_distant)};
    nw_contest_t *contest =
        &tuner->contests[(size_class(size) * NW_REACH_COUNT + reach) * 2 + is_distant];
    if (contest->allowed != allowed_for(reach))
        open_contest(contest, size, reach, is_distant);
    if (company == NW_COMPANY_EXCHANGE)
        return (nw_choice_t){.strategy = contest->favourite};
    return (nw_choice_t){next_to_run(contest, size, company == NW_COMPANY_BURST), contest};
}

static void end_heat(contender_t *contender)
{
    const float cost = contender->heat_time / (float)contender->heat_bytes;
    const bool was_faster = contender->latest > 0 && contender->latest < cost;
    *contender = (contender_t){.latest = cost, .cost = was_faster ? contender->latest : cost};
}

void nw_tuner_record(nw_choice_t choice, size_t size, uint64_t time)
{
    nw_contest_t *contest = choice.contest;
    if (!contest || !(contest->allowed >> choice.strategy & 1))
        return;
    if (choice.strategy == contest->champion && contest->credit < most_credit)
        contest->credit += (float)time / TRIALS_TAKE_ONE_PART_IN;
    contender_t *contender = &contest->contenders[choice.strategy];
    contender->heat_time +=
        (float)time * (choice.strategy == contest->favourite ? favourite_handicap : 1);
    contender->heat_bytes += size;
    if (contender->heat_bytes < HEAT_BYTES)
        return;
    end_heat(contender);
    /* An older figure wins too, if the champion has since become much slower. */
    for (nw_strategy_t rival = 0; rival < NW_STRATEGY_COUNT; rival++) {
        const float ratio = rival == choice.strategy ? winning_ratio : comeback_ratio;
        const float cost = contest->contenders[rival].cost;
        if (cost > 0 && cost < ratio * contest->contenders[contest->champion].cost)
            contest->champion = rival;
    }
}

void nw_tuner_destroy(nw_tuner_t *tuner)
{
    free(tuner->contests);
}
