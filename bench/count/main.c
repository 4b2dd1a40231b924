/* Prints the counts of each collective on a machine that is not there. See docs/collectives.md. */
#include "bench/count/straight.h"
#include "bench/count/walk.h"
#include "coll/executor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CORES = 4096
};

static const char *const placements[PLACEMENT_COUNT] = {"dense", "scattered", "unbound", "random"};

/* Returns 0 unless a number from 1 to `most` is there, followed by `end`. */
static int read_number(const char **text, int most, char end)
{
    char *rest = NULL;
    const long number = strtol(*text, &rest, 10);
    *text = rest + 1;
    return number >= 1 && number <= most && *rest == end ? (int)number : 0;
}

static bool read_arguments(int argc, char **argv, machine_spec_t *spec)
{
    const char *text = argc > 1 ? argv[1] : "1x2x1x16x8";
    spec->ranks = 1;
    for (tier_t tier = TIER_NODE; tier < TIER_COUNT; tier++) {
        spec->widths[tier] =
            read_number(&text, MOST_CORES / spec->ranks, tier == TIER_CORE ? '\0' : 'x');
        spec->ranks *= spec->widths[tier];
        if (spec->ranks == 0)
            return false;
    }
    while (argc > 2 && strcmp(argv[2], placements[spec->placement]) != 0)
        if (++spec->placement == PLACEMENT_COUNT)
            return false;
    if (argc > 3) {
        text = argv[3];
        spec->ranks = read_number(&text, spec->ranks, '\0');
    }
    return argc <= 4 && spec->ranks > 0;
}

/* Bytes are shown as multiples of a rank's larger buffer, the root's if there is one. */
static bool print_row(const machine_t *machine, nw_coll_kind_t kind, size_t size)
{
    call_t *calls = calls_new(&(call_spec_t){.kind = kind, .size = size}, machine->ranks);
    const counts_t counts = walk(machine, calls);
    const nw_collective_t *call = &calls->collective;
    const double unit =
        (double)nw_max_size(nw_max_size(call->in.layout.size, call->out.layout.size), 1);
    calls_free(calls, machine->ranks);
    printf("%-18s %8zu %5zu %6zu %7.2f %7.2f", nw_kind_name(kind), size, counts.chain,
           counts.rounds, (double)counts.serial / unit, (double)counts.touched / unit);
    for (tier_t tier = TIER_NODE; tier < TIER_CORE; tier++)
        printf(" %7.2f", (double)counts.entering[tier] / unit);
    printf(" %11zu%s%s\n", counts.lines, counts.failure ? " " : "",
           counts.failure ? counts.failure : "");
    return !counts.failure;
}

int main(int argc, char **argv)
{
    static const size_t sizes[] = {8, 1 << 10, 16 << 10, 64 << 10, 1 << 20};
    machine_spec_t spec = {0};
    if (!read_arguments(argc, argv, &spec)) {
        fprintf(stderr,
                "Usage: coll-count [NODESxPACKAGESxNUMAxL3xCORES [PLACEMENT [RANKS]]]\n"
                "The machine has up to %d cores, and no more ranks. It is 1x2x1x16x8 by default.\n"
                "PLACEMENT is dense, scattered, unbound or random.\n",
                MOST_CORES);
        return 2;
    }
    machine_t machine = machine_new(&spec);
    printf("%-18s %8s %5s %6s %7s %7s %7s %7s %7s %7s %11s\n", "call", "bytes", "chain", "rounds",
           "serial", "touched", "nodes", "sockets", "NUMA", "L3", "lines");
    bool is_well = print_row(&machine, NW_COLL_BARRIER, 0);
    for (nw_coll_kind_t kind = NW_COLL_BCAST; kind <= NW_COLL_NEIGHBOR_ALLTOALL; kind++)
        for (size_t i = 0; i < NW_COUNT_OF(sizes); i++)
            is_well &= print_row(&machine, kind, sizes[i]);
    if (machine.by_location[0]->is_one_node) {
        const straight_counts_t straight = count_straight_path(&machine);
        printf("The straight path has a chain of %zu, and up to %zu pollers on a line.\n",
               straight.chain, straight.pollers);
    }
    machine_free(&machine);
    return is_well ? EXIT_SUCCESS : EXIT_FAILURE;
}
