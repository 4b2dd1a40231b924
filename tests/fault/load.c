/* Cases with too much of something: bytes, messages or ranks. */
#include "tests/fault/cases.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    DATA_TAG,
    LAST_TAG,
};

static const size_t default_unexpected_limit = 64 * MIB;

void send_huge_message(uint64_t size)
{
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ENSURE(data != MAP_FAILED);
    madvise(data, size, MADV_HUGEPAGE);
    if (carrier_rank() == 0) {
        payload_fill(data, size, 1);
        carrier_send(1, DATA_TAG, data, size);
    } else {
        ENSURE(carrier_receive(0, DATA_TAG, data, size) == size);
        ENSURE(payload_matches(data, size, 1));
    }
    munmap(data, size);
}

/* The factor leaves room for the allocator, which under a sanitizer needs a lot. */
static void ensure_bounded_growth(size_t memory_before)
{
    ENSURE(memory_in_use("RssAnon") < memory_before + 3 * default_unexpected_limit);
}

static void send_flood(size_t size)
{
    const size_t memory = memory_in_use("RssAnon");
    void *data = new_payload(size, 0);
    for (uint64_t sent = 0; !shared_state()->is_over; shared_state()->steps[1] = ++sent) {
        payload_fill(data, size, sent);
        carrier_send(0, DATA_TAG, data, size);
    }
    ensure_bounded_growth(memory);
    carrier_send(0, DATA_TAG, data, 0);
    free(data);
}

static void receive_flood(size_t size)
{
    const size_t memory = memory_in_use("RssAnon");
    receive_payload(2, LAST_TAG, MIB, 0);
    ensure_bounded_growth(memory);
    void *data = new_payload(size, 0);
    uint64_t received = 0;
    while (carrier_receive(1, DATA_TAG, data, size) > 0)
        ENSURE(payload_matches(data, size, received++));
    ENSURE(received == shared_state()->steps[1]);
    free(data);
}

/* The receiver and the sender's private copies may each hold up to the limit. */
static void await_end_of_flood(size_t size)
{
    const size_t least_cost = size + 64;
    await_step(1, default_unexpected_limit / 2 / (size + KIB));
    for (uint64_t sent = 0; sent != shared_state()->steps[1]; nap(200 * NW_MILLISECOND)) {
        sent = shared_state()->steps[1];
        ENSURE(sent * least_cost < 3 * default_unexpected_limit);
    }
    shared_state()->is_over = true;
    send_payload(0, LAST_TAG, MIB, 0);
}

/* Rank 0 waits for rank 2, which speaks only once rank 1 can send no more. */
void flood(uint64_t size)
{
    static void (*const roles[])(size_t size) = {receive_flood, send_flood, await_end_of_flood};
    roles[carrier_rank()](size);
}

static void send_numbered(int to, size_t count)
{
    char data[KIB];
    for (uint64_t i = 0; i < count; i++) {
        payload_fill(data, KIB, i);
        carrier_send(to, DATA_TAG, data, KIB);
    }
}

static void receive_numbered(int from, size_t count)
{
    for (uint64_t i = 0; i < count; i++)
        receive_payload(from, DATA_TAG, KIB, i);
}

/* Nothing is received before all has been sent: first in a barrier, then from both sides at once,
 * and last while rank 2 stays away. */
void overflow(uint64_t size)
{
    const int rank = carrier_rank();
    const size_t count = size / KIB;
    if (rank == 1)
        send_numbered(0, count);
    carrier_barrier();
    if (rank == 0)
        receive_numbered(1, count);
    if (rank < 2) {
        send_numbered(1 - rank, count);
        receive_numbered(1 - rank, count);
    }
    carrier_barrier();
    if (rank == 0) {
        receive_payload(1, LAST_TAG, 8, 0);
        receive_numbered(1, count);
    } else if (rank == 1) {
        send_numbered(0, count);
        send_payload(0, LAST_TAG, 8, 0);
        shared_state()->steps[1] = 1;
    } else {
        await_step(1, 1);
    }
}

/* Rank 0 takes a little of a flood, too little to lift the throttle, and then wants its end. */
void resume_flood(uint64_t size)
{
    enum {
        TAKEN = 2000
    };
    if (carrier_rank() == 1) {
        send_numbered(0, size / KIB);
        send_payload(0, LAST_TAG, 8, 0);
        return;
    }
    nap(2 * NW_SECOND);
    receive_numbered(1, TAKEN);
    receive_payload(1, LAST_TAG, 8, 0);
    for (uint64_t i = TAKEN; i < size / KIB; i++)
        receive_payload(1, DATA_TAG, KIB, i);
}

/* Rank 2 waits outside the library for what rank 0 does once the flood is over. */
void flood_beside_waiting(uint64_t size)
{
    if (carrier_rank() == 0) {
        ENSURE(carrier_receive(CARRIER_ANY_SOURCE, LAST_TAG, NULL, 0) == 0);
        shared_state()->steps[0] = 1;
        receive_numbered(1, size / KIB);
    } else if (carrier_rank() == 1) {
        send_numbered(0, size / KIB);
        carrier_send(0, LAST_TAG, NULL, 0);
    } else {
        await_step(0, 1);
    }
}

