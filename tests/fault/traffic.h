/* What ranks do in the tests of faults: checked messages, and watching each other from outside. */
#ifndef NW_TESTS_FAULT_TRAFFIC_H
#define NW_TESTS_FAULT_TRAFFIC_H

#include "base/clock.h"
#include "bench/common/payload.h"

#include <stdatomic.h>
#include <sys/types.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Prints the place and the condition, and exits with status 1. */
#define ENSURE(condition) ((condition) ? (void)0 : fail_check(__FILE__, __LINE__, #condition))
_Noreturn void fail_check(const char *file, int line, const char *condition);

/* Allocated bytes that payload_matches finds under `seed`. */
void *new_payload(size_t size, uint64_t seed);

void send_payload(int to, int tag, size_t size, uint64_t seed);
void receive_payload(int from, int tag, size_t size, uint64_t seed);

/* Sends to one rank and receives from another, in a size for each of the protocol's ways. */
void exchange_every_size(int to, int from, uint64_t round);
void exchange_round_the_ring(uint64_t rounds);

enum {
    SHARED_STATE_RANKS = 8
};

/* Shared through $SCRATCH, so that ranks can see each other without messages. It starts as zeros.
 */
typedef struct shared_state {
    _Atomic(pid_t) pids[SHARED_STATE_RANKS];
    _Atomic(uint64_t) steps[SHARED_STATE_RANKS]; /* how far each rank has come */
    _Atomic(uint64_t) time_of_death;
    atomic_bool is_over;
} shared_state_t;

shared_state_t *shared_state(void);

/* These make no progress on messages. */
void nap(uint64_t time);
void await_step(int rank, uint64_t step);
void await_state(pid_t pid, char state); /* as ps shows it */

/* A field of /proc/self/status, such as "RssAnon". */
size_t memory_in_use(const char *field);

#endif
