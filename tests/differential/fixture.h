/* Playing a plan on one rank, and the record of its outcome. */
#ifndef NW_TESTS_DIFFERENTIAL_FIXTURE_H
#define NW_TESTS_DIFFERENTIAL_FIXTURE_H

#include "tests/differential/plan.h"

#include <mpi.h>

/* For calls that cannot fail in a program of ours: an error ends the job. */
#define OK(call) require_success(call, #call)
void require_success(int error, const char *call);

/* This process's rank in MPI_COMM_WORLD. */
extern int me;

/* The communicator that each step has made, while it lasts. */
extern MPI_Comm made_comms[MAX_STEPS];

void open_fixture(void);
void close_fixture(void);

/* Plays `plan`. Rank 0 prints a line "= STEP RANK DATA STATUS ERROR" for each record. */
void play_plan(void);

/* Writes where each thread is to stderr. Safe in a signal handler. */
void report_places(void);

/* MPI_COMM_NULL on ranks that are not in it. */
MPI_Comm comm_of(const step_t *step);

/* Has the ranks of MPI_COMM_WORLD, and no receive with MPI_ANY_TAG. One for each thread. */
MPI_Comm side_comm_of(const step_t *step);

int rank_in(MPI_Comm comm, int world_rank);
int size_of(MPI_Comm comm);

/* These add to this rank's record of a step, in which their order leaves no trace. `item` tells
 * the step's buffers or messages apart. */
void record_data(const step_t *step, int item, uint64_t digest);
void record_status(const step_t *step, int item, const MPI_Status *status);
void record_error(const step_t *step, int error);

/* Records any message of a freed communicator that shows up on a new one. */
void look_for_leftovers(void);

#endif
