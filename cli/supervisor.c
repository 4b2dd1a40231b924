#include "cli/supervisor.h"

#include "base/error.h"
#include "cli/command.h"
#include "cli/pmix_host.h"
#include "cli/process.h"
#include "cli/spawn.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A phase other than the first lasts this long after it began, or after the latest rank ended. */
enum {
    GRACE_SECONDS = 1
};

typedef enum phase {
    PHASE_RUNNING,
    PHASE_SETTLING,    /* what still runs may end by itself, and print why */
    PHASE_TERMINATING, /* the ranks have been sent SIGTERM */
    PHASE_OVER,
} phase_t;

typedef struct job {
    const launch_plan_t *plan;
    pid_t *pids; /* by rank; 0 unless it is running */
    int running;
    int status; /* of the first rank that failed */
    phase_t phase;
    sigset_t sent; /* signals sent to all ranks; deaths by them are not reported */
} job_t;

sigset_t forwarded_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < NW_COUNT_OF(numbers); i++)
        sigaddset(&signals, numbers[i]);
    return signals;
}

bool came_from_keyboard(const siginfo_t *origin)
{
    return origin->si_code == SI_KERNEL && origin->si_signo != SIGHUP;
}

static sigset_t awaited_signals(void)
{
    sigset_t signals = forwarded_signals();
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGALRM);
    sigaddset(&signals, SIGNAL_KILL_JOB);
    return signals;
}

static void signal_ranks(const job_t *job, int number)
{
    for (int rank = 0; rank < job->plan->ranks; rank++) {
        if (job->pids[rank] > 0)
            kill(job->pids[rank], number);
    }
}

static void report_failure(const job_t *job, int rank, int wait_status)
{
    const bool ends_job = job->phase == PHASE_RUNNING && !job->plan->keep_going && job->running > 0;
    const char *outcome = ends_job ? "; ending the job" : "";
    if (WIFSIGNALED(wait_status))
        fprintf(stderr, "nearwire: rank %d was killed by signal %d (%s)%s\n", rank,
                WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)), outcome);
    else
        fprintf(stderr, "nearwire: rank %d exited with status %d%s\n", rank,
                WEXITSTATUS(wait_status), outcome);
}

/* Once the job is ending, only a crash is reported: other ends are its consequences. */
static bool is_worth_reporting(const job_t *job, int wait_status)
{
    return job->phase == PHASE_RUNNING ||
           (WIFSIGNALED(wait_status) && !sigismember(&job->sent, WTERMSIG(wait_status)));
}

/* Peers can notice a death, fail and be reaped while the kernel is still clearing the dead rank
 * away. So a death that cannot be their reaction counts as earlier than any exit. */
static bool is_first_failure(const job_t *job, int wait_status)
{
    const bool struck_down = WIFSIGNALED(wait_status) && WTERMSIG(wait_status) != SIGABRT &&
                             !sigismember(&job->sent, WTERMSIG(wait_status));
    return job->status == 0 || (struck_down && job->status < EXIT_SIGNAL_BASE);
}

static void end_rank(job_t *job, int rank, int wait_status)
{
    const int status = shell_status(wait_status);
    job->pids[rank] = 0;
    job->running--;
    if (status != 0 && is_worth_reporting(job, wait_status))
        report_failure(job, rank, wait_status);
    if (is_first_failure(job, wait_status))
        job->status = status;
    /* Announces only the first end: it fails every fence, and more would swamp the server. */
    if (job->running > 0 && job->running == job->plan->ranks - 1)
        pmix_host_announce_end(rank, status);

    const bool ends_job = job->running == 0 || (status != 0 && !job->plan->keep_going);
    if (job->phase == PHASE_RUNNING && ends_job)
        job->phase = PHASE_SETTLING;
    if (job->phase != PHASE_RUNNING)
        alarm(GRACE_SECONDS);
}

