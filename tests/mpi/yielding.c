/* A rank that polls may be at work, so it must not give its CPU away at every turn. */
#include "tests/support/mpi_fixture.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    POLLS = 20000
};

static _Thread_local int yields;
static atomic_bool is_over;

/* Replaces the C library's. */
__attribute__((visibility("default"))) int sched_yield(void)
{
    yields++;
    return (int)syscall(SYS_sched_yield);
}

/* As the idle workers of a task runtime do. */
static void *keep_yielding(void *unused)
{
    while (!is_over)
        sched_yield();
    return unused;
}

static pthread_t start_worker_on_this_cpu(void)
{
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    CHECK_EQ(sched_setaffinity(0, sizeof here, &here), 0);
    pthread_t worker;
    CHECK_EQ(pthread_create(&worker, NULL, keep_yielding, NULL), 0);
    return worker;
}

TEST_CASE(most_polls_keep_the_cpu, PAIRS)
{
    const char *setting = getenv("OMPI_MCA_mpi_yield_when_idle");
    const bool host_yields = setting && strcmp(setting, "1") == 0;
    MPI_Request request;
    OK(MPI_Irecv(NULL, 0, MPI_BYTE, peer, TAG, comm, &request));
    const pthread_t worker = start_worker_on_this_cpu();
    yields = 0;
    for (int poll = 0; poll < POLLS; poll++)
        OK(MPI_Testany(1, &request, &(int){0}, &(int){0}, MPI_STATUS_IGNORE));
    is_over = true;
    CHECK(yields < (host_yields ? POLLS / 3 : POLLS / 10));
    CHECK(yields > POLLS / 100 || !host_yields);
    CHECK_EQ(pthread_join(worker, NULL), 0);
    meet();
    send_now(comm, peer, TAG, 0);
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_FUNNELED);
}
