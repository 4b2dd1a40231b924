/* `nearwire exec`, and how it and `nearwire mpirun` tell one MPI from another. */
#include "tests/support/stats.h"

#include "base/compiler.h"

#include <stdio.h>
#include <stdlib.h>

#define PRELOAD "/libnearwire-preload.so"
#define SITE_LINE "LD_PRELOAD=$BUILD/$PLUGIN_DIR/../.." PRELOAD " "

/* Two ranks swap 1000 bytes. Each prints the size of its job, and whether it has the preload. */
static const char source[] =
    "#include <mpi.h>\n"
    "#include <stdio.h>\n"
    "#include <stdlib.h>\n"
    "int main(void) {\n"
    "    static char out[1000], in[1000];\n"
    "    int rank, size;\n"
    "    MPI_Init(NULL, NULL);\n"
    "    MPI_Comm_rank(MPI_COMM_WORLD, &rank);\n"
    "    MPI_Comm_size(MPI_COMM_WORLD, &size);\n"
    "    MPI_Sendrecv(out, 1000, MPI_BYTE, size - 1 - rank, 0, in, 1000, MPI_BYTE,\n"
    "                 size - 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);\n"
    "    printf(\"%d %s\\n\", size, getenv(\"LD_PRELOAD\") ? \"preloaded\" : \"plain\");\n"
    "    return MPI_Finalize();\n"
    "}";

#define ON_SHARED_MEMORY "--mca pml ob1 --mca btl self,vader"
#define OPEN_MPI "$(pkg-config --cflags --libs ompi-c)"
#define MPICH "-I$MPICH/include -L$MPICH/lib -lmpi -Wl,-rpath,$MPICH/lib"

/* Makes `swap`, and a script `wrapped` that runs it. */
static void build_with(const char *flags)
{
    expect_success(run_shell("cd $SCRATCH && $CC -o swap -x c - -x none %s <<'END' &&\n%s\nEND\n"
                             "echo 'exec $SCRATCH/swap' >wrapped && chmod +x wrapped",
                             flags, source));
}

static void expect_served(const char *command, const char *out)
{
    const outcome_t job = run_shell("cd $SCRATCH && export NEARWIRE_STATS=1 && %s", command);
    expect_success(job);
    ck_assert_str_eq(job.out, out);
    expect_only_stats(job, 2);
    ck_assert_uint_ge(bytes_sent_by(job, 0), 1000);
}

START_TEST(the_command_keeps_its_arguments_status_and_process)
{
    ck_assert_str_eq(run_shell("nearwire exec printf '[%%s]' --help 'a b' : -x LD_PRELOAD=").out,
                     "[--help][a b][:][-x][LD_PRELOAD=]");
    ck_assert_int_eq(run_shell("nearwire exec -- sh -c 'exit 7'").status, 7);
    expect_success(run_shell("exec nearwire exec sh -c \"test \\$\\$ = $$\""));
    ck_assert_int_eq(run_shell("nearwire exec sh -c 'kill -USR1 $$'").status, 138);
}
END_TEST

START_TEST(a_command_that_cannot_run_is_named)
{
    const outcome_t absent = run_shell("nearwire exec no-such-program");
    expect_failure(absent, "program not found: no-such-program");
    ck_assert_int_eq(absent.status, 127);
    const outcome_t folder = run_shell("nearwire exec /");
    expect_failure(folder, "cannot execute /: Permission denied");
    ck_assert_int_eq(folder.status, 126);
}
END_TEST

START_TEST(the_users_preload_stays_first_and_nesting_adds_nothing)
{
    const outcome_t outer =
        run_shell("ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=libm.so.6 NEARWIRE_STATS=1 "
                  "nearwire exec sh -ec 'cd $SCRATCH; env | sort >once; "
                  "nearwire exec env | sort | diff once - >&2; echo $LD_PRELOAD'");
    expect_success(outer);
    expect_text(outer.out, "libm.so.6:/");
    expect_text(outer.out, PRELOAD "\n");
}
END_TEST

static const struct {
    const char *command;
    const char *out;
} open_mpi_jobs[] = {
    {"nearwire mpirun --oversubscribe -n 2 ./swap", "2 plain\n2 plain\n"},
    {"nearwire exec mpiexec --oversubscribe -n 2 swap", "2 plain\n2 plain\n"},
    {"nearwire exec env mpiexec --oversubscribe -n 2 ./swap", "2 plain\n2 plain\n"},
    {"nearwire exec sh -c 'mpiexec --oversubscribe -n 2 ./swap'", "2 preloaded\n2 preloaded\n"},
};

START_TEST(the_plugins_serve_their_open_mpi_alone)
{
    build_with(OPEN_MPI);
    expect_served(open_mpi_jobs[_i].command, open_mpi_jobs[_i].out);
}
END_TEST

