#include "base/crowd.h"

#include "base/clock.h"
#include "base/tally.h"
#include "base/topology.h"

#include <sched.h>

enum {
    NOWHERE = -1
};

static const uint64_t time_between_looks = 4 * NW_MILLISECOND;
static const uint64_t longest_look = 200 * NW_MILLISECOND;
static const uint64_t quick_yield = 200 * NW_MICROSECOND;

static nw_cpu_record_t *cpus;
static uint32_t local_rank;
static atomic_int home = NOWHERE;
static atomic_int counted_on = NOWHERE;

static nw_cpu_record_t *record_of(int cpu)
{
    return &cpus[(unsigned)cpu % NW_CPU_RECORDS];
}

static void count_on(int cpu)
{
    if (!cpus || counted_on == cpu)
        return;
    const int last = atomic_exchange(&counted_on, cpu);
    if (last != NOWHERE)
        record_of(last)->ranks--;
    if (cpu != NOWHERE)
        record_of(cpu)->ranks++;
}

void nw_crowd_set(nw_crowd_t node)
{
    count_on(NOWHERE);
    cpus = node.cpus;
    local_rank = node.local_rank;
    home = nw_topology_even_cpu(node.index, node.ranks);
}

bool nw_crowd_yield(void)
{
    if (!cpus) {
        sched_yield();
        return false;
    }
    const nw_yielder_t own = {sched_getcpu(), local_rank};
    nw_cpu_record_t *record = record_of(own.cpu);
    atomic_store_explicit(&record->last_yielder, own, memory_order_relaxed);
    sched_yield();
    const nw_yielder_t last = atomic_load_explicit(&record->last_yielder, memory_order_relaxed);
    return last.cpu == own.cpu && last.local_rank != own.local_rank;
}

void nw_crowd_go_home(void)
{
    const int cpu = home;
    if (cpu == NOWHERE)
        return;
    if (nw_topology_move_to(cpu))
        count_on(cpu);
    else
        home = NOWHERE;
}

/* Quick yields show that a CPU has time to spare. Beside a busy process each takes a time slice. */
static bool is_idling(int cpu, uint64_t now)
{
    static _Thread_local uint64_t last_look;
    static _Thread_local unsigned last_yields;
    const uint64_t elapsed = now - last_look;
    if (elapsed < time_between_looks)
        return false;
    const unsigned yields = atomic_load_explicit(&record_of(cpu)->yields, memory_order_relaxed);
    const bool is_quick = elapsed < longest_look && (yields - last_yields) * quick_yield > elapsed;
    last_look = now;
    last_yields = yields;
    return is_quick;
}

void nw_crowd_balance(uint64_t now)
{
    if (!cpus)
        return;
    const int cpu = sched_getcpu();
    count_on(cpu);
    nw_tally(&record_of(cpu)->yields);
    const int own = home;
    if (own != NOWHERE && cpu != own && record_of(cpu)->ranks > record_of(own)->ranks + 1 &&
        is_idling(own, now))
        nw_crowd_go_home();
}

void nw_crowd_leave_cpu(void)
{
    count_on(NOWHERE);
}
