/* A moved installation, the Debian package and a fetched checkout, used as each kind of user would.
 */
#include "tests/support/hpcc.h"
#include "tests/support/stats.h"

#include <nearwire/result.h>

#define RUN_RING "moved/bin/nearwire run -n 3 "
#define BACK_ENDS \
    "preload/mpich.so preload/openmpi.so preload/standard.so preload/nearwire-profile.so"
#define RING_OUTPUT "9 hops in 3 laps of 3 ranks\n"

/* With DESTDIR, nothing can land outside the scratch folder. */
static void install_and_move(void)
{
    expect_success(run_shell("cd $SCRATCH && DESTDIR=$SCRATCH cmake --install $BUILD "
                             "--prefix /first && mv first moved"));
}

/* The installation is in $SCRATCH/moved, and pkg-config sees nothing else. */
#define FIND_INSTALLATION \
    "cd $SCRATCH && export PKG_CONFIG_LIBDIR=$(find $PWD/moved/ -name pkgconfig) && "

static void expect_ring_through_pkg_config(const char *name)
{
    const outcome_t outcome = run_shell(
        FIND_INSTALLATION "name=%s && pkg-config --modversion $name && "
                          "$CC $CFLAGS $SOURCE/examples/ring.c $(pkg-config --cflags --libs $name) "
                          "-Wl,-rpath,$(pkg-config --variable=libdir $name) -o ring && "
                          "ldd ring && moved/bin/$name run -n 3 ./ring",
        name);
    expect_success(outcome);
    expect_text(outcome.out, nw_version());
    expect_text(outcome.out, run_shell("printf 'lib%s.so.0 => %%s/moved/' $SCRATCH", name).out);
    expect_text(outcome.out, RING_OUTPUT);
}

START_TEST(pkg_config_builds_the_example)
{
    expect_ring_through_pkg_config("nearwire");
}
END_TEST

START_TEST(the_static_library_builds_the_example)
{
    const outcome_t outcome = run_shell(
        FIND_INSTALLATION
        "$CC $CFLAGS $SOURCE/examples/ring.c -o ring "
        "$(pkg-config --static --cflags --libs nearwire | sed 's/-lnearwire/-l:libnearwire.a/') && "
        "ldd ring && " RUN_RING "./ring");
    expect_success(outcome);
    expect_no_text(outcome.out, "libnearwire");
    expect_text(outcome.out, RING_OUTPUT);
    expect_success(
        run_shell("readelf -SW $(find $SCRATCH -name libnearwire.a) >$SCRATCH/sections && "
                  "! grep lto_ $SCRATCH/sections"));
}
END_TEST

START_TEST(the_libraries_define_only_their_own_names)
{
    expect_success(
        run_shell("cd $SCRATCH && export LC_ALL=C && "
                  "grep -h ^NW_API moved/include/nearwire/* | grep -o 'nw_[a-z0-9_]*(' | tr -d '(' "
                  "| sort >declared && "
                  "nm -Dj --defined-only $(find moved -name libnearwire.so) | diff declared - && "
                  "nm -gj --defined-only $(find moved -name libnearwire.a) >archived && "
                  "grep -qx nw_init archived && ! grep -v '^\\(__odr_asan.\\)\\?nw_' archived"));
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
                             "-Wpedantic -fsyntax-only -I. -x c nearwire/*.h"));
}
END_TEST

START_TEST(the_headers_serve_cplusplus)
{
    const outcome_t outcome = run_shell(
        FIND_INSTALLATION
        "flags=\"-std=c++11 -Wall -Wextra -Wpedantic -Werror -x c++\" && "
        "g++ $flags -fsyntax-only -Imoved/include moved/include/nearwire/*.h && "
        "g++ $CFLAGS $flags $SOURCE/examples/ring.c $(pkg-config --cflags --libs nearwire) "
        "-Wl,-rpath,$(pkg-config --variable=libdir nearwire) -o ring && " RUN_RING "./ring");
    expect_success(outcome);
    expect_text(outcome.out, RING_OUTPUT);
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
    const outcome_t libraries =
        run_shell("cd $SCRATCH/moved && ldd bin/nearwire $PLUGIN_DIR/*.so "
                  "$PLUGIN_DIR/../preload/mpich.so $PLUGIN_DIR/../../libnearwire-preload.so");
    expect_success(libraries);
    expect_no_text(libraries.out, "not found");
    expect_no_text(libraries.out, run_shell("printf %%s $BUILD/").out);
}
END_TEST

