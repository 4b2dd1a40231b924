/* What an MPI costs besides time. Each row gives one sample, without a floor. */
#include "bench/common/clock.h"
#include "bench/mpi/rows/sampler.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double no_floors[2];

static void block_in_recv(void)
{
    MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void block_in_wait(void)
{
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Counts all of the process's threads. */
static double cpu_percent_during(void (*block)(void))
{
    const double start = clock_now_ns();
    const double cpu_start = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
    block();
    const double cpu = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_start;
    return 100 * cpu / (clock_now_ns() - start);
}

static void send_late(int delay_ms)
{
    const struct timespec delay = {delay_ms / 1000, delay_ms % 1000 * 1000000L};
    nanosleep(&delay, NULL);
    MPI_Ssend(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

static void measure_waiting(const session_t *session, const row_t *row, void (*block)(void))
{
    session_rest(session);
    if (session->rank == 0)
        print_sample(session, row, cpu_percent_during(block), "%", no_floors);
    else if (session->rank == 1)
        send_late(session->wait_ms);
    session_rest(session);
}

void row_cpu_in_recv(session_t *session, const row_t *row)
{
    measure_waiting(session, row, block_in_recv);
}

void row_cpu_in_wait(session_t *session, const row_t *row)
{
    measure_waiting(session, row, block_in_wait);
}

/* Makes an MPI that connects on demand attach to every other rank's memory. */
static void exchange_with_all(const session_t *session, int size)
{
    const int ranks = session->ranks;
    void *const out = memset(allocate((size_t)size), 0, (size_t)size);
    void *const in = allocate((size_t)size);
    for (int distance = 1; distance < ranks; distance++) {
        const int to = (session->rank + distance) % ranks;
        const int from = (session->rank + ranks - distance) % ranks;
        MPI_Sendrecv(out, size, MPI_BYTE, to, 0, in, size, MPI_BYTE, from, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
    free(in);
    free(out);
}

/* A line of /proc/self/maps begins "START-END rw-s". The launcher's own tables do not count. */
static size_t shared_bytes_in(const char *line)
{
    char *rest = NULL;
    const size_t start = strtoul(line, &rest, 16);
    const size_t end = strtoul(rest + 1, &rest, 16);
    const bool shared = strncmp(rest, " rw-s", strlen(" rw-s")) == 0;
    const bool foreign = strstr(rest, SIDE_CHANNEL_PREFIX) || strstr(rest, "pmix");
    return shared && !foreign ? end - start : 0;
}

static size_t shared_bytes_mapped(void)
{
    FILE *const maps = fopen("/proc/self/maps", "re");
    if (!maps)
        abort_job("/proc/self/maps", strerror(errno));
    size_t total = 0;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;)
        total += shared_bytes_in(line);
    free(line);
    fclose(maps);
    return total;
}

void row_shared_memory(session_t *session, const row_t *row)
{
    exchange_with_all(session, row->size);
    print_sample(session, row, (double)shared_bytes_mapped() / session->ranks, "B", no_floors);
}
