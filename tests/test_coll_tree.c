/* The collectives' trees on made-up machines: their shape, and a job that runs on one. */
#include "coll/tree.h"
#include "tests/support/harness.h"

#include <nearwire/nearwire.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CORES_MAX = 128
};

#define LARGEST_MACHINE "package:2 group:4 [numa] l3:2 core:8 pu:1"

static const struct {
    const char *description;
    int cores;
    int counts[NW_DOMAIN_COUNT];
} machines[] = {
    {LARGEST_MACHINE, 128, {2, 8, 16}},
    {"package:2 [numa] l3:1 core:64 pu:1", 128, {2, 2, 2}},
    {"package:1 [numa] l3:4 core:6 pu:1", 24, {1, 1, 4}},
    {"package:1 [numa] l3:1 core:9 pu:1", 9, {1, 1, 1}},
    {"package:2 [numa] l3:12 core:1 pu:1", 24, {2, 2, 24}},
};

static int pretended_cpu = -1;

/* Stands in for the C library's, so that a process can seem to be on a CPU that is not there. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): those names are reserved
int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *cpus)
{
    CPU_ZERO_S(size, cpus);
    if (pretended_cpu < 0)
        return syscall(SYS_sched_getaffinity, pid, size, cpus) < 0 ? -1 : 0;
    CPU_SET_S((size_t)pretended_cpu, size, cpus);
    return 0;
}

/* Scatters the ranks, since launchers do not always fill one cache before the next. */
static int cpu_of(int rank, int cores)
{
    return rank * 5 % cores;
}

static nw_place_t places[CORES_MAX];
static nw_tree_t trees[CORES_MAX];

static void build_trees(int ranks, int cores)
{
    for (int rank = 0; rank < ranks; rank++) {
        pretended_cpu = cpu_of(rank, cores);
        places[rank] = nw_topology_own_place();
    }
    for (int own = 0; own < ranks; own++) {
        nw_tree_member_t members[CORES_MAX];
        for (int rank = 0; rank < ranks; rank++)
            members[rank] = (nw_tree_member_t){places[rank], rank};
        nw_tree_build(&trees[own], members, ranks, own);
    }
}

/* Every member hangs once under the one that it takes for its parent, and all see the same top. */
static void expect_one_tree(int ranks)
{
    int queue[CORES_MAX];
    int count = trees[0].top_size;
    memcpy(queue, trees[0].top, sizeof trees[0].top);
    for (int i = 0; i < count; i++) {
        const nw_tree_t *tree = &trees[queue[i]];
        ck_assert(memcmp(tree->top, trees[0].top, sizeof tree->top) == 0);
        ck_assert((tree->parent < 0) == (i < tree->top_size));
        for (int child = 1; child < tree->family_size; child++) {
            ck_assert(count < ranks && trees[tree->family[child]].parent == queue[i]);
            queue[count++] = tree->family[child];
        }
    }
    ck_assert_int_eq(count, ranks);
}

static int count_domains(int ranks, int level)
{
    bool is_seen[CORES_MAX + 1] = {false};
    int count = 0;
    for (int rank = 0; rank < ranks; rank++) {
        count += !is_seen[places[rank].domains[level]];
        is_seen[places[rank].domains[level]] = true;
    }
    return count;
}

/* Counts the top as hanging from its first member. */
static int count_edges_leaving(int ranks, int level)
{
    int count = 0;
    for (int rank = 0; rank < ranks; rank++) {
        const int parent = trees[rank].parent < 0 ? trees[rank].top[0] : trees[rank].parent;
        count += places[rank].domains[level] != places[parent].domains[level];
    }
    return count;
}

START_TEST(no_more_edges_leave_a_domain_than_must)
{
    setenv("HWLOC_SYNTHETIC", machines[_i].description, 1);
    for (int ranks = 1; ranks <= machines[_i].cores; ranks++) {
        build_trees(ranks, machines[_i].cores);
        expect_one_tree(ranks);
        ck_assert(ranks > NW_COHORT_MAX || trees[0].top_size == ranks);
        for (int level = 0; ranks > NW_COHORT_MAX && level < NW_DOMAIN_COUNT; level++)
            ck_assert_int_eq(count_edges_leaving(ranks, level), count_domains(ranks, level) - 1);
    }
    for (int level = 0; level < NW_DOMAIN_COUNT; level++)
        ck_assert_int_eq(count_domains(machines[_i].cores, level), machines[_i].counts[level]);
}
END_TEST

static void check_calls(nw_comm_t *world, int root)
{
    const int rank = nw_rank(world);
    const int ranks = nw_size(world);
    int value = rank;
    int all[CORES_MAX];
    REQUIRE_OK(nw_reduce(world, root, &rank, &value, 1, NW_INT32, NW_SUM));
    REQUIRE_OK(nw_bcast(world, root, &value, sizeof value));
    REQUIRE(value == ranks * (ranks - 1) / 2);
    value = rank * root;
    REQUIRE_OK(nw_allreduce(world, &value, &value, 1, NW_INT32, NW_SUM));
    REQUIRE(value == root * ranks * (ranks - 1) / 2);
    REQUIRE_OK(nw_allgather(world, &rank, all, sizeof rank));
    REQUIRE_OK(nw_barrier(world));
    for (int i = 0; i < ranks; i++)
        all[i] = all[i] * ranks + rank;
    REQUIRE_OK(nw_alltoall(world, all, all, sizeof *all));
    for (int i = 0; i < ranks; i++)
        REQUIRE(all[i] == rank * ranks + i);
}

RANK_BODY(run_on_a_large_machine)
{
    setenv("HWLOC_SYNTHETIC", LARGEST_MACHINE, 1);
    REQUIRE_OK(nw_init());
    pretended_cpu = cpu_of(nw_rank(nw_world()), CORES_MAX);
    for (int root = 0; root < nw_size(nw_world()); root += 21)
        check_calls(nw_world(), root);
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_job_runs_on_two_sockets_of_64_cores)
{
    use_private_ipc("size=1g");
    expect_success(run_job(CORES_MAX, "run_on_a_large_machine", ""));
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("coll_tree");
    TCase *shapes = tcase_create("shapes");
    tcase_add_loop_test(shapes, no_more_edges_leave_a_domain_than_must, 0,
                        sizeof machines / sizeof *machines);
    suite_add_tcase(suite, shapes);
    TCase *job = tcase_create("job");
    tcase_set_tags(job, "heavy");
    tcase_add_test(job, a_job_runs_on_two_sockets_of_64_cores);
    suite_add_tcase(suite, job);
    return suite;
}
