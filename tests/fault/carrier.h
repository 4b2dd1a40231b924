/* The few calls that a case needs, so that one case runs on the C API (native.c) and on plain MPI
 * (../mpi/fault_scenes.c). Any failure ends the process. */
#ifndef NW_TESTS_FAULT_CARRIER_H
#define NW_TESTS_FAULT_CARRIER_H

#include <stddef.h>

enum {
    CARRIER_REQUESTS_MAX = 1 << 14,
    CARRIER_ANY_SOURCE = -1, /* as in the C API and in Open MPI */
};

void carrier_join(void);
void carrier_leave(void);
int carrier_rank(void);
int carrier_size(void);
void carrier_barrier(void);

/* Sizes past INT_MAX must be multiples of 8. A receive returns the size of its message. */
void carrier_send(int to, int tag, const void *data, size_t size);
size_t carrier_receive(int from, int tag, void *data, size_t capacity);

/* Up to CARRIER_REQUESTS_MAX may be unfinished. */
void carrier_start_send(int to, int tag, const void *data, size_t size);
void carrier_start_receive(int from, int tag, void *data, size_t capacity);
void carrier_finish_all(void);

#endif
