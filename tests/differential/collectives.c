/* One collective call, blocking or not. */
#include "tests/differential/requests.h"

#include <stdio.h>

/* Those from REDUCE on combine their data. */
enum {
    BARRIER,
    BCAST,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    SCAN,
    EXSCAN,
    CALL_COUNT,
};

static const char *const call_names[CALL_COUNT] = {
    "barrier",        "bcast",
    "gather",         "gatherv",
    "scatter",        "scatterv",
    "allgather",      "allgatherv",
    "alltoall",       "alltoallv",
    "reduce",         "allreduce",
    "reduce_scatter", "reduce_scatter_block",
    "scan",           "exscan",
};

/* The result of each is the same however the ranks are grouped. */
static const struct reduction {
    const char *name;
    MPI_Datatype type;
    MPI_Op op; /* MPI_OP_NULL for `compose` */
} reductions[] = {
    {"MPI_SUM of unsigned", MPI_UNSIGNED, MPI_SUM},
    {"MPI_SUM of double", MPI_DOUBLE, MPI_SUM},
    {"MPI_PROD of uint64_t", MPI_UINT64_T, MPI_PROD},
    {"MPI_MAX of int", MPI_INT, MPI_MAX},
    {"MPI_MIN of short", MPI_SHORT, MPI_MIN},
    {"MPI_BXOR of bytes", MPI_BYTE, MPI_BXOR},
    {"MPI_MAXLOC of 2int", MPI_2INT, MPI_MAXLOC},
    {"an operation that does not commute", MPI_UINT32_T, MPI_OP_NULL},
};

/* A call's arguments, which must last until it is complete. */
typedef struct arguments {
    const void *out;
    void *in;
    layout_t layout; /* of one block */
    MPI_Op op;
    int root, rank;
    int counts[MAX_RANKS], places[MAX_RANKS]; /* the v calls give a rank 0 to 2 blocks */
    int mutual_counts[MAX_RANKS];             /* the same between this rank and each other */
    MPI_Comm comm;
    MPI_Request *request; /* NULL for the blocking call */
} arguments_t;

static arguments_t all_arguments[MAX_STEPS];

/* Each word is a function a * x + b, modulo 2^16. The signature is MPI's. */
// NOLINTNEXTLINE(readability-non-const-parameter)
static void compose(void *first, void *second, int *count, MPI_Datatype *type)
{
    (void)type;
    const uint32_t *f = first;
    uint32_t *g = second;
    for (int i = 0; i < *count; i++)
        g[i] = (f[i] >> 16) * (g[i] >> 16) << 16 | (((f[i] >> 16) * g[i] + f[i]) & 0xffff);
}

#define CALL(blocking, nonblocking, ...) \
    (a->request ? nonblocking(__VA_ARGS__, a->request) : blocking(__VA_ARGS__))

static int move(int call, const arguments_t *a)
{
    const int count = a->layout.count, own = a->counts[a->rank];
    MPI_Datatype type = a->layout.type;
    switch (call) {
    case BARRIER:
        return CALL(MPI_Barrier, MPI_Ibarrier, a->comm);
    case BCAST:
        return CALL(MPI_Bcast, MPI_Ibcast, a->in, count, type, a->root, a->comm);
    case GATHER:
        return CALL(MPI_Gather, MPI_Igather, a->out, count, type, a->in, count, type, a->root,
                    a->comm);
    case GATHERV:
        return CALL(MPI_Gatherv, MPI_Igatherv, a->out, own, type, a->in, a->counts, a->places, type,
                    a->root, a->comm);
    case SCATTER:
        return CALL(MPI_Scatter, MPI_Iscatter, a->out, count, type, a->in, count, type, a->root,
                    a->comm);
    case SCATTERV:
        return CALL(MPI_Scatterv, MPI_Iscatterv, a->out, a->counts, a->places, type, a->in, own,
                    type, a->root, a->comm);
    case ALLGATHER:
        return CALL(MPI_Allgather, MPI_Iallgather, a->out, count, type, a->in, count, type,
                    a->comm);
    case ALLGATHERV:
        return CALL(MPI_Allgatherv, MPI_Iallgatherv, a->out, own, type, a->in, a->counts, a->places,
                    type, a->comm);
    case ALLTOALL:
        return CALL(MPI_Alltoall, MPI_Ialltoall, a->out, count, type, a->in, count, type, a->comm);
    default:
        return CALL(MPI_Alltoallv, MPI_Ialltoallv, a->out, a->mutual_counts, a->places, type, a->in,
                    a->mutual_counts, a->places, type, a->comm);
    }
}

static int reduce(int call, const arguments_t *a)
{
    const int count = a->layout.count;
    MPI_Datatype type = a->layout.type;
    switch (call) {
    case REDUCE:
        return CALL(MPI_Reduce, MPI_Ireduce, a->out, a->in, count, type, a->op, a->root, a->comm);
    case ALLREDUCE:
        return CALL(MPI_Allreduce, MPI_Iallreduce, a->out, a->in, count, type, a->op, a->comm);
    case REDUCE_SCATTER:
        return CALL(MPI_Reduce_scatter, MPI_Ireduce_scatter, a->out, a->in, a->counts, type, a->op,
                    a->comm);
    case REDUCE_SCATTER_BLOCK:
        return CALL(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, a->out, a->in, count, type,
                    a->op, a->comm);
    case SCAN:
        return CALL(MPI_Scan, MPI_Iscan, a->out, a->in, count, type, a->op, a->comm);
    default:
        return CALL(MPI_Exscan, MPI_Iexscan, a->out, a->in, count, type, a->op, a->comm);
    }
}

