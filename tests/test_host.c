/* Standing aside: what nearwire leaves to Open MPI, and the user's settings for Open MPI. */
#include "base/compiler.h"
#include "tests/support/stats.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SERVICES " $BUILD/tests/mpi/services"
#define EVERYTHING "messages,collectives,windows"
#define MESSAGES "messages,windows"

#define SITE_LINE                                                                              \
    "env OMPI_MCA_mca_base_component_path=$BUILD/$PLUGIN_DIR:SYSTEM_DEFAULT:$SCRATCH/plugins " \
    "PMIX_MCA_mca_base_component_path=$BUILD/$PLUGIN_DIR/.. "
#define STOCK "mpirun.openmpi --oversubscribe"
#define COMMAND "nearwire mpirun --oversubscribe"
#define NODES                                                                                      \
    "env -u NEARWIRE_TCP_INTERFACES -u OMPI_MCA_btl_tcp_if_include $SOURCE/scripts/nodes --links " \
    "2 env "

/* Starts a program with `settings` on one rank. Open MPI 5.0.7's mpirun dies of a colon here. */
#define ON_RANK(rank, settings) \
    " sh -c '[ $PMIX_RANK != " rank " ] || exec " settings " $0; exec $0'"

enum {
    MESSAGE_SIZE = 300000
};

/* The two ways to turn nearwire on. */
static const char *const launchers[] = {COMMAND, SITE_LINE STOCK};

static void set_up(void)
{
    setenv("NEARWIRE_STATS", "1", 1);
    /* As Debian has it, and without the PSM libraries, which take long to load. */
    setenv("OMPI_MCA_pml", "^ucx", 1);
    setenv("OMPI_MCA_mtl", "^ofi,psm,psm2", 1);
    setenv("OMPI_MCA_btl", "^ofi,openib,uct", 1);
    setenv("OMPI_MCA_btl_tcp_if_include", "lo", 1);
}

static void expect_left(outcome_t job, int ranks, const char *services, const char *cause)
{
    char fields[128];
    snprintf(fields, sizeof fields, " left=%s why=%s", services, cause);
    expect_success(job);
    ck_assert_msg(count_text(job.err, fields) == ranks, "expected%s in: %.1500s", fields, job.err);
    for (int rank = 0; rank < ranks; rank++) {
        ck_assert_uint_lt(bytes_sent_by(job, rank), MESSAGE_SIZE);
        ck_assert_uint_eq(stat_of(job, rank, "rma"), 0);
        ck_assert_int_eq(stat_of(job, rank, "coll") == 0, strcmp(services, EVERYTHING) == 0);
    }
}

static void expect_served(outcome_t job, int ranks)
{
    expect_success(job);
    expect_no_text(job.err, " left=");
    for (int rank = 0; rank < ranks; rank++)
        ck_assert_uint_ge(bytes_sent_by(job, rank), MESSAGE_SIZE);
}

static void build_library(const char *path, const char *source)
{
    expect_success(run_shell(
        "cd $SCRATCH && mkdir -p $(dirname %s) && $CC -shared -fPIC -o %s -x c "
        "- -I$SOURCE/openmpi/missing $(pkg-config --cflags --libs ompi-c) <<'END'\n%s\nEND",
        path, path, source));
}

START_TEST(an_ordinary_job_starts_none_of_the_hosts_transports)
{
    use_private_ipc("size=256k");
    const outcome_t job = run_shell("TMPDIR=$SCRATCH %s -n 2" SERVICES, launchers[_i]);
    expect_served(job, 2);
    expect_only_stats(job, 2);
    ck_assert_int_eq(count_text(job.out, "ports=0 "), 2);
}
END_TEST

/* Leaves Open MPI's state as a build with CUDA has it. */
static const char cuda_build[] =
    "#include \"ompi/mca/hook/hook.h\"\n"
    "#include <string.h>\n"
