#include "cli/probe_cma.h"

#include "base/error.h"
#include "base/file.h"
#include "cli/process.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

/* At this scope only administrators may attach. */
enum {
    YAMA_ADMIN_ONLY = 2
};

/* At the same address in both children. The target sets it to its own pid. */
static pid_t token;

int yama_scope(void)
{
    char line[8];
    nw_file_read_line("/proc/sys/kernel/yama", "ptrace_scope", line, sizeof line);
    return line[0] ? line[0] - '0' : NO_YAMA;
}

/* Says when it is ready, then lives until the other end of `line` is closed. */
static _Noreturn void become_target(int line)
{
    token = getpid();
    prctl(PR_SET_PTRACER, getppid());
    char byte = 0;
    _exit(write(line, &byte, 1) < 0 || read(line, &byte, 1) < 0);
}

/* Exits with the errno of its attempt. */
static _Noreturn void become_reader(pid_t target, int line)
{
    char byte = 0;
    pid_t copy = 0;
    const struct iovec local = {&copy, sizeof copy};
    const struct iovec remote = {&token, sizeof token};
    if (read(line, &byte, 1) < 0 || process_vm_readv(target, &local, 1, &remote, 1, 0) < 0)
        _exit(errno);
    _exit(copy == target ? 0 : EIO);
}

/* Returns 0, an errno, or the shell status of a reader that was killed. */
static int read_between_children(void)
{
    int line[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, line) != 0)
        return errno;
    const pid_t target = fork();
    if (target == 0) {
        close(line[0]);
        become_target(line[1]);
    }
    close(line[1]);
    const pid_t reader = target > 0 ? fork() : -1;
    if (reader == 0)
        become_reader(target, line[0]);
    const int outcome = reader > 0 ? await_child(reader) : errno;
    close(line[0]);
    if (target > 0)
        await_child(target);
    return outcome;
}

nw_result_t probe_cma(void)
{
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, there would be no status to collect */
    const int outcome = read_between_children();
    if (outcome == 0)
        return NW_OK;
    return NW_FAIL(NW_ERR_SYSTEM, "process_vm_readv: %s; large messages are copied twice unless %s",
                   outcome == EXIT_SIGNAL_BASE + SIGSYS ? strsignal(SIGSYS) : strerror(outcome),
                   yama_scope() >= YAMA_ADMIN_ONLY
                       ? "kernel.yama.ptrace_scope is 1 or less"
                       : "the call is allowed (in Docker: --cap-add SYS_PTRACE)");
}
