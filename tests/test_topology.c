#include "base/quota.h"
#include "base/topology.h"
#include "tests/support/harness.h"

#include <limits.h>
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
    tcase_add_test(all, a_cgroup_quota_limits_the_available_cpus);
    suite_add_tcase(suite, all);
    return suite;
}
