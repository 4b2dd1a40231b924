#include "base/quota.h"
#include "base/topology.h"
#include "job/engine.h"
#include "tests/support/harness.h"

#include <nearwire/nearwire.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>

/* Has hwloc take a made-up machine for this one, and allows its CPUs 0 and 1. */
static void pretend(const char *machine)
{
    cpu_set_t both;
    int allowed[2];
    CPU_ZERO(&both);
    CPU_SET(0, &both);
    CPU_SET(1, &both);
    if (sched_setaffinity(0, sizeof both, &both) != 0 || nw_topology_allowed_cpus(allowed, 2) != 2)
        skip_test("CPUs 0 and 1 are not both available");
    setenv("HWLOC_SYNTHETIC", machine, 1);
    setenv("HWLOC_THISSYSTEM", "1", 1);
}

/* CPUs 0 and 1 as bits, or -1 if the rank is left unbound. */
static int placement(int rank, int ranks)
{
    cpu_set_t cpus;
    if (!nw_topology_place_rank(rank, ranks, &cpus))
        return -1;
    ck_assert_int_eq(CPU_COUNT(&cpus), CPU_ISSET(0, &cpus) + CPU_ISSET(1, &cpus));
    return CPU_ISSET(0, &cpus) | CPU_ISSET(1, &cpus) << 1;
}

START_TEST(ranks_get_cores_then_threads_then_nothing)
{
    pretend("package:1 core:4 pu:2");
    ck_assert_int_eq(placement(0, 1), 3);
    ck_assert_int_eq(placement(0, 2), 1);
    ck_assert_int_eq(placement(1, 2), 2);
    ck_assert_int_eq(placement(0, 3), -1);
}
END_TEST

START_TEST(placement_stays_inside_the_allowed_set)
{
    pretend("package:1 core:4 pu:1");
    cpu_set_t second;
    ck_assert(nw_topology_place_rank(1, 2, &second));
    ck_assert_int_eq(sched_setaffinity(0, sizeof second, &second), 0);
    ck_assert_int_eq(placement(0, 1), 2);
    ck_assert_int_eq(placement(0, 2), -1);
    ck_assert_int_eq(nw_topology_available_cpus(), 1);
}
END_TEST

START_TEST(a_machine_is_described)
{
    setenv("HWLOC_SYNTHETIC", "package:2 [numa] l3:2(size=8388608) l2:2 core:2 pu:2", 1);
    nw_topology_summary_t summary;
    ck_assert_int_eq(nw_topology_summarize(&summary), NW_OK);
    ck_assert_int_eq(summary.packages, 2);
    ck_assert_int_eq(summary.numa_nodes, 2);
    ck_assert_int_eq(summary.cores, 16);
    ck_assert_int_eq(summary.threads, 32);
    ck_assert_uint_eq(summary.l1_size, 0);
    ck_assert_uint_eq(summary.l3_size, 8 << 20);
}
END_TEST

static nw_binding_t bind_to(int first, int count)
{
    nw_affinity_t affinity = {0};
    for (int cpu = first; cpu < first + count; cpu++)
        CPU_SET_S(cpu, sizeof affinity, affinity.sets);
    nw_binding_t binding = nw_topology_locate(nw_location_of_node("job", 0), &affinity);
    binding.quota = INT_MAX;
    return binding;
}

static void expect_location(nw_binding_t binding, int package, int numa, int l3)
{
    ck_assert_int_eq(binding.location.package, package);
    ck_assert_int_eq(binding.location.numa, numa);
    ck_assert_int_eq(binding.location.l3, l3);
}

static const char large_machine[] = "package:2 group:4 [numa] l3:4(size=33554432) core:8 pu:1";

START_TEST(a_location_names_the_objects_that_hold_all_of_a_binding)
{
    setenv("HWLOC_SYNTHETIC", large_machine, 1);
    expect_location(bind_to(171, 1), 128, 160, 168);
    expect_location(bind_to(7, 2), 0, 0, NW_LOCATION_ANY);
    expect_location(bind_to(128, 128), 128, NW_LOCATION_ANY, NW_LOCATION_ANY);
    expect_location(bind_to(0, 256), NW_LOCATION_ANY, NW_LOCATION_ANY, NW_LOCATION_ANY);
}
END_TEST

