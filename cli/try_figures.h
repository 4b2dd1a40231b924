/* The figures of `nearwire try`, and what follows from them. Nothing here runs or prints. */
#ifndef NW_CLI_TRY_FIGURES_H
#define NW_CLI_TRY_FIGURES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    RUNS_MAX = 1000,
    CALLS_MAX = 512,
    CALL_NAME_MAX = 40,
};

typedef enum side {
    WITHOUT,
    WITH,
    SIDE_COUNT,
} side_t;

/* A time in MPI is the mean over a job's ranks, summed over the command's jobs. */
typedef struct call_cost {
    uint64_t count;
    uint64_t sized_count; /* of those that `bytes` is the sum for */
    uint64_t bytes;
    double seconds;
    unsigned servers; /* NW_BY_ bits */
} call_cost_t;

typedef struct call {
    char name[CALL_NAME_MAX];
    call_cost_t sides[SIDE_COUNT];
} call_t;

typedef struct profile {
    int status;
    double wall_seconds;
    size_t ranks; /* that left a profile */
    size_t missing_ranks;
    double mpi_seconds;
    double busiest_mpi_seconds; /* of the rank that spent least in MPI */
    unsigned servers;
} profile_t;

/* Starts as zeros, but for the command. */
typedef struct trial {
    char *const *command;
    size_t runs; /* timed pairs that succeeded */
    double seconds[SIDE_COUNT][RUNS_MAX];
    int statuses[SIDE_COUNT]; /* of the last timed pair */
    int signal;               /* that interrupted it, or 0 */
    profile_t profiles[SIDE_COUNT];
    size_t call_count;
    call_t calls[CALLS_MAX]; /* the longest on either side first */
} trial_t;

typedef enum verdict {
    VERDICT_FAILED,
    VERDICT_UNCLEAR, /* one run, or too much noise */
    VERDICT_UNCHANGED,
    VERDICT_FASTER,
    VERDICT_SLOWER,
} verdict_t;

typedef struct spread {
    double mean; /* geometric */
    double least;
    double most;
} spread_t;

/* A figure that cannot be had is NAN. */
typedef struct findings {
    verdict_t verdict;
    spread_t walls[SIDE_COUNT];
    spread_t speedup; /* with its 95 % confidence interval */
    double mpi_shares[SIDE_COUNT];
    double speedup_limit; /* of an MPI that takes no time */
    const call_t *cause;  /* the call that gained or lost most, as the verdict says, or NULL */
} findings_t;

/* Takes the text that each rank of a profiled run left. One that is not whole counts as missing. */
void add_profiles(trial_t *trial, side_t side, const char *const *texts, size_t count);

findings_t judge(const trial_t *trial);

/* In bytes, or NAN. */
double mean_size(const call_t *call);

/* "nearwire", "host", "both" or NULL. */
const char *name_of_servers(unsigned servers);

#endif
