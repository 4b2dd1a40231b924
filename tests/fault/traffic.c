#include "tests/fault/traffic.h"

#include "base/compiler.h"
#include "tests/fault/carrier.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    EXCHANGE_TAG = 1000
};

void fail_check(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    _exit(EXIT_FAILURE);
}

void *new_payload(size_t size, uint64_t seed)
{
    void *data = malloc(size + 1);
    ENSURE(data);
    payload_fill(data, size, seed);
    return data;
}

void send_payload(int to, int tag, size_t size, uint64_t seed)
{
    void *data = new_payload(size, seed);
    carrier_send(to, tag, data, size);
    free(data);
}

void receive_payload(int from, int tag, size_t size, uint64_t seed)
{
    void *data = calloc(size + 1, 1);
    ENSURE(data && carrier_receive(from, tag, data, size) == size);
    ENSURE(payload_matches(data, size, seed));
    free(data);
}

static uint64_t seed_of(int sender, uint64_t round)
{
    return round << 10 | (uint64_t)sender;
}

void exchange_every_size(int to, int from, uint64_t round)
{
    static const size_t sizes[] = {0, 8, 41, 4 * KIB, 30 * KIB, 100 * KIB + 1, MIB + 3};
    for (size_t i = 0; i < NW_COUNT_OF(sizes); i++) {
        void *data = new_payload(sizes[i], seed_of(carrier_rank(), round));
        carrier_start_send(to, EXCHANGE_TAG, data, sizes[i]);
        receive_payload(from, EXCHANGE_TAG, sizes[i], seed_of(from, round));
        carrier_finish_all();
        free(data);
    }
}

void exchange_round_the_ring(uint64_t rounds)
{
    static uint64_t round;
    const int rank = carrier_rank();
    const int size = carrier_size();
    for (const uint64_t end = round + rounds; round < end; round++)
        exchange_every_size((rank + 1) % size, (rank + size - 1) % size, round);
}

shared_state_t *shared_state(void)
{
    static shared_state_t *mapped;
    if (mapped)
        return mapped;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/shared_state", getenv("SCRATCH"));
    const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    ENSURE(fd >= 0 && ftruncate(fd, sizeof *mapped) == 0);
    mapped = mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    ENSURE(mapped != MAP_FAILED && close(fd) == 0);
    return mapped;
}

void nap(uint64_t time)
{
    const struct timespec end = nw_clock_timespec(nw_clock_now() + time);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) != 0)
        continue;
}

void await_step(int rank, uint64_t step)
{
    while (shared_state()->steps[rank] < step)
        nap(NW_MILLISECOND);
}

/* The text stays valid until the next call. */
static const char *status_field(pid_t pid, const char *field)
{
    static char text[4096];
    snprintf(text, sizeof text, "/proc/%d/status", pid);
    const int fd = open(text, O_RDONLY | O_CLOEXEC);
    const ssize_t length = read(fd, text, sizeof text - 1);
    ENSURE(length > 0 && close(fd) == 0);
    text[length] = '\0';
    const char *line = strstr(text, field);
    ENSURE(line);
    return line + strlen(field) + strlen(":\t");
}

void await_state(pid_t pid, char state)
{
    while (*status_field(pid, "State") != state)
        nap(NW_MILLISECOND);
}

size_t memory_in_use(const char *field)
{
    return strtoul(status_field(getpid(), field), NULL, 10) * KIB;
}