#define BINDINGS(...)                                                     \
    ((nw_bindings_t){(nw_binding_t[]){__VA_ARGS__}, sizeof(nw_binding_t), \
                     NW_COUNT_OF(((nw_binding_t[]){__VA_ARGS__}))})

START_TEST(a_node_is_crowded_if_ranks_outnumber_their_cpus)
{
    setenv("HWLOC_SYNTHETIC", large_machine, 1);
    const nw_binding_t pair = bind_to(0, 2);
    ck_assert(!nw_bindings_are_crowded(BINDINGS(pair, pair)));
    ck_assert(!nw_bindings_are_crowded(BINDINGS(bind_to(0, 1), bind_to(1, 1), bind_to(0, 256))));
    ck_assert(nw_bindings_are_crowded(BINDINGS(pair, pair, pair, bind_to(2, 200))));
    ck_assert(nw_bindings_are_crowded(BINDINGS(bind_to(0, 1), bind_to(1, 1), pair)));
    nw_binding_t limited = bind_to(0, 256);
    limited.quota = 2;
    ck_assert(!nw_bindings_are_crowded(BINDINGS(limited, limited)));
    ck_assert(nw_bindings_are_crowded(BINDINGS(limited, limited, limited)));
}
END_TEST

/* The share of rank 0 of `ranks`, which take `width` CPUs each, `step` apart, round the machine. */
static size_t cache_share(int ranks, int step, int width)
{
    static nw_binding_t all[512];
    for (int rank = 0; rank < ranks; rank++)
        all[rank] = bind_to(rank * step % 256, width);
    return nw_bindings_cache_share((nw_bindings_t){all, sizeof *all, (size_t)ranks}, all) >> 20;
}

START_TEST(a_rank_has_its_share_of_the_cache)
{
    setenv("HWLOC_SYNTHETIC", large_machine, 1);
    ck_assert_uint_eq(cache_share(2, 1, 1), 16);
    ck_assert_uint_eq(cache_share(32, 8, 1), 32);
    ck_assert_uint_eq(cache_share(256, 1, 1), 4);
    ck_assert_uint_eq(cache_share(512, 1, 1), 4);
    ck_assert_uint_eq(cache_share(128, 128, 128), 8);
    ck_assert_uint_eq(cache_share(2, 0, 256), 32);
}
END_TEST

START_TEST(ranks_are_near_if_they_are_bound_to_one_cache)
{
    setenv("HWLOC_SYNTHETIC", large_machine, 1);
    const nw_binding_t ranks[] = {bind_to(0, 1), bind_to(7, 1), bind_to(8, 1), bind_to(0, 128),
                                  bind_to(0, 128)};
    ck_assert(!nw_bindings_are_far(&ranks[0], &ranks[1]));
    ck_assert(nw_bindings_are_far(&ranks[1], &ranks[2]));
    ck_assert(nw_bindings_are_far(&ranks[3], &ranks[4]));
    ck_assert(!nw_bindings_are_far(&ranks[3], &ranks[3]));
}
END_TEST

/* Ranks take CPUs 0 and 1 in turn. */
static void bind_and_join(void)
{
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(number_from("PMIX_RANK", 0) % 2, &own);
    REQUIRE(sched_setaffinity(0, sizeof own, &own) == 0);
    REQUIRE_OK(nw_init());
}

RANK_BODY(print_locations)
{
    bind_and_join();
    NW_FOR_EACH_ROUTE(route)
        printf("%u/%d/%d%s ", route->location.node - nw_engine.routes[0]->location.node,
               (int16_t)route->location.package, (int16_t)route->location.l3,
               route->is_crowded ? "/crowded" : "");
    printf("\n");
    REQUIRE_OK(nw_finalize());
}

static void expect_locations(int ranks, const char *environment, const char *line)
{
    const outcome_t outcome = run_job(ranks, "print_locations", environment);
    expect_success(outcome);
    ck_assert_msg(count_text(outcome.out, line) == ranks, "%s", outcome.out);
}