/* Takes `which` as waitpid does, and returns what it returned. */
static pid_t reap(job_t *job, pid_t which)
{
    int wait_status = 0;
    const pid_t pid = waitpid(which, &wait_status, WNOHANG);
    for (int rank = 0; pid > 0 && rank < job->plan->ranks; rank++) {
        if (job->pids[rank] == pid)
            end_rank(job, rank, wait_status);
    }
    return pid;
}

static void reap_children(job_t *job, pid_t first)
{
    /* SIGCHLD names the first to end. The others may have failed because of it. */
    reap(job, first);
    pid_t reaped = reap(job, -1);
    while (reaped > 0)
        reaped = reap(job, -1);
    if (reaped < 0)
        job->phase = PHASE_OVER;
}

static void end_grace(job_t *job)
{
    if (job->phase == PHASE_SETTLING && job->running > 0) {
        job->phase = PHASE_TERMINATING;
        sigaddset(&job->sent, SIGTERM);
        signal_ranks(job, SIGTERM);
        signal_ranks(job, SIGCONT);
        alarm(GRACE_SECONDS);
    } else if (job->phase != PHASE_RUNNING) {
        job->phase = PHASE_OVER;
    }
}

static void kill_job(job_t *job)
{
    job->phase = PHASE_OVER;
    if (job->status == 0)
        job->status = EXIT_SIGNAL_BASE + SIGKILL;
}

static void pass_on(job_t *job, const siginfo_t *signal)
{
    sigaddset(&job->sent, signal->si_signo);
    if (!came_from_keyboard(signal))
        signal_ranks(job, signal->si_signo);
}

static void watch_ranks(job_t *job)
{
    const sigset_t awaited = awaited_signals();
    while (job->phase != PHASE_OVER) {
        siginfo_t signal;
        const int number = sigwaitinfo(&awaited, &signal);
        if (number == SIGCHLD)
            reap_children(job, signal.si_pid);
        else if (number == SIGALRM)
            end_grace(job);
        else if (number == SIGNAL_KILL_JOB)
            kill_job(job);
        else if (number > 0)
            pass_on(job, &signal);
    }
}

static nw_result_t start_ranks(job_t *job, const relay_t *relay)
{
    for (int rank = 0; rank < job->plan->ranks; rank++) {
        const outlet_t outlet = relay_outlet(relay, (size_t)rank + 1);
        const nw_result_t result = spawn_rank(job->plan, rank, outlet, &job->pids[rank]);
        if (result != NW_OK)
            return result;
        job->running++;
    }
    return NW_OK;
}

static int run_job(job_t *job, const relay_t *relay)
{
    if (pmix_host_start(job->plan->ranks) != NW_OK)
        return report_last_error(EXIT_FAILURE);
    const nw_result_t result = start_ranks(job, relay);
    if (result == NW_OK)
        watch_ranks(job);
    else
        job->status =
            report_last_error(result == NW_ERR_ARGUMENT ? EXIT_NOT_EXECUTABLE : EXIT_FAILURE);
    signal_ranks(job, SIGKILL);
    kill_descendants();
    return job->status;
}

int supervise(const launch_plan_t *plan, relay_t *relay, pid_t launcher)
{
    sigset_t blocked = awaited_signals();
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    prctl(PR_SET_PDEATHSIG, SIGNAL_KILL_JOB);
    if (getppid() != launcher)
        return EXIT_FAILURE;
    adopt_orphans();
    relay_close_inlets(relay);
    dup2(relay_outlet(relay, 0).out, STDOUT_FILENO);
    dup2(relay_outlet(relay, 0).err, STDERR_FILENO);

    job_t job = {.plan = plan, .pids = calloc((size_t)plan->ranks, sizeof *job.pids)};
    if (!job.pids) {
        nw_set_error("out of memory");
        return report_last_error(EXIT_FAILURE);
    }
    sigemptyset(&job.sent);
    const int status = run_job(&job, relay);
    free(job.pids);
    return status;
}
