#include "p2p/core/contest.h"

enum {
    TRIAL_TURNS = 3,
    FIRST_REST = 16,
    SHORTEST_REST = 64,
    LONGEST_REST = 1024,
    TRIALS_LOSE_ONE_PART_IN = 128,
    HOLDER_IS_TIMED_TWICE_IN = 2 * FIRST_REST,
};

static const float switching_ratio = 0.9F;

static nw_way_t rival_of(const nw_contest_t *contest)
{
    return contest->holder == NW_WAY_STAGED ? NW_WAY_KERNEL : NW_WAY_STAGED;
}

static bool is_trial_due(const nw_contest_t *contest)
{
    const float cost = contest->costs[contest->holder];
    const float loss = contest->costs[rival_of(contest)] - cost;
    if (contest->costs[rival_of(contest)] == 0)
        return contest->turns >= FIRST_REST;
    return contest->turns >= LONGEST_REST ||
           (contest->turns >= SHORTEST_REST &&
            (contest->has_new_holder ||
             (float)contest->turns * cost >= TRIALS_LOSE_ONE_PART_IN * TRIAL_TURNS * loss));
}

nw_way_t nw_contest_next(nw_contest_t *contest)
{
    if (++contest->turns >= TRIAL_TURNS)
        contest->running = contest->holder;
    if (is_trial_due(contest)) {
        contest->running = rival_of(contest);
        contest->turns = 0;
        contest->has_new_holder = false;
    }
    return contest->running;
}

/* The holder is timed just before the first trial, when it has met its page faults. */
bool nw_contest_wants_cost(const nw_contest_t *contest)
{
    return contest->running != contest->holder ||
           (contest->turns + FIRST_REST + 2) % HOLDER_IS_TIMED_TWICE_IN < 2;
}

/* An old cost wins too, if the holder has since become slower. */
void nw_contest_record(nw_contest_t *contest, nw_way_t way, float cost)
{
    const float latest = contest->latest[way];
    contest->costs[way] = latest > 0 && latest < cost ? latest : cost;
    contest->latest[way] = cost;
    const float rivals = contest->costs[rival_of(contest)];
    if (rivals > 0 && rivals < switching_ratio * contest->costs[contest->holder]) {
        contest->holder = rival_of(contest);
        contest->has_new_holder = true;
    }
}
