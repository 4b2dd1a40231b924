/* An installation that has been moved, used as each kind of user would. */
#include "tests/support/harness.h"

#include <nearwire/result.h>

#define RUN_RING "moved/bin/nearwire run -n 3 "

/* With DESTDIR, nothing can land outside the scratch folder. */
static void install_and_move(void)
{
    expect_success(run_shell("cd $SCRATCH && DESTDIR=$SCRATCH cmake --install $BUILD "
                             "--prefix /first && mv first moved"));
}

START_TEST(pkg_config_builds_the_example)
{
    const outcome_t outcome = run_shell(
        "cd $SCRATCH && export PKG_CONFIG_PATH=$PKG_CONFIG_PATH:$(find $PWD -name pkgconfig) && "
        "pkg-config --modversion nearwire && "
        "$CC $CFLAGS $SOURCE/examples/ring.c $(pkg-config --cflags --libs nearwire) "
        "-Wl,-rpath,$(pkg-config --variable=libdir nearwire) -o ring && " RUN_RING "./ring");
    expect_success(outcome);
    expect_text(outcome.out, nw_version());
}
END_TEST

START_TEST(the_cmake_package_builds_the_example)
{
    expect_success(run_shell("cd $SCRATCH && cat >CMakeLists.txt <<END\n"
                             "cmake_minimum_required(VERSION 3.22)\n"
                             "project(user C)\n"
                             "find_package(nearwire %s REQUIRED)\n"
                             "add_executable(ring $SOURCE/examples/ring.c)\n"
                             "target_link_libraries(ring nearwire::nearwire)\n"
                             "END\n"
                             "cmake -S . -B user -G Ninja -DCMAKE_PREFIX_PATH=$PWD/moved && cmake "
                             "--build user && " RUN_RING "user/ring",
                             nw_version()));
}
END_TEST

START_TEST(each_header_compiles_alone)
{
    expect_success(run_shell("cd $SCRATCH/moved/include && $CC -std=c11 -Wall -Wextra -Werror "
                             "-fsyntax-only -I. -x c nearwire/*.h"));
}
END_TEST

START_TEST(mpirun_uses_the_installed_plugin)
{
    const outcome_t job = run_shell("NEARWIRE_STATS=1 $SCRATCH/moved/bin/nearwire mpirun -n 2 "
                                    "--oversubscribe $BUILD/bench/mpi-pingpong");
    expect_success(job);
    expect_text(job.err, "nearwire: rank 1 ");
    expect_text(run_shell("$SCRATCH/moved/bin/nearwire info").out, "/moved/lib");
}
END_TEST

START_TEST(nothing_installed_needs_the_build_tree)
{
    const outcome_t libraries = run_shell("cd $SCRATCH/moved && ldd bin/nearwire $PLUGIN_DIR/*.so");
    expect_success(libraries);
    expect_no_text(libraries.out, "not found");
    expect_no_text(libraries.out, run_shell("printf %%s $BUILD/").out);
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("moved");
    tcase_add_checked_fixture(tests, install_and_move, NULL);
    tcase_add_test(tests, pkg_config_builds_the_example);
    tcase_add_test(tests, the_cmake_package_builds_the_example);
    tcase_add_test(tests, each_header_compiles_alone);
    tcase_add_test(tests, mpirun_uses_the_installed_plugin);
    tcase_add_test(tests, nothing_installed_needs_the_build_tree);
    Suite *suite = suite_create("install");
    suite_add_tcase(suite, tests);
    return suite;
}