/* Version 5 would pass the short name to PMIx, which complains. */
START_TEST(a_script_gets_the_plugins_by_a_name_that_pmix_ignores)
{
    const outcome_t job = run_shell(
        "NEARWIRE_STATS=1 nearwire exec sh -c '! printenv OMPI_MCA_mca_base_component_path && "
        "mpiexec --oversubscribe -n 2 /usr/bin/python3 -c \"from mpi4py import MPI; "
        "window = MPI.Win.Allocate(8, comm=MPI.COMM_WORLD); window.Fence(); "
        "window.Put(bytes(8), 0); window.Fence(); "
        "assert \\\"mca_osc_nearwire\\\" in open(\\\"/proc/self/maps\\\").read()\"'");
    expect_success(job);
    expect_only_stats(job, 2);
    ck_assert_uint_gt(stat_of(job, 1, "rma"), 0);
}
END_TEST

/* A copy of the library stands for another Open MPI. */
START_TEST(the_preload_serves_another_open_mpi)
{
    build_with(OPEN_MPI " -Wl,--disable-new-dtags,-rpath,$SCRATCH");
    expect_success(
        run_shell("cp $(pkg-config --variable=libdir ompi-c)/libmpi.so $SCRATCH/libmpi.so.40"));
    expect_served("nearwire mpirun --oversubscribe " ON_SHARED_MEMORY " -n 2 "
                  "sh -c '! env | grep ^OMPI_MCA.*$PLUGIN_DIR && exec $0' ./swap",
                  "2 preloaded\n2 preloaded\n");
}
END_TEST

/* The script loads what looks like a later Open MPI, which the plug-ins refuse. */
START_TEST(the_preload_takes_over_from_the_plugins_in_silence)
{
    expect_success(run_shell("cd $SCRATCH && $CC -shared -fPIC -o later.so -include stdio.h -x c - "
                             "-Wl,--no-as-needed " OPEN_MPI " <<'END'\n"
                             "int PMPI_Get_library_version(char *text, int *length)\n"
                             "{ *length = sprintf(text, \"Open MPI v6.0.0\"); return 0; }\nEND"));
    build_with("-Wl,--no-as-needed $SCRATCH/later.so " OPEN_MPI);
    expect_served("nearwire exec sh -c 'mpiexec --oversubscribe " ON_SHARED_MEMORY " -n 2 ./swap'",
                  "2 preloaded\n2 preloaded\n");
}
END_TEST

/* Debian's, beside the Open MPI that is on PATH. */
static void require_mpich(void)
{
    const outcome_t install = run_shell("printf %%s \"$($SOURCE/scripts/mpis mpich)\"");
    if (install.out[0] == '\0')
        skip_test(install.err);
    setenv("MPICH", install.out, 1);
}

#define MOVE_TO(folder)                                                                        \
    "mkdir -p '" folder "/bin' '" folder "'/$PLUGIN_DIR && cp $BUILD/bin/nearwire '" folder    \
    "/bin' && cp -a $BUILD/$PLUGIN_DIR/../../*.so* $BUILD/$PLUGIN_DIR/../../nearwire '" folder \
    "'/$PLUGIN_DIR/../.. && "

static const char *const mpich_jobs[] = {
    "nearwire mpirun -n 2 ./swap",
    "nearwire mpirun -n 2 env ./swap",
    "PATH=$MPICH/bin:$PATH nearwire mpirun -n 2 sh wrapped",
    "nearwire exec $MPICH/bin/mpiexec -n 2 sh wrapped",
    "nearwire exec $MPICH/bin/mpiexec -genv LD_PRELOAD libm.so.6 -n 2 ./swap",
    "nearwire exec $MPICH/bin/mpiexec -n 2 -env LD_PRELOAD=libm.so.6 ./swap",
    "nearwire exec sh -c '$MPICH/bin/mpiexec -n 2 ./swap'",
    SITE_LINE "$MPICH/bin/mpiexec -n 2 ./swap",
    MOVE_TO("a b") "'a b/bin/nearwire' mpirun -n 2 ./swap",
};

START_TEST(the_preload_serves_mpich)
{
    build_with(MPICH);
    expect_served(mpich_jobs[_i], "2 preloaded\n2 preloaded\n");
}
END_TEST

/* The second has defaults of its own, which replace those of the preload. */
static const struct {
    const char *flags;
    const char *launcher;
} sanitized_jobs[] = {
    {MPICH " -fsanitize=address", SITE_LINE "$MPICH/bin/mpiexec"},
    {MPICH " -fsanitize=address -include defaults.h -rdynamic", "nearwire mpirun"},
};

START_TEST(a_sanitized_program_starts)
{
    expect_success(run_shell(
        "echo 'const char *__asan_default_options(void) { return \"\"; }' >$SCRATCH/defaults.h"));
    build_with(sanitized_jobs[_i].flags);
    char command[256];
    snprintf(command, sizeof command, "ASAN_OPTIONS=detect_leaks=0 setarch -R env %s -n 2 ./swap",
             sanitized_jobs[_i].launcher);
    expect_served(command, "2 preloaded\n2 preloaded\n");
}
END_TEST

