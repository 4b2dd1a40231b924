#include "bench/count/straight.h"

#include "coll/cell.h"

/* The topmost leaders poll each other's up cells, and a leader's children poll its down cells. */
static size_t most_pollers_of(const nw_hierarchy_t *hierarchy)
{
    const int led = nw_led_level(hierarchy, NW_NO_ROOT);
    size_t most = 0;
    size_t pollers = 0;
    for (int level = led > 1 ? led : 0; level < hierarchy->depth; level++) {
        pollers =
            (level > NW_DOWN_CELLS ? pollers : 0) + (size_t)hierarchy->levels[level].count - 1;
        most = nw_max_size(most, pollers);
    }
    return most;
}

/* From a rank to the leader of its topmost part. */
static size_t hand_overs_up(const machine_t *machine, int rank)
{
    size_t count = 0;
    for (int led = 0; (led = nw_led_level(machine->by_location[rank], NW_NO_ROOT)) > 1; count++)
        rank = nw_leader_at(machine->by_location[rank], led - 1, NW_NO_ROOT);
    return count;
}

straight_counts_t count_straight_path(const machine_t *machine)
{
    straight_counts_t counts = {0};
    for (int rank = 0; machine->ranks > 1 && rank < machine->ranks; rank++) {
        counts.chain = nw_max_size(counts.chain, 2 * hand_overs_up(machine, rank) + 1);
        counts.pollers = nw_max_size(counts.pollers, most_pollers_of(machine->by_location[rank]));
    }
    return counts;
}
