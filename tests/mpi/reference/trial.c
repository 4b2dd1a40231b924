/* The reference. A block is known by its sender and by its number among that sender's blocks, and
 * its size and items follow from those two. */
#include "tests/mpi/reference/trial.h"

#include "tests/mpi/reference/host_faults.h"
#include "tests/mpi/reference/issue.h"

static const struct {
    const char *name;
    unsigned traits;
} calls[CALL_COUNT] = {
    {"barrier", 0},
    {"bcast", FROM_ROOT},
    {"gather", TO_ROOT | COLLECTS},
    {"gatherv", TO_ROOT | COLLECTS | VARIES},
    {"scatter", FROM_ROOT | DEALS},
    {"scatterv", FROM_ROOT | DEALS | VARIES},
    {"allgather", COLLECTS},
    {"allgatherv", COLLECTS | VARIES},
    {"alltoall", DEALS | COLLECTS},
    {"alltoallv", DEALS | COLLECTS | VARIES},
    {"alltoallw", DEALS | COLLECTS | VARIES | MIXES},
    {"reduce", REDUCES | TO_ROOT},
    {"allreduce", REDUCES},
    {"reduce_scatter", REDUCES | DEALS | VARIES},
    {"reduce_scatter_block", REDUCES | DEALS},
    {"scan", REDUCES},
    {"exscan", REDUCES},
    {"neighbor_allgather", NEIGHBORLY | COLLECTS},
    {"neighbor_allgatherv", NEIGHBORLY | COLLECTS | VARIES},
    {"neighbor_alltoall", NEIGHBORLY | DEALS | COLLECTS},
    {"neighbor_alltoallv", NEIGHBORLY | DEALS | COLLECTS | VARIES},
    {"neighbor_alltoallw", NEIGHBORLY | DEALS | COLLECTS | VARIES | MIXES},
};

const char *const form_names[FORM_COUNT] = {"blocking", "nonblocking", "persistent"};

const char *name_of_call(call_t call)
{
    return calls[call].name;
}

bool has_trait(call_t call, trait_t trait)
{
    return calls[call].traits & trait;
}

shape_t shape_of_reduction(plan_t plan)
{
    return (shape_t)pick(plan.seed, -1, TRANSPOSED);
}

static bool does(const trial_t *trial, trait_t trait)
{
    return has_trait(trial->plan.call, trait);
}

typedef struct source {
    int rank;
    int block;
} source_t;

/* Where a block of the receive buffer comes from. */
static source_t source_of(const trial_t *trial, int block)
{
    const team_t *team = trial->team;
    if (does(trial, NEIGHBORLY))
        return (source_t){team->sources[block],
                          does(trial, DEALS) ? team->source_blocks[block] : 0};
    return (source_t){does(trial, FROM_ROOT) ? trial->plan.root : block,
                      does(trial, DEALS) ? team->rank : 0};
}

static int items_of(const trial_t *trial, source_t source)
{
    const plan_t *plan = &trial->plan;
    if (!does(trial, VARIES) || plan->count == 0)
        return plan->count;
    const int sender = does(trial, REDUCES) ? 0 : source.rank;
    /* In place, two ranks exchange equal amounts. */
    const int salt = plan->is_in_place ? (sender + 1) * (source.block + 1) + sender + source.block
                                       : sender * 1000 + source.block;
    const int typical = plan->count / plan->group;
    const int elements[] = {0, typical, typical, typical + 1, typical / 2, typical / 16};
    return elements[pick(plan->seed, salt, NW_COUNT_OF(elements))] * plan->group;
}

static buffer_t new_side(const trial_t *trial, bool holds_input, int side)
{
    const plan_t *plan = &trial->plan;
    const team_t *team = trial->team;
    const bool has_many = does(trial, holds_input ? DEALS : COLLECTS);
    const int degree = holds_input ? team->out_degree : team->in_degree;
    const int blocks = !has_many ? 1 : does(trial, NEIGHBORLY) ? degree : team->size;
    int *items = new_zeroed((size_t)blocks + 1, sizeof *items);
    for (int b = 0; b < blocks; b++)
        items[b] = items_of(trial, holds_input ? (source_t){team->rank, b} : source_of(trial, b));

    buffer_form_t form = {plan->item, DENSE, plan->group, ADJACENT,
                          mix(plan->seed, 2 * team->rank + side)};
    if (plan->is_shaped && blocks > 0)
        form.shape = does(trial, REDUCES) ? shape_of_reduction(*plan)
                                          : (shape_t)pick(form.seed, -1, SHAPE_COUNT);
    if (has_many && does(trial, VARIES) && !does(trial, REDUCES))
        form.spacing = does(trial, MIXES) ? MIXED : SCATTERED;
    const buffer_t buffer = new_buffer(form, blocks, items);
    /* Open MPI compares the two sides' counts even where there is no neighbour. */
    if (blocks == 0)
        buffer.counts[0] = plan->count;
    free(items);
    return buffer;
}

static void note_trial(const trial_t *trial)
{
    const plan_t *plan = &trial->plan;
    note_case(
        "%s %s%s, %d %s in groups of %d, %s to %s, %s, root %d, round %d, rank %d of %d in %s",
        form_names[plan->form], name_of_call(plan->call), plan->is_in_place ? " in place" : "",
        plan->count, plan->item->name, plan->group, shape_names[trial->send.form.shape],
        shape_names[trial->receive.form.shape],
        does(trial, REDUCES) ? plan->item->op_name : "no operation", plan->root, trial->round,
        trial->team->rank, trial->team->size, trial->team->name);
}

