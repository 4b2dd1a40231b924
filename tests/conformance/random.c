/* A little of the randomized test, so that it meets every transport. */
#include "tests/conformance/fixture.h"
#include "tests/model/round.h"

TEST_CASE(random_traffic_follows_the_model, EVERYONE)
{
    uint64_t events[EVENT_COUNT] = {0};
    for (unsigned round = 0; round < scaled(12, 1); round++)
        run_round((round_options_t){.seed = round, .context = spare_context(round)}, events);
    CHECK(events[MESSAGES] > 0);
}
