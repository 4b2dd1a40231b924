/* What must hold whenever ranks come and whatever else they do: order, overlap and progress. */
#include "tests/mpi/reference/host_faults.h"
#include "tests/mpi/reference/plans.h"

#include <time.h>

enum {
    UNDER_WAY = 40,
    RUN_AHEAD = 1000,
};

static int64_t now(void)
{
    struct timespec time;
    CHECK_EQ(clock_gettime(CLOCK_REALTIME, &time), 0);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* All ranks read one clock, also on the nodes that scripts/nodes makes. */
TEST_CASE(nobody_leaves_a_barrier_before_the_last_has_come, EVERYONE)
{
    const team_t team = team_of(comm, "the whole job");
    for (int round = 0; round < (int)scaled(12, FORM_COUNT); round++) {
        const uint64_t seed = mix(first_seed(), round);
        const int late = pick(seed, 0, ranks);
        trial_t trial = new_trial(&team, plan_of(&team, BARRIER, round % FORM_COUNT, 0, seed));
        for (int start = 0; start < 2; start++) {
            if (me == late)
                stay_away();
            int64_t came = now();
            start_trial(&trial);
            finish_trial(&trial);
            const int64_t left = now();
            OK(MPI_Bcast(&came, 1, MPI_INT64_T, late, comm));
            CHECK(left >= came);
        }
        free_trial(&trial);
    }
}

static void sum_in_form(const double *in, double *out, int count, form_t form)
{
    MPI_Request request = MPI_REQUEST_NULL;
    OK(form == BLOCKING ? MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, comm)
                        : MPI_Iallreduce(in, out, count, MPI_DOUBLE, MPI_SUM, comm, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

/* The terms are of many magnitudes, and another rank is late in each repeat. */
static void check_rounding(int count, form_t form)
{
    const size_t size = (size_t)count * sizeof(double);
    double *in = new_zeroed(3, size);
    double *out = in + count;
    double *first = out + count;
    for (int i = 0; i < count; i++)
        in[i] = (double)(int64_t)mix((uint64_t)me, i) / (double)(3L << pick((uint64_t)i, me, 30));
    for (int repeat = 0; repeat < 4; repeat++) {
        note_case("%s allreduce of %d doubles, repeat %d", form_names[form], count, repeat);
        if (repeat > 0 && me == (repeat - 1) * (ranks - 1) / 2)
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        sum_in_form(in, out, count, form);
        if (repeat == 0) {
            memcpy(first, out, size);
            OK(MPI_Bcast(first, count, MPI_DOUBLE, 0, comm));
        }
        CHECK(memcmp((void *)first, (void *)out, size) == 0);
    }
    free(in);
}

TEST_CASE(rounding_is_the_same_on_every_rank_and_in_every_repeat, EVERYONE)
{
    static const int counts[] = {5, 1, 100, 1025, 8193, 70001};
    for (size_t i = 0; i < 2 * NW_COUNT_OF(counts); i++)
        if (is_sampled())
            check_rounding(counts[i / 2], i % 2 ? NONBLOCKING : BLOCKING);
}

/* Each rank has its own order, and its own way to wait. */
static void finish_all(trial_t *trials, uint64_t seed)
{
    const int first = pick(seed, 0, UNDER_WAY);
    const int step = (const int[]){1, 7, UNDER_WAY - 1}[pick(seed, 1, 3)];
    for (int i = 0; i < UNDER_WAY; i++) {
        trial_t *trial = &trials[(first + i * step) % UNDER_WAY];
        while (pick(seed, 2, 3) == 0 && is_pending(&trial->request))
            continue;
        finish_trial(trial);
        free_trial(trial);
    }
}

TEST_CASE(many_calls_are_under_way_among_blocking_ones_and_wildcards, EVERYONE)
{
    team_t team = new_topology(OPEN_GRID);
    for (int round = 0; round < (int)scaled(12, 1); round++) {
        const uint64_t seed = mix(first_seed(), round);
        trial_t trials[UNDER_WAY];
        MPI_Request wildcard;
        MPI_Status status;
        void *message = new_blank(LARGE);
        OK(MPI_Irecv(message, LARGE, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, team.comm, &wildcard));
        for (int i = 0; i < UNDER_WAY; i++) {
            const form_t form = i % 4 ? NONBLOCKING : PERSISTENT;
            trials[i] = new_trial(&team, any_plan(&team, form, 1 << 20, mix(seed, i)));
            start_trial(&trials[i]);
            if (pick(seed, -i, 8) == 0)
                run_trial(&team, any_plan(&team, BLOCKING, 1 << 18, mix(seed, UNDER_WAY + i)));
        }
        send_now(team.comm, (me + 1) % ranks, TAG, 200);
        finish_all(trials, mix(~seed, me));
        OK(MPI_Wait(&wildcard, &status));
        check_status(&status, (me + ranks - 1) % ranks, TAG, 200);
        check_message(message, LARGE, TAG, 200);
    }
    OK(MPI_Comm_free(&team.comm));
}

/* The call cannot end before the last rank starts it, which is after the first has freed all. */
static void free_under_way(team_t *team, plan_t plan, bool frees_communicator)
{
    trial_t trial = new_trial(team, plan);
    if (is_receiver)
        receive_now(comm, 0, TAG, 0);
    start_trial(&trial);
    free_handles(&trial);
    if (frees_communicator)
        OK(MPI_Comm_free(&team->comm));
    /* New objects take the memory of any that are gone. */
    plan.item = plan.item == &multiplied_matrices ? &user_summed_words : &multiplied_matrices;
    plan.seed++;
    trial_t other = new_trial(team, plan);
    if (is_sender)
        send_now(comm, peer, TAG, 0);
    finish_trial(&trial);
    free_trial(&trial);
    free_trial(&other);
}

static plan_t shaped_plan(const team_t *team, int round)
{
    for (uint64_t seed = mix(first_seed(), round);; seed++) {
        const plan_t plan = any_plan(team, NONBLOCKING, 1 << 20, seed);
        if (plan.is_shaped)
            return plan;
    }
}

TEST_CASE(a_call_outlives_its_types_and_operation, EVERYONE)
{
    team_t team = new_topology(OPEN_GRID);
    for (int round = 0; round < (int)scaled(200, 4); round++)
        free_under_way(&team, shaped_plan(&team, round), false);
    OK(MPI_Comm_free(&team.comm));
}

TEST_CASE(a_call_outlives_its_communicator, EVERYONE)
{
    for (int round = 0; round < (int)scaled(60, 2); round++) {
        team_t team = new_topology(OPEN_GRID);
        /* Open MPI's nonblocking calls use the communicator after it is gone. */
        const plan_t plan = shaped_plan(&team, round);
        const bool is_hosts = spares_host() || is_left_to_host(plan);
        free_under_way(&team, plan, !is_hosts);
        if (is_hosts)
            OK(MPI_Comm_free(&team.comm));
    }
}

/* One rank finishes the call and only then releases the others, which must do their part of it
 * from inside a receive or a probe on another communicator. */
TEST_CASE(calls_advance_inside_receives_and_probes, EVERYONE)
{
    team_t team = new_topology(OPEN_GRID);
    for (int round = 0; round < (int)scaled(120, 4); round++) {
        const uint64_t seed = mix(first_seed(), round);
        const int first = pick(seed, -1, ranks);
        const form_t form = round % 3 ? NONBLOCKING : PERSISTENT;
        trial_t trial = new_trial(&team, any_plan(&team, form, 4 << 20, seed));
        start_trial(&trial);
        while (me != first && round % 2 && !is_waiting(comm, first, TAG))
            continue;
        if (me != first)
            receive_now(comm, first, TAG, 0);
        finish_trial(&trial);
        for (int rank = 0; me == first && rank < ranks; rank++)
            if (rank != me)
                send_now(comm, rank, TAG, 0);
        free_trial(&trial);
    }
    OK(MPI_Comm_free(&team.comm));
}

/* Blocking calls may wait for the late ranks, but must not overwrite what those have yet to read.
 */
TEST_CASE(a_root_runs_ahead, EVERYONE)
{
    const team_t team = team_of(comm, "the whole job");
    for (int kind = 0; kind < 3; kind++) {
        const call_t call = (const call_t[]){BCAST, SCATTER, REDUCE}[kind];
        const int root = kind * (ranks - 1) / 2;
        if ((me == root) == (call == REDUCE))
            stay_away();
        for (int i = 0; i < (call == BCAST ? RUN_AHEAD : (int)scaled(RUN_AHEAD, 20)); i++) {
            plan_t plan = plan_of(&team, call, BLOCKING, i % 50 == 49 ? 6000 : 8, mix(1, i));
            plan.root = root;
            run_trial(&team, plan);
        }
    }
}

/* The others start only once the root has started them all. */
TEST_CASE(a_root_starts_many_bcasts_before_anyone_else, EVERYONE)
{
    const team_t team = team_of(comm, "the whole job");
    const int count = (int)scaled(RUN_AHEAD, 100);
    trial_t *trials = new_zeroed((size_t)count, sizeof *trials);
    if (me > 0)
        receive_now(comm, me - 1, TAG, 0);
    for (int i = 0; i < count; i++) {
        plan_t plan = plan_of(&team, BCAST, NONBLOCKING, i % 50 == 49 ? 40000 : 8, mix(2, i));
        plan.root = 0;
        trials[i] = new_trial(&team, plan);
        start_trial(&trials[i]);
    }
    if (me + 1 < ranks)
        send_now(comm, me + 1, TAG, 0);
    for (int i = 0; i < count; i++) {
        finish_trial(&trials[i]);
        free_trial(&trials[i]);
    }
    free(trials);
}
