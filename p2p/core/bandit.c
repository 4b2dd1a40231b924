#include "p2p/core/bandit.h"

enum {
    TRIAL_TURNS = 3,
    /* The best arm is timed in the last turns of each lap, and a trial starts with a lap. */
    TIMED_TURNS = 2,
    FIRST_LAP = 16,
    SHORTEST_LAP = 32,
    MOST_LAPS_IN_A_REST = 4,
    REST_WITHOUT_COSTS = 128,
    LONGEST_REST = 8192,
    TRIALS_LOSE_ONE_PART_IN = 512,
};

static const float switching_ratio = 0.9F;
/* The program has changed its habits, or the ranks have moved. */
static const float alarming_ratio = 1.8F;

static unsigned lap_of(const nw_bandit_t *bandit)
{
    const unsigned share = bandit->rest / MOST_LAPS_IN_A_REST;
    return bandit->rest == 0 ? FIRST_LAP : share > SHORTEST_LAP ? share : SHORTEST_LAP;
}

static bool is_trial_due(const nw_bandit_t *bandit)
{
    return bandit->turns % lap_of(bandit) == 0 &&
           (bandit->turns >= bandit->rest ||
            bandit->costs[bandit->best] > alarming_ratio * bandit->cost_to_beat);
}

static void start_trial(nw_bandit_t *bandit)
{
    bandit->running = bandit->best == NW_ARM_USUAL ? NW_ARM_OTHER : NW_ARM_USUAL;
    bandit->latest[bandit->running] = 0;
    bandit->cost_to_beat = bandit->costs[bandit->best];
    bandit->turns = 0;
    bandit->rest = REST_WITHOUT_COSTS;
}

nw_arm_t nw_bandit_next(nw_bandit_t *bandit)
{
    if (++bandit->turns >= TRIAL_TURNS)
        bandit->running = bandit->best;
    if (is_trial_due(bandit))
        start_trial(bandit);
    return bandit->running;
}

bool nw_bandit_wants_cost(const nw_bandit_t *bandit)
{
    const unsigned lap = lap_of(bandit);
    return bandit->running != bandit->best || bandit->turns % lap >= lap - TIMED_TURNS;
}

/* A winner is soon tried again, in case it has won by the other's bad luck. */
static void judge(nw_bandit_t *bandit, nw_arm_t tried)
{
    const float ratio = bandit->costs[tried] / bandit->cost_to_beat;
    const float rest = TRIALS_LOSE_ONE_PART_IN * TRIAL_TURNS * (ratio - switching_ratio);
    bandit->rest = rest < SHORTEST_LAP   ? SHORTEST_LAP
                   : rest < LONGEST_REST ? (uint16_t)rest
                                         : LONGEST_REST;
    if (ratio >= switching_ratio)
        return;
    bandit->best = tried;
    bandit->cost_to_beat = bandit->costs[tried];
}

void nw_bandit_record(nw_bandit_t *bandit, nw_arm_t arm, float cost)
{
    const float latest = bandit->latest[arm];
    bandit->costs[arm] = latest > 0 && latest < cost ? latest : cost;
    bandit->latest[arm] = cost;
    /* A cost comes as many turns late as the program has messages under way. */
    if (arm != bandit->best && bandit->cost_to_beat > 0 && bandit->turns < REST_WITHOUT_COSTS)
        judge(bandit, arm);
}