#if IS_OPEN_MPI_5
    "extern mca_base_component_t opal_accelerator_base_selected_component;\n"
    "static int start(void)\n"
    "{ strcpy(opal_accelerator_base_selected_component.mca_component_name, \"cuda\"); return 0; }\n"
#else
    "extern bool opal_cuda_support;\n"
    "static int start(void) { opal_cuda_support = true; return 0; }\n"
#endif
    "ompi_hook_base_component_t mca_hook_cuda_component = {{OMPI_HOOK_BASE_VERSION_1_0_0,\n"
    "    .mca_component_name = \"cuda\", .mca_open_component = start}};";

/* Only the last rank has the driver, whose cuInit returns `status`. */
static outcome_t run_with_driver(const char *launcher, int status)
{
    char driver[64];
    sprintf(driver, "int cuInit(unsigned flags) { return %d; }", status);
    build_library("driver/libcuda.so.1", driver);
    return run_shell(
        "OMPI_MCA_mca_base_component_path=SYSTEM_DEFAULT:$SCRATCH/plugins %s -n 3" ON_RANK(
            "2", "env LD_LIBRARY_PATH=$SCRATCH/driver") SERVICES,
        launcher);
}

START_TEST(a_device_on_one_rank_leaves_everything_to_a_cuda_build)
{
    build_library("plugins/mca_hook_cuda.so", cuda_build);
    expect_left(run_with_driver(launchers[_i], 0), 3, EVERYTHING, "device-memory\n");
}
END_TEST

START_TEST(a_cuda_build_with_no_driver_or_no_device_is_served)
{
    enum {
        NO_DEVICE = 100
    };
    build_library("plugins/mca_hook_cuda.so", cuda_build);
    expect_served(run_with_driver(COMMAND, NO_DEVICE), 3);
}
END_TEST

START_TEST(in_other_builds_a_device_counts_only_if_ucx_may_run)
{
    expect_served(run_with_driver(COMMAND, 0), 3);
    expect_left(run_with_driver("OMPI_MCA_pml=^cm " COMMAND, 0), 3, EVERYTHING, "device-memory\n");
}
END_TEST

#if IS_OPEN_MPI_5
START_TEST(a_fault_tolerant_job_survives_a_death)
{
    const outcome_t job =
        run_shell("%s --with-ft ulfm -n 3 $BUILD/tests/mpi/survivors", launchers[_i]);
    ck_assert_str_eq(job.out, "2 survive\n2 survive\n");
    /* The statistics need a job that finalizes. This one does nothing else. */
    expect_left(run_shell("%s --with-ft ulfm -n 2 $BUILD/tests/mpi/respawn 0", launchers[_i]), 2,
                EVERYTHING, "fault-tolerance");
}
END_TEST
#endif

/* The fork agent is what starts a sanitized rank. */
START_TEST(a_singleton_spawns)
{
    const outcome_t job =
        run_shell("OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_opal_event_include=poll "
                  "PRTE_ALLOW_RUN_AS_ROOT=1 PRTE_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
                  "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe EVENT_NOEPOLL=1 " SITE_LINE
                  "$OMPI_MCA_orte_fork_agent $BUILD/tests/mpi/respawn 1");
    expect_success(job);
    ck_assert_str_eq(job.out, "4 children answered\n");
    expect_no_text(job.err, " left=");
    ck_assert_uint_gt(bytes_sent_by(job, 1), 0);
}
END_TEST

/* Only node2 has an InfiniBand port, in the given state. */
static outcome_t run_with_port(const char *state, const char *launcher, const char *hosts)
{
    require_nodes();
    expect_success(run_shell("cat >$SCRATCH/rank <<'END'\n"
                             "[ $(hostname) = node2 ] || exec \"$@\"\n"
                             "exec unshare -m sh -ec 'port=/sys/class/infiniband/mlx5_0/ports/1\n"
                             "mount -t tmpfs tmpfs /sys/class; mkdir -p $port /sys/class/net\n"
                             "echo %s >$port/state; exec \"$@\"' sh \"$@\"\n"
                             "END",
                             state));
    return run_shell(NODES
                     "%s -x NEARWIRE_STATS --map-by node --host %s -n 4 sh $SCRATCH/rank" SERVICES,
                     launcher, hosts);
}

