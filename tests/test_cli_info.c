/* `nearwire info` on healthy and on restricted hosts. */
#include "tests/support/harness.h"

#include "base/settings.h"

#include <errno.h>
#include <stdlib.h>

#define BACKING_STATUSES "[.backings[].status] | join(\" \")"

static const char *query(const char *environment, const char *filter)
{
    const outcome_t outcome =
        run_shell("%s nearwire info --json | jq --join-output '%s'", environment, filter);
    expect_success(outcome);
    return outcome.out;
}

START_TEST(a_healthy_host_chooses_mmap_and_keeps_nothing)
{
    use_private_ipc("");
    ck_assert_str_eq(query("", BACKING_STATUSES), "chosen usable usable usable");
    ck_assert_str_eq(query("", ".transports[0, 2] | .status, \" \", .reason, \";\""),
                     "chosen null;usable null;");
    ck_assert_str_eq(query("", ".topology | .cores >= 1 and .threads >= .available_cpus"), "true");
    expect_nothing_left();
}
END_TEST

START_TEST(the_choice_follows_the_setting)
{
    use_private_ipc("");
    ck_assert_str_eq(query("NEARWIRE_SHMEM=memfd,posix", BACKING_STATUSES),
                     "excluded usable excluded chosen");
}
END_TEST

START_TEST(a_tiny_shm_is_explained)
{
    use_private_ipc("size=256k");
    ck_assert_str_eq(query("", BACKING_STATUSES), "unusable unusable chosen usable");
    expect_text(query("", ".backings[0].reason"), "/dev/shm");
    ck_assert_str_eq(query("NEARWIRE_SHMEM=mmap", ".transports[0].status"), "unusable");
    expect_nothing_left();
}
END_TEST

START_TEST(single_copy_is_tried_for_real)
{
    ck_assert_str_eq(query("", ".single_copy | .status == \"usable\" or .yama_scope >= 2"), "true");
    deny_system_call("process_vm_readv", EPERM);
    ck_assert_str_eq(query("", ".single_copy.status"), "unusable");
    expect_text(query("", ".single_copy.reason"), "Operation not permitted");
}
END_TEST

START_TEST(the_text_shows_every_section_and_setting)
{
    const outcome_t info = run_shell("NEARWIRE_EAGER_LIMIT=8k nearwire info");
    expect_success(info);
    ck_assert_str_eq(info.err, "");
    expect_text(info.out, "NEARWIRE_EAGER_LIMIT=8 KiB\n");
    expect_text(info.out, "NEARWIRE_SHMEM=mmap,posix,sysv,memfd (default)\n");
    expect_text(info.out, "tcp      usable: ");
    expect_text(info.out, "cross-memory attach");
    expect_text(info.out, "NUMA nodes");
    expect_text(info.out, "mpirun   found: ");
    for (size_t i = 0; i < nw_setting_count; i++)
        expect_text(info.out, nw_setting_table[i].help);
}
END_TEST

#define MPI ".mpi | .launcher, \"|\", .version, \"|\", .served_by.name, \" \", .served_by.status"

START_TEST(the_mpi_on_path_is_named_with_what_serves_it)
{
    expect_success(
        run_shell("cd $SCRATCH && mkdir own && ln -s $(command -v mpirun.openmpi) own/mpirun &&"
                  "printf '#!/bin/sh\necho Other MPI 1.0' >mpiexec && chmod +x mpiexec"));
    const char *own = query("PATH=$SCRATCH/own:$PATH", MPI);
    expect_text(own, "/own/mpirun|mpirun (Open MPI) ");
    expect_text(own, "|plugins found");
    expect_text(query("PATH=$SCRATCH:$PATH", MPI), "/mpiexec|Other MPI 1.0|preload found");
    expect_text(run_shell("PATH=$SCRATCH:$PATH nearwire info").out,
                "/mpiexec: Other MPI 1.0\nServed by\n  preload  found: ");
    ck_assert_str_eq(query("PATH=$BUILD/bin", MPI), "null|null|preload found");
}
END_TEST

START_TEST(a_bad_setting_fails_but_the_report_is_still_made)
{
    const outcome_t info = run_shell("NEARWIRE_SHMEM=tape NEARWIRE_STAT=1 nearwire info");
    expect_failure(info, "NEARWIRE_SHMEM=tape");
    expect_text(info.err, "did you mean NEARWIRE_STATS?");
    expect_text(info.out, "Backings");
    expect_text(query("NEARWIRE_SHMEM=tape", ".settings[0].error"), "mmap, posix, sysv, memfd");
}
END_TEST

START_TEST(json_is_valid_whatever_bytes_a_setting_holds)
{
    /* After the valid part: a lone byte, an overlong form, a surrogate, a cut-off character. */
    setenv("NEARWIRE_SHMEM",
           "\"\\\n\x01\xc3\xa9\xf0\x9f\x98\x80 \xff \xc0\xaf \xed\xa0\x80 \xe2\x82", 1);
    ck_assert_str_eq(query("", ".settings[0].given"),
                     "\"\\\n\x01\xc3\xa9\xf0\x9f\x98\x80 ? ?? ??? ??");
    expect_success(run_shell("nearwire info --json | iconv -f UTF-8 -t UTF-16"));
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("info");
    tcase_add_test(tests, a_healthy_host_chooses_mmap_and_keeps_nothing);
    tcase_add_test(tests, the_choice_follows_the_setting);
    tcase_add_test(tests, a_tiny_shm_is_explained);
    tcase_add_test(tests, single_copy_is_tried_for_real);
    tcase_add_test(tests, the_text_shows_every_section_and_setting);
    tcase_add_test(tests, the_mpi_on_path_is_named_with_what_serves_it);
    tcase_add_test(tests, a_bad_setting_fails_but_the_report_is_still_made);
    tcase_add_test(tests, json_is_valid_whatever_bytes_a_setting_holds);
    Suite *suite = suite_create("cli_info");
    suite_add_tcase(suite, tests);
    return suite;
}
