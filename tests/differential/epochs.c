/* A window with two epochs, which stay open while other steps are played.
 *
 * Each rank's memory is a row of equal parts. All ranks accumulate into the first, with an
 * operation that commutes. Every other part belongs to one origin, which makes one access to it in
 * an epoch. */
#include "tests/differential/requests.h"
#include "tests/differential/window.h"

#include <stdio.h>

/* Those from LOCK_ALL on are passive. */
enum {
    FENCE,
    PSCW,
    LOCK_ALL,
    SHARED_LOCKS,
    EXCLUSIVE_LOCKS,
    EPOCH_COUNT,
};

static const char *const epoch_names[EPOCH_COUNT] = {"fence", "post and start", "lock_all",
                                                     "shared locks", "exclusive locks"};

/* Those from RPUT on need a passive epoch. */
enum {
    PUT,
    GET,
    ACCUMULATE,
    JOINT_ACCUMULATE,
    GET_ACCUMULATE,
    FETCH_AND_OP,
    COMPARE_AND_SWAP,
    RPUT,
    RGET,
    ACCESS_COUNT,
};

static const char *const access_names[ACCESS_COUNT] = {
    "put",
    "get",
    "accumulate",
    "joint accumulate",
    "get_accumulate",
    "fetch_and_op",
    "compare_and_swap",
    "rput",
    "rget",
};

typedef struct access {
    int call, target;
    MPI_Aint place;
    MPI_Op op;
    layout_t origin, remote;
    buffer_t out, in;
} access_t;

typedef struct state {
    open_window_t window;
    access_t accesses[MAX_RANKS];
} state_t;

static state_t states[MAX_STEPS];

static int elements_of(const step_t *step)
{
    return step->size / (int)sizeof(unsigned);
}

static bool is_contiguous(const step_t *step)
{
    return step->shapes[0] == CONTIGUOUS && step->shapes[1] == CONTIGUOUS;
}

static size_t part_size(const step_t *step)
{
    return ((size_t)step->size / 64 + 2) * 256;
}

static int call_in(const step_t *step, int epoch, int origin, int target)
{
    uint64_t dice = dice_for(step->dice, (epoch * MAX_RANKS + origin) * MAX_RANKS + target);
    const int call = draw(&dice, step->window.epochs[epoch] >= LOCK_ALL ? ACCESS_COUNT : RPUT);
    /* Open MPI 4.1 fetches the wrong data unless it can do so in one piece. */
    const bool is_one_piece = is_contiguous(step) && step->size <= 4096;
    return call == GET_ACCUMULATE && !is_one_piece ? ACCUMULATE : call;
}

static void issue(access_t *a, MPI_Win win)
{
    const layout_t *origin = &a->origin, *remote = &a->remote;
    MPI_Request request = MPI_REQUEST_NULL;
    switch (a->call) {
    case PUT:
        OK(MPI_Put(a->out.data, origin->count, origin->type, a->target, a->place, remote->count,
                   remote->type, win));
        break;
    case GET:
        OK(MPI_Get(a->in.data, origin->count, origin->type, a->target, a->place, remote->count,
                   remote->type, win));
        break;
    case GET_ACCUMULATE:
        OK(MPI_Get_accumulate(a->out.data, origin->count, origin->type, a->in.data, origin->count,
                              origin->type, a->target, a->place, remote->count, remote->type, a->op,
                              win));
        break;
    case FETCH_AND_OP:
        OK(MPI_Fetch_and_op(a->out.data, a->in.data, MPI_UNSIGNED, a->target, a->place, a->op,
                            win));
        break;
    case COMPARE_AND_SWAP:
        OK(MPI_Compare_and_swap(a->out.data, a->out.data + sizeof(unsigned), a->in.data,
                                MPI_UNSIGNED, a->target, a->place, win));
        break;
    case RPUT:
        OK(MPI_Rput(a->out.data, origin->count, origin->type, a->target, a->place, remote->count,
                    remote->type, win, &request));
        break;
    case RGET:
        OK(MPI_Rget(a->in.data, origin->count, origin->type, a->target, a->place, remote->count,
                    remote->type, win, &request));
        break;
    default:
        OK(MPI_Accumulate(a->out.data, origin->count, origin->type, a->target, a->place,
                          remote->count, remote->type, a->op, win));
    }
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

static void access_target(const step_t *step, int epoch, int target)
{
    static const MPI_Op ops[] = {MPI_SUM, MPI_BXOR, MPI_MAX, MPI_REPLACE};
    state_t *state = &states[step->number];
    const int rank = rank_in(comm_of(step), me);
    uint64_t joint_dice = dice_for(step->dice, -1 - epoch);
    uint64_t dice = dice_for(joint_dice, rank * MAX_RANKS + target);
    access_t *a = &state->accesses[target];
    *a = (access_t){.call = call_in(step, epoch, rank, target), .target = target};
    const bool is_joint = a->call == JOINT_ACCUMULATE;
    const size_t offset = is_joint ? 0 : (size_t)(1 + rank) * part_size(step);
    a->place = state->window.starts[target] + (MPI_Aint)offset;
    a->op = ops[is_joint ? draw(&joint_dice, COUNT_OF(ops) - 1) : draw(&dice, COUNT_OF(ops))];
    a->origin = make_layout(step->shapes[0], MPI_UNSIGNED, elements_of(step), dice);
    a->remote = make_layout(step->shapes[1], MPI_UNSIGNED, elements_of(step), ~dice);
    a->out = filled_buffer(a->origin.span + 2 * sizeof(unsigned), dice);
    a->in = blank_buffer(a->origin.span + sizeof(unsigned), dice);
    /* What the target began with, so that some swaps succeed. */
    if (a->call == COMPARE_AND_SWAP && one_in(&dice, 2))
        fill_pattern(a->out.data + sizeof(unsigned), sizeof(unsigned),
                     (step->dice >> 1) + (uint64_t)target + offset);
    issue(a, state->window.win);
}

static void post_and_start(MPI_Win win)
{
    MPI_Group group;
    OK(MPI_Win_get_group(win, &group));
    OK(MPI_Win_post(group, 0, win));
    OK(MPI_Win_start(group, 0, win));
    OK(MPI_Group_free(&group));
}

/* An exclusive lock is given up at once, since a peer may wait for it within this tick. */
static void open_epoch(const step_t *step, int epoch)
{
    const int kind = step->window.epochs[epoch];
    MPI_Win win = states[step->number].window.win;
    if (kind == FENCE)
        OK(MPI_Win_fence(MPI_MODE_NOPRECEDE, win));
    else if (kind == PSCW)
        post_and_start(win);
    else if (kind == LOCK_ALL)
        OK(MPI_Win_lock_all(0, win));
    for (int target = 0; target < size_of(comm_of(step)); target++) {
        if (kind >= SHARED_LOCKS)
            OK(MPI_Win_lock(kind == SHARED_LOCKS ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0,
                            win));
        access_target(step, epoch, target);
        if (kind == EXCLUSIVE_LOCKS)
            OK(MPI_Win_unlock(target, win));
    }
}

static void record_epoch(const step_t *step, int epoch)
{
    state_t *state = &states[step->number];
    MPI_Comm comm = comm_of(step);
    for (int target = 0; target < size_of(comm); target++) {
        access_t *a = &state->accesses[target];
        record_data(step, epoch * MAX_RANKS + target, digest_buffer(&a->in));
        free_buffer(&a->in);
        free_buffer(&a->out);
        free_layout(&a->origin);
        free_layout(&a->remote);
    }
    const int rank = rank_in(comm, me);
    OK(MPI_Barrier(comm));
    OK(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, state->window.win));
    record_data(step, -1 - epoch, digest_bytes(state->window.memory, state->window.size));
    OK(MPI_Win_unlock(rank, state->window.win));
    OK(MPI_Barrier(comm));
}

