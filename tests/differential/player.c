/* Plays random programs in plain MPI 3.1, and prints their outcomes for `compare`.
 *
 *   player [--strict] SECONDS PROGRAM...    plays each, with that time limit
 *   player [--strict] describe PROGRAM      prints its steps
 *
 * A program is SEED, or SEED:STEP,STEP,... for only those steps. With --strict, no message is left
 * unreceived and no rank polls by MPI_Win_sync alone: MPICH runs neither. */
#include "tests/differential/fixture.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* More than a plan can have under way. Little of it is ever touched. */
    BSEND_SPACE = MAX_STEPS * 8 * MAX_SIZE,
};

static bool is_strict;

static _Noreturn void refuse(const char *problem, const char *argument)
{
    fprintf(stderr, "player: %s: %s\n", problem, argument);
    exit(2);
}

static void read_plan(const char *program)
{
    char *rest;
    const uint64_t seed = strtoull(program, &rest, 10);
    uint64_t kept = *rest == ':' ? 0 : UINT64_MAX;
    while (*rest == ':' || *rest == ',')
        kept |= UINT64_C(1) << strtoul(rest + 1, &rest, 10) % 64;
    if (rest == program || *rest)
        refuse("not SEED or SEED:STEP,STEP,...", program);
    make_plan(seed, kept, is_strict);
}

/* The pause lets the other ranks report before the launcher ends them. */
static void give_up(int signal)
{
    static const char text[] = "player: out of time\n";
    (void)signal;
    if (write(STDERR_FILENO, text, sizeof text - 1) > 0)
        report_places();
    sleep(1);
    _exit(EXIT_FAILURE);
}

static void play_all(char **programs, unsigned seconds, bool thread_multiple)
{
    for (; *programs; programs++) {
        read_plan(*programs);
        if (plan.ranks != size_of(MPI_COMM_WORLD) || plan.thread_multiple != thread_multiple)
            refuse("made for another number of ranks or thread level", *programs);
        alarm(seconds);
        play_plan();
        if (me == 0)
            printf("played %s\n", *programs);
        fflush(stdout);
    }
    alarm(0);
}

int main(int argc, char **argv)
{
    is_strict = argc > 1 && strcmp(argv[1], "--strict") == 0;
    argv += is_strict;
    if (argc - is_strict < 3)
        refuse("usage", "player [--strict] SECONDS|describe PROGRAM...");
    read_plan(argv[2]);
    if (strcmp(argv[1], "describe") == 0) {
        describe_plan();
        return EXIT_SUCCESS;
    }
    const int level = plan.thread_multiple ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int provided, size;
    OK(MPI_Init_thread(NULL, NULL, level, &provided));
    if (provided < level)
        refuse("this MPI lacks MPI_THREAD_MULTIPLE", argv[2]);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up}, NULL);
    void *bsend_space = new_zeroed(BSEND_SPACE, 1);
    OK(MPI_Buffer_attach(bsend_space, BSEND_SPACE));
    open_fixture();
    play_all(&argv[2], (unsigned)strtoul(argv[1], NULL, 10), plan.thread_multiple);
    close_fixture();
    OK(MPI_Buffer_detach(&bsend_space, &size));
    free(bsend_space);
    return MPI_Finalize();
}
