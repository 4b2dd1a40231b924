#include "cli/try_run.h"

#include "base/clock.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/process.h"
#include "cli/text.h"
#include "cli/try_environment.h"
#include "cli/try_report.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LINES_SHOWN = 15,
    OUTPUT_SHOWN_MAX = 4096,
    PROFILE_MAX = 64 * 1024,
    OPEN_FOLDERS_MAX = 4,
};

typedef struct path {
    char text[PATH_MAX + sizeof "/profiles-without"];
} path_t;

static path_t path_of(const runner_t *runner, const char *kind, side_t side)
{
    path_t path;
    snprintf(path.text, sizeof path.text, "%s/%.8s-%.7s", runner->folder, kind, name_of_side(side));
    return path;
}

/* One that is ignored, as under nohup, stays so. */
static void block_signals(runner_t *runner)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
    sigemptyset(&runner->awaited);
    for (size_t i = 0; i < NW_COUNT_OF(signals); i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&runner->awaited, signals[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigaddset(&runner->awaited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &runner->awaited, &runner->inherited_mask);
}

/* Ranks may have another working directory, so the path is absolute. */
nw_result_t open_runner(runner_t *runner, char **command)
{
    *runner = (runner_t){.command = command};
    block_signals(runner);
    adopt_orphans();
    const char *given = getenv("TMPDIR");
    const char *parent = given && *given ? given : P_tmpdir;
    char *pattern = join(parent, "/", "nearwire-try.XXXXXX");
    const bool is_made = mkdtemp(pattern) && realpath(pattern, runner->folder);
    free(pattern);
    if (is_made)
        return open_input(&runner->input, runner->folder);
    runner->folder[0] = '\0';
    return NW_FAIL(NW_ERR_SYSTEM, "cannot make a folder in %s: %s; set TMPDIR to another", parent,
                   strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void close_runner(runner_t *runner)
{
    if (runner->folder[0])
        nftw(runner->folder, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
    sigprocmask(SIG_SETMASK, &runner->inherited_mask, NULL);
}

static _Noreturn void become_run(const runner_t *runner, side_t side, bool is_profiled, int input)
{
    const path_t output = path_of(runner, "output", side);
    const path_t profiles = path_of(runner, "profiles", side);
    const int file = open(output.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0 || (is_profiled && mkdir(profiles.text, S_IRWXU) != 0)) {
        nw_set_error("cannot write in %s: %s", runner->folder, strerror(errno));
        _exit(report_last_error(EXIT_FAILURE));
    }
    dup2(input, STDIN_FILENO);
    dup2(file, STDOUT_FILENO);
    dup2(file, STDERR_FILENO);
    sigprocmask(SIG_SETMASK, &runner->inherited_mask, NULL);
    enter_run(side == WITH, is_profiled ? profiles.text : NULL);
    _exit(exec_command(runner->command));
}

/* Returns once the child has become the command: what `nearwire exec` does before is not timed. */
static pid_t start_run(const runner_t *runner, side_t side, bool is_profiled, int input)
{
    int until_exec[2];
    if (pipe2(until_exec, O_CLOEXEC) != 0)
        return -1;
    const pid_t child = fork();
    if (child == 0)
        become_run(runner, side, is_profiled, input);
    close(until_exec[1]);
    for (char unused; read(until_exec[0], &unused, 1) > 0;)
        continue;
    close(until_exec[0]);
    return child;
}

/* The terminal's signals reach the command by themselves. A second signal kills it. */
static int await_run(runner_t *runner, pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        if (sigwaitinfo(&runner->awaited, &info) < 0 || info.si_signo == SIGCHLD)
            continue;
        if (runner->signal || info.si_code != SI_KERNEL)
            kill(child, runner->signal ? SIGKILL : info.si_signo);
        runner->signal = info.si_signo;
    }
    /* The command may have ended of the signal before this process took it. */
    for (int pending; (pending = sigtimedwait(&runner->awaited, NULL, &(struct timespec){0})) > 0;)
        if (pending != SIGCHLD)
            runner->signal = pending;
    return shell_status(status);
}

nw_result_t run_once(runner_t *runner, side_t side, bool is_profiled, run_t *run)
{
    const int input = replay_input(&runner->input);
    const uint64_t start = nw_clock_now();
    const pid_t child = input < 0 ? -1 : start_run(runner, side, is_profiled, input);
    const nw_result_t result =
        child < 0 ? NW_FAIL(NW_ERR_SYSTEM, "cannot start a run: %s", strerror(errno)) : NW_OK;
    run->status = child < 0 ? EXIT_FAILURE : await_run(runner, child);
    run->seconds = (double)(nw_clock_now() - start) / (double)NW_SECOND;
    if (input >= 0)
        close(input);
    stop_input(&runner->input);
    if (runner->signal)
        kill_descendants();
    return result;
}

/* At most the last `limit` bytes, for the caller to free. Empty if the file cannot be read. */
static char *read_tail(int folder, const char *name, size_t limit)
{
    const int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        status.st_size = 0;
    const size_t size = nw_min_size((size_t)status.st_size, limit);
    char *text = require_memory(calloc(size + 1, 1));
    if (file < 0)
        return text;
    if (pread(file, text, size, status.st_size - (off_t)size) < 0)
        text[0] = '\0';
    close(file);
    return text;
}

void collect_profiles(const runner_t *runner, side_t side, trial_t *trial)
{
    DIR *folder = opendir(path_of(runner, "profiles", side).text);
    if (!folder)
        return;
    char **texts = NULL;
    size_t count = 0;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        texts = require_memory(reallocarray(texts, count + 1, sizeof *texts));
        texts[count++] = read_tail(dirfd(folder), entry->d_name, PROFILE_MAX);
    }
    closedir(folder);
    add_profiles(trial, side, (void *)texts, count);
    while (count > 0)
        free(texts[--count]);
    free(texts);
}

void show_output(const runner_t *runner, side_t side)
{
    char *text = read_tail(AT_FDCWD, path_of(runner, "output", side).text, OUTPUT_SHOWN_MAX);
    char *start = text + strlen(text);
    for (int lines = 0; start > text && (start[-1] != '\n' || ++lines <= LINES_SHOWN);)
        start--;
    if (*start)
        fprintf(stderr, "\nThe end of its output %s nearwire:\n", name_of_side(side));
    for (char *rest = NULL, *line = strtok_r(start, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        fprintf(stderr, "  | %s\n", line);
    free(text);
}