START_TEST(all_ranks_know_the_same_locations)
{
    pretend("package:1 l3:2 core:1 pu:1");
    expect_locations(2, "", "0/0/0 0/0/1 \n");
    expect_locations(3, "", "0/0/0/crowded 0/0/1/crowded 0/0/0/crowded \n");
    expect_locations(3, "NEARWIRE_BTL=tcp", "0/-1/-1 1/-1/-1 2/-1/-1 \n");
}
END_TEST

/* By itself, the rank would find this machine, and not the launcher's. */
RANK_BODY(print_distance_and_cache)
{
    unsetenv("HWLOC_SYNTHETIC");
    unsetenv("HWLOC_COMPONENTS");
    bind_and_join();
    nw_btl_endpoint_t *peer = nw_engine.routes[1 - nw_engine.rank]->endpoint;
    size_t share = 1;
    while (!nw_topology_fills_cache(share << 20))
        share++;
    printf("%s, %zu MiB\n", peer->ops->is_far(peer, 0) ? "far" : "near", share);
    REQUIRE_OK(nw_finalize());
}

START_TEST(distance_and_cache_follow_from_the_launchers_topology)
{
    /* The one passes XML, and the other a file to map. */
    static const char *const launchers[] = {
        "nearwire run",
        "PMIX_MCA_pmix_hwloc_hole_kind=biggest TMPDIR=$SCRATCH nearwire run",
    };
    static const char *const machines[][2] = {
        {"package:1 l3:2(size=10485760) core:1 pu:1", "far, 10 MiB\n"},
        {"package:1 l3:1(size=10485760) core:2 pu:1", "near, 5 MiB\n"},
    };
    pretend(machines[_i % 2][0]);
    setenv("HWLOC_COMPONENTS", "synthetic", 1);
    const outcome_t outcome =
        run_shell("%s -n 2 $SELF --rank print_distance_and_cache", launchers[_i / 2]);
    expect_success(outcome);
    ck_assert_msg(count_text(outcome.out, machines[_i % 2][1]) == 2, "%s", outcome.out);
}
END_TEST

static void expect_quota(const char *staging, int quota)
{
    expect_success(run_shell("cd /sys/fs/cgroup && %s", staging));
    ck_assert_int_eq(nw_quota_of_cpus(), quota);
}

START_TEST(a_cgroup_quota_limits_the_available_cpus)
{
    use_private_ipc("");
    ck_assert_int_eq(mount("tmpfs", "/sys/fs/cgroup", "tmpfs", 0, ""), 0);
    /* Both versions' files, since the kernel decides which one this process is in. */
    expect_quota("mkdir cpu && echo 100000 >cpu/cpu.cfs_period_us", INT_MAX);
    expect_quota("echo max 100000 >cpu.max && echo -1 >cpu/cpu.cfs_quota_us", INT_MAX);
    expect_quota("echo 250000 100000 >cpu.max && echo 250000 >cpu/cpu.cfs_quota_us", 3);
    expect_quota("echo 50000 100000 >cpu.max && echo 50000 >cpu/cpu.cfs_quota_us", 1);
    ck_assert_int_eq(nw_topology_available_cpus(), 1);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("topology");
    TCase *all = tcase_create("topology");
    tcase_add_test(all, ranks_get_cores_then_threads_then_nothing);
    tcase_add_test(all, placement_stays_inside_the_allowed_set);
    tcase_add_test(all, a_machine_is_described);
    tcase_add_test(all, a_location_names_the_objects_that_hold_all_of_a_binding);
    tcase_add_test(all, a_node_is_crowded_if_ranks_outnumber_their_cpus);
    tcase_add_test(all, all_ranks_know_the_same_locations);
    tcase_add_test(all, a_rank_has_its_share_of_the_cache);
    tcase_add_test(all, ranks_are_near_if_they_are_bound_to_one_cache);
    tcase_add_loop_test(all, distance_and_cache_follow_from_the_launchers_topology, 0, 4);
    tcase_add_test(all, a_cgroup_quota_limits_the_available_cpus);
    suite_add_tcase(suite, all);
    return suite;
}
