/* Cases in which something happens to a rank's process. */
#include "tests/fault/cases.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

void hide_memory(uint64_t rounds_before)
{
    exchange_round_the_ring(rounds_before);
    if (carrier_rank() == 1)
        ENSURE(prctl(PR_SET_DUMPABLE, 0) == 0);
    carrier_barrier();
    exchange_round_the_ring(10);
    carrier_barrier();
    /* The leak checker needs it. */
    ENSURE(prctl(PR_SET_DUMPABLE, 1) == 0);
}

/* Rank 1 talks to rank 0, and is the one to be stopped. */
static void talk_until_told(void)
{
    shared_state()->pids[1] = getpid();
    for (uint64_t round = 0; !shared_state()->is_over; shared_state()->steps[1] = ++round)
        for (int i = 0; i < 20; i++)
            send_payload(0, 0, (size_t)8 << i % 17, round);
    carrier_send(0, 0, NULL, 0);
}

static void listen_until_told(void)
{
    char *data = new_payload(MIB, 0);
    size_t size = 0;
    for (uint64_t count = 0; (size = carrier_receive(1, 0, data, MIB)) > 0; count++)
        ENSURE(size == (size_t)8 << count % 20 % 17 && payload_matches(data, size, count / 20));
    free(data);
}

/* Rank 2's sends complete only if rank 0, waiting for the stopped rank, still takes in its frames:
 * there are more of them than a queue holds, and they are too large for private copies. */
static void stop_and_continue(uint64_t stops, size_t burst)
{
    for (uint64_t stop = 0; stop < stops; stop++) {
        await_step(1, shared_state()->steps[1] + 1);
        ENSURE(kill(shared_state()->pids[1], SIGSTOP) == 0);
        await_state(shared_state()->pids[1], 'T');
        for (size_t i = 0; i < burst; i++)
            send_payload(0, 1, 16 * KIB, stop);
        if (stop == 0)
            nap(1200 * NW_MILLISECOND);
        ENSURE(kill(shared_state()->pids[1], SIGCONT) == 0);
    }
    shared_state()->is_over = true;
}

/* The first stop lasts longer than it takes to notice a death. */
void stop_one_rank(uint64_t stops)
{
    const size_t burst = 100;
    if (carrier_rank() == 0) {
        listen_until_told();
        for (uint64_t i = 0; i < stops * burst; i++)
            receive_payload(2, 1, 16 * KIB, i / burst);
    } else if (carrier_rank() == 1) {
        talk_until_told();
    } else {
        stop_and_continue(stops, burst);
    }
    exchange_round_the_ring(1);
}

void kill_one_rank(uint64_t rounds_before)
{
    exchange_round_the_ring(rounds_before);
    if (carrier_rank() == 1)
        raise(SIGKILL);
    receive_payload(1, 0, 8, 0);
}

/* Rank 0 starts to receive only when rank 1 has nothing left to do but finalize. */
void send_and_leave(uint64_t messages)
{
    if (carrier_rank() == 0) {
        await_step(1, 1);
        nap(100 * NW_MILLISECOND);
    }
    for (uint64_t i = 0; i < messages; i++) {
        if (carrier_rank() == 0)
            receive_payload(1, 0, (size_t)1 << i % 13, i);
        else
            send_payload(0, 0, (size_t)1 << i % 13, i);
    }
    shared_state()->steps[carrier_rank()] = 1;
}

/* Rank 0 wants another tag than rank 1 sends, and rank 2 is in a barrier that they never reach. */
void deadlock(uint64_t unused)
{
    (void)unused;
    if (carrier_rank() == 0)
        receive_payload(1, 5, MIB, 0);
    else if (carrier_rank() == 1)
        send_payload(0, 6, MIB, 0);
    carrier_barrier();
}

static void expect_exit(pid_t child)
{
    int status = -1;
    ENSURE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* The child overwrites its copy of a buffer that is being sent, and outlives the transfer, so that
 * the parent's pages are copy-on-write throughout. */
static void fork_during_send(uint64_t seed)
{
    const int other = 1 - carrier_rank();
    char *sent = new_payload(MIB, seed);
    char *received = new_payload(MIB, ~seed);
    int gate[2];
    ENSURE(pipe(gate) == 0);
    carrier_start_send(other, 0, sent, MIB);
    const pid_t child = fork();
    if (child == 0) {
        memset(sent, 0, MIB / 2);
        close(gate[1]);
        const bool is_released = read(gate[0], sent, 1) == 0;
        _exit(is_released && payload_matches(received, MIB, ~seed) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    ENSURE(carrier_receive(other, 0, received, MIB) == MIB && payload_matches(received, MIB, seed));
    carrier_finish_all();
    close(gate[0]);
    close(gate[1]);
    expect_exit(child);
    free(sent);
    free(received);
}

static void fork_and_end(bool execs)
{
    const pid_t child = fork();
    if (child == 0 && execs)
        execlp("true", "true", (char *)NULL);
    if (child == 0)
        exit(execs ? EXIT_FAILURE : EXIT_SUCCESS);
    expect_exit(child);
}

/* The nap gives peers the time to take a child's end for the rank's. */
void fork_in_mid_traffic(uint64_t forks)
{
    for (uint64_t i = 0; i < forks; i++) {
        fork_during_send(i);
        exchange_round_the_ring(1);
    }
    fork_and_end(true);
    fork_and_end(false);
    nap(400 * NW_MILLISECOND);
    exchange_round_the_ring(1);
}

static volatile sig_atomic_t ticks;

static void count_tick(int number)
{
    (void)number;
    ticks = ticks + 1;
}

/* Without SA_RESTART, so that every call that can fail with EINTR does. */
void start_timer(void)
{
    const struct timeval period = {.tv_usec = 250};
    ENSURE(sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_tick}, NULL) == 0);
    ENSURE(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) == 0);
}

/* The timer runs on while the rank leaves. */
void exchange_under_timer(uint64_t rounds)
{
    const sig_atomic_t ticks_before = ticks;
    exchange_round_the_ring(rounds);
    if (carrier_rank() == 0)
        nap(200 * NW_MILLISECOND);
    exchange_round_the_ring(rounds);
    ENSURE(ticks > ticks_before);
}

static void unprotect(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    char *address = info->si_addr;
    mprotect(address - (uintptr_t)address % (size_t)getpagesize(), 1, PROT_READ | PROT_WRITE);
}

/* As under a garbage collector's write barrier. Rank 0 stays away until the last byte has come, so
 * the library's own thread takes the faults. */
void receive_into_protected_pages(uint64_t size)
{
    if (carrier_rank() == 1) {
        await_step(0, 1);
        void *data = memset(new_payload(size, 0), 1, size);
        carrier_send(0, 0, data, size);
        free(data);
        return;
    }
    const struct sigaction action = {.sa_sigaction = unprotect, .sa_flags = SA_SIGINFO};
    volatile char *buffer = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ENSURE(buffer != MAP_FAILED && sigaction(SIGSEGV, &action, NULL) == 0);
    carrier_start_receive(1, 0, (void *)buffer, size);
    shared_state()->steps[0] = 1;
    while (buffer[size - 1] == 0)
        nap(NW_MILLISECOND);
    carrier_finish_all();
    for (size_t i = 0; i < size; i++)
        ENSURE(buffer[i] == 1);
}