#define ACTIVE "4: ACTIVE"
#define BOTH_NODES "node1:2,node2:2"
#define WITH_UCX "OMPI_MCA_pml=^cm "

START_TEST(sends_are_buffered_where_open_mpi_would_have_chosen_ucx)
{
    use_private_ipc("");
    const outcome_t job = run_shell(
        "mount -t tmpfs tmpfs /sys/class && port=/sys/class/infiniband/mlx5_0/ports/1 && "
        "mkdir -p $port /sys/class/net && echo " ACTIVE " >$port/state && " WITH_UCX
        "NEARWIRE_STATS=1 nearwire mpirun --oversubscribe -n 2 $BUILD/tests/mpi/buffered");
    expect_success(job);
    ck_assert_uint_gt(stat_of(job, 0, "sm"), 200000);
}
END_TEST

START_TEST(the_host_keeps_its_fabric_and_nearwire_serves_each_node)
{
    char launcher[512];
    snprintf(launcher, sizeof launcher, WITH_UCX "%s", launchers[_i]);
    const outcome_t job = run_with_port(ACTIVE, launcher, BOTH_NODES);
    expect_left(job, 4, MESSAGES, "fabric\n");
    if (_i > 0)
        return;
    const outcome_t stock = run_with_port(ACTIVE, WITH_UCX STOCK, BOTH_NODES);
    expect_success(stock);
    ck_assert_str_eq(job.out, stock.out); /* no port of nearwire's */
}
END_TEST

static const struct {
    const char *state;
    const char *launcher;
    const char *hosts;
} unused_fabrics[] = {
    {ACTIVE, WITH_UCX "NEARWIRE_BTL=sm,tcp " COMMAND, BOTH_NODES},
    {ACTIVE, WITH_UCX COMMAND, "node2:4"},
    {ACTIVE, COMMAND, BOTH_NODES},
    {"1: DOWN", WITH_UCX COMMAND, BOTH_NODES},
};

START_TEST(a_fabric_that_the_host_would_not_drive_or_is_not_to_changes_nothing)
{
    expect_served(run_with_port(unused_fabrics[_i].state, unused_fabrics[_i].launcher,
                                unused_fabrics[_i].hosts),
                  4);
}
END_TEST

static const char *const uneven_jobs[] = {
    STOCK " -n 3" ON_RANK("0", SITE_LINE),
    SITE_LINE STOCK " -n 3" ON_RANK("0", "env -u OMPI_MCA_mca_base_component_path"),
};

START_TEST(a_rank_without_the_plugins_is_an_error)
{
    expect_failure(run_shell("%s" SERVICES, uneven_jobs[_i]), "runs without nearwire");
}
END_TEST

START_TEST(all_ranks_do_without_a_plugin_that_one_cannot_load)
{
    const outcome_t job = run_shell(
        "cd $SCRATCH && mkdir some && cp $BUILD/$PLUGIN_DIR/* some && rm some/mca_pml* "
        "&& " SITE_LINE STOCK
        " -n 2" ON_RANK("1", "env OMPI_MCA_mca_base_component_path=$SCRATCH/some:SYSTEM_DEFAULT")
            SERVICES);
    expect_left(job, 2, MESSAGES, "messages-off\n");
}
END_TEST

START_TEST(children_send_messages_as_their_parents_do)
{
    const outcome_t job = run_shell(COMMAND " -n 2 env OMPI_MCA_pml=ob1 $BUILD/tests/mpi/spawn");
    expect_success(job);
    ck_assert_int_eq(count_text(job.out, "one of 6\n"), 6);
    ck_assert_int_eq(count_text(job.err, " left=" MESSAGES " why="), 6);
}
END_TEST

