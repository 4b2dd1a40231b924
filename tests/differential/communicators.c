/* A communicator that later steps use, from when it is due until it ends. */
#include "tests/differential/requests.h"

#include <stdio.h>
#include <unistd.h>

enum {
    LEFTOVER_SIZE = 100, /* small enough that a send does not wait for its receive */
};

/* Those from SPLIT on leave some ranks out. */
enum {
    DUP,
    IDUP,
    SPLIT_TYPE,
    MERGE,
    SPLIT,
    CREATE,
    CREATE_GROUP,
    CALL_COUNT,
};

static const char *const call_names[CALL_COUNT] = {
    "MPI_Comm_dup",   "MPI_Comm_idup",   "MPI_Comm_split_type",   "MPI_Intercomm_merge",
    "MPI_Comm_split", "MPI_Comm_create", "MPI_Comm_create_group",
};

/* MPI_Comm_idup has a parent of its own: Open MPI mixes up its rounds with those of other
 * nonblocking collectives on the parent. */
static MPI_Comm idup_parents[MAX_STEPS];

static _Thread_local const operation_t *last_idup;

void await_idup(void)
{
    for (int is_over = !last_idup || last_idup->is_complete; !is_over; give_way())
        OK(MPI_Request_get_status(last_idup->request, &is_over, MPI_STATUS_IGNORE));
    last_idup = NULL;
}

static void choose(step_t *step, uint64_t *dice)
{
    communicator_t *made = &step->communicator;
    made->call = one_in(dice, 5) ? IDUP : draw(dice, CALL_COUNT);
    if (made->call == MERGE && step->from == step->to)
        made->call = DUP;
    made->members = step->members;
    if (made->call >= SPLIT)
        made->members &= (unsigned)random_next(dice) | 1U << step->from | 1U << step->to;
    made->leftovers = step->from != step->to && one_in(dice, 4) ? 1 + draw(dice, 3) : 0;
    if (plan.is_strict)
        made->leftovers = 0;
    if (made->call != IDUP)
        step->ticks[MIDDLE] = step->ticks[DUE] = step->ticks[BEGIN];
}

static bool is_member(const step_t *step, int rank)
{
    return step->communicator.members >> rank & 1;
}

static void create_from_group(const step_t *step, MPI_Comm *made)
{
    int ranks[MAX_RANKS], count = 0;
    for (int rank = plan.ranks - 1; rank >= 0; rank--)
        if (is_member(step, rank))
            ranks[count++] = rank;
    MPI_Group world, group;
    OK(MPI_Comm_group(MPI_COMM_WORLD, &world));
    OK(MPI_Group_incl(world, count, ranks, &group));
    /* On the side, since Open MPI lets MPI_ANY_TAG match this call's messages. */
    if (step->communicator.call == CREATE)
        OK(MPI_Comm_create(comm_of(step), group, made));
    else if (is_member(step, me))
        OK(MPI_Comm_create_group(side_comm_of(step), group, step->number, made));
    OK(MPI_Group_free(&group));
    OK(MPI_Group_free(&world));
}

/* The leaders of the two halves are `from` and `to`. */
static void merge_halves(const step_t *step, MPI_Comm *made)
{
    const bool is_high = me == step->to || (me != step->from && me % 2);
    MPI_Comm half, bridge;
    OK(MPI_Comm_split(comm_of(step), is_high, me != step->from && me != step->to, &half));
    OK(MPI_Intercomm_create(half, 0, side_comm_of(step), is_high ? step->from : step->to,
                            step->number, &bridge));
    int remote_sum;
    OK(MPI_Allreduce(&me, &remote_sum, 1, MPI_INT, MPI_SUM, bridge));
    record_data(step, -1, (uint64_t)remote_sum);
    OK(MPI_Intercomm_merge(bridge, is_high, made));
    OK(MPI_Comm_free(&bridge));
    OK(MPI_Comm_free(&half));
}

static void make(step_t *step)
{
    MPI_Comm *made = &made_comms[step->number];
    uint64_t dice = dice_for(step->dice, me);
    const int key = draw(&dice, MAX_RANKS);
    await_idup();
    switch (step->communicator.call) {
    case DUP:
        OK(MPI_Comm_dup(comm_of(step), made));
        break;
    case IDUP:
        OK(MPI_Comm_dup(comm_of(step), &idup_parents[step->number]));
        break;
    case SPLIT_TYPE:
        OK(MPI_Comm_split_type(comm_of(step), MPI_COMM_TYPE_SHARED, key, MPI_INFO_NULL, made));
        break;
    case MERGE:
        merge_halves(step, made);
        break;
    case SPLIT:
        OK(MPI_Comm_split(comm_of(step), is_member(step, me), key, made));
        if (!is_member(step, me))
            OK(MPI_Comm_free(made));
        break;
    default:
        create_from_group(step, made);
    }
}

