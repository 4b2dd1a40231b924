#include "rma/access/turn.h"

#include "base/clock.h"
#include "job/engine.h"

enum {
    SMALLEST_CHOSEN = 256
};

nw_turn_t nw_turn_take(nw_tuner_t *tuner, nw_work_t work, size_t size)
{
    nw_turn_t turn = {NW_ARM_USUAL, .size = size};
    if (size < SMALLEST_CHOSEN)
        return turn;
    nw_engine_lock();
    nw_bandit_t *const bandit = nw_tuner_bandit(tuner, work, size);
    if (bandit) {
        turn.arm = nw_bandit_next(bandit);
        turn.timed_for =
            nw_bandit_wants_cost(bandit) && !nw_bandit_is_warming(bandit) ? bandit : NULL;
    }
    nw_engine_unlock();
    turn.start = turn.timed_for ? nw_clock_now() : 0;
    return turn;
}

void nw_turn_end(nw_turn_t turn, float surcharge)
{
    if (!turn.timed_for)
        return;
    atomic_thread_fence(memory_order_seq_cst); /* the clock does not wait for stores */
    const float cost = surcharge * (float)(nw_clock_now() - turn.start) / (float)turn.size;
    nw_engine_lock();
    nw_bandit_record(turn.timed_for, turn.arm, cost);
    nw_engine_unlock();
}
