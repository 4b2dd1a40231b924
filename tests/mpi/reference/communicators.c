/* Collectives on parts of the job, and on many communicators at once. */
#include "tests/mpi/reference/plans.h"

enum {
    LIVE_COMMUNICATORS = 200,
    THREADS = 3,
};

static void run_any(const team_t *team, int count, uint64_t seed)
{
    for (int i = 0; i < count; i++)
        run_trial(team, any_plan(team, (form_t)(i % FORM_COUNT), 1 << 20, mix(seed, i)));
}

TEST_CASE(split_and_reordered_communicators, EVERYONE)
{
    for (int round = 0; round < (int)scaled(24, 2); round++) {
        const uint64_t seed = mix(first_seed(), round);
        const int color = pick(seed, me, 1 + round % 3);
        MPI_Comm part;
        OK(MPI_Comm_split(comm, color, pick(~seed, me, 1000), &part));
        const team_t team = team_of(part, "a shuffled part");
        run_any(&team, 12, mix(seed, -color));
        OK(MPI_Comm_free(&part));
    }
}

/* Each is its communicator's first call, and odd ranks start them in the opposite order. */
TEST_CASE(communicators_have_no_order_between_them, EVERYONE)
{
    for (int round = 0; round < (int)scaled(16, 1); round++) {
        team_t teams[4];
        trial_t trials[NW_COUNT_OF(teams)];
        const int count = NW_COUNT_OF(teams);
        for (int i = 0; i < count; i++)
            teams[i] = new_duplicate();
        for (int turn = 0; turn < count; turn++) {
            const int i = me % 2 ? count - 1 - turn : turn;
            const uint64_t seed = mix(first_seed(), round * count + i);
            trials[i] = new_trial(&teams[i], any_plan(&teams[i], NONBLOCKING, 4 << 20, seed));
            start_trial(&trials[i]);
        }
        for (int i = 0; i < count; i++) {
            finish_trial(&trials[(i + me) % count]);
            free_trial(&trials[(i + me) % count]);
        }
        for (int i = 0; i < count; i++)
            OK(MPI_Comm_free(&teams[i].comm));
    }
}

TEST_CASE(many_live_communicators_each_have_a_large_bcast, EVERYONE)
{
    team_t teams[LIVE_COMMUNICATORS];
    for (int i = 0; i < LIVE_COMMUNICATORS; i++) {
        teams[i] = new_duplicate();
        run_trial(&teams[i], (plan_t){.call = BCAST,
                                      .form = i % 2 ? NONBLOCKING : BLOCKING,
                                      .item = &xored_bytes,
                                      .count = 300000,
                                      .group = 1,
                                      .root = i % ranks,
                                      .seed = mix(first_seed(), i)});
    }
    for (int i = 0; i < LIVE_COMMUNICATORS; i++) {
        if (is_sampled())
            run_any(&teams[i], 1, mix(first_seed(), i));
        OK(MPI_Comm_free(&teams[i].comm));
    }
}

static team_t thread_teams[THREADS];

static void run_on_own_team(int thread)
{
    run_any(&thread_teams[thread], (int)scaled(300, 12), mix(first_seed(), thread));
}

static void threads_each_have_a_communicator(void)
{
    for (int i = 0; i < THREADS; i++)
        thread_teams[i] = new_topology(OPEN_GRID);
    run_threads(THREADS, run_on_own_team);
    for (int i = 0; i < THREADS; i++)
        OK(MPI_Comm_free(&thread_teams[i].comm));
}

__attribute__((constructor)) static void register_threads(void)
{
    if (getenv("THREADS"))
        register_case((test_case_t){"threads", EVERYONE, threads_each_have_a_communicator});
}
