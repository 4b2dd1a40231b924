#include "cli/launch.h"

#include "base/error.h"
#include "cli/command.h"
#include "cli/process.h"
#include "cli/relay.h"
#include "cli/supervisor.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Two pipes and a socket, and room for what libraries open. */
enum {
    FILES_PER_RANK = 4,
    SPARE_FILES = 64
};

static volatile sig_atomic_t supervisor;
static volatile sig_atomic_t interrupted;

static nw_result_t raise_file_limit(int ranks)
{
    const rlim_t needed = (rlim_t)ranks * FILES_PER_RANK + SPARE_FILES;
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_cur >= needed)
        return NW_OK;
    limit.rlim_cur = needed;
    if (setrlimit(RLIMIT_NOFILE, &limit) == 0)
        return NW_OK;
    return NW_FAIL(NW_ERR_SYSTEM,
                   "%d ranks need %ju open files, but the hard limit is %ju; raise it "
                   "(ulimit -Hn) or start fewer ranks",
                   ranks, (uintmax_t)needed, (uintmax_t)limit.rlim_max);
}

static void forward_signal(int number, siginfo_t *origin, void *context)
{
    (void)context;
    const int saved_errno = errno;
    if (number == SIGINT && interrupted++)
        kill(supervisor, SIGNAL_KILL_JOB);
    else if (!came_from_keyboard(origin))
        kill(supervisor, number);
    errno = saved_errno;
}

static void forward_signals(const sigset_t *signals)
{
    const struct sigaction action = {.sa_sigaction = forward_signal,
                                     .sa_flags = SA_SIGINFO | SA_RESTART};
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(signals, number) == 1)
            sigaction(number, &action, NULL);
    }
    sigprocmask(SIG_UNBLOCK, signals, NULL);
}

static int relay_until_end(relay_t *relay, const sigset_t *signals)
{
    relay_close_outlets(relay);
    forward_signals(signals);
    const nw_result_t result = relay_run(relay);
    sigprocmask(SIG_BLOCK, signals, NULL);
    const int status = result == NW_OK ? await_child(supervisor) : report_last_error(EXIT_FAILURE);
    kill_descendants();
    return status;
}

static int split(const launch_plan_t *plan, relay_t *relay)
{
    const sigset_t signals = forwarded_signals();
    const pid_t launcher = getpid();
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, there would be no statuses to collect */
    adopt_orphans();

    supervisor = fork();
    if (supervisor == 0)
        return supervise(plan, relay, launcher);
    if (supervisor > 0)
        return relay_until_end(relay, &signals);
    nw_set_error("cannot start a process: %s", strerror(errno));
    return report_last_error(EXIT_FAILURE);
}

int launch(const launch_plan_t *plan)
{
    relay_t *relay = NULL;
    if (raise_file_limit(plan->ranks) != NW_OK ||
        relay_create((size_t)plan->ranks + 1, &relay) != NW_OK)
        return report_last_error(EXIT_FAILURE);
    const int status = split(plan, relay);
    relay_destroy(relay);
    return status;
}