START_TEST(the_unpacked_debian_package_runs_the_example_and_hpcc)
{
    const outcome_t package =
        run_shell("cd $SCRATCH && cpack -G DEB --config $BUILD/CPackConfig.cmake -B . >&2 && "
                  "dpkg-deb --extract nearwire_%s_*.deb root && ln -s root/usr moved && "
                  "dpkg-deb --field nearwire_*.deb Depends | tee depends && "
                  "apt-get --simulate --no-remove satisfy \"$(cat depends)\" >&2",
                  nw_version());
    expect_success(package);
    expect_no_text(package.err, "Warning");
    expect_no_text(package.out, "mpi");
    expect_success(
        run_shell("cd $SCRATCH/moved/$PLUGIN_DIR/.. && ls ../libnearwire-preload.so " BACK_ENDS));
    static const char *const needs[] = {"libc6", "libhwloc", "libpmix", "libjson-c", "libelf"};
    for (size_t i = 0; i < sizeof needs / sizeof *needs; i++)
        expect_text(package.out, needs[i]);
    expect_ring_through_pkg_config("nearwire");
    ck_assert_uint_gt(bytes_sent_by(run_hpcc("moved/bin/nearwire mpirun --oversubscribe"), 0),
                      10 << 20);
}
END_TEST

/* Configures and builds the user's project where pkg-config finds only `modules`. */
static outcome_t build_user_with(const char *modules, const char *options)
{
    const outcome_t outcome = run_shell(
        "cd $SCRATCH && mkdir -p modules && for module in %s; do "
        "printf 'Name: -\\nDescription: -\\nVersion: %%s\\nCflags: %%s\\nLibs: %%s\\n' "
        "$(pkg-config --modversion $module) \"$(pkg-config --cflags $module)\" "
        "\"$(pkg-config --libs $module)\" >modules/$module.pc; done && "
        "PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR=$PWD/modules cmake -S . -B user -G Ninja %s && "
        "cmake --build user >&2",
        modules, options);
    expect_success(outcome);
    return outcome;
}

START_TEST(a_missing_library_is_named_with_its_package)
{
    const outcome_t outcome = run_shell(
        "cd $SCRATCH && PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR=$PWD cmake -S $SOURCE -B . -G Ninja");
    expect_failure(outcome, "finds no hwloc>=2: install it (libhwloc-dev");
}
END_TEST

START_TEST(the_default_build_needs_no_mpi)
{
    const outcome_t outcome = run_shell(
        "cd $SCRATCH && mkdir modules && for folder in $(pkg-config --variable=pc_path pkg-config "
        "| tr : ' '); "
        "do cp -n $folder/*.pc modules 2>/dev/null; done; rm modules/*mpi* && "
        "PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR=$PWD/modules cmake -S $SOURCE -B . -G Ninja && "
        "ninja -t commands >commands && grep -q preload/standard.so commands && ! grep libmpi "
        "commands");
    expect_success(outcome);
    expect_text(outcome.out, "Tests: left out: they need Open MPI");
}
END_TEST

/* The installed headers, laid out as a tree that was configured with the system's libraries. */
START_TEST(an_open_mpi_tree_gives_its_headers_but_not_its_unused_libraries)
{
    expect_success(run_shell(
        "cd $SCRATCH && cp -rL $(pkg-config --variable=includedir ompi-c)/openmpi tree && "
        "mkdir tree/opal/include && ln -s $PWD/tree/opal_config.h tree/opal/include && "
        "for header in event/libevent2022/libevent/event.h hwloc/hwloc201/hwloc/include/hwloc.h; "
        "do echo '#error unused' | install -D /dev/stdin tree/opal/mca/$header; done && "
        "cmake -S $SOURCE -B . -G Ninja -DNEARWIRE_TESTS=OFF -DNEARWIRE_OPENMPI_SOURCE=$PWD/tree "
        "&& "
        "ninja openmpi/CMakeFiles/mca_pml_nearwire.dir/release.c.o >&2 && "
        "ninja -t deps | grep -q $PWD/tree/ompi/communicator/communicator.h"));
}
END_TEST

