#include "cli/try_input.h"

#include "base/error.h"
#include "cli/process.h"
#include "cli/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum {
    CHUNK = 64 * 1024
};

/* Nobody would see a prompt, so a terminal counts as empty. */
nw_result_t open_input(input_t *input, const char *folder)
{
    *input = (input_t){.start = -1, .spool = -1};
    if (isatty(STDIN_FILENO) || (input->start = lseek(STDIN_FILENO, 0, SEEK_CUR)) >= 0)
        return NW_OK;
    char *path = join(folder, "/", "input");
    input->spool = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    free(path);
    return input->spool >= 0
               ? NW_OK
               : NW_FAIL(NW_ERR_SYSTEM, "cannot write in %s: %s", folder, strerror(errno));
}

/* Signals wait, so that what has been read is never lost to the next run. */
static bool extend_spool(int spool)
{
    static char chunk[CHUNK];
    sigset_t signals;
    poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    const ssize_t size = read(STDIN_FILENO, chunk, sizeof chunk);
    const bool has_grown = size > 0 && write(spool, chunk, (size_t)size) == size;
    if (size > 0 && !has_grown)
        nw_warn("some of the standard input is lost: TMPDIR has no room for it");
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
    return has_grown;
}

/* A pipe may never end, so it is read only as fast as a run takes it. */
static _Noreturn void feed(int spool, int run)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    off_t offset = 0;
    for (ssize_t sent = 0; sent >= 0;) {
        sent = sendfile(run, spool, &offset, CHUNK);
        if (sent == 0 && !extend_spool(spool))
            break;
    }
    _exit(EXIT_SUCCESS);
}

int replay_input(input_t *input)
{
    if (input->start >= 0)
        return lseek(STDIN_FILENO, input->start, SEEK_SET) < 0
                   ? -1
                   : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (input->spool < 0)
        return open("/dev/null", O_RDONLY | O_CLOEXEC);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    input->feeder = fork();
    if (input->feeder == 0) {
        close(ends[0]);
        feed(input->spool, ends[1]);
    }
    close(ends[1]);
    if (input->feeder > 0)
        return ends[0];
    close(ends[0]);
    return -1;
}

/* Nothing else would send it this signal, or have it ignore that. */
void stop_input(input_t *input)
{
    if (input->feeder > 0 && kill(input->feeder, SIGRTMIN) == 0)
        await_child(input->feeder);
    input->feeder = 0;
}
