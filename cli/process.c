#include "cli/process.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

int shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? EXIT_SIGNAL_BASE + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

int await_child(pid_t child)
{
    int status = 0;
    return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 ? EXIT_FAILURE : shell_status(status);
}

void adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

/* A child keeps its pid until it is reaped, so a signal cannot then hit another process. */
static bool has_child(idtype_t kind, pid_t pid)
{
    siginfo_t ignored;
    return waitid(kind, (id_t)pid, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static int kill_children(void)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return 0;
    int killed = 0;
    for (const struct dirent *entry = readdir(processes); entry; entry = readdir(processes)) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && has_child(P_PID, pid) && kill(pid, SIGKILL) == 0)
            killed++;
    }
    closedir(processes);
    return killed;
}

void kill_descendants(void)
{
    /* Each round's orphans become children of this subreaper, for the next round. */
    while (has_child(P_ALL, 0)) {
        const int killed = kill_children();
        if (killed == 0)
            return;
        for (int i = 0; i < killed; i++)
            await_child(-1);
    }
}
