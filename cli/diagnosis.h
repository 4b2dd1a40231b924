/* Why a job is stuck: follows the wait-for graph of one job's census, and uses nothing else.
 *
 * A wait goes on if any one rank that it needs does (the OR model). So ranks are deadlocked only if
 * each is steady and blocked, and needs none but those and ranks that are finalizing. Whatever is
 * not known, such as a rank of another node, counts as able to go on. */
#ifndef NW_CLI_DIAGNOSIS_H
#define NW_CLI_DIAGNOSIS_H

#include "cli/census.h"

enum {
    PATH_LIMIT = 4096,
};

typedef enum verdict {
    VERDICT_NONE,
    VERDICT_WAITING, /* for ranks that may go on */
    VERDICT_STALLED, /* a deadlock, unless another thread of one of the ranks acts */
    VERDICT_DEADLOCK,
    VERDICTS,
} verdict_t;

/* What the path of a deadlock or a stall is made of. */
typedef enum cause {
    CAUSE_UNKNOWN,
    CAUSE_SENDS,
    CAUSE_RECEIVES,
    CAUSE_COLLECTIVES, /* that differ */
    CAUSE_FINALIZE,
    CAUSES,
} cause_t;

typedef struct diagnosis {
    verdict_t verdict;
    cause_t cause;
    nw_rank_set_t ranks;   /* those that the verdict is about */
    nw_rank_set_t awaited; /* those that they wait for: finalizing, or able to go on */
    /* Of a deadlock or a stall, each waiting for the next: a cycle, or with CAUSE_FINALIZE a rank
     * and one that is finalizing. */
    int path[PATH_LIMIT];
    size_t path_length;
} diagnosis_t;

/* A message that has come, and that a waiting receive would take but for one difference. */
typedef struct mismatch {
    const nw_pending_t *receive; /* NULL if there is none */
    const nw_pending_t *message;
    bool is_in_tag; /* or else in the communicator */
} mismatch_t;

void diagnose(const census_t *job, diagnosis_t *diagnosis);
mismatch_t find_mismatch(const rank_info_t *rank);

/* NULL if that rank is not in the census. */
const rank_info_t *find_rank(const census_t *job, int rank);

bool is_in_collective(const rank_info_t *rank);
/* Whether both are in the same call on the same communicator. */
bool are_in_same_collective(const rank_info_t *a, const rank_info_t *b);

#endif