static const struct {
    const char *launcher;
    const char *services;
    const char *cause;
} choices[] = {
    {"env -u OMPI_MCA_pml " COMMAND " -x OMPI_MCA_pml=ob1", MESSAGES, "messages-off\n"},
    {SITE_LINE "OMPI_MCA_pml=^nearwire OMPI_MCA_coll=^nearwire " STOCK, EVERYTHING,
     "messages-off,collectives-off\n"},
    {SITE_LINE "NEARWIRE_EAGER_LIMIT=many " STOCK, EVERYTHING, "failure\n"},
};

START_TEST(the_host_takes_over_what_is_turned_off_or_fails)
{
    expect_left(run_shell("%s -n 2" SERVICES, choices[_i].launcher), 2, choices[_i].services,
                choices[_i].cause);
}
END_TEST

START_TEST(monitoring_sees_every_message)
{
    const outcome_t job = run_shell("%s --mca pml_monitoring_enable 2 --mca "
                                    "pml_monitoring_enable_output 1 -n 2" SERVICES,
                                    launchers[_i]);
    expect_left(job, 2, EVERYTHING, "monitoring\n");
    expect_text(job.out, "E\t0\t1\t300000 bytes\t1 msgs sent");
}
END_TEST

/* Open MPI has loaded its components before nearwire's vote, or would not hold the vote at all. */
static const struct {
    const char *options;
    const char *tool_end;
    const char *services; /* those that are left, if any */
    const char *cause;
} odd_starts[] = {
    {"", "before", NULL, NULL},
    {"--mca pml_monitoring_enable 1", "never", EVERYTHING, "monitoring\n"},
    {"--mca pml ob1", "never", MESSAGES, "messages-off\n"},
    {"--mca allocator basic,bucket", "", NULL, NULL},
    {"--mca allocator basic,bucket --mca pml_monitoring_enable 1", "", EVERYTHING, "monitoring\n"},
};

START_TEST(a_profiler_or_a_choice_of_allocators_changes_nothing)
{
    const outcome_t job = run_shell(COMMAND " %s -n 2" SERVICES " %s", odd_starts[_i].options,
                                    odd_starts[_i].tool_end);
    if (odd_starts[_i].services)
        expect_left(job, 2, odd_starts[_i].services, odd_starts[_i].cause);
    else
        expect_served(job, 2);
}
END_TEST

static const struct {
    const char *options;
    int link;
} interface_choices[] = {
    {"--mca btl_tcp_if_include 10.1.0.0/24", 1},
    {"--mca btl_tcp_if_exclude l,eth1", 0},
    {"--mca btl_tcp_if_include eth0 -x NEARWIRE_TCP_INTERFACES=eth1", 1},
};

START_TEST(tcp_keeps_to_the_hosts_interfaces)
{
    require_nodes();
    const outcome_t job = run_shell(
        NODES "sh -ec '" COMMAND " %s --map-by node --host node1,node2 -n 2" SERVICES " >&2\n"
              "for link in 0 1; do\n"
              "    ip -n node1 -s -j link show eth$link | jq .[0].stats64.tx.bytes\n"
              "done'",
        interface_choices[_i].options);
    expect_served(job, 2);
    const long sent[] = {strtol(job.out, NULL, 10), strtol(strchr(job.out, '\n'), NULL, 10)};
    ck_assert_int_ge(sent[interface_choices[_i].link], MESSAGE_SIZE);
    ck_assert_int_lt(sent[!interface_choices[_i].link], MESSAGE_SIZE / 4);
}
END_TEST

START_TEST(a_range_of_ports_leaves_tcp_to_the_host)
{
    require_nodes();
    expect_left(run_shell(NODES COMMAND
                          " --mca btl_tcp_port_min_v4 7000 --map-by node --host " BOTH_NODES
                          " -n 4" SERVICES),
                4, MESSAGES, "tcp-settings\n");
}
END_TEST

