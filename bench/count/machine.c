#include "bench/count/machine.h"

#include <stdio.h>
#include <stdlib.h>

void *or_abort(void *memory)
{
    if (!memory) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *new_array(size_t count, size_t size)
{
    return or_abort(calloc(count > 0 ? count : 1, size));
}

static int cores_below(const machine_spec_t *spec, int tier)
{
    int cores = 1;
    while (++tier < TIER_COUNT)
        cores *= spec->widths[tier];
    return cores;
}

int machine_cores(const machine_spec_t *spec)
{
    return spec->widths[TIER_NODE] * cores_below(spec, TIER_NODE);
}

static int scatter(const machine_spec_t *spec, int rank)
{
    int core = 0;
    for (int tier = 0; tier < TIER_COUNT; rank /= spec->widths[tier++])
        core += rank % spec->widths[tier] * cores_below(spec, tier);
    return core;
}

static void shuffle(int *cores, int count)
{
    unsigned short state[3] = {1, 2, 3};
    for (int i = count - 1; i > 0; i--) {
        const long other = nrand48(state) % (i + 1);
        const int core = cores[other];
        cores[other] = cores[i];
        cores[i] = core;
    }
}

static nw_location_t locate(const machine_spec_t *spec, int core)
{
    const uint32_t node = (uint32_t)(core / cores_below(spec, TIER_NODE));
    if (spec->placement == PLACE_UNBOUND)
        return (nw_location_t){node, NW_LOCATION_ANY, NW_LOCATION_ANY, NW_LOCATION_ANY};
    return (nw_location_t){node, (uint16_t)(core / cores_below(spec, TIER_PACKAGE)),
                           (uint16_t)(core / cores_below(spec, TIER_NUMA)),
                           (uint16_t)(core / cores_below(spec, TIER_L3))};
}

static nw_hierarchy_t **new_hierarchies(const machine_t *machine, bool keeps_order)
{
    nw_hierarchy_t **all = new_array((size_t)machine->ranks, sizeof(nw_hierarchy_t *));
    for (int rank = 0; rank < machine->ranks; rank++)
        all[rank] =
            or_abort(nw_hierarchy_new(machine->locations, machine->ranks, rank, keeps_order));
    return all;
}

machine_t machine_new(const machine_spec_t *spec)
{
    machine_t machine = {.ranks = spec->ranks, .cores = machine_cores(spec)};
    int *cores = new_array((size_t)machine.cores, sizeof *cores);
    for (int i = 0; i < machine.cores; i++)
        cores[i] = spec->placement == PLACE_SCATTERED ? scatter(spec, i) : i;
    if (spec->placement == PLACE_RANDOM)
        shuffle(cores, machine.cores);
    machine.locations = new_array((size_t)machine.ranks, sizeof *machine.locations);
    for (int rank = 0; rank < machine.ranks; rank++)
        machine.locations[rank] = locate(spec, cores[rank]);
    free(cores);
    machine.by_location = new_hierarchies(&machine, false);
    machine.by_rank = new_hierarchies(&machine, true);
    return machine;
}

void machine_free(machine_t *machine)
{
    for (int rank = 0; rank < machine->ranks; rank++) {
        free(machine->by_location[rank]);
        free(machine->by_rank[rank]);
    }
    free(machine->by_location);
    free(machine->by_rank);
    free(machine->locations);
}

int machine_domain(const machine_t *machine, int rank, tier_t tier)
{
    const nw_location_t at = machine->locations[rank];
    if (tier == TIER_NODE || at.l3 == NW_LOCATION_ANY)
        return (int)at.node;
    return tier == TIER_PACKAGE ? at.package : tier == TIER_NUMA ? at.numa : at.l3;
}
