/* What shared memory does on a machine with Yama and two NUMA nodes, as the guest is. */
#include "job/engine.h"
#include "sm_btl/state.h"
#include "tests/verbs/suite.h"

#include <linux/mempolicy.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define AS_NOBODY "setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps -all"

/* The build may lie where another user cannot reach it. */
static outcome_t run_under_yama(int scope, const char *command)
{
    ck_assert_msg(getenv("IS_VERBS_GUEST"),
                  "this changes the whole machine, so it is for the guest");
    return run_shell("scope=/proc/sys/kernel/yama/ptrace_scope; trap 'echo 0 >$scope' EXIT; "
                     "echo %d >$scope && cd $(mktemp -d -p /run) && chmod a+rwx . && "
                     "cp $BUILD/bin/nearwire . && cp $SELF rank && "
                     "NEARWIRE_STATS=1 NEARWIRE_COPY=pull TMPDIR=$PWD SCRATCH=$PWD " AS_NOBODY
                     " sh -c '%s'",
                     scope, command);
}

START_TEST(yama_scope_1_admits_the_ranks_and_scope_2_means_copying)
{
    const outcome_t job =
        run_under_yama(_i, "./nearwire info && ./nearwire run -n 2 ./rank --rank pass_round");
    expect_success(job);
    expect_only_stats(job, 2);
    ck_assert_uint_eq(stat_of(job, 0, "pull"), _i == 1 ? 2 : 0);
    ck_assert_uint_eq(stat_of(job, 0, "cached"), _i == 1 ? 0 : 2);
    if (_i == 2)
        expect_text(job.out, "ptrace_scope");
}
END_TEST

static void require_on_node(const void *start, size_t size, unsigned wanted)
{
    for (size_t offset = 0; offset < size; offset += 4 * KIB) {
        int node = -1;
        REQUIRE(syscall(SYS_get_mempolicy, &node, NULL, 0, (const char *)start + offset,
                        MPOL_F_NODE | MPOL_F_ADDR) == 0);
        REQUIRE(node == (int)wanted);
    }
}

/* Each rank prefers the other's node for all that it touches, so only a binding gets it right. */
RANK_BODY(look_at_placement)
{
    unsigned node = 0;
    REQUIRE(getcpu(NULL, &node) == 0);
    REQUIRE(syscall(SYS_set_mempolicy, MPOL_PREFERRED, &(unsigned long){1UL << (1 - node)}, 8) ==
            0);
    carrier_join();
    const nw_sm_t *sm = NW_CONTAINER_OF(nw_engine.sm, nw_sm_t, base);
    require_on_node(sm->part, sm->part_size, node);
    nw_win_t *win = NULL;
    REQUIRE_OK(
        nw_win_create(nw_world(), &(nw_win_options_t){.kind = NW_WIN_SHARED, .size = MIB}, &win));
    require_on_node(nw_win_base(win, carrier_rank()), MIB, node);
    require_on_node(nw_win_base(win, 1 - carrier_rank()), MIB, 1 - node);
    REQUIRE_OK(nw_win_free(win));
    carrier_leave();
    printf("node %u\n", node);
}

START_TEST(each_ranks_part_of_a_segment_lies_on_its_own_node)
{
    const outcome_t job = run_shell(
        "NEARWIRE_SHMEM=%s nearwire run -n 2 $SELF --rank look_at_placement", nw_backing_names[_i]);
    expect_success(job);
    expect_text(job.out, "node 0\n");
    expect_text(job.out, "node 1\n");
}
END_TEST

void add_machine_tests(Suite *suite)
{
    TCase *tests = new_case(suite, "machine", "guest");
    tcase_add_loop_test(tests, yama_scope_1_admits_the_ranks_and_scope_2_means_copying, 1, 3);
    tcase_add_loop_test(tests, each_ranks_part_of_a_segment_lies_on_its_own_node, 0,
                        NW_BACKING_COUNT);
}
