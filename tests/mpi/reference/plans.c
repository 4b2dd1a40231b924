#include "tests/mpi/reference/plans.h"

enum {
    /* The most that one side of a call may hold, over all ranks. */
    JOB_BYTES_MAX = 72 << 20,
    SAMPLE_RANGE = 1 << 20,
};

uint64_t first_seed(void)
{
    const char *text = getenv("SEED");
    return mix(text ? strtoull(text, NULL, 10) : 0, ranks);
}

/* The whole block as one element, or a small divisor. */
static int pick_group(int count, uint64_t seed)
{
    if (count > 0 && pick(seed, 0, 4) == 0)
        return count;
    int group = 2 + pick(seed, 1, 15);
    while (count % group != 0)
        group--;
    return group;
}

plan_t plan_of(const team_t *team, call_t call, form_t form, int bytes, uint64_t seed)
{
    static const item_t *const items[] = {&xored_bytes, &summed_words, &summed_doubles,
                                          &user_summed_words, &multiplied_matrices};
    const bool is_shaped = pick(seed, 0, 5) < 2;
    /* Large blocks of single bytes with gaps take long, and show nothing new. */
    const int first = !is_shaped ? 0 : has_trait(call, REDUCES) ? 3 : bytes > 5000;
    const item_t *item = items[first + pick(seed, 1, (int)NW_COUNT_OF(items) - first)];
    const int count = (bytes + item->size - 1) / item->size;
    const int roots[] = {0, team->size - 1, pick(seed, 2, team->size), pick(seed, 3, team->size)};
    return (plan_t){.call = call,
                    .form = form,
                    .item = item,
                    .count = count,
                    .group = is_shaped ? pick_group(count, mix(seed, 4)) : 1,
                    .root = roots[pick(seed, 5, NW_COUNT_OF(roots))],
                    .is_in_place = pick(seed, 6, 3) == 0,
                    .is_shaped = is_shaped,
                    .seed = mix(seed, 7)};
}

/* How many blocks the ranks have together, on the side that has more. */
static int64_t blocks_in_job(const team_t *team, call_t call)
{
    if (has_trait(call, NEIGHBORLY))
        return DEGREE_MAX * team->size;
    const bool has_many =
        has_trait(call, DEALS | COLLECTS) && !has_trait(call, FROM_ROOT | TO_ROOT);
    return (has_many ? team->size : 1) * team->size;
}

plan_t any_plan(const team_t *team, form_t form, int most_bytes, uint64_t seed)
{
    int topology = MPI_UNDEFINED;
    OK(MPI_Topo_test(team->comm, &topology));
    call_t call =
        (call_t)pick(seed, 0, topology == MPI_UNDEFINED ? NEIGHBOR_ALLGATHER : CALL_COUNT);
    /* With a topology, 4.1's MPI_Ialltoallw reads a type for each neighbour, not for each rank. */
    if (call == ALLTOALLW && form != BLOCKING && topology != MPI_UNDEFINED)
        call = ALLTOALLV;
    const int limit = (int)((int64_t)most_bytes * team->size / blocks_in_job(team, call));
    const int bytes = pick(seed, 1, (limit >> pick(seed, 2, 12)) + 9);
    return plan_of(team, call, form, bytes, mix(seed, 3));
}

void sample_trial(const team_t *team, plan_t plan)
{
    const char *form = getenv("FORM");
    if (form && strcmp(form, form_names[plan.form]) != 0)
        return;
    if (blocks_in_job(team, plan.call) * plan.count * plan.item->size > JOB_BYTES_MAX)
        return;
    if ((size_t)pick(plan.seed, -2, SAMPLE_RANGE) < scaled(SAMPLE_RANGE, 1))
        run_trial(team, plan);
}
