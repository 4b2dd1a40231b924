#include "tests/fault/death.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void announce_death(void)
{
    shared_state()->time_of_death = nw_clock_now();
}

void die_now(int unused)
{
    (void)unused;
    announce_death();
    raise(SIGKILL);
    _exit(1);
}

void require_death_reported(nw_result_t result)
{
    REQUIRE(result == NW_ERR_PEER_GONE && strstr(nw_last_error(), "rank 1 died"));
    REQUIRE(shared_state()->time_of_death != 0 &&
            nw_clock_now() - shared_state()->time_of_death < NW_SECOND);
}

void expect_survivors(const char *settings, int ranks, const char *body, int number)
{
    const outcome_t job = run_shell("%s nearwire run --keep-going -n %d \"$SELF\" --rank %s %d",
                                    settings, ranks, body, number);
    /* Over TCP, a survivor may first send to the victim when that is dead. */
    ck_assert_msg(
        count_text(job.err, "\n") ==
                count_text(job.err, "nearwire: rank 1 ") +
                    count_text(job.err, "nearwire: warning: messages to rank 1 are lost") &&
            count_text(job.out, "survived\n") == ranks - 1,
        "stdout: %.500s\nstderr: %.1500s", job.out, job.err);
}

int body_number(void)
{
    return (int)strtol(rank_argument(0), NULL, 10);
}

static int next_survivor(int step)
{
    const int size = carrier_size();
    const int next = (carrier_rank() + size + step) % size;
    return next == VICTIM ? (next + size + step) % size : next;
}

void talk_among_survivors(void)
{
    for (uint64_t round = 0; round < 3; round++)
        exchange_every_size(next_survivor(1), next_survivor(-1), round);
}

void survive(void)
{
    talk_among_survivors();
    carrier_leave();
    puts("survived");
}