/* Rank 0 is past its limit, and stays away until rank 2 has sent it a few messages. */
void trickle_beside_flood(uint64_t size)
{
    enum {
        FEW = 3
    };
    if (carrier_rank() == 0) {
        await_step(2, 1);
        receive_numbered(1, size / KIB);
        receive_numbered(2, FEW);
    } else if (carrier_rank() == 1) {
        send_numbered(0, size / KIB);
    } else {
        for (uint64_t i = 0; i < FEW; i++) {
            nap(NW_SECOND / 2);
            send_payload(0, DATA_TAG, KIB, i);
        }
        shared_state()->steps[2] = 1;
    }
}

/* Rank 0 waits for rank 2, which computes for longer than nearwire is patient with any other. */
void flood_beside_computing(uint64_t size)
{
    const size_t memory = memory_in_use("VmHWM");
    if (carrier_rank() == 0) {
        receive_payload(2, LAST_TAG, 8, 0);
        receive_numbered(1, size / KIB);
    } else if (carrier_rank() == 1) {
        send_numbered(0, size / KIB);
    } else {
        nap(3 * NW_SECOND);
        send_payload(0, LAST_TAG, 8, 0);
    }
    ENSURE(memory_in_use("VmHWM") < memory + 2 * default_unexpected_limit);
}

static void start_pieces(int to, const char *data, size_t size, size_t count)
{
    for (size_t i = 0; i < count; i++)
        carrier_start_send(to, DATA_TAG, data + i * size, size);
    carrier_start_send(to, LAST_TAG, data, 0);
}

static void receive_pieces(int from, size_t size, size_t count)
{
    char *data = calloc(count, size);
    ENSURE(data && carrier_receive(from, LAST_TAG, data, 0) == 0);
    for (size_t i = 0; i < count; i++)
        ENSURE(carrier_receive(from, DATA_TAG, data + i * size, size) == size);
    ENSURE(payload_matches(data, count * size, (uint64_t)from));
    free(data);
}

/* Ranks 0 and 1 fill their queues to rank 2, which stays away, and then those to each other. Each
 * then needs the other's last message first. */
void fill_every_queue(uint64_t size)
{
    const size_t count = size < 2 * KIB ? 8000 : 16 * MIB / size;
    const int rank = carrier_rank();
    if (rank == 2) {
        await_step(0, 1);
        await_step(1, 1);
        receive_pieces(1, size, count);
        receive_pieces(0, size, count);
        return;
    }
    char *data = new_payload(count * size, (uint64_t)rank);
    start_pieces(2, data, size, count);
    start_pieces(1 - rank, data, size, count);
    receive_pieces(1 - rank, size, count);
    shared_state()->steps[rank] = 1;
    carrier_finish_all();
    free(data);
}

static size_t shared_bytes_mapped(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    ENSURE(maps);
    size_t total = 0;
    for (char line[1024]; fgets(line, sizeof line, maps);) {
        char *dash = NULL;
        const size_t start = strtoul(line, &dash, 16);
        if (strstr(line, " rw-s ") && strstr(line, "/dev/shm/nearwire-"))
            total += strtoul(dash + 1, NULL, 16) - start;
    }
    fclose(maps);
    return total;
}

void exchange_all_to_all(uint64_t size)
{
    const size_t rank = (size_t)carrier_rank();
    const size_t ranks = (size_t)carrier_size();
    char *data = new_payload(ranks * size, 0);
    for (size_t to = 0; to < ranks; to++) {
        payload_fill(data + to * size, size, rank * ranks + to);
        carrier_start_send((int)to, DATA_TAG, data + to * size, size);
    }
    for (size_t from = 0; from < ranks; from++)
        receive_payload((int)from, DATA_TAG, size, from * ranks + rank);
    carrier_finish_all();
    free(data);
    carrier_barrier();
    if (rank == 0)
        printf("%zu bytes are shared\n", shared_bytes_mapped());
}

static uint64_t cpu_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * NW_SECOND + (uint64_t)used.tv_nsec;
}

/* A rank that spins while its peer needs the CPU burns a time slice, of milliseconds, in each
 * round. Unlike the time on the clock, that does not depend on what else the machine is doing. */
void pass_through_crowd(uint64_t rounds)
{
    const int rank = carrier_rank();
    const int size = carrier_size();
    carrier_barrier();
    const uint64_t start = cpu_time();
    for (uint64_t round = 0; round < rounds; round++) {
        send_payload((rank + 1) % size, DATA_TAG, KIB, round);
        receive_payload((rank + size - 1) % size, DATA_TAG, KIB, round);
        carrier_barrier();
    }
    ENSURE(cpu_time() - start < rounds * NW_MILLISECOND);

    cpu_set_t cpus;
    ENSURE(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus))
            printf("may run on CPU %zu\n", cpu);
}