static bool is_one_of(int call, unsigned calls)
{
    return calls >> call & 1;
}

static void choose(step_t *step, uint64_t *dice)
{
    static const int favourites[] = {BARRIER, BCAST, ALLREDUCE, ALLREDUCE};
    collective_t *collective = &step->collective;
    collective->call =
        one_in(dice, 3) ? favourites[draw(dice, COUNT_OF(favourites))] : draw(dice, CALL_COUNT);
    collective->reduction = draw(dice, COUNT_OF(reductions));
    collective->nonblocking = one_in(dice, 2);
    collective->in_place =
        one_in(dice, 3) &&
        is_one_of(collective->call, 1 << GATHER | 1 << GATHERV | 1 << ALLGATHER | 1 << ALLGATHERV |
                                        1 << ALLTOALL | 1 << REDUCE | 1 << ALLREDUCE | 1 << SCAN);
    if (!is_one_of(collective->call, 1 << BCAST | 1 << REDUCE | 1 << ALLREDUCE))
        step->size %= MAX_SIZE / 4;
}

static void choose_data(const step_t *step, arguments_t *a)
{
    const struct reduction *reduction = &reductions[step->collective.reduction];
    a->op = MPI_OP_NULL;
    if (step->collective.call < REDUCE) {
        a->layout = make_layout(step->shapes[0], MPI_BYTE, step->size, step->dice);
        return;
    }
    int unit;
    OK(MPI_Type_size(reduction->type, &unit));
    a->layout = make_layout(CONTIGUOUS, reduction->type, step->size / unit, step->dice);
    a->op = reduction->op;
    if (a->op == MPI_OP_NULL)
        OK(MPI_Op_create(compose, false, &a->op));
}

static void choose_counts(const step_t *step, arguments_t *a)
{
    const int size = size_of(a->comm);
    for (int i = 0; i < size; i++) {
        uint64_t own = dice_for(step->dice, i), mutual = dice_for(step->dice, i + a->rank);
        a->counts[i] = draw(&own, 3) * a->layout.count;
        a->mutual_counts[i] = draw(&mutual, 3) * a->layout.count;
        a->places[i] = (size - 1 - i) * 2 * a->layout.count;
    }
}

static buffer_t make_blocks(const step_t *step, const arguments_t *a, uint64_t dice)
{
    const bool has_one_block =
        is_one_of(step->collective.call, 1 << BARRIER | 1 << BCAST | 1 << REDUCE | 1 << ALLREDUCE |
                                             1 << SCAN | 1 << EXSCAN);
    const size_t blocks = has_one_block ? 1 : 2 * (size_t)size_of(a->comm);
    const buffer_t buffer = filled_buffer(blocks * a->layout.span, dice_for(dice, me));
    /* Sums of small whole numbers are exact. */
    for (size_t at = 0; a->layout.type == MPI_DOUBLE && at < buffer.size; at += sizeof(double))
        *(double *)(buffer.data + at) = buffer.data[at];
    return buffer;
}

static void start(step_t *step)
{
    const collective_t *collective = &step->collective;
    const int call = collective->call;
    arguments_t *a = &all_arguments[step->number];
    a->comm = comm_of(step);
    a->rank = rank_in(a->comm, me);
    a->root = rank_in(a->comm, step->from);
    choose_data(step, a);
    choose_counts(step, a);
    operation_t *operation = new_operation(step);
    operation->out = make_blocks(step, a, step->dice);
    operation->in = make_blocks(step, a, ~step->dice);
    const bool only_root_receives = is_one_of(call, 1 << GATHER | 1 << GATHERV | 1 << REDUCE);
    const bool in_place = collective->in_place && (!only_root_receives || a->rank == a->root);
    a->out = in_place ? MPI_IN_PLACE : operation->out.data;
    a->in = operation->in.data;
    operation->is_undefined = call == EXSCAN && a->rank == 0;
    a->request = collective->nonblocking ? &operation->request : NULL;
    OK(call < REDUCE ? move(call, a) : reduce(call, a));
    if (!collective->nonblocking)
        finish_operation(operation, MPI_SUCCESS, NULL);
}

static void end(step_t *step)
{
    arguments_t *a = &all_arguments[step->number];
    if (a->op != MPI_OP_NULL && a->op != reductions[step->collective.reduction].op)
        OK(MPI_Op_free(&a->op));
    free_layout(&a->layout);
    free_operations(step);
}

static void describe(const step_t *step)
{
    const collective_t *collective = &step->collective;
    printf("    tick %d: %s %s of %d bytes, %s%s; any root is rank %d\n", step->ticks[BEGIN],
           collective->nonblocking ? "nonblocking" : "blocking", call_names[collective->call],
           step->size,
           collective->call < REDUCE ? shape_names[step->shapes[0]]
                                     : reductions[collective->reduction].name,
           collective->in_place ? ", in place" : "", step->from);
    if (collective->nonblocking)
        describe_completion(step);
}

const kind_t collective_kind = {
    .choose = choose,
    .describe = describe,
    .play = {[BEGIN] = start, [END] = end},
};