static void start_idup(step_t *step)
{
    if (step->communicator.call != IDUP)
        return;
    await_idup();
    operation_t *operation = new_operation(step);
    OK(MPI_Comm_idup(idup_parents[step->number], &made_comms[step->number], &operation->request));
    last_idup = operation;
}

static void record_leftover(const step_t *step, MPI_Comm comm)
{
    int found;
    MPI_Status status;
    OK(MPI_Iprobe(MPI_ANY_SOURCE, LEFTOVER_TAG, comm, &found, &status));
    if (found)
        record_status(step, 0, &status);
}

/* Open MPI keeps a message that arrives after the free for the next communicator. So something must
 * follow the leftovers on their way: a barrier does between two ranks, and otherwise a token. */
static void leave_messages(const step_t *step, MPI_Comm comm)
{
    static const char leftover[LEFTOVER_SIZE];
    uint64_t dice = step->dice;
    const int from = rank_in(comm, step->from), to = rank_in(comm, step->to);
    OK(MPI_Barrier(comm));
    for (int i = 0; me == step->from && i < step->communicator.leftovers; i++)
        OK(MPI_Send(leftover, draw(&dice, LEFTOVER_SIZE), MPI_BYTE, to, LEFTOVER_TAG, comm));
    if (me == step->to)
        usleep((useconds_t)draw(&dice, MAX_DELAY_US));
    if (size_of(comm) == 2)
        OK(MPI_Barrier(comm));
    else if (me == step->from)
        OK(MPI_Send(NULL, 0, MPI_BYTE, to, TOKEN_TAG, comm));
    else if (me == step->to)
        OK(MPI_Recv(NULL, 0, MPI_BYTE, from, TOKEN_TAG, comm, MPI_STATUS_IGNORE));
}

static void end(step_t *step)
{
    MPI_Comm *made = &made_comms[step->number];
    free_operations(step);
    if (last_idup && last_idup->step == step)
        last_idup = NULL;
    if (step->communicator.call == IDUP)
        OK(MPI_Comm_free(&idup_parents[step->number]));
    if (*made == MPI_COMM_NULL)
        return;
    record_data(step, size_of(*made), (uint64_t)rank_in(*made, me));
    record_leftover(step, *made);
    if (step->communicator.leftovers)
        leave_messages(step, *made);
    OK(MPI_Comm_free(made));
}

/* Makes enough communicators to use the plan's contexts again. Otherwise a leftover might show only
 * in a later plan. */
void look_for_leftovers(void)
{
    const step_t *leaver = NULL;
    int count = 0;
    for (const step_t *step = plan.steps; step < plan.steps + plan.step_count; step++) {
        if (step->kept && step->kind == &communicator_kind) {
            count += step->communicator.call == MERGE ? 3 : 1 + (step->communicator.call == IDUP);
            leaver = step->communicator.leftovers ? step : leaver;
        }
    }
    MPI_Comm comms[3 * MAX_STEPS];
    for (int i = 0; leaver && i < count; i++) {
        OK(MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]));
        record_leftover(leaver, comms[i]);
    }
    for (int i = 0; leaver && i < count; i++)
        OK(MPI_Comm_free(&comms[i]));
}

static void describe(const step_t *step)
{
    const communicator_t *made = &step->communicator;
    printf("    tick %d: %s", step->ticks[MIDDLE], call_names[made->call]);
    for (int rank = 0; made->call >= SPLIT && rank < MAX_RANKS; rank++)
        if (is_member(step, rank))
            printf(", with rank %d", rank);
    printf("\n");
    if (made->call == IDUP)
        describe_completion(step);
    printf("    tick %d: MPI_Comm_free", step->ticks[END]);
    if (made->leftovers)
        printf(", with %d messages from rank %d to rank %d unreceived; new communicators are "
               "probed for them",
               made->leftovers, step->from, step->to);
    printf("\n");
}

const kind_t communicator_kind = {
    .choose = choose,
    .describe = describe,
    .play = {[BEGIN] = make, [MIDDLE] = start_idup, [END] = end},
};
