/* Every collective against a plain reference. */
#include "tests/support/harness.h"

#include <nearwire/nearwire.h>

#include <stdlib.h>

RANK_BODY(smoke)
{
    REQUIRE_OK(nw_init());
    nw_comm_t *world = nw_world();
    const int rank = nw_rank(world), ranks = nw_size(world);
    enum {
        COUNT = 100001
    };
    int *in = calloc(COUNT * ranks, sizeof *in), *out = calloc(COUNT * ranks, sizeof *out);
    for (int i = 0; i < COUNT * ranks; i++)
        in[i] = i + rank;
    for (int count = 1; count <= COUNT; count += COUNT - 1) {
        REQUIRE_OK(nw_barrier(world));
        REQUIRE_OK(nw_allreduce(world, in, out, count, NW_INT32, NW_SUM));
        for (int i = 0; i < count; i++)
            REQUIRE(out[i] == i * ranks + ranks * (ranks - 1) / 2);
        REQUIRE_OK(nw_reduce(world, ranks - 1, in, out, count, NW_INT32, NW_MAX));
        REQUIRE_OK(nw_bcast(world, ranks - 1, out, count * sizeof *out));
        for (int i = 0; i < count; i++)
            REQUIRE(out[i] == i + ranks - 1);
        REQUIRE_OK(nw_allgather(world, in, out, count * sizeof *out));
        for (int i = 0; i < count * ranks; i++)
            REQUIRE(out[i] == i % count + i / count);
        REQUIRE_OK(nw_alltoall(world, in, out, count * sizeof *out));
        for (int i = 0; i < count * ranks; i++)
            REQUIRE(out[i] == rank * count + i % count + i / count);
    }
    free(in);
    free(out);
    REQUIRE_OK(nw_finalize());
}

START_TEST(results_match_the_reference)
{
    expect_success(run_job(_i, "smoke", ""));
}

Suite *make_suite(void)
{
    Suite *suite = suite_create("coll");
    TCase *results = tcase_create("results");
    tcase_add_loop_test(results, results_match_the_reference, 1, 6);
    suite_add_tcase(suite, results);
    return suite;
}
