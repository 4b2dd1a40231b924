/* `nearwire mpirun`: what reaches the ranks, and what happens when a part is missing. */
#include "tests/support/harness.h"

#include "base/compiler.h"

#define PINGPONG "-n 2 --oversubscribe $BUILD/bench/mpi-pingpong"

/* The command alone, in a tree of its own. */
#define COPY_COMMAND "cd $SCRATCH; mkdir -p bin $PLUGIN_DIR; cp $(command -v nearwire) bin; "

static void write_script(const char *name, const char *body)
{
    expect_success(run_shell("cd $SCRATCH; cat >%s <<'END'\n#!/bin/sh\n%s\nEND\nchmod +x %s", name,
                             body, name));
}

START_TEST(arguments_and_the_status_pass_through)
{
    ck_assert_str_eq(run_shell("nearwire mpirun -n 1 printf '[%%s]' --help 'a b'").out,
                     "[--help][a b]");
    ck_assert_int_eq(run_shell("nearwire mpirun -n 1 sh -c 'exit 7'").status, 7);
}
END_TEST

START_TEST(the_plugin_is_on_whatever_the_environment_prefers)
{
    const outcome_t job = run_shell("OMPI_MCA_pml=ob1 NEARWIRE_STATS=1 nearwire mpirun " PINGPONG);
    expect_success(job);
    ck_assert_int_eq(count_text(job.err, "nearwire: rank "), 2);
}
END_TEST

START_TEST(naming_another_pml_is_obeyed_with_a_warning)
{
    const outcome_t job = run_shell("nearwire mpirun --mca pml ob1 -n 1 printenv OMPI_MCA_pml");
    ck_assert_str_eq(job.out, "ob1\n");
    expect_text(job.err, "with '--mca pml ob1', nearwire may not carry");
}
END_TEST

static const char *const own_component_paths[] = {
    "OMPI_MCA_mca_base_component_path=SYSTEM_DEFAULT:/own nearwire mpirun",
    "nearwire mpirun --mca mca_base_component_path SYSTEM_DEFAULT:/own",
};

START_TEST(the_users_component_path_is_kept)
{
    const outcome_t job =
        run_shell("%s -n 1 printenv OMPI_MCA_mca_base_component_path", own_component_paths[_i]);
    expect_success(job);
    expect_text(job.out, "/nearwire/openmpi:SYSTEM_DEFAULT:/own\n");
}
END_TEST

#define COUNT_EPOLLS " -n 1 sh -c 'ls -l /proc/$PPID/fd | grep -c eventpoll'"

START_TEST(the_launcher_uses_epoll_only_if_asked_to)
{
    ck_assert_str_eq(run_shell("nearwire mpirun" COUNT_EPOLLS).out, "0\n");
    expect_success(run_shell("nearwire mpirun --mca opal_event_include epoll" COUNT_EPOLLS));
}
END_TEST

static const char *const own_exports[] = {
    "nearwire mpirun -x OWN",
    "OMPI_MCA_mca_base_env_list=OWN nearwire mpirun",
    "nearwire mpirun --mca mca_base_env_list OWN",
    "nearwire exec mpiexec -x OWN",
    /* As a script does, env hides the launcher. */
    "nearwire exec env mpiexec -x OWN",
    "OMPI_MCA_mca_base_env_list=OWN nearwire exec env mpiexec",
};

#define ON_NODE "--host node1 -n 1 sh -c "

static const char *run_on_another_node(const char *launcher, const char *programs)
{
    require_nodes();
    const outcome_t job = run_shell("OWN=own NEARWIRE_EAGER_LIMIT='8 KiB' $SOURCE/scripts/nodes "
                                    "--nodes 1 env %s --oversubscribe %s",
                                    launcher, programs);
    expect_success(job);
    return job.out;
}

START_TEST(settings_reach_another_node)
{
    ck_assert_str_eq(run_on_another_node(own_exports[_i], ON_NODE
                                         "'echo $OWN $NEARWIRE_EAGER_LIMIT ${SCRATCH:-remote}'"),
                     "own 8 KiB remote\n");
}
END_TEST

START_TEST(settings_reach_every_program_on_another_node)
{
    const char *out = run_on_another_node(own_exports[_i], ON_NODE
                                          "'echo $OWN $NEARWIRE_EAGER_LIMIT' : " ON_NODE
                                          "'echo $NEARWIRE_EAGER_LIMIT ${SCRATCH:-remote}'");
    expect_text(out, "own 8 KiB\n");
    expect_text(out, "8 KiB remote\n");
}
END_TEST

START_TEST(a_list_of_exports_in_a_parameter_file_is_kept)
{
    expect_success(run_shell("mkdir $SCRATCH/.openmpi && echo 'mca_base_env_list=OWN=a:b' "
                             ">$SCRATCH/.openmpi/mca-params.conf"));
    const outcome_t job = run_shell("HOME=$SCRATCH NEARWIRE_STATS=1 nearwire mpirun -n 1 sh -c "
                                    "'echo $NEARWIRE_STATS $OWN'");
    expect_success(job);
    ck_assert_str_eq(job.out, "1 a:b\n");
}
END_TEST

START_TEST(another_mpirun_starts_only_scripts)
{
    write_script("mpirun", "echo another");
    ck_assert_str_eq(run_shell("PATH=$SCRATCH:$PATH nearwire mpirun -n 1 true").out, "another\n");
    const outcome_t job =
        run_shell("PATH=$SCRATCH:$PATH NEARWIRE_STATS=1 nearwire mpirun " PINGPONG);
    expect_success(job);
    ck_assert_int_eq(count_text(job.err, "nearwire: rank "), 2);
    expect_failure(run_shell("command=$(command -v nearwire); PATH=/none $command mpirun true"),
                   "a job needs an MPI's mpirun or mpiexec");
}
END_TEST

