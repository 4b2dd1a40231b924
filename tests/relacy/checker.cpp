/* The only file that sees Relacy. It allocates nothing, because Relacy takes over the heap. */
#include <cstring>
#include <optional>

extern "C" {
#include "tests/relacy/checker.h"
}

#include <relacy/relacy.hpp>

#undef new

namespace
{

using cell_t = rl::atomic<uint64_t>;

constexpr size_t most_atomics = 16;
constexpr size_t most_words = 1024;

/* Plain memory is watched a word at a time: threads must not write neighbouring fields of one. */
struct word_t {
    uint64_t *address;
    uint64_t first_value;
    bool is_written;
    rl::var_data *accesses;
};

/* Memory always holds the newest value, and the cell remembers older ones. Cells exist, holding
 * zero, before the threads start, so each stores how its variable differs from its first value. */
struct atomic_t {
    const void *address = nullptr;
    uint64_t first_value = 0;
    cell_t cell{0};
};

struct execution_t : rl::test_suite<execution_t, CHECKER_THREADS> {
    atomic_t atomics[most_atomics];
    cell_t light_fences[CHECKER_THREADS] = {0, 0, 0};
    rl::mutex mutex;
    const char *stack_tops[CHECKER_THREADS];

    void before();
    void thread(unsigned index);
    void after();
};

const scenario_t *explored;
search_t asked;
verdict_t outcome;
execution_t *execution; /* NULL outside an exploration */

word_t words[2 * most_words];
word_t *touched[most_words];
size_t touched_count;

void undo_writes()
{
    for (; touched_count > 0; touched_count--) {
        word_t *word = touched[touched_count - 1];
        if (word->is_written)
            *word->address = word->first_value;
        word->address = nullptr;
    }
}

word_t &word_at(uintptr_t address)
{
    auto *const aligned = reinterpret_cast<uint64_t *>(address & ~(sizeof(uint64_t) - 1));
    size_t index = address / sizeof(uint64_t) * 2654435761u >> 16;
    for (;; index++) {
        word_t &word = words[index % std::size(words)];
        if (word.address == aligned)
            return word;
        if (!word.address) {
            CHECK(touched_count < most_words);
            word = {aligned, *aligned, false, rl::ctx().var_ctor()};
            return *(touched[touched_count++] = &word);
        }
    }
}

void execution_t::before()
{
    undo_writes();
    execution = this;
}

void execution_t::thread(unsigned index)
{
    stack_tops[index] = static_cast<const char *>(__builtin_frame_address(0));
    if (explored->threads[index])
        explored->threads[index]();
}

void execution_t::after()
{
    for (size_t i = 0; i < touched_count; i++)
        rl::ctx().var_dtor(touched[i]->accesses);
}

uint64_t peek(const void *object, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, object, size);
    return value;
}

void poke(const void *object, size_t size, uint64_t value)
{
    if (execution)
        word_at(reinterpret_cast<uintptr_t>(object)).is_written = true;
    memcpy(const_cast<void *>(object), &value, size);
}

atomic_t &atomic_at(const void *object, size_t size)
{
    atomic_t *atomic = execution->atomics;
    for (; atomic->address && atomic->address != object; atomic++)
        CHECK(atomic + 1 < std::end(execution->atomics));
    if (!atomic->address) {
        atomic->address = object;
        atomic->first_value = peek(object, size);
    }
    return *atomic;
}

rl::debug_info place_of(const site_t *site)
{
    return {"", site->file, static_cast<unsigned>(site->line)};
}

/* Relacy numbers the orders as C does. */
rl::memory_order order_of(const site_t *site)
{
    if (!asked.weakened || !is_same_site(site, asked.weakened))
        return static_cast<rl::memory_order>(site->order);
    outcome.has_reached_weakened = true;
    return static_cast<rl::memory_order>(asked.weaker_order);
}

uint64_t result_of(operation_t operation, uint64_t old, uint64_t operand)
{
    if (operation == OPERATION_ADD)
        return old + operand;
    return operation == OPERATION_OR ? old | operand : operand;
}

/* Relacy lets a thread's relaxed store carry on its earlier release of the same variable, as C11
 * did. C++20 and Arm do not. */
void end_release_sequence(cell_t &cell)
{
    auto *data = static_cast<rl::atomic_data_impl<CHECKER_THREADS> *>(cell.impl_);
    auto *thread = static_cast<rl::thread_info<CHECKER_THREADS> *>(rl::ctx().threadx_);
    std::copy_n(thread->release_fence_order_, CHECKER_THREADS,
                data->history_[cell.last_index_].acq_rel_order_);
}

void record_write(const site_t *site, atomic_t &atomic, uint64_t value)
{
    const rl::memory_order order = order_of(site);
    if (site->operation != OPERATION_STORE) {
        atomic.cell.exchange(value ^ atomic.first_value, order, place_of(site));
        return;
    }
    atomic.cell.store(value ^ atomic.first_value, order, place_of(site));
    if (order == rl::mo_relaxed)
        end_release_sequence(atomic.cell);
}

/* A light fence and a heavy one order each other, whichever comes first; two light ones do not. */
void pair_with_fences_of(unsigned thread, const site_t *site)
{
    execution->light_fences[thread].exchange(0, rl::mo_acq_rel, place_of(site));
}

} // namespace

