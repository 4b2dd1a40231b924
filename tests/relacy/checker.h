/* Runs the product's C code, unchanged, under the Relacy model checker.
 *
 * redirect.h turns each atomic operation, fence and system call into a call declared here, and the
 * compiler's ThreadSanitizer hooks report each plain access. So the layouts are the real ones: the
 * checker finds its own record of a variable by the address. After each execution it undoes all
 * writes, so a scenario is set up only once. */
#ifndef NW_TESTS_RELACY_CHECKER_H
#define NW_TESTS_RELACY_CHECKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    CHECKER_THREADS = 3
};

typedef struct scenario {
    const char *name;
    void (*set_up)(void);
    void (*threads[CHECKER_THREADS])(void);
    unsigned preemptions; /* every execution with up to this many is tried */
} scenario_t;

typedef enum operation {
    OPERATION_LOAD,
    OPERATION_STORE,
    OPERATION_EXCHANGE,
    OPERATION_ADD,
    OPERATION_OR,
    OPERATION_STRONG_CAS,
    OPERATION_WEAK_CAS,
    OPERATION_FENCE,
    OPERATION_SIGNAL_FENCE,
    OPERATION_MEMBARRIER,
} operation_t;

/* One operation in the source. */
typedef struct site {
    const char *file;
    int line;
    operation_t operation;
    int order;
    int failure_order;
} site_t;

/* A header's operations have a site in each source that uses them. */
static inline bool is_same_site(const site_t *a, const site_t *b)
{
    return a->line == b->line && a->operation == b->operation && strcmp(a->file, b->file) == 0;
}

typedef struct search {
    uint64_t random_executions; /* 0 for all executions within the scenario's preemptions */
    const site_t *weakened;     /* NULL, or an operation that gets `weaker_order` */
    int weaker_order;
} search_t;

typedef struct verdict {
    const char *failure; /* NULL, or such as "DATA RACE" or "DEADLOCK" */
    uint64_t executions;
    bool has_reached_weakened;
} verdict_t;

/* After the scenario's set_up. Prints the steps to a failure, unless an operation is weakened. */
verdict_t checker_explore(const scenario_t *scenario, search_t search);

/* Outside an exploration, these act on plain memory or do nothing. */
uint64_t checker_atomic(const site_t *site, const void *object, size_t size, uint64_t operand);
bool checker_compare_exchange(const site_t *site, void *object, size_t size, void *expected,
                              uint64_t desired);
void checker_fence(const site_t *site);
bool checker_is_removed(const site_t *fence);
void checker_access(const void *address, size_t size, bool is_write);
void *checker_thread_pointer(void);

/* Only in a scenario's threads. */
void checker_futex_wait(const site_t *site, const uint32_t *word, uint32_t expected);
void checker_futex_wake_all(const site_t *site, const uint32_t *word);
int checker_yield(void);
int checker_lock(void);
int checker_try_lock(void);
int checker_unlock(void);
void checker_fail(const char *file, int line, const char *condition);

#define CHECK(condition) ((condition) ? (void)0 : checker_fail(__FILE__, __LINE__, #condition))

/* Both kinds are collected by the linker, each in a section of its own. */
#define IN_SECTION(name) __attribute__((section(name), aligned(8)))
#define SCENARIO(name, preemptions, set_up, ...)         \
    static const scenario_t name IN_SECTION("scenarios") \
        __attribute__((used)) = {#name, set_up, {__VA_ARGS__}, preemptions}
#define SITE(...)                                                                         \
    __extension__({                                                                       \
        static const site_t site IN_SECTION("sites") = {__FILE__, __LINE__, __VA_ARGS__}; \
        &site;                                                                            \
    })

#endif