START_TEST(a_script_under_the_wrong_launcher_is_not_silent)
{
    build_with(MPICH);
    const outcome_t job = run_shell("nearwire mpirun --oversubscribe -n 2 sh $SCRATCH/wrapped");
    ck_assert_str_eq(job.out, "1 preloaded\n1 preloaded\n");
    ck_assert_int_eq(count_text(job.err, "started 2 ranks, but this process is a job of one"), 2);
    ck_assert_str_eq(run_shell("nearwire mpirun -n 1 $SCRATCH/swap").err, "");
}
END_TEST

START_TEST(a_launcher_that_is_not_beside_the_library_is_sought_on_path)
{
    build_with("-I$MPICH/include -L$MPICH/lib -lmpi -Wl,-rpath,$SCRATCH/a/lib");
    expect_success(run_shell("install -D -t $SCRATCH/a/lib $MPICH/lib/libmpich.so.12"));
    expect_served("PATH=$PATH:$MPICH/bin nearwire mpirun -n 2 ./swap",
                  "2 preloaded\n2 preloaded\n");
    const outcome_t job = run_shell("cd $SCRATCH && ln -s $(command -v mpirun.openmpi) mpirun && "
                                    "PATH=$PWD $BUILD/bin/nearwire mpirun -n 2 ./swap");
    expect_failure(job, "./swap needs the mpiexec.hydra of MPICH");
    ck_assert_str_eq(job.out, "");
    expect_failure(run_shell("nearwire run -n 2 $SCRATCH/swap"), "nearwire mpirun -n 2");
}
END_TEST

START_TEST(a_path_with_a_colon_is_refused)
{
    expect_failure(
        run_shell("cd $SCRATCH && " MOVE_TO("a:b") "a:b/bin/nearwire exec $MPICH/bin/mpiexec true"),
        PRELOAD ", because of the ':'");
}
END_TEST

#define ON_NODE "-n 1 sh -c 'echo $(hostname) $NEARWIRE_EAGER_LIMIT ${LD_PRELOAD##*/}'"

static const char *const remote_jobs[] = {
    "$MPICH/bin/mpiexec -launcher rsh -launcher-exec ./rsh -iface switch0 -hosts node1 " ON_NODE,
    /* The program's name makes this an MPI that the plug-ins do not fit. */
    "mpiexec --host node1 " ON_NODE " ./swap",
    "mpiexec -x LD_PRELOAD=libm.so.6 --host node1 " ON_NODE " ./swap",
    "env mpiexec -x HOME --host node1 " ON_NODE " ./swap",
};

START_TEST(the_preload_and_settings_reach_another_node)
{
    require_nodes();
    build_with(MPICH);
    const outcome_t job =
        run_shell("cd $SCRATCH && printf '#!/bin/sh\\nexec /run/nodes --enter \"$@\"' >rsh && "
                  "chmod +x rsh && "
                  "NEARWIRE_EAGER_LIMIT='8 KiB' $SOURCE/scripts/nodes --nodes 1 nearwire exec %s",
                  remote_jobs[_i]);
    expect_success(job);
    ck_assert_str_eq(job.out, "node1 8 KiB libnearwire-preload.so\n");
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("cli_exec");
    TCase *commands = tcase_create("commands");
    tcase_add_test(commands, the_command_keeps_its_arguments_status_and_process);
    tcase_add_test(commands, a_command_that_cannot_run_is_named);
    tcase_add_test(commands, the_users_preload_stays_first_and_nesting_adds_nothing);
    suite_add_tcase(suite, commands);

    /* Tagged, because these ranks could not load a sanitized nearwire. */
    TCase *open_mpi = tcase_create("open_mpi");
    tcase_set_tags(open_mpi, "heavy");
    tcase_add_loop_test(open_mpi, the_plugins_serve_their_open_mpi_alone, 0,
                        NW_COUNT_OF(open_mpi_jobs));
    tcase_add_test(open_mpi, a_script_gets_the_plugins_by_a_name_that_pmix_ignores);
    tcase_add_test(open_mpi, the_preload_serves_another_open_mpi);
    tcase_add_test(open_mpi, the_preload_takes_over_from_the_plugins_in_silence);
    suite_add_tcase(suite, open_mpi);

    TCase *mpich = tcase_create("mpich");
    tcase_set_tags(mpich, "heavy");
    tcase_set_timeout(mpich, 180); /* the first may have to fetch it */
    tcase_add_checked_fixture(mpich, require_mpich, NULL);
    tcase_add_loop_test(mpich, the_preload_serves_mpich, 0, NW_COUNT_OF(mpich_jobs));
    tcase_add_loop_test(mpich, a_sanitized_program_starts, 0, NW_COUNT_OF(sanitized_jobs));
    tcase_add_test(mpich, a_script_under_the_wrong_launcher_is_not_silent);
    tcase_add_test(mpich, a_launcher_that_is_not_beside_the_library_is_sought_on_path);
    tcase_add_test(mpich, a_path_with_a_colon_is_refused);
    tcase_add_loop_test(mpich, the_preload_and_settings_reach_another_node, 0,
                        NW_COUNT_OF(remote_jobs));
    suite_add_tcase(suite, mpich);
    return suite;
}
