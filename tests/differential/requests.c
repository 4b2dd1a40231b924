#include "tests/differential/requests.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_OPERATIONS = 2 * MAX_BURST, /* of a step: a rank may send to itself */
    MAX_DUE = MAX_STEPS * MAX_OPERATIONS,
};

/* The requests that are due and not yet complete. */
typedef struct batch {
    int count;
    operation_t *operations[MAX_DUE];
    MPI_Request requests[MAX_DUE];
    MPI_Status statuses[MAX_DUE];
    int indices[MAX_DUE];
} batch_t;

static operation_t operations[MAX_STEPS][MAX_OPERATIONS];
static int operation_counts[MAX_STEPS];

operation_t *new_operation(const step_t *step)
{
    const int item = operation_counts[step->number]++;
    operation_t *operation = &operations[step->number][item];
    *operation = (operation_t){.step = step, .item = item, .request = MPI_REQUEST_NULL};
    return operation;
}

int operations_of(const step_t *step, operation_t **first)
{
    *first = operations[step->number];
    return operation_counts[step->number];
}

/* After an error, the standard leaves the buffer and the count open. */
void finish_operation(operation_t *operation, int error, const MPI_Status *status)
{
    const step_t *step = operation->step;
    const bool failed = error != MPI_SUCCESS;
    record_error(step, error);
    if (operation->in.memory)
        record_data(step, operation->item,
                    failed || operation->is_undefined ? digest_margins(&operation->in)
                                                      : digest_buffer(&operation->in));
    if (operation->has_status && !failed)
        record_status(step, operation->item, status);
    if (!operation->is_persistent)
        free_buffer(&operation->out);
    operation->is_complete = true;
}

void free_operations(step_t *step)
{
    for (int i = 0; i < operation_counts[step->number]; i++) {
        operation_t *operation = &operations[step->number][i];
        if (operation->request != MPI_REQUEST_NULL)
            OK(MPI_Request_free(&operation->request));
        free_buffer(&operation->in);
        free_buffer(&operation->out);
    }
    operation_counts[step->number] = 0;
}

void give_way(void)
{
    sched_yield();
}

static void finish_one(batch_t *batch, int index, int error, const MPI_Status *status)
{
    batch->operations[index]->request = batch->requests[index];
    finish_operation(batch->operations[index], error, status);
}

/* After a call that fills an array of statuses. Without `indices`, status i is for request i. */
static void finish_many(batch_t *batch, int result, int count, const int *indices)
{
    int class;
    OK(MPI_Error_class(result, &class));
    if (class != MPI_ERR_IN_STATUS)
        OK(result);
    for (int i = 0; i < count; i++) {
        const int error = result == MPI_SUCCESS ? MPI_SUCCESS : batch->statuses[i].MPI_ERROR;
        if (error != MPI_ERR_PENDING)
            finish_one(batch, indices ? indices[i] : i, error, &batch->statuses[i]);
    }
}

/* Each way makes one attempt, which may complete any number of the requests. */

static void by_wait(batch_t *batch)
{
    const int last = batch->count - 1;
    finish_one(batch, last, MPI_Wait(&batch->requests[last], batch->statuses), batch->statuses);
}

static void by_waitany(batch_t *batch)
{
    int index;
    const int error = MPI_Waitany(batch->count, batch->requests, &index, batch->statuses);
    finish_one(batch, index, error, batch->statuses);
}

static void by_waitall(batch_t *batch)
{
    const int result = MPI_Waitall(batch->count, batch->requests, batch->statuses);
    finish_many(batch, result, batch->count, NULL);
}

static void by_waitsome(batch_t *batch)
{
    int count;
    const int result =
        MPI_Waitsome(batch->count, batch->requests, &count, batch->indices, batch->statuses);
    finish_many(batch, result, count, batch->indices);
}