START_TEST(a_missing_plugin_is_an_error)
{
    expect_failure(run_shell(COPY_COMMAND "bin/nearwire mpirun " PINGPONG),
                   "mca_pml_nearwire.so: No such file");
}
END_TEST

START_TEST(a_plugin_that_cannot_load_is_an_error)
{
    const outcome_t job = run_shell(COPY_COMMAND "echo >$PLUGIN_DIR/mca_pml_nearwire.so;"
                                                 "bin/nearwire mpirun " PINGPONG);
    /* Open MPI 5's launcher may drop what the ranks print as they end, but not its own report. */
    expect_failure(job, strstr(job.err, "Component: nearwire") ? "unable to be opened"
                                                               : "unable to open mca_pml_nearwire");
    ck_assert_str_eq(job.out, "");
}
END_TEST

/* Each, loaded into a rank, makes the installed Open MPI look like another. */
static const struct {
    const char *disguise;
    const char *message;
} strangers[] = {
    {"int PMPI_Get_library_version(char *text, int *length)\n"
     "{ *length = sprintf(text, \"Open MPI v6.0.0, and so on\"); return 0; }",
     "cannot serve this Open MPI v6.0.0, whose plug-in interface differs"},
    {"#include \"opal/class/opal_object.h\"\n"
     "extern opal_class_t ompi_communicator_t_class;\n"
     "__attribute__((constructor)) void grow(void) { ompi_communicator_t_class.cls_sizeof += 8; }",
     "whose ompi_communicator_t differs"},
};

START_TEST(an_open_mpi_of_another_layout_is_refused)
{
    const outcome_t job =
        run_shell("cd $SCRATCH && $CC -shared -fPIC -o disguise.so -include stdio.h -x c - <<'END' "
                  "$(pkg-config --cflags --libs ompi-c) &&\n%s\nEND\n"
                  "nearwire mpirun -n 1 env LD_PRELOAD=$PWD/disguise.so $BUILD/bench/mpi-pingpong",
                  strangers[_i].disguise);
    expect_failure(job, "the pml plug-in was built for Open MPI v");
    expect_failure(job, strangers[_i].message);
}
END_TEST

static const char *const shm_options[] = {"", "size=256k", "ro"};

START_TEST(messages_and_windows_work_in_silence)
{
    use_private_ipc(shm_options[_i]);
    const outcome_t job =
        run_shell("TMPDIR=$SCRATCH nearwire mpirun -n 2 --oversubscribe /usr/bin/python3 -c '\n"
                  "from mpi4py import MPI\n"
                  "world, size = MPI.COMM_WORLD, 1 << 20\n"
                  "sent = b\"x\" * size\n"
                  "for window in (MPI.Win.Create(bytearray(size), comm=world),\n"
                  "               MPI.Win.Allocate(size, comm=world),\n"
                  "               MPI.Win.Allocate_shared(size, comm=world)):\n"
                  "    window.Fence()\n"
                  "    window.Put(sent, 1 - world.rank)\n"
                  "    window.Fence()\n"
                  "    assert bytes(window.tomemory()) == sent\n"
                  "    window.Free()\n"
                  "assert \"btl_vader\" not in open(\"/proc/self/maps\").read()\n"
                  "' && ls -A $SCRATCH");
    expect_success(job);
    ck_assert_str_eq(job.err, "");
    ck_assert_str_eq(job.out, "");
    expect_nothing_left();
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("mpirun");
    tcase_add_test(tests, arguments_and_the_status_pass_through);
    tcase_add_test(tests, the_plugin_is_on_whatever_the_environment_prefers);
    tcase_add_test(tests, naming_another_pml_is_obeyed_with_a_warning);
    tcase_add_loop_test(tests, the_users_component_path_is_kept, 0,
                        NW_COUNT_OF(own_component_paths));
    tcase_add_test(tests, the_launcher_uses_epoll_only_if_asked_to);
    tcase_add_loop_test(tests, settings_reach_another_node, 0, NW_COUNT_OF(own_exports));
    tcase_add_test(tests, a_list_of_exports_in_a_parameter_file_is_kept);
    tcase_add_test(tests, another_mpirun_starts_only_scripts);
    tcase_add_test(tests, a_missing_plugin_is_an_error);
    tcase_add_test(tests, a_plugin_that_cannot_load_is_an_error);
    tcase_add_loop_test(tests, messages_and_windows_work_in_silence, 0, NW_COUNT_OF(shm_options));
    Suite *suite = suite_create("cli_mpirun");
    /* The tag also keeps this from Open MPI 5.0.7, whose own daemon dies of such a launch. */
    TCase *programs = tcase_create("programs");
    tcase_set_tags(programs, "heavy");
    tcase_add_loop_test(programs, settings_reach_every_program_on_another_node, 0,
                        NW_COUNT_OF(own_exports));
    suite_add_tcase(suite, programs);
    TCase *preloaded = tcase_create("preloaded");
#ifdef __SANITIZE_ADDRESS__ /* which insists on being the first library */
    tcase_set_tags(preloaded, "heavy");
#endif
    tcase_add_loop_test(preloaded, an_open_mpi_of_another_layout_is_refused, 0,
                        NW_COUNT_OF(strangers));
    suite_add_tcase(suite, preloaded);
    suite_add_tcase(suite, tests);
    return suite;
}
