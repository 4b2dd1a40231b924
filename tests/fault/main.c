#include "base/compiler.h"
#include "tests/fault/cases.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

static const struct fault_case {
    const char *name;
    void (*run)(uint64_t number);
    void (*before_joining)(void);
} cases[] = {
    {"ring", exchange_round_the_ring, NULL},
    {"huge", send_huge_message, NULL},
    {"flood", flood, NULL},
    {"overflow", overflow, NULL},
    {"resume_flood", resume_flood, NULL},
    {"trickle_beside_flood", trickle_beside_flood, NULL},
    {"flood_beside_waiting", flood_beside_waiting, NULL},
    {"flood_beside_computing", flood_beside_computing, NULL},
    {"jam", fill_every_queue, NULL},
    {"all_to_all", exchange_all_to_all, NULL},
    {"crowd", pass_through_crowd, NULL},
    {"hide", hide_memory, NULL},
    {"stop", stop_one_rank, NULL},
    {"kill", kill_one_rank, NULL},
    {"part", send_and_leave, NULL},
    {"deadlock", deadlock, NULL},
    {"fork", fork_in_mid_traffic, NULL},
    {"protected", receive_into_protected_pages, NULL},
    {"timer", exchange_under_timer, start_timer},
};

static void run(const struct fault_case *test, uint64_t number)
{
    if (test->before_joining)
        test->before_joining();
    carrier_join();
    test->run(number);
    carrier_leave();
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < NW_COUNT_OF(cases); i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            run(&cases[i], argc > 2 ? strtoull(argv[2], NULL, 10) : 0);
            return EXIT_SUCCESS;
        }
    }
    errx(EXIT_FAILURE, "give the name of a case");
}