uint64_t checker_atomic(const site_t *site, const void *object, size_t size, uint64_t operand)
{
    if (execution && site->operation == OPERATION_LOAD) {
        const atomic_t &atomic = atomic_at(object, size);
        return atomic.cell.load(order_of(site), place_of(site)) ^ atomic.first_value;
    }
    atomic_t *atomic = execution ? &atomic_at(object, size) : nullptr;
    std::optional<rl::preemption_disabler> as_one_step;
    if (atomic) {
        rl::ctx().sched();
        as_one_step.emplace(rl::ctx());
    }
    const uint64_t old = peek(object, size);
    if (site->operation != OPERATION_LOAD)
        poke(object, size, result_of(site->operation, old, operand));
    if (atomic)
        record_write(site, *atomic, peek(object, size));
    return old;
}

bool checker_compare_exchange(const site_t *site, void *object, size_t size, void *expected,
                              uint64_t desired)
{
    uint64_t found = peek(object, size);
    bool is_equal = found == peek(expected, size);
    if (execution) {
        atomic_t &atomic = atomic_at(object, size);
        const uint64_t first = atomic.first_value;
        const auto on_failure = static_cast<rl::memory_order>(site->failure_order);
        const uint64_t change = peek(&desired, size) ^ first;
        found = peek(expected, size) ^ first;
        is_equal = site->operation == OPERATION_WEAK_CAS
                       ? atomic.cell.compare_exchange(rl::bool_t<true>(), found, change,
                                                      order_of(site), on_failure, place_of(site))
                       : atomic.cell.compare_exchange(rl::bool_t<false>(), found, change,
                                                      order_of(site), on_failure, place_of(site));
        found ^= first;
    }
    if (is_equal)
        poke(object, size, desired);
    else
        memcpy(expected, &found, size);
    return is_equal;
}

bool checker_is_removed(const site_t *fence)
{
    return order_of(fence) == rl::mo_relaxed;
}

void checker_fence(const site_t *site)
{
    if (!execution || checker_is_removed(site))
        return;
    if (site->operation == OPERATION_FENCE) {
        rl::atomic_thread_fence(order_of(site), place_of(site));
    } else if (site->operation == OPERATION_SIGNAL_FENCE) {
        pair_with_fences_of(rl::thread_index(), site);
    } else {
        for (unsigned thread = 0; thread < CHECKER_THREADS; thread++)
            if (thread != rl::thread_index() && explored->threads[thread])
                pair_with_fences_of(thread, site);
    }
}

void checker_access(const void *address, size_t size, bool is_write)
{
    if (!execution || size == 0 ||
        (address >= __builtin_frame_address(0) &&
         address < execution->stack_tops[rl::thread_index()]))
        return;
    rl::thread_info_base &thread = *rl::ctx().threadx_;
    const auto start = reinterpret_cast<uintptr_t>(address);
    for (uintptr_t at = start - start % sizeof(uint64_t); at < start + size;
         at += sizeof(uint64_t)) {
        word_t &word = word_at(at);
        word.is_written |= is_write;
        RL_ASSERT_IMPL(is_write ? word.accesses->store(thread) : word.accesses->load(thread),
                       rl::test_result_data_race, is_write ? "a plain write" : "a plain read", $);
    }
}

void *checker_thread_pointer(void)
{
    static char identities[CHECKER_THREADS];
    return &identities[execution ? rl::thread_index() : 0];
}

void checker_futex_wait(const site_t *site, const uint32_t *word, uint32_t expected)
{
    rl::ctx().sched();
    if (*word == expected)
        atomic_at(word, sizeof *word).cell.wait(rl::ctx(), false, false, place_of(site));
}

void checker_futex_wake_all(const site_t *site, const uint32_t *word)
{
    if (execution)
        atomic_at(word, sizeof *word).cell.wake(rl::ctx(), CHECKER_THREADS, place_of(site));
}

int checker_yield(void)
{
    rl::yield(1, $);
    return 0;
}

int checker_lock(void)
{
    execution->mutex.lock($);
    return 0;
}

int checker_try_lock(void)
{
    return execution->mutex.try_lock($) ? 0 : EBUSY;
}

int checker_unlock(void)
{
    execution->mutex.unlock($);
    return 0;
}

void checker_fail(const char *file, int line, const char *condition)
{
    if (execution)
        rl::ctx().fail_test(condition, rl::test_result_user_assert_failed,
                            {"", file, static_cast<unsigned>(line)});
    fprintf(stderr, "%s:%d: failed during set-up: %s\n", file, line, condition);
    abort();
}

verdict_t checker_explore(const scenario_t *scenario, search_t search)
{
    explored = scenario;
    asked = search;
    outcome = {};
    std::ostream nowhere(nullptr);
    rl::test_params params;
    params.output_stream = &nowhere;
    params.progress_stream = &nowhere;
    params.search_type = asked.random_executions ? rl::sched_random : rl::sched_bound;
    params.iteration_count = asked.random_executions;
    params.context_bound = explored->preemptions;
    if (!rl::simulate<execution_t>(params))
        outcome.failure = rl::test_result_str(params.test_result);
    outcome.executions = params.stop_iteration;
    if (outcome.failure && !asked.weakened) {
        params.output_stream = &std::cout;
        rl::simulate<execution_t>(params);
    }
    undo_writes();
    execution = nullptr;
    return outcome;
}
