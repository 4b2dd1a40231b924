/* Test programs whose cases all ranks of one job run in turn, under any launcher. This part knows
 * neither nearwire, MPI nor Check.
 *
 *   PROGRAM [--scale N] [--time-limit SECONDS] [--list] [CASE... | ^CASE...]
 *
 * With no name, all cases run; ^ leaves one out. --scale divides counts and large sizes by N, for
 * slow machines. The time limit is for each case. */
#ifndef NW_TESTS_CASES_H
#define NW_TESTS_CASES_H

#include "base/compiler.h"
#include "tests/support/pattern.h"

/* Which ranks run a case together. Cases run in this order. */
typedef enum grouping {
    ALONE,
    /* Rank i and rank i + size / 2, so that pairs span two nodes. An odd last rank has none. */
    PAIRS,
    EVERYONE,
    /* Pairs, of which a member may leave the job: there can be only one such case. */
    PARTING_PAIRS,
    GROUPING_COUNT,
} grouping_t;

typedef struct test_case {
    const char *name;
    grouping_t grouping;
    void (*run)(void);
} test_case_t;

#define TEST_CASE(name, grouping)                                  \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        register_case((test_case_t){#name, grouping, name});       \
    }                                                              \
    static void name(void)
void register_case(test_case_t test);

/* The ranks of the job that run a case with this one: `first`, `first + step` and so on. */
typedef struct rank_range {
    int first;
    int step;
    int size; /* 0 if this rank has no part in the case */
} rank_range_t;

/* Sets up for the group, runs the case, and tears down. All ranks call it. */
typedef void fixture_fn(const test_case_t *test, rank_range_t group);

/* Exits after --list or a mistake. */
void read_case_arguments(int argc, char **argv);

/* Rank 0 ends with the line "N cases passed, M skipped". Only a job of one skips any. */
void run_cases(int rank, int size, fixture_fn *fixture);

/* `amount` divided by the scale, but not below `least`. */
size_t scaled(size_t amount, size_t least);

/* True for one call in as many as the scale, in the same way on each rank of a case. */
bool is_sampled(void);

/* Sleeps for long enough that a peer's wait does too, and without driving communication. */
void stay_away(void);

/* Runs `body` on that many new threads, numbered from 0, and waits for them. */
void run_threads(int count, void (*body)(int thread));

/* What a failure reports beside its place: this thread's note, and the library's last error. */
void note_case(const char *format, ...) NW_PRINTF(1);
extern const char *(*last_error_of_library)(void);

/* A failure ends this rank with status 1. */
#define CHECK(condition) ((condition) ? (void)0 : fail_case(__FILE__, __LINE__, "%s", #condition))
#define CHECK_EQ(found, expected) \
    check_equal((int64_t)(found), (int64_t)(expected), #found, __FILE__, __LINE__)
_Noreturn void fail_case(const char *file, int line, const char *format, ...) NW_PRINTF(3);

static inline void check_equal(int64_t found, int64_t expected, const char *text, const char *file,
                               int line)
{
    if (found != expected)
        fail_case(file, line, "%s is %lld, not %lld", text, (long long)found, (long long)expected);
}

#endif
