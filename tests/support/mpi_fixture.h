/* What the MPI programs made of cases share. */
#ifndef NW_TESTS_MPI_FIXTURE_H
#define NW_TESTS_MPI_FIXTURE_H

#include "tests/support/cases.h"

#include <mpi.h>

#include <stdlib.h>
#include <string.h>

#define OK(call) CHECK_EQ(call, MPI_SUCCESS)
#define FAILS(call, class) CHECK_EQ(class_of(call), class)

enum {
    TAG = 5,
    OTHER_TAG = 6,
    LARGE = 100003,
};

/* The case's own communicator, which returns its errors and must be left with no message waiting.
 * Its first rank is the sender and its last the receiver: a rank that is alone is both. */
extern MPI_Comm comm;
extern int me;
extern int ranks;
extern int peer;
extern bool is_sender;
extern bool is_receiver;

/* From nothing to LARGE: one size for each way in which a message is likely to travel. */
#define KIND_COUNT 6
extern const int kinds[KIND_COUNT];

/* The whole of main. */
int run_mpi_cases(int argc, char **argv, int thread_level);

void meet(void);
int class_of(int error);
bool is_waiting(MPI_Comm on, int source, int tag);
bool is_pending(MPI_Request *request);
bool was_cancelled(const MPI_Status *status);
void check_status(const MPI_Status *status, int source, int tag, int bytes);

/* The bytes of a message follow from its tag and size. */
void *new_message(int tag, int size);

/* Checks a buffer of `capacity` bytes that was blank before it got that message, and frees it. */
void check_message(void *buffer, int capacity, int tag, int size);

void send_now(MPI_Comm on, int dest, int tag, int size);
void receive_now(MPI_Comm on, int source, int tag, int size);

#endif
