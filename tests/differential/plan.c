#include "tests/differential/plan.h"

#include "tests/differential/buffer.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_LIFE = 16,
    SLEEPY_DELAY_US = 12000, /* long enough for a waiting peer to stop spinning */
};

plan_t plan;

int draw(uint64_t *dice, int limit)
{
    return (int)random_below(dice, (size_t)limit);
}

bool one_in(uint64_t *dice, int chances)
{
    return draw(dice, chances) == 0;
}

uint64_t dice_for(uint64_t dice, int purpose)
{
    dice = random_next(&dice) + (uint64_t)purpose;
    return random_next(&dice);
}

int draw_size(uint64_t *dice)
{
    static const int edges[] = {1, 8, 40, 40, 256, 1024, 4096, 4096, 8192, 32768, 65536};
    if (one_in(dice, 12))
        return draw(dice, MAX_SIZE);
    const int edge = edges[draw(dice, COUNT_OF(edges))];
    return one_in(dice, 3) ? draw(dice, 2 * edge) : edge - 1 + draw(dice, 3);
}

static int draw_member(uint64_t *dice, unsigned members)
{
    int rank = draw(dice, MAX_RANKS);
    while (!(members >> rank & 1))
        rank = draw(dice, MAX_RANKS);
    return rank;
}

static const kind_t *draw_kind(uint64_t *dice)
{
    static const kind_t *const kinds[] = {
        &message_kind,      &message_kind,      &message_kind,    &message_kind,
        &message_kind,      &message_kind,      &exchange_kind,   &collective_kind,
        &collective_kind,   &collective_kind,   &collective_kind, &signal_kind,
        &communicator_kind, &communicator_kind, &signal_kind,     &window_kind,
    };
    return kinds[draw(dice, COUNT_OF(kinds))];
}

/* Often the tick at which an earlier step is due, so that one call completes both, or a rank polls
 * for a signal while its peer waits for the other step. */
static void choose_ticks(step_t *step, uint64_t *dice)
{
    const int begin = step->number;
    int due = begin + draw(dice, 7);
    for (const step_t *other = plan.steps; other < step; other++)
        if (other->thread == step->thread && other->ticks[DUE] >= begin &&
            (other->kind == &signal_kind || one_in(dice, 4)))
            due = other->ticks[DUE];
    step->ticks[BEGIN] = begin;
    step->ticks[MIDDLE] = begin + draw(dice, due - begin + 1);
    step->ticks[DUE] = due;
    step->ticks[END] = due + (step->kind == &communicator_kind ? draw(dice, LONGEST_LIFE) : 0);
}

static void choose_communicator(step_t *step, uint64_t *dice)
{
    step->comm = ROOT;
    step->members = (1U << plan.ranks) - 1;
    for (const step_t *maker = plan.steps; maker < step; maker++) {
        if (maker->kind == &communicator_kind && maker->thread == step->thread &&
            maker->ticks[DUE] < step->number && maker->ticks[END] >= step->number &&
            !one_in(dice, 3)) {
            step->comm = maker->number;
            step->members = maker->communicator.members;
        }
    }
}

/* A communicator may be freed before those made from it, and before its messages complete. */
static void fit_into_communicator(const step_t *maker, step_t *step)
{
    if (step->kind == &communicator_kind)
        return;
    const bool may_outlive = step->kind == &message_kind && !step->message.restarted &&
                             !step->message.truncated && maker->communicator.leftovers == 0;
    for (int phase = MIDDLE; phase <= (may_outlive ? MIDDLE : END); phase++)
        if (step->ticks[phase] > maker->ticks[END])
            step->ticks[phase] = maker->ticks[END];
}

static void choose_step(int number)
{
    uint64_t dice = dice_for(plan.seed, number);
    step_t *step = &plan.steps[number];
    *step = (step_t){.number = number, .thread = draw(&dice, plan.threads)};
    step->kind = draw_kind(&dice);
    /* Open MPI can deadlock when two threads make communicators or windows at once. */
    if (step->kind == &communicator_kind || step->kind == &window_kind)
        step->thread = 0;
    choose_ticks(step, &dice);
    choose_communicator(step, &dice);
    step->from = draw_member(&dice, step->members);
    const unsigned others = step->members & ~(1U << step->from);
    step->to = others && !one_in(&dice, 12) ? draw_member(&dice, others) : step->from;
    step->size = draw_size(&dice);
    for (int i = 0; i < 2; i++)
        step->shapes[i] = one_in(&dice, 2) ? CONTIGUOUS : draw(&dice, SHAPE_COUNT);
    step->late_rank = draw_member(&dice, step->members);
    if (one_in(&dice, 4))
        step->delay_us = one_in(&dice, 60) ? SLEEPY_DELAY_US : 1 + draw(&dice, MAX_DELAY_US);
    step->dice = random_next(&dice);
    step->kind->choose(step, &dice);
    if (step->comm != ROOT)
        fit_into_communicator(&plan.steps[step->comm], step);
}

void make_plan(uint64_t seed, uint64_t kept, bool is_strict)
{
    uint64_t dice = seed;
    plan = (plan_t){.seed = seed, .ranks = 2 + (int)(seed % 4), .thread_multiple = seed % 8 >= 4};
    plan.is_strict = is_strict;
    plan.threads = plan.thread_multiple ? 1 + draw(&dice, MAX_THREADS) : 1;
    plan.step_count = MAX_STEPS - draw(&dice, MAX_STEPS / 2);
    for (int i = 0; i < plan.step_count; i++)
        choose_step(i);
    /* Steps are left out only now, so that the others stay as they were. */
    for (step_t *step = plan.steps; step < plan.steps + plan.step_count; step++) {
        step->kept = kept >> step->number & 1;
        if (step->comm != ROOT && !plan.steps[step->comm].kept)
            step->comm = ROOT;
        step->on_world = step->comm == ROOT && (step->on_world || step->thread == 0);
        if (step->ticks[END] >= plan.tick_count)
            plan.tick_count = step->ticks[END] + 1;
    }
    for (step_t *step = plan.steps; step < plan.steps + plan.step_count; step++)
        if (step->kind->settle)
            step->kind->settle(step);
}

static void describe_step(const step_t *step)
{
    printf("step %d: ", step->number);
    if (plan.threads > 1)
        printf("in thread %d, ", step->thread);
    if (step->comm != ROOT)
        printf("on the communicator of step %d\n", step->comm);
    else
        printf("on %s\n", step->on_world ? "MPI_COMM_WORLD" : "the thread's communicator");
    step->kind->describe(step);
    if (step->delay_us)
        printf("    rank %d is %d us late\n", step->late_rank, step->delay_us);
}

void describe_plan(void)
{
    printf("%d ranks at MPI_THREAD_%s; step N begins at tick N\n", plan.ranks,
           plan.thread_multiple ? "MULTIPLE" : "SINGLE");
    for (int i = 0; i < plan.step_count; i++)
        if (plan.steps[i].kept)
            describe_step(&plan.steps[i]);
}
