/* One rank polls for a signal, which another gives only once its requests are complete. Those may
 * need the polling rank, so the call that polls must drive all other work too. */
#include "tests/differential/requests.h"
#include "tests/differential/window.h"

#include <stdio.h>

/* Those from FLUSH on poll a window. */
enum {
    IPROBE,
    TEST,
    FLUSH,
    FLUSH_ALL,
    SYNC,
    LOCK,
    WIN_TEST,
    POLL_COUNT,
};

static const char *const poll_names[POLL_COUNT] = {
    "MPI_Iprobe",
    "MPI_Test",
    "MPI_Fetch_and_op and MPI_Win_flush",
    "MPI_Fetch_and_op and MPI_Win_flush_all",
    "MPI_Win_sync",
    "MPI_Win_lock, MPI_Get and MPI_Win_unlock",
    "MPI_Win_test",
};

enum {
    WINDOW_SIZE = 64,
};

/* No pattern holds this word. */
static const unsigned raised = BLANK * 0x01010101U;

static open_window_t windows[MAX_STEPS];

static bool uses_window(const step_t *step)
{
    return step->window.poll >= FLUSH;
}

/* The rank that holds the flag, in the window. */
static int holder_of(const step_t *step)
{
    const bool is_remote =
        step->window.poll != SYNC && step->window.poll != WIN_TEST && step->dice % 2;
    return rank_in(comm_of(step), is_remote ? step->from : step->to);
}

static MPI_Group group_of_one(int world_rank)
{
    MPI_Group world, one;
    OK(MPI_Comm_group(MPI_COMM_WORLD, &world));
    OK(MPI_Group_incl(world, 1, &world_rank, &one));
    OK(MPI_Group_free(&world));
    return one;
}

static void give_signal(const step_t *step)
{
    if (!uses_window(step)) {
        OK(MPI_Send(&raised, 1, MPI_UNSIGNED, step->to, step->number, side_comm_of(step)));
        return;
    }
    const open_window_t *window = &windows[step->number];
    const int poll = step->window.poll, holder = holder_of(step);
    if (poll == WIN_TEST) {
        MPI_Group target = group_of_one(step->to);
        OK(MPI_Win_start(target, 0, window->win));
        OK(MPI_Group_free(&target));
    } else {
        OK(MPI_Win_lock(poll == LOCK ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, holder, 0,
                        window->win));
    }
    OK(MPI_Accumulate(&raised, 1, MPI_UNSIGNED, holder, window->starts[holder], 1, MPI_UNSIGNED,
                      MPI_REPLACE, window->win));
    OK(poll == WIN_TEST ? MPI_Win_complete(window->win) : MPI_Win_unlock(holder, window->win));
}

static unsigned await_message(const step_t *step)
{
    MPI_Comm side = side_comm_of(step);
    MPI_Request request;
    unsigned flag;
    for (int found = step->window.poll != IPROBE; !found; give_way())
        OK(MPI_Iprobe(step->from, step->number, side, &found, MPI_STATUS_IGNORE));
    OK(MPI_Irecv(&flag, 1, MPI_UNSIGNED, step->from, step->number, side, &request));
    for (int done = false; !done; give_way())
        OK(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    return flag;
}

static unsigned await_epoch(const step_t *step)
{
    const open_window_t *window = &windows[step->number];
    MPI_Group origin = group_of_one(step->from);
    OK(MPI_Win_post(origin, 0, window->win));
    OK(MPI_Group_free(&origin));
    for (int done = false; !done; give_way())
        OK(MPI_Win_test(window->win, &done));
    return *(const unsigned *)window->memory;
}

static unsigned read_flag(const open_window_t *window, int poll, int holder)
{
    const MPI_Aint place = window->starts[holder];
    unsigned flag;
    if (poll == SYNC) {
        OK(MPI_Win_sync(window->win));
        flag = *(const volatile unsigned *)window->memory;
    } else if (poll == LOCK) {
        OK(MPI_Win_lock(MPI_LOCK_SHARED, holder, 0, window->win));
        OK(MPI_Get(&flag, 1, MPI_UNSIGNED, holder, place, 1, MPI_UNSIGNED, window->win));
        OK(MPI_Win_unlock(holder, window->win));
    } else {
        OK(MPI_Fetch_and_op(NULL, &flag, MPI_UNSIGNED, holder, place, MPI_NO_OP, window->win));
        OK(poll == FLUSH ? MPI_Win_flush(holder, window->win) : MPI_Win_flush_all(window->win));
    }
    return flag;
}

static unsigned await_flag(const step_t *step)
{
    const open_window_t *window = &windows[step->number];
    const int poll = step->window.poll, holder = holder_of(step);
    if (poll != LOCK)
        OK(MPI_Win_lock_all(0, window->win));
    while (read_flag(window, poll, holder) != raised)
        give_way();
    if (poll != LOCK)
        OK(MPI_Win_unlock_all(window->win));
    return raised;
}

static void begin(step_t *step)
{
    if (uses_window(step))
        open_window(&windows[step->number], step, WINDOW_SIZE, step->dice);
}

static void play(step_t *step)
{
    if (me == step->from) {
        complete_requests(step->thread, step->ticks[DUE]);
        give_signal(step);
    } else if (me == step->to && !uses_window(step)) {
        record_data(step, 0, await_message(step));
    } else if (me == step->to) {
        record_data(step, 0, step->window.poll == WIN_TEST ? await_epoch(step) : await_flag(step));
    }
}

static void end(step_t *step)
{
    if (uses_window(step))
        close_window(&windows[step->number], step);
}

/* Only the first thread makes windows. Open MPI drives nothing while a shared one is polled. */
static void choose(step_t *step, uint64_t *dice)
{
    if (step->from == step->to) {
        step->to = (step->from + 1) % plan.ranks;
        step->comm = ROOT;
    }
    step->window.poll = draw(dice, step->thread == 0 ? POLL_COUNT : FLUSH);
    if (plan.is_strict && step->window.poll == SYNC)
        step->window.poll = FLUSH;
    choose_window(step, draw(dice, SHARED));
}

static void describe(const step_t *step)
{
    if (uses_window(step))
        printf("    tick %d: %s\n", step->ticks[BEGIN], flavor_names[step->window.flavor]);
    printf("    tick %d: rank %d polls by %s, until rank %d has completed its requests\n",
           step->ticks[DUE], step->to, poll_names[step->window.poll], step->from);
}

const kind_t signal_kind = {
    .choose = choose,
    .describe = describe,
    .play = {[BEGIN] = begin, [DUE] = play, [END] = end},
};
