#include "base/backoff.h"

#include "base/clock.h"
#include "base/tally.h"

#include <sched.h>
#include <sys/resource.h>

enum {
    SPINS_WHEN_ALONE = 1024,
    YIELDS_BETWEEN_CHECKS = 64,
    MOST_YIELDS_TO_A_SWITCH = 16, /* in a crowd */
    /* A sleep and a wake-up cost about as much as this many. */
    YIELDS_ON_A_CROWDED_NODE = 4,
    FIRST_YIELDS_TO_A_SLOW_ONE = 32,
    /* Wake-ups during start-up pile ranks on a few CPUs. By this wait start-up is over, but with
     * large messages that takes a while. So some earlier waits spread the ranks too. */
    LAST_WAIT_THAT_SPREADS = 64,
    WAITS_BETWEEN_SPREADS = 8,
    POLLS_BETWEEN_YIELDS_WHEN_ALONE = 2048,
    POLLS_BETWEEN_YIELDS_WHEN_CROWDED = 4,
    /* After a slow yield, yields are avoided for this many times as long. */
    SLOW_YIELD_PENALTY = 32,
};

/* Waking up takes tens of microseconds, which this long a wait makes negligible. */
static const uint64_t time_before_sleep = 10 * NW_MILLISECOND;
static const uint64_t time_before_sleep_on_crowded_node = 4 * NW_MILLISECOND;
/* A busy process keeps the CPU for its slice, even from a thread that has been woken. */
static const uint64_t time_before_sleep_beside_busy = 500 * NW_MICROSECOND;
static const uint64_t time_between_checks = 2 * NW_MILLISECOND;
static const uint64_t slow_yield = NW_MILLISECOND;
static const uint64_t longest_turn = 250 * NW_MICROSECOND;
static const uint64_t longest_penalty = 100 * NW_MILLISECOND;
/* A switch takes up to 3 µs, which a caller that works between its polls then hardly notices. */
static const uint64_t longest_patience = 64 * NW_MICROSECOND;
static const uint64_t shortest_patience = NW_MICROSECOND / 4;

_Atomic(uint32_t) nw_backoff_spin_limit = SPINS_WHEN_ALONE;

static atomic_bool is_node_crowded;
static const bool *host_yields;

static _Thread_local struct {
    long switches;
    long turns_of_ranks;       /* yields during which another rank has waited on the CPU */
    unsigned yields;           /* in a crowd, since the last check */
    unsigned switching_yields; /* one bit each, the latest lowest */
    unsigned slow_yields;
    uint64_t last_yield; /* when it ended */
    uint64_t last_yield_time;
    uint64_t last_check;
    uint64_t avoid_yields_until;
} history;

static _Thread_local struct {
    unsigned failures; /* since the last chance to yield */
    bool is_failing;   /* there has been no news since the last failure */
    uint64_t last_yield;
    uint64_t patience; /* the least time from one yield to the next */
} polls;

static void set_crowded(bool is_crowded)
{
    atomic_store_explicit(&nw_backoff_spin_limit, is_crowded ? 0 : SPINS_WHEN_ALONE,
                          memory_order_relaxed);
}

void nw_backoff_set_crowd(nw_crowd_t node)
{
    nw_crowd_set(node);
    is_node_crowded = node.ranks > 0;
    set_crowded(node.ranks > 0);
}

void nw_backoff_follow_host(const bool *yields)
{
    host_yields = yields;
}

static bool is_host_yielding(void)
{
    return !host_yields || *host_yields;
}

/* Any other thread is seldom what this one waits for, and the host would not make way for it. */
static bool minds_only_ranks(void)
{
    return !is_node_crowded && !is_host_yielding();
}

static void yield(void)
{
    if (minds_only_ranks())
        history.turns_of_ranks += nw_crowd_yield();
    else
        sched_yield();
}

static long count_switches(void)
{
    if (minds_only_ranks())
        return history.turns_of_ranks;
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
}

/* One switch may be chance, such as the library's own thread waking up. */
static void yield_and_look_for_crowd(void)
{
    const long before = count_switches();
    yield();
    history.switches = count_switches();
    const bool has_switched_lately = (history.switching_yields & 0x7) != 0;
    history.switching_yields = history.switching_yields << 1 | (history.switches != before);
    set_crowded(has_switched_lately && history.switches != before);
}

static void check_crowd(void)
{
    const long before = history.switches;
    history.switches = count_switches();
    history.switching_yields = 0;
    set_crowded((history.switches - before) * MOST_YIELDS_TO_A_SWITCH >= history.yields);
    history.yields = 0;
}

static void yield_in_crowd(void)
{
    yield();
    if (++history.yields == YIELDS_BETWEEN_CHECKS)
        check_crowd();
}