static void by_test(batch_t *batch)
{
    int done;
    const int error = MPI_Test(batch->requests, &done, batch->statuses);
    if (done)
        finish_one(batch, 0, error, batch->statuses);
}

static void by_testany(batch_t *batch)
{
    int index, done;
    const int error = MPI_Testany(batch->count, batch->requests, &index, &done, batch->statuses);
    if (done)
        finish_one(batch, index, error, batch->statuses);
}

static void by_testall(batch_t *batch)
{
    int done;
    const int result = MPI_Testall(batch->count, batch->requests, &done, batch->statuses);
    if (done || result != MPI_SUCCESS)
        finish_many(batch, result, batch->count, NULL);
}

static void by_testsome(batch_t *batch)
{
    int count;
    const int result =
        MPI_Testsome(batch->count, batch->requests, &count, batch->indices, batch->statuses);
    finish_many(batch, result, count, batch->indices);
}

static void by_get_status(batch_t *batch)
{
    int done = false;
    const int error =
        MPI_Request_get_status(batch->requests[batch->count - 1], &done, MPI_STATUS_IGNORE);
    if (done || error != MPI_SUCCESS)
        by_wait(batch);
}

static void *wait_in_thread(void *batch)
{
    by_waitsome(batch);
    return NULL;
}

static void by_another_thread(batch_t *batch)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, wait_in_thread, batch) != 0)
        abort();
    pthread_join(thread, NULL);
}

typedef struct way {
    const char *name;
    void (*attempt)(batch_t *batch);
} way_t;

/* With threads, Open MPI's MPI_Waitall may hang when a request fails. */
static bool is_unfit_for_waitall(int thread, int tick)
{
    for (const step_t *step = plan.steps; step < plan.steps + plan.step_count; step++)
        if (step->thread == thread && step->ticks[DUE] == tick && step->kind == &message_kind &&
            step->message.truncated)
            return plan.thread_multiple;
    return false;
}

static const way_t *way_at(int thread, int tick)
{
    static const way_t ways[] = {
        {"MPI_Wait", by_wait},
        {"MPI_Waitany", by_waitany},
        {"MPI_Waitall", by_waitall},
        {"MPI_Waitsome", by_waitsome},
        {"MPI_Test", by_test},
        {"MPI_Testany", by_testany},
        {"MPI_Testall", by_testall},
        {"MPI_Testsome", by_testsome},
        {"MPI_Request_get_status", by_get_status},
        {"MPI_Waitsome in a new thread", by_another_thread},
    };
    uint64_t dice = dice_for(~plan.seed, tick * MAX_THREADS + thread);
    const way_t *way = &ways[draw(&dice, COUNT_OF(ways) - !plan.thread_multiple)];
    return way->attempt == by_waitall && is_unfit_for_waitall(thread, tick) ? way + 1 : way;
}

static void collect_due(batch_t *batch, int thread, int tick)
{
    batch->count = 0;
    for (const step_t *step = plan.steps; step < plan.steps + plan.step_count; step++) {
        if (step->thread != thread || step->ticks[DUE] != tick)
            continue;
        for (int i = 0; i < operation_counts[step->number]; i++) {
            operation_t *operation = &operations[step->number][i];
            if (!operation->is_complete) {
                batch->operations[batch->count] = operation;
                batch->requests[batch->count++] = operation->request;
            }
        }
    }
}

void complete_requests(int thread, int tick)
{
    static batch_t batches[MAX_THREADS];
    batch_t *batch = &batches[thread];
    const way_t *way = way_at(thread, tick);
    for (collect_due(batch, thread, tick); batch->count > 0;) {
        const int before = batch->count;
        way->attempt(batch);
        collect_due(batch, thread, tick);
        if (batch->count == before)
            give_way();
    }
}

void describe_completion(const step_t *step)
{
    printf("    tick %d: requests are completed by %s\n", step->ticks[DUE],
           way_at(step->thread, step->ticks[DUE])->name);
}
