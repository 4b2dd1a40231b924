#include "job/caretaker.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "job/fates.h"
#include "job/networks.h"
#include "job/progress.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static const uint64_t slow_round = 100 * NW_MILLISECOND;
static const uint64_t fast_round = 500 * NW_MICROSECOND;

static struct {
    pthread_t thread;
    int bell; /* an eventfd */
    atomic_bool is_stopping;
    atomic_bool is_hurried; /* since it last woke */
    atomic_bool is_dozing;  /* for longer than a fast round */
    atomic_bool is_watching;
} caretaker;

static void do_slow_round(void)
{
    if (nw_job.network_count > 0) {
        nw_lock_borrow(&nw_job.lock);
        nw_networks_tend();
        nw_job_unlock();
    }
    if (nw_sm_has_stale_mappings(nw_job.sm)) {
        nw_lock_borrow(&nw_job.lock);
        nw_sm_drop_stale_mappings(nw_job.sm);
        nw_job_unlock();
    }
    nw_fates_update();
    nw_job.client->tend();
    nw_ps_page_answer();
}

/* A sleeper has armed its doorbell before it asks for the watch, so it cannot miss the ring. */
static void rest(uint64_t pause)
{
    struct pollfd watched[1 + NW_TRANSPORT_COUNT] = {{caretaker.bell, POLLIN, 0}};
    const size_t networks = caretaker.is_watching ? nw_job.network_count : 0;
    for (size_t i = 0; i < networks; i++)
        watched[1 + i] = (struct pollfd){nw_job.networks[i]->descriptor, POLLIN, 0};
    const struct timespec limit = nw_clock_timespec(pause);
    const int ready = ppoll(watched, 1 + networks, &limit, NULL);
    const bool has_rung = watched[0].revents != 0;
    if (has_rung)
        eventfd_read(caretaker.bell, &(eventfd_t){0});
    if (ready > has_rung) {
        caretaker.is_watching = false;
        nw_doorbell_ring(nw_job.doorbell);
    }
}

static void *serve(void *unused)
{
    (void)unused;
    uint64_t pause = slow_round;
    uint64_t last_slow_round = nw_clock_now();
    while (!caretaker.is_stopping) {
        caretaker.is_dozing = true;
        const bool is_hurried = atomic_exchange(&caretaker.is_hurried, false);
        if (is_hurried)
            pause = fast_round;
        caretaker.is_dozing = pause > fast_round;

        const uint32_t steps = nw_job_count_steps();
        const uint64_t start = nw_clock_now();
        rest(pause);
        const uint64_t now = nw_clock_now();
        if (now - last_slow_round >= slow_round) {
            do_slow_round();
            last_slow_round = now;
        }
        if (now - start >= pause)
            pause = steps == nw_job_count_steps() && nw_job_stand_in(pause == slow_round)
                        ? fast_round
                        : nw_min_size(2 * pause, slow_round);
    }
    return NULL;
}

nw_result_t nw_caretaker_start(void)
{
    caretaker.is_stopping = false;
    caretaker.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (caretaker.bell < 0)
        return NW_FAIL(NW_ERR_SYSTEM, "eventfd: %s", nw_errno_text());
    const nw_result_t result = nw_thread_start(&caretaker.thread, "nearwire", serve, NULL);
    if (result != NW_OK)
        close(caretaker.bell);
    return result;
}

void nw_caretaker_stop(void)
{
    caretaker.is_stopping = true;
    eventfd_write(caretaker.bell, 1);
    pthread_join(caretaker.thread, NULL);
    close(caretaker.bell);
}

/* The caretaker says that it dozes before it takes the flag, so one of the two sees the other. */
void nw_caretaker_hurry(void)
{
    if (!caretaker.is_hurried && !atomic_exchange(&caretaker.is_hurried, true) &&
        caretaker.is_dozing)
        eventfd_write(caretaker.bell, 1);
}

void nw_caretaker_watch_networks(void)
{
    if (!atomic_exchange(&caretaker.is_watching, true))
        eventfd_write(caretaker.bell, 1);
}
