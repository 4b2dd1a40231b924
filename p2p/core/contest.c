#include "p2p/core/contest.h"

enum {
    TRIAL_TURNS = 3,
    /* The holder is timed in the last two turns of each. A trial starts with a lap. */
    LAP = 32,
    FIRST_LAP = 16,
    LONGEST_REST = 1024,
    TRIALS_LOSE_ONE_PART_IN = 128,
};

static const float switching_ratio = 0.9F;
/* The program has changed its habits, or the ranks have moved. */
static const float alarming_ratio = 1.8F;

static bool is_trial_due(const nw_contest_t *contest)
{
    if (contest->holders_cost == 0)
        return contest->turns == FIRST_LAP;
    return contest->turns % LAP == 0 &&
           (contest->turns > contest->rest ||
            contest->costs[contest->holder] > alarming_ratio * contest->holders_cost);
}

nw_way_t nw_contest_next(nw_contest_t *contest)
{
    if (++contest->turns >= TRIAL_TURNS)
        contest->running = contest->holder;
    if (is_trial_due(contest)) {
        contest->running = contest->holder == NW_WAY_STAGED ? NW_WAY_KERNEL : NW_WAY_STAGED;
        contest->latest[contest->running] = 0;
        contest->holders_cost = contest->costs[contest->holder];
        contest->turns = 0;
    }
    return contest->running;
}

bool nw_contest_wants_cost(const nw_contest_t *contest)
{
    const unsigned lap = contest->holders_cost == 0 ? FIRST_LAP : LAP;
    return contest->running != contest->holder || contest->turns % lap >= lap - 2;
}

/* A winner is soon tried again, in case it has won by the other's bad luck. */
static void judge(nw_contest_t *contest, nw_way_t rival)
{
    const float ratio = contest->costs[rival] / contest->holders_cost;
    const float rest = TRIALS_LOSE_ONE_PART_IN * TRIAL_TURNS * (ratio - switching_ratio);
    contest->rest = rest < 0 ? 0 : rest < LONGEST_REST ? (uint16_t)rest : LONGEST_REST;
    if (ratio >= switching_ratio)
        return;
    contest->holder = rival;
    contest->holders_cost = contest->costs[rival];
}

void nw_contest_record(nw_contest_t *contest, nw_way_t way, float cost)
{
    const float latest = contest->latest[way];
    contest->costs[way] = latest > 0 && latest < cost ? latest : cost;
    contest->latest[way] = cost;
    /* A cost may come some turns late. */
    if (way != contest->holder && contest->holders_cost > 0 && contest->turns < LAP - 2)
        judge(contest, way);
}
