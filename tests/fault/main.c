#include "base/compiler.h"
#include "tests/fault/scenes.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

static const struct scene {
    const char *name;
    void (*play)(uint64_t number);
    void (*before_joining)(void);
} scenes[] = {
    {"ring", exchange_round_the_ring, NULL},
    {"huge", send_huge_message, NULL},
    {"flood", flood, NULL},
    {"overflow", overflow, NULL},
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

static void play(const struct scene *scene, uint64_t number)
{
    if (scene->before_joining)
        scene->before_joining();
    carrier_join();
    scene->play(number);
    carrier_leave();
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < NW_COUNT_OF(scenes); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            play(&scenes[i], argc > 2 ? strtoull(argv[2], NULL, 10) : 0);
            return EXIT_SUCCESS;
        }
    }
    errx(EXIT_FAILURE, "give the name of a scene");
}
