/* Operations that are under way, and every way of completing them. */
#ifndef NW_TESTS_DIFFERENTIAL_REQUESTS_H
#define NW_TESTS_DIFFERENTIAL_REQUESTS_H

#include "tests/differential/buffer.h"
#include "tests/differential/fixture.h"

typedef struct operation operation_t;
struct operation {
    const step_t *step;
    int item;
    MPI_Request request;
    buffer_t in, out;
    bool has_status;
    bool is_undefined; /* the standard leaves open what `in` gets */
    bool is_persistent;
    bool is_complete;
};

/* A blank operation of the step's. Its request is completed at the tick when the step is due. */
operation_t *new_operation(const step_t *step);

/* Before making a communicator or a window. Open MPI agrees on one context at a time in each
 * process, so with two under way it is a matter of timing whether it deadlocks. */
void await_idup(void);

/* Those that this rank has made for the step, in that order. Returns how many. */
int operations_of(const step_t *step, operation_t **first);

/* Records the outcome, once the request or the blocking call is complete. */
void finish_operation(operation_t *operation, int error, const MPI_Status *status);

/* Frees the step's operations. */
void free_operations(step_t *step);

/* Completes the requests of all steps that are due, together and in a way that the tick chooses. */
void complete_requests(int thread, int tick);
void describe_completion(const step_t *step);

/* Between two polls. There may be more ranks than CPUs. */
void give_way(void);

#endif