/* On a crowded node, slow yields are only the other ranks at work. */
static void yield_and_learn(uint64_t start)
{
    if (nw_backoff_is_crowded())
        yield_in_crowd();
    else
        yield_and_look_for_crowd();
    if (is_node_crowded) {
        nw_crowd_balance(start);
        return;
    }
    const uint64_t end = nw_clock_now();
    const bool was_slow = end - start > slow_yield;
    const bool was_slow_lately = (history.slow_yields & 0xff) != 0;
    /* A rank that has taken chance for a crowd pulls its messages, and then seldom yields. */
    if (history.yields == 0) {
        history.last_check = end;
    } else if (end - history.last_check > time_between_checks) {
        history.last_check = end;
        check_crowd();
    }
    history.slow_yields = history.slow_yields << 1 | was_slow;
    history.last_yield = end;
    history.last_yield_time = end - start;
    if (was_slow && was_slow_lately) {
        history.avoid_yields_until =
            end + nw_min_size((end - start) * SLOW_YIELD_PENALTY, longest_penalty);
        set_crowded(false);
    }
}

bool nw_backoff_has_met_crowd(uint64_t now)
{
    return now < history.avoid_yields_until ||
           (nw_backoff_is_crowded() &&
            (is_node_crowded || now < history.last_yield + longest_penalty));
}

static bool is_time_to_sleep(const nw_backoff_t *backoff, uint64_t now)
{
    const uint64_t waited = now - backoff->first_yield;
    if (is_node_crowded && nw_backoff_is_crowded())
        return backoff->yields >= YIELDS_ON_A_CROWDED_NODE &&
               waited > time_before_sleep_on_crowded_node;
    return waited >
           (now < history.avoid_yields_until ? time_before_sleep_beside_busy : time_before_sleep);
}

/* Two ranks whose threads take turns would miss each other for ever, unless each stays for as long
 * as it has been away. */
static bool is_turn_over(const nw_backoff_t *backoff, uint64_t now)
{
    return nw_backoff_is_crowded() || !minds_only_ranks() ||
           now - nw_max_size(backoff->first_yield, history.last_yield) >=
               nw_min_size(history.last_yield_time, longest_turn);
}

bool nw_backoff_yield(nw_backoff_t *backoff)
{
    const uint64_t now = nw_clock_now();
    if (backoff->first_yield == 0)
        backoff->first_yield = now;
    if (is_time_to_sleep(backoff, now))
        return false;
    if (now >= history.avoid_yields_until && is_turn_over(backoff, now))
        yield_and_learn(now);
    backoff->yields++;
    backoff->spins = 0;
    return true;
}

/* This keeps off the history, whose pages would each cost a TLB miss after the switch. */
bool nw_backoff_yield_at_once(nw_backoff_t *backoff)
{
    static atomic_uint first_yields;
    if (!is_node_crowded || backoff->yields > 0 || !nw_backoff_is_crowded())
        return false;
    const unsigned count = nw_tally(&first_yields);
    if (count <= LAST_WAIT_THAT_SPREADS && count % WAITS_BETWEEN_SPREADS == 0)
        nw_crowd_go_home();
    if (count % FIRST_YIELDS_TO_A_SLOW_ONE == 0)
        return false;
    sched_yield();
    backoff->yields++;
    return true;
}

void nw_backoff_give_way(void)
{
    if (is_node_crowded && nw_backoff_is_crowded())
        yield_in_crowd();
}

void nw_backoff_poll_succeeded(void)
{
    polls.failures = 0;
    polls.is_failing = false;
}

void nw_backoff_stay_awake(nw_backoff_t *backoff)
{
    backoff->spins = 0;
    if (nw_backoff_is_crowded())
        yield_and_learn(nw_clock_now());
}

/* On a node that is not crowded, a host yields only if the user has told it to. */
static bool has_user_asked_for_yields(void)
{
    return host_yields && *host_yields && !is_node_crowded;
}

static bool may_poll_yield(uint64_t now)
{
    return has_user_asked_for_yields() ||
           (now >= history.avoid_yields_until &&
            (is_host_yielding() || now >= polls.last_yield + polls.patience));
}

bool nw_backoff_poll_failed(unsigned count, bool has_sent)
{
    /* Whoever sends with no news to answer is not waiting. */
    if (has_sent && polls.is_failing)
        polls.patience = longest_patience;
    polls.is_failing = true;
    polls.failures += count;
    const bool shares_cpu = nw_backoff_is_crowded() || has_user_asked_for_yields();
    if (polls.failures <
        (shares_cpu ? POLLS_BETWEEN_YIELDS_WHEN_CROWDED : POLLS_BETWEEN_YIELDS_WHEN_ALONE))
        return false;
    polls.failures = 0;
    const uint64_t now = nw_clock_now();
    if (!may_poll_yield(now))
        return false;
    yield_and_learn(now);
    return true;
}

void nw_backoff_note_yield(bool has_brought_news)
{
    if (has_brought_news)
        nw_backoff_poll_succeeded();
    if (is_host_yielding())
        return;
    polls.last_yield = nw_clock_now();
    polls.patience = has_brought_news
                         ? polls.patience / 4
                         : nw_min_size(2 * polls.patience + shortest_patience, longest_patience);
}