/* One test, so that the library is compiled once. */
START_TEST(a_fetched_checkout_needs_little_and_can_be_renamed)
{
    expect_success(run_shell(
        "cd $SCRATCH && git init -q --bare origin && export GIT_DIR=$PWD/origin && "
        "git -C $SOURCE --work-tree=. add --all && git -C $SOURCE --work-tree=. -c user.name=test "
        "-c user.email=test@localhost -c commit.gpgsign=false commit -qm all && git tag tested && "
        "cat >CMakeLists.txt <<END\n"
        "cmake_minimum_required(VERSION 3.22)\n"
        "project(user C)\n"
        "include(FetchContent)\n"
        "FetchContent_Declare(nearwire GIT_REPOSITORY file://$GIT_DIR GIT_TAG tested)\n"
        "FetchContent_MakeAvailable(nearwire)\n"
        "add_executable(ring $SOURCE/examples/ring.c)\n"
        "target_link_libraries(ring nearwire::nearwire)\n"
        "END"));
    const outcome_t library = build_user_with("hwloc pmix", "");
    expect_text(library.out, "left out: pkg-config finds no liburing");
    expect_text(library.out, "left out: pkg-config finds no libibverbs");
    expect_no_text(library.err, "/tests/");
    ck_assert_str_eq(run_shell("nearwire run -n 3 $SCRATCH/user/ring").out, RING_OUTPUT);

    const outcome_t all = build_user_with(
        "json-c libelf", "-DNEARWIRE_COMMAND=ON -DNEARWIRE_OPENMPI=ON -DNEARWIRE_SUFFIX=-other");
    expect_text(all.out, "Open MPI plug-ins: left out: pkg-config finds no ompi-c");
    install_and_move();
    const outcome_t overwritten = run_shell(
        "cd $SCRATCH && cmake --install user --prefix $PWD/other >&2 && "
        "(find moved other ! -type d -printf '%%P\\n' | sort | uniq -d) && cp -a other/. moved");
    expect_success(overwritten);
    ck_assert_str_eq(overwritten.out, "");
    expect_ring_through_pkg_config("nearwire-other");
    /* With no plug-ins, Open MPI gets the preload. */
    const outcome_t job =
        run_shell("NEARWIRE_STATS=1 $SCRATCH/moved/bin/nearwire-other mpirun -n 2 "
                  "--oversubscribe $BUILD/bench/mpi-pingpong");
    expect_success(job);
    ck_assert_uint_gt(bytes_sent_by(job, 0), 1 << 20);
    expect_ring_through_pkg_config("nearwire");
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("install");
    TCase *tests = tcase_create("moved");
    tcase_add_checked_fixture(tests, install_and_move, NULL);
    tcase_add_test(tests, pkg_config_builds_the_example);
    tcase_add_test(tests, the_static_library_builds_the_example);
    tcase_add_test(tests, the_libraries_define_only_their_own_names);
    tcase_add_test(tests, the_cmake_package_builds_the_example);
    tcase_add_test(tests, each_header_compiles_alone);
    tcase_add_test(tests, the_headers_serve_cplusplus);
    tcase_add_test(tests, mpirun_uses_the_installed_plugin);
    tcase_add_test(tests, nothing_installed_needs_the_build_tree);
    suite_add_tcase(suite, tests);

    TCase *packages = tcase_create("packages");
    tcase_set_tags(packages, "heavy");
    tcase_set_timeout(packages, 280);
    tcase_add_test(packages, the_unpacked_debian_package_runs_the_example_and_hpcc);
    tcase_add_test(packages, a_fetched_checkout_needs_little_and_can_be_renamed);
    tcase_add_test(packages, a_missing_library_is_named_with_its_package);
    tcase_add_test(packages, the_default_build_needs_no_mpi);
    tcase_add_test(packages, an_open_mpi_tree_gives_its_headers_but_not_its_unused_libraries);
    suite_add_tcase(suite, packages);
    return suite;
}