trial_t new_trial(const team_t *team, plan_t plan)
{
    plan = without_host_faults(team, plan);
    plan.is_in_place &= plan.call > BCAST && !has_trait(plan.call, NEIGHBORLY);
    trial_t trial = {.plan = plan, .team = team, .op = plan.item->op, .request = MPI_REQUEST_NULL};
    const bool is_root = team->rank == plan.root;
    trial.is_in_place = plan.is_in_place && (is_root || !does(&trial, FROM_ROOT | TO_ROOT));
    const bool sends = does(&trial, FROM_ROOT) ? is_root : !trial.is_in_place;
    const bool receives = does(&trial, FROM_ROOT)
                              ? !is_root || (plan.call != BCAST && !trial.is_in_place)
                              : is_root || !does(&trial, TO_ROOT);
    trial.send = sends ? new_side(&trial, true, 0) : absent_buffer();
    trial.receive = receives ? new_side(&trial, trial.is_in_place && does(&trial, REDUCES), 1)
                             : absent_buffer();
    if (plan.item->function)
        OK(MPI_Op_create(plan.item->function, plan.item->commutes, &trial.op));
    note_trial(&trial);
    if (plan.form == PERSISTENT)
        OK(issue_call(&trial));
    return trial;
}

static void make_values(const trial_t *trial, source_t source, int items, values_t *values)
{
    const item_t *item = trial->plan.item;
    const uint64_t seed = mix(mix(mix(trial->plan.seed, trial->round), source.rank), source.block);
    const int turns = (trial->team->size + 2) / 3;
    for (int i = 0; i < items && i < PERIOD; i++)
        item->make(item, mix(seed, i), (source.rank + i) % turns == 0,
                   &values->bytes[(ptrdiff_t)i * item->size]);
}

static void write_input(const trial_t *trial, const buffer_t *buffer, int position, int block)
{
    values_t values;
    const block_t place = buffer->blocks[position];
    make_values(trial, (source_t){trial->team->rank, block}, place.items, &values);
    write_block(buffer, buffer->memory, place, &values);
    write_block(buffer, buffer->expected, place, &values);
}

void start_trial(trial_t *trial)
{
    trial->round++;
    note_trial(trial);
    clear_buffer(&trial->send);
    clear_buffer(&trial->receive);
    const buffer_t *input =
        trial->send.memory || !trial->is_in_place ? &trial->send : &trial->receive;
    if (input == &trial->receive && does(trial, COLLECTS) && !does(trial, DEALS))
        write_input(trial, input, trial->team->rank, 0);
    else
        for (int b = 0; b < input->block_count; b++)
            write_input(trial, input, b, b);
    OK(trial->plan.form == PERSISTENT ? MPI_Start(&trial->request) : issue_call(trial));
}

static void expect_moved(const trial_t *trial)
{
    const buffer_t *buffer = &trial->receive;
    for (int b = 0; b < buffer->block_count; b++) {
        values_t values;
        const source_t source = source_of(trial, b);
        if (source.rank == MPI_PROC_NULL)
            continue;
        make_values(trial, source, buffer->blocks[b].items, &values);
        write_block(buffer, buffer->expected, buffer->blocks[b], &values);
    }
}

static void expect_reduced(const trial_t *trial)
{
    const buffer_t *buffer = &trial->receive;
    const item_t *item = trial->plan.item;
    const call_t call = trial->plan.call;
    const int rank = trial->team->rank;
    const int last = call == SCAN ? rank : call == EXSCAN ? rank - 1 : trial->team->size - 1;
    if (!buffer->memory || last < 0)
        return;
    /* In place, a reduce_scatter may leave anything behind its result. */
    for (int b = 0; trial->is_in_place && does(trial, DEALS) && b < buffer->block_count; b++)
        accept_block(buffer, buffer->blocks[b]);

    values_t result;
    values_t operand;
    source_t source = {last, source_of(trial, 0).block};
    block_t place = buffer->blocks[0];
    place.items = items_of(trial, source);
    make_values(trial, source, place.items, &result);
    while (source.rank-- > 0) {
        make_values(trial, source, place.items, &operand);
        for (ptrdiff_t i = 0; i < place.items && i < PERIOD; i++)
            item->combine(item, &operand.bytes[i * item->size], &result.bytes[i * item->size]);
    }
    write_block(buffer, buffer->expected, place, &result);
}

void finish_trial(trial_t *trial)
{
    note_trial(trial);
    OK(MPI_Wait(&trial->request, MPI_STATUS_IGNORE));
    CHECK_EQ(trial->request != MPI_REQUEST_NULL, trial->plan.form == PERSISTENT);
    check_buffer(&trial->send, "send");
    if (does(trial, REDUCES))
        expect_reduced(trial);
    else if (trial->plan.call != BARRIER)
        expect_moved(trial);
    check_buffer(&trial->receive, "receive");
}

void free_handles(trial_t *trial)
{
    free_types(&trial->send);
    free_types(&trial->receive);
    if (trial->plan.item->function && trial->op != MPI_OP_NULL)
        OK(MPI_Op_free(&trial->op));
}

void free_trial(trial_t *trial)
{
    if (trial->plan.form == PERSISTENT)
        OK(MPI_Request_free(&trial->request));
    free_handles(trial);
    free_buffer(&trial->send);
    free_buffer(&trial->receive);
}

void run_trial(const team_t *team, plan_t plan)
{
    trial_t trial = new_trial(team, plan);
    for (int round = 0; round < (trial.plan.form == PERSISTENT ? 3 : 1); round++) {
        start_trial(&trial);
        finish_trial(&trial);
    }
    free_trial(&trial);
}
