#include "tests/mpi/reference/host_faults.h"

bool spares_host(void)
{
    const char *text = getenv("SPARE_HOST");
    return text && strcmp(text, "0") != 0;
}

bool is_left_to_host(plan_t plan)
{
    return getenv("PRELOADED") && plan.form != BLOCKING && has_trait(plan.call, REDUCES) &&
           plan.item->function;
}

plan_t without_host_faults(const team_t *team, plan_t plan)
{
    const call_t call = plan.call;
    /* MPICH's own get the displacements of such types wrong, and write outside their buffers. */
    if (is_left_to_host(plan)) {
        plan.is_shaped = false;
        plan.group = 1;
    }
    if (!spares_host() && team->size > 1) /* a rank that is alone is always Open MPI's */
        return plan;
    /* Its temporary buffers ignore a negative lower bound. */
    while (has_trait(call, REDUCES) && plan.is_shaped && shape_of_reduction(plan) >= SHIFTED)
        plan.seed++;
    /* Each rank picks an algorithm by the size of its send type times the receive counts. */
    if (call == ALLGATHERV && plan.form == BLOCKING)
        plan.group = 1;
    /* A tree's inner ranks keep many blocks in their own type, whose repeats may overlap. */
    if ((call == GATHER || call == SCATTER) && plan.form == BLOCKING)
        plan.group = 1;
    /* In place, ranks disagree on whether an empty block is sent. */
    if (call == ALLTOALLV || call == ALLTOALLW)
        plan.is_in_place = false;
    /* A rank that is alone takes displacements in bytes for elements. */
    if (call == ALLTOALLW && team->size == 1)
        plan.call = ALLTOALLV;
    /* The blocks from a neighbour on both sides are swapped. */
    if (team->has_short_period && has_trait(call, NEIGHBORLY) && has_trait(call, DEALS))
        plan.form = BLOCKING;
    /* It compares the first as signed, and the second as unsigned. */
    if ((plan.item->type == MPI_UNSIGNED_LONG || plan.item->type == MPI_OFFSET) &&
        (plan.item->op == MPI_MAX || plan.item->op == MPI_MIN))
        plan.count = 0;
    return plan;
}
