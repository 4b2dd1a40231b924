#include "job/caretaker.h"

#include "base/clock.h"
#include "base/thread.h"
#include "job/progress.h"

static const uint64_t slow_round = 100 * NW_MILLISECOND;
static const uint64_t fast_round = 200 * NW_MICROSECOND;

static bool disconnect_ended_peers(nw_task_t *task);

static struct {
    pthread_t thread;
    nw_doorbell_t bell;
    atomic_bool is_stopping;
    atomic_bool is_hurried;
    nw_task_t departures;
} caretaker = {
    .departures = {.link = NW_LIST_INIT(caretaker.departures.link), .run = disconnect_ended_peers},
};

static bool disconnect_ended_peers(nw_task_t *task)
{
    for (int peer = 0; peer < nw_job.size; peer++) {
        nw_route_t *route = &nw_job.routes[peer];
        const nw_fate_t fate = route->fate;
        if (fate == NW_FATE_ALIVE || route->is_disconnected)
            continue;
        if (!route->endpoint->ops->disconnect(route->endpoint))
            return false;
        route->is_disconnected = true;
        nw_job.client->peer_gone(peer, fate);
    }
    nw_job_retire(task);
    return true;
}

/* A death is announced one round after it is seen. The kernel reports it from one thread of the
 * dying process, while another may still be finishing a copy into this rank's buffer. */
static void look_for_ended_peers(void)
{
    bool has_news = false;
    for (int peer = 0; peer < nw_job.size; peer++) {
        nw_route_t *route = &nw_job.routes[peer];
        if (!route->endpoint || route->fate != NW_FATE_ALIVE)
            continue;
        const nw_fate_t fate = route->endpoint->ops->fate(route->endpoint);
        if (fate == NW_FATE_LEFT || route->is_dying) {
            route->fate = fate;
            has_news = true;
        }
        route->is_dying = fate == NW_FATE_DIED;
    }
    if (!has_news)
        return;
    nw_lock_borrow(&nw_job.lock);
    nw_job_schedule(&caretaker.departures);
    nw_job_unlock();
}

/* Says whether anything moved. */
static bool stand_in(void)
{
    nw_lock_borrow(&nw_job.lock);
    const bool has_moved = nw_job.sleepers == 0 && nw_job_drain();
    nw_job_unlock();
    return has_moved;
}

static void *serve(void *unused)
{
    (void)unused;
    uint64_t pause = slow_round;
    uint64_t last_look = nw_clock_now();
    for (;;) {
        const uint32_t polls = atomic_load_explicit(&nw_job.polls, memory_order_relaxed);
        const uint32_t ticket = nw_doorbell_arm(&caretaker.bell);
        if (caretaker.is_stopping)
            return NULL;
        if (caretaker.is_hurried && pause == slow_round)
            pause = fast_round;
        nw_doorbell_sleep(&caretaker.bell, ticket, pause);

        if (nw_clock_now() - last_look >= slow_round) {
            look_for_ended_peers();
            nw_status_answer();
            last_look = nw_clock_now();
        }
        if (polls == atomic_load_explicit(&nw_job.polls, memory_order_relaxed) && stand_in()) {
            pause = fast_round;
        } else if (pause < slow_round) {
            pause = nw_min_size(2 * pause, slow_round);
            if (pause == slow_round)
                caretaker.is_hurried = false;
        }
    }
}

nw_result_t nw_caretaker_start(void)
{
    caretaker.is_stopping = false;
    return nw_thread_start(&caretaker.thread, "nearwire", serve, NULL);
}

void nw_caretaker_stop(void)
{
    caretaker.is_stopping = true;
    nw_doorbell_ring(&caretaker.bell);
    pthread_join(caretaker.thread, NULL);
}

void nw_caretaker_hurry(void)
{
    if (atomic_load_explicit(&caretaker.is_hurried, memory_order_relaxed))
        return;
    caretaker.is_hurried = true;
    nw_doorbell_ring(&caretaker.bell);
}
