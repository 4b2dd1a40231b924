#include "cli/spawn.h"

#include "base/error.h"
#include "base/topology.h"
#include "cli/pmix_host.h"
#include "cli/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Worked out beforehand: the child of a process with threads may do little but system calls. */
typedef struct child_setup {
    const launch_plan_t *plan;
    int rank;
    outlet_t outlet;
    char **environment;
    pid_t parent;
    bool bound;
    cpu_set_t cpus;
} child_setup_t;

/* If the program cannot be executed, errno goes to `report`. */
static _Noreturn void become_rank(const child_setup_t *child_setup, int report)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != child_setup->parent)
        _exit(EXIT_FAILURE);
    if (child_setup->rank > 0)
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(child_setup->outlet.out, STDOUT_FILENO);
    dup2(child_setup->outlet.err, STDERR_FILENO);
    if (child_setup->bound)
        sched_setaffinity(0, sizeof child_setup->cpus, &child_setup->cpus);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    execve(child_setup->plan->path, child_setup->plan->arguments, child_setup->environment);
    const int error = errno;
    _exit(write(report, &error, sizeof error) > 0 ? EXIT_NOT_EXECUTABLE : EXIT_FAILURE);
}

static nw_result_t await_exec(const char *path, int report)
{
    int error = 0;
    if (read(report, &error, sizeof error) <= 0)
        return NW_OK;
    /* The file itself is known to exist. */
    return NW_FAIL(NW_ERR_ARGUMENT, "cannot execute %s: %s", path,
                   error == ENOENT ? "its interpreter is missing" : strerror(error));
}

static nw_result_t fail_to_start(int rank)
{
    return NW_FAIL(NW_ERR_SYSTEM, "cannot start rank %d: %s; see ulimit -u and -n", rank,
                   strerror(errno));
}

static nw_result_t fork_rank(const child_setup_t *child_setup, pid_t *pid)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return fail_to_start(child_setup->rank);
    *pid = fork();
    if (*pid == 0)
        become_rank(child_setup, report[1]);
    close(report[1]);
    const nw_result_t result = *pid < 0 ? fail_to_start(child_setup->rank)
                                        : await_exec(child_setup->plan->path, report[0]);
    close(report[0]);
    return result;
}

nw_result_t spawn_rank(const launch_plan_t *plan, int rank, outlet_t outlet, pid_t *pid)
{
    child_setup_t child_setup = {.plan = plan, .rank = rank, .outlet = outlet, .parent = getpid()};
    child_setup.bound = plan->bind && nw_topology_place_rank(rank, plan->ranks, &child_setup.cpus);
    nw_result_t result = pmix_host_admit(rank, &child_setup.environment);
    if (result == NW_OK)
        result = fork_rank(&child_setup, pid);
    pmix_host_free_environment(child_setup.environment);
    return result;
}
