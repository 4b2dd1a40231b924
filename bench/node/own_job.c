#include "bench/node/own_job.h"

#include "bench/node/sizes.h"
#include "bench/node/try.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SELF "/proc/self/exe"
#define SIZE_LIST_MAX (SIZES_MAX * SIZE_TEXT_MAX)

static const char *size_list(const plan_t *plan, char list[SIZE_LIST_MAX])
{
    char *end = list;
    for (size_t i = 0; i < plan->size_count; i++)
        end += snprintf(end, SIZE_TEXT_MAX, "%s%zu", i > 0 ? "," : "", plan->sizes[i]);
    return list;
}

/* Returns 0 or an errno. */
static int spawn(const char *const *arguments, int output, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    const int error =
        posix_spawn(child, SELF, &actions, NULL, nw_without_const(arguments), environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static int spawn_launcher(const plan_t *plan, int output, pid_t *launcher)
{
    char self[PATH_MAX];
    if (!realpath(SELF, self))
        return errno;
    char sizes[SIZE_LIST_MAX];
    char time[16];
    snprintf(time, sizeof time, "%d", plan->point_ms);
    const char *const one_test = plan->tests & TEST_LATENCY ? "latency" : "bandwidth";
    const bool both = (plan->tests & TEST_SWEEPS) == TEST_SWEEPS;
    const char *const arguments[] = {self,
                                     "run",
                                     "-n",
                                     "2",
                                     self,
                                     "bench",
                                     "--raw",
                                     "--time",
                                     time,
                                     "--sizes",
                                     size_list(plan, sizes),
                                     both ? NULL : one_test,
                                     NULL};
    return spawn(arguments, output, launcher);
}

nw_result_t own_job_start(const plan_t *plan, own_job_t *job)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NW_FAIL(NW_ERR_SYSTEM, "cannot make a pipe: %s", strerror(errno));
    signal(SIGCHLD, SIG_DFL); /* if our parent had it ignored, the job's status would be lost */
    job->output = fdopen(ends[0], "r");
    const int error = job->output ? spawn_launcher(plan, ends[1], &job->launcher) : errno;
    close(ends[1]);
    if (error == 0)
        return NW_OK;
    if (job->output)
        fclose(job->output);
    return NW_FAIL(NW_ERR_SYSTEM, "cannot start the ranks: %s", strerror(error));
}

nw_result_t own_job_finish(own_job_t *job)
{
    while (fgetc(job->output) != EOF)
        continue;
    fclose(job->output);
    int status = 0;
    if (waitpid(job->launcher, &status, 0) < 0 || status != 0)
        return NW_FAIL(NW_ERR_PEER_GONE, "the measuring ranks failed");
    return NW_OK;
}