static void close_epoch(const step_t *step, int epoch)
{
    const int kind = step->window.epochs[epoch];
    MPI_Win win = states[step->number].window.win;
    if (kind == FENCE) {
        OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
    } else if (kind == PSCW) {
        OK(MPI_Win_complete(win));
        OK(MPI_Win_wait(win));
    } else if (kind == LOCK_ALL) {
        OK(epoch ? MPI_Win_flush_all(win) : MPI_Win_flush_local_all(win));
        OK(MPI_Win_unlock_all(win));
    }
    for (int target = 0; kind == SHARED_LOCKS && target < size_of(comm_of(step)); target++)
        OK(MPI_Win_unlock(target, win));
    record_epoch(step, epoch);
}

static void begin(step_t *step)
{
    MPI_Comm comm = comm_of(step);
    open_window(&states[step->number].window, step, (size_t)(1 + size_of(comm)) * part_size(step),
                (step->dice >> 1) + (uint64_t)rank_in(comm, me));
    open_epoch(step, 0);
}

static void change_epoch(step_t *step)
{
    close_epoch(step, 0);
    open_epoch(step, 1);
}

static void end(step_t *step)
{
    close_epoch(step, 1);
    close_window(&states[step->number].window, step);
}

static void choose(step_t *step, uint64_t *dice)
{
    choose_window(step, draw(dice, FLAVOR_COUNT));
    for (int epoch = 0; epoch < 2; epoch++)
        step->window.epochs[epoch] = draw(dice, EPOCH_COUNT);
    step->size %= MAX_SIZE / 4;
    /* Some MPIs move each piece of a derived type by a call of its own. */
    if (!is_contiguous(step))
        step->size %= 1000;
}

static void describe(const step_t *step)
{
    printf("    tick %d: %s, for accesses of %d unsigned, %s to %s\n", step->ticks[BEGIN],
           flavor_names[step->window.flavor], elements_of(step), shape_names[step->shapes[0]],
           shape_names[step->shapes[1]]);
    for (int epoch = 0; epoch < 2; epoch++) {
        printf("    ticks %d to %d: %s\n", step->ticks[epoch ? MIDDLE : BEGIN],
               step->ticks[epoch ? END : MIDDLE], epoch_names[step->window.epochs[epoch]]);
        for (int origin = 0; origin < plan.ranks; origin++) {
            printf("        member %d, to each in turn:", origin);
            for (int target = 0; target < plan.ranks; target++)
                printf("%s %s", target ? "," : "",
                       access_names[call_in(step, epoch, origin, target)]);
            printf("\n");
        }
    }
}

const kind_t window_kind = {
    .choose = choose,
    .describe = describe,
    .play = {[BEGIN] = begin, [MIDDLE] = change_epoch, [END] = end},
};
