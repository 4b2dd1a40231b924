/* The cells of the collectives' straight path, in the order in which coll/slots.c uses them. No
 * reader acknowledges, so a cell that is used again too early is a data race on its payload. */
#include "coll/cell.h"
#include "tests/relacy/checker.h"

#include <sched.h>

enum {
    UP_CELLS = 2, /* the fewest that are safe */
    CALLS = UP_CELLS + 1,
};

static nw_cell_t up[CHECKER_THREADS][UP_CELLS];
static nw_cell_t down;

static void start_cleared(void)
{
    atomic_init(&down.stamp, 0);
}

static void post(nw_cell_t *cell, uint64_t call, uint8_t value)
{
    nw_cell_post(cell, nw_stamp(call, sizeof value), &value, sizeof value);
}

static uint8_t read_cell(const nw_cell_t *cell, uint64_t call)
{
    while (nw_cell_stamp(cell) != nw_stamp(call, sizeof(uint8_t)))
        sched_yield();
    return (uint8_t)cell->payload[0];
}

static uint8_t operand_of(int rank, uint64_t call)
{
    return (uint8_t)(call << 2 * rank);
}

static void meet_equal(int rank)
{
    for (uint64_t call = 1; call <= CALLS + 1; call++) {
        post(&up[rank][call % UP_CELLS], call, operand_of(rank, call));
        CHECK(read_cell(&up[!rank][call % UP_CELLS], call) == operand_of(!rank, call));
    }
}

static void first_equal(void)
{
    meet_equal(0);
}

static void second_equal(void)
{
    meet_equal(1);
}

static void leader(void)
{
    for (uint64_t call = 1; call <= CALLS; call++) {
        const uint8_t last = read_cell(&up[2][call % UP_CELLS], call);
        post(&down, call, read_cell(&up[1][call % UP_CELLS], call) + last);
    }
}

static void meet_leader(int rank)
{
    for (uint64_t call = 1; call <= CALLS; call++) {
        post(&up[rank][call % UP_CELLS], call, operand_of(rank, call));
        CHECK(read_cell(&down, call) == operand_of(1, call) + operand_of(2, call));
    }
}

static void first_child(void)
{
    meet_leader(1);
}

static void second_child(void)
{
    meet_leader(2);
}

static nw_coll_slot_t slot;

static void start_with_three_users(void)
{
    atomic_init(&slot.users, 3);
}

/* It frees the communicator after one call, and takes the slot for another. */
static void owner(void)
{
    post(&down, 1, 1);
    nw_coll_slot_leave(&slot, 1);
    while (!nw_coll_slot_try_take(&slot, 1))
        sched_yield();
    nw_cell_clear(&down);
    post(&down, 1, 2);
}

static void late_reader(void)
{
    CHECK(read_cell(&down, 1) == 1);
    nw_coll_slot_leave(&slot, 1);
}

SCENARIO(cells_of_equals_are_used_again, 3, start_cleared, first_equal, second_equal);
SCENARIO(cells_go_up_and_down, 1, start_cleared, leader, first_child, second_child);
SCENARIO(cells_are_handed_back, 3, start_with_three_users, owner, late_reader, late_reader);
