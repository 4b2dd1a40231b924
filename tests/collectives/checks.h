/* One collective each, checked against a plain reference. All members call them alike. */
#ifndef NW_TESTS_COLLECTIVES_CHECKS_H
#define NW_TESTS_COLLECTIVES_CHECKS_H

#include "tests/conformance/fixture.h"

/* As a root: nw_allreduce. */
#define TO_ALL (-1)

typedef struct trial {
    nw_comm_t *on;
    size_t size; /* in bytes; a sum rounds it up to whole elements */
    int root;
    bool is_in_place;
    uint64_t seed;
} trial_t;

void check_bcast(trial_t trial);
void check_sum(trial_t trial);
void check_allgather(trial_t trial);
void check_alltoall(trial_t trial);

/* A barrier and all of the above. The seed picks the root, and whether to work in place. */
void check_each(nw_comm_t *on, size_t size, uint64_t seed);

/* More communicators than a process has slots, each of which has asked for one. */
enum {
    HOARD_SIZE = 230
};
void ask_for_slots(nw_comm_t *on);
void take_every_slot(nw_comm_t *hoard[HOARD_SIZE]);
void free_hoard(nw_comm_t *hoard[HOARD_SIZE]);

#endif
