/* Blocking messages among all ranks at once, on the thread's side communicator. */
#include "tests/differential/requests.h"

#include <stdio.h>

static void shift(step_t *step, bool replaces)
{
    const int distance = (step->to - step->from + plan.ranks) % plan.ranks;
    const int dest = (me + distance) % plan.ranks;
    const int source = (me - distance + plan.ranks) % plan.ranks;
    layout_t layout = make_layout(step->shapes[0], MPI_BYTE, step->size, step->dice);
    operation_t *swap = new_operation(step);
    swap->in = filled_buffer(layout.span, dice_for(step->dice, me));
    swap->out = filled_buffer(layout.span, dice_for(~step->dice, me));
    swap->has_status = true;
    MPI_Status status;
    if (replaces)
        OK(MPI_Sendrecv_replace(swap->in.data, layout.count, layout.type, dest, step->number,
                                source, step->number, side_comm_of(step), &status));
    else
        OK(MPI_Sendrecv(swap->out.data, layout.count, layout.type, dest, step->number,
                        swap->in.data, layout.count, layout.type, MPI_ANY_SOURCE, step->number,
                        side_comm_of(step), &status));
    finish_operation(swap, MPI_SUCCESS, &status);
    free_layout(&layout);
}

static void send_and_receive(step_t *step)
{
    shift(step, false);
}

static void send_and_replace(step_t *step)
{
    shift(step, true);
}

/* They come in any order, so each is recorded under its source. */
static void fan_in(step_t *step)
{
    buffer_t buffer = filled_buffer((size_t)step->size, dice_for(step->dice, me));
    if (me != step->to)
        OK(MPI_Send(buffer.data, step->size, MPI_BYTE, step->to, step->number, side_comm_of(step)));
    for (int i = 1; me == step->to && i < plan.ranks; i++) {
        MPI_Status status;
        OK(MPI_Recv(buffer.data, step->size, MPI_BYTE, MPI_ANY_SOURCE, step->number,
                    side_comm_of(step), &status));
        record_data(step, status.MPI_SOURCE, digest_buffer(&buffer));
        record_status(step, status.MPI_SOURCE, &status);
    }
    free_buffer(&buffer);
}

static const struct {
    const char *name;
    void (*play)(step_t *step);
} exchanges[] = {
    {"MPI_Sendrecv around a ring", send_and_receive},
    {"MPI_Sendrecv_replace around a ring", send_and_replace},
    {"MPI_Send from all to one MPI_Recv with any source", fan_in},
};

static void choose(step_t *step, uint64_t *dice)
{
    step->exchange = draw(dice, COUNT_OF(exchanges));
    step->comm = ROOT;
}

static void describe(const step_t *step)
{
    printf("    tick %d: %s, %d bytes, %s; rank %d sends to rank %d\n", step->ticks[BEGIN],
           exchanges[step->exchange].name, step->size, shape_names[step->shapes[0]], step->from,
           step->to);
}

static void play(step_t *step)
{
    exchanges[step->exchange].play(step);
    free_operations(step);
}

const kind_t exchange_kind = {
    .choose = choose,
    .describe = describe,
    .play = {[BEGIN] = play},
};
