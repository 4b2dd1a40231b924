/* A liveness word: tells other processes, with one load, whether this one has died or finalized.
 *
 * It is a robust futex: a lock that the kernel marks when its holder ends, however that happens.
 * Unlike a pid it means the same in every PID namespace, a forked child does not inherit it, and a
 * stopped process keeps it. An idle thread holds it, since the program's threads may end first. */
#ifndef NW_BASE_LIFE_H
#define NW_BASE_LIFE_H

#include <nearwire/result.h>

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>

typedef enum nw_peer_state {
    NW_PEER_ALIVE,
    NW_PEER_FINALIZED,
    NW_PEER_DEAD,
} nw_peer_state_t;

/* In shared memory. */
typedef struct nw_life {
    _Atomic(uint32_t) holder;
} nw_life_t;

typedef struct nw_life_holder {
    nw_life_t *life;
    pthread_t thread;
    sem_t is_holding;
    sem_t may_end;
} nw_life_holder_t;

nw_result_t nw_life_begin(nw_life_holder_t *holder, nw_life_t *life);
void nw_life_end(nw_life_holder_t *holder);

static inline nw_peer_state_t nw_life_state(const nw_life_t *life)
{
    /* Pairs with the release in nw_life_end: all that a process did before it left is visible. */
    const uint32_t holder = atomic_load_explicit(&life->holder, memory_order_acquire);
    if (holder & FUTEX_OWNER_DIED)
        return NW_PEER_DEAD;
    return holder == 0 ? NW_PEER_FINALIZED : NW_PEER_ALIVE;
}

#endif
