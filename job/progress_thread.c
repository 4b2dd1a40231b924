#include "job/progress_thread.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/fence.h"
#include "base/thread.h"
#include "job/liveness.h"
#include "job/networks.h"
#include "job/progress.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static const uint64_t slow_round = 100 * NW_MILLISECOND;
static const uint64_t fast_round = 500 * NW_MICROSECOND;

static void do_slow_round(void)
{
    nw_fence_prepare(); /* here, so that neither start-up nor a holder of the lock waits for it */
    if (nw_engine.networks.count > 0) {
        nw_lock_enter_keeping_bias(&nw_engine.lock);
        nw_networks_tick();
        nw_engine_unlock();
    }
    if (nw_sm_has_stale_mappings(nw_engine.sm)) {
        nw_lock_enter_keeping_bias(&nw_engine.lock);
        nw_sm_drop_stale_mappings(nw_engine.sm);
        nw_engine_unlock();
    }
    nw_progress_end_hookless_run();
    nw_liveness_check();
    nw_engine.handlers->tick();
    nw_ps_page_answer();
}

/* A sleeper has armed its doorbell before it asks for the watch, so it cannot miss the ring. */
static void rest(uint64_t pause)
{
    struct pollfd watched[1 + NW_TRANSPORT_COUNT] = {{nw_engine.alarm.descriptor, POLLIN, 0}};
    const size_t networks = nw_engine.progress_thread.is_watching ? nw_engine.networks.count : 0;
    for (size_t i = 0; i < networks; i++)
        watched[1 + i] = (struct pollfd){nw_engine.networks.working[i]->descriptor, POLLIN, 0};
    const struct timespec limit = nw_clock_timespec(pause);
    const int ready = ppoll(watched, 1 + networks, &limit, NULL);
    const bool has_rung = watched[0].revents != 0;
    if (has_rung)
        eventfd_read(nw_engine.alarm.descriptor, &(eventfd_t){0});
    if (ready > has_rung) {
        nw_engine.progress_thread.is_watching = false;
        nw_doorbell_ring(nw_engine.doorbell);
    }
}

static void *serve(void *unused)
{
    (void)unused;
    uint64_t pause = slow_round;
    uint64_t last_slow_round = nw_clock_now();
    while (!nw_engine.progress_thread.is_stopping) {
        nw_engine.alarm.is_dozing = true;
        if (atomic_exchange(&nw_engine.alarm.is_raised, false))
            pause = fast_round;
        nw_engine.alarm.is_dozing = pause > fast_round;

        const uint32_t steps = nw_progress_count_steps();
        const uint64_t start = nw_clock_now();
        rest(pause);
        const uint64_t now = nw_clock_now();
        if (now - last_slow_round >= slow_round) {
            do_slow_round();
            last_slow_round = now;
        }
        if (now - start >= pause)
            pause = steps == nw_progress_count_steps() && nw_progress_stand_in(pause == slow_round)
                        ? fast_round
                        : nw_min_size(2 * pause, slow_round);
    }
    return NULL;
}

nw_result_t nw_progress_thread_start(void)
{
    nw_engine.progress_thread.is_stopping = false;
    nw_engine.alarm.descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (nw_engine.alarm.descriptor < 0)
        return NW_FAIL(NW_ERR_SYSTEM, "eventfd: %s", nw_errno_text());
    const nw_result_t result =
        nw_thread_start(&nw_engine.progress_thread.thread, "nearwire", serve, NULL);
    if (result != NW_OK)
        close(nw_engine.alarm.descriptor);
    return result;
}

void nw_progress_thread_stop(void)
{
    nw_engine.progress_thread.is_stopping = true;
    eventfd_write(nw_engine.alarm.descriptor, 1);
    pthread_join(nw_engine.progress_thread.thread, NULL);
    close(nw_engine.alarm.descriptor);
}