START_TEST(beside_the_hosts_transports_yamas_exception_stays_theirs)
{
    const outcome_t stock = run_shell(STOCK " --mca pml ob1 -n 2" SERVICES);
    const outcome_t job = run_shell(COMMAND " --mca pml ob1 -n 2" SERVICES);
    expect_left(job, 2, MESSAGES, "messages-off\n");
    ck_assert_str_eq(job.out, stock.out);
}
END_TEST

START_TEST(ranks_behind_wrappers_admit_the_launchers_descendants)
{
    const outcome_t job = run_shell("echo '\"$@\"; exit' >$SCRATCH/wrap; echo $$; exec " COMMAND
                                    " -n 2 sh $SCRATCH/wrap sh $SCRATCH/wrap" SERVICES);
    char launcher[32];
    sprintf(launcher, " tracer=%ld\n", strtol(job.out, NULL, 10));
    expect_served(job, 2);
    ck_assert_int_eq(count_text(job.out, launcher), 2);
}
END_TEST

static TCase *add_case(Suite *suite, const char *name)
{
    TCase *tests = tcase_create(name);
    tcase_add_checked_fixture(tests, set_up, NULL);
    suite_add_tcase(suite, tests);
    return tests;
}

Suite *make_suite(void)
{
    const int both = NW_COUNT_OF(launchers);
    Suite *suite = suite_create("host");
    TCase *tests = add_case(suite, "abilities");
    tcase_add_loop_test(tests, an_ordinary_job_starts_none_of_the_hosts_transports, 0, both);
    tcase_add_loop_test(tests, a_device_on_one_rank_leaves_everything_to_a_cuda_build, 0, both);
    tcase_add_test(tests, a_cuda_build_with_no_driver_or_no_device_is_served);
    tcase_add_test(tests, in_other_builds_a_device_counts_only_if_ucx_may_run);
#if IS_OPEN_MPI_5
    tcase_add_loop_test(tests, a_fault_tolerant_job_survives_a_death, 0, both);
#endif

    tests = add_case(suite, "nodes");
    tcase_add_test(tests, sends_are_buffered_where_open_mpi_would_have_chosen_ucx);
    tcase_add_loop_test(tests, the_host_keeps_its_fabric_and_nearwire_serves_each_node, 0, both);
    tcase_add_loop_test(tests, a_fabric_that_the_host_would_not_drive_or_is_not_to_changes_nothing,
                        0, NW_COUNT_OF(unused_fabrics));
    tcase_add_loop_test(tests, tcp_keeps_to_the_hosts_interfaces, 0,
                        NW_COUNT_OF(interface_choices));
    tcase_add_test(tests, a_range_of_ports_leaves_tcp_to_the_host);

    tests = add_case(suite, "uneven");
    tcase_add_loop_test(tests, a_rank_without_the_plugins_is_an_error, 0, NW_COUNT_OF(uneven_jobs));
    tcase_add_test(tests, all_ranks_do_without_a_plugin_that_one_cannot_load);
    tcase_add_test(tests, children_send_messages_as_their_parents_do);
    tcase_add_test(tests, a_singleton_spawns);

    tests = add_case(suite, "settings");
    tcase_add_loop_test(tests, the_host_takes_over_what_is_turned_off_or_fails, 0,
                        NW_COUNT_OF(choices));
    tcase_add_loop_test(tests, monitoring_sees_every_message, 0, both);
    tcase_add_loop_test(tests, a_profiler_or_a_choice_of_allocators_changes_nothing, 0,
                        NW_COUNT_OF(odd_starts));
    tcase_add_test(tests, beside_the_hosts_transports_yamas_exception_stays_theirs);
    tcase_add_test(tests, ranks_behind_wrappers_admit_the_launchers_descendants);
    return suite;
}
