#include "base/compiler.h"
#include "base/settings.h"
#include "mpi/ucx.h"
#include "tests/fuzz/properties.h"
#include "tests/support/harness.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct example {
    const char *name;
    const char *typed;
    const char *expected; /* the value, or a part of the error */
} example_t;

static const example_t accepted[] = {
    {"NEARWIRE_SHMEM", "", "mmap,posix,sysv,memfd"},
    {"NEARWIRE_SHMEM", "sysv", "sysv"},
    {"NEARWIRE_SHMEM", " MemFD , mmap,", "memfd,mmap"},
    {"NEARWIRE_SHMEM", "posix sysv posix", "posix,sysv"},
    {"NEARWIRE_SHMEM", "^sysv", "mmap,posix,memfd"},
    {"NEARWIRE_SHMEM", " ^ memfd, MMAP", "posix,sysv"},
    {"NEARWIRE_SHMEM_DIR", " /Some Folder ", "/Some Folder"},
    {"NEARWIRE_BTL", "^verbs", "sm,tcp"},
    {"NEARWIRE_COPY", "split,pull", "split,pull"},
    {"NEARWIRE_EAGER_LIMIT", " \t", "32 KiB"},
    {"NEARWIRE_EAGER_LIMIT", "4096", "4 KiB"},
    {"NEARWIRE_EAGER_LIMIT", "5000", "5000 B"},
    {"NEARWIRE_EAGER_LIMIT", "64K", "64 KiB"},
    {"NEARWIRE_EAGER_LIMIT", "064 kib ", "64 KiB"},
    {"NEARWIRE_EAGER_LIMIT", "1mb", "1 MiB"},
    {"NEARWIRE_UNEXPECTED_LIMIT", "2048m", "2 GiB"},
    {"NEARWIRE_TCP_INTERFACES", "^ ib* 10.1.0.0/16", "^ib*,10.1.0.0/16"},
    {"NEARWIRE_VERBS_DEVICES", "roceP2p129s0f1np1:1", "roceP2p129s0f1np1:1"},
    {"NEARWIRE_VERBS_MTU", " 1024", "1024"},
    {"NEARWIRE_VERBS_MTU", "Auto", "auto"},
    {"NEARWIRE_VERBS_GID", "03", "3"},
    {"NEARWIRE_VERBS_PKEY", "0X80aF", "0x80af"},
    {"NEARWIRE_VERBS_PKEY", "16", "0x10"},
    {"NEARWIRE_VERBS_TRAFFIC_CLASS", "0x6a", "106"},
    {"NEARWIRE_STATS", "1", "yes"},
    {"NEARWIRE_STATS", " On", "yes"},
    {"NEARWIRE_STATS", "OFF", "no"},
};

static const example_t refused[] = {
    {"NEARWIRE_SHMEM", "mmap,tape", "mmap, posix, sysv, memfd"},
    {"NEARWIRE_SHMEM", "mm", "mmap, posix, sysv, memfd"},
    {"NEARWIRE_SHMEM", "mmap,^sysv", "mmap, posix, sysv, memfd"},
    {"NEARWIRE_SHMEM", "^mmap,posix,sysv,memfd", "one or more"},
    {"NEARWIRE_SHMEM", "^", "one or more"},
    {"NEARWIRE_SHMEM", ",", "one or more"},
    {"NEARWIRE_SHMEM_DIR", "shm", "an absolute path"},
    {"NEARWIRE_EAGER_LIMIT", "4095", "4 KiB to 1 MiB"},
    {"NEARWIRE_EAGER_LIMIT", "1048577", "4 KiB to 1 MiB"},
    {"NEARWIRE_EAGER_LIMIT", "k", "4 KiB to 1 MiB"},
    {"NEARWIRE_EAGER_LIMIT", "8 kilo", "4 KiB to 1 MiB"},
    {"NEARWIRE_UNEXPECTED_LIMIT", "-1", "64 KiB or more"},
    /* Both wrap round to a size that is in range. */
    {"NEARWIRE_UNEXPECTED_LIMIT", "18446744073710600192", "64 KiB or more"},
    {"NEARWIRE_UNEXPECTED_LIMIT", "16777217T", "64 KiB or more"},
    {"NEARWIRE_TCP_INTERFACES", "10.1.0.0/33", "or subnets"},
    {"NEARWIRE_VERBS_MTU", "1500", "one of 256, 512, 1024, 2048, 4096, or auto"},
    {"NEARWIRE_VERBS_GID", "256", "0 to 255, or auto"},
    {"NEARWIRE_VERBS_PKEY", "0x10000", "0x1 to 0xffff, or auto"},
    {"NEARWIRE_VERBS_PKEY", "ffff", "0x1 to 0xffff"},
    {"NEARWIRE_VERBS_SL", "0x", "0 to 15"},
    {"NEARWIRE_VERBS_SL", "16", "0 to 15"},
    {"NEARWIRE_VERBS_RC_LIMIT", "auto", "0 to"},
    {"NEARWIRE_VERBS_RC_LIMIT", "1k", "0 to"},
    {"NEARWIRE_STATS", "2", "yes or no"},
};

static const nw_setting_t *find_setting(const char *name)
{
    size_t i = 0;
    while (strcmp(nw_setting_table[i].name, name) != 0)
        ck_assert_uint_lt(++i, nw_setting_count);
    return &nw_setting_table[i];
}

START_TEST(defaults_reach_their_fields)
{
    nw_settings_t settings;
    ck_assert_int_eq(nw_settings_load(&settings), NW_OK);
    ck_assert_int_eq(settings.shmem.count, NW_BACKING_COUNT);
    ck_assert_int_eq(settings.shmem.order[2], NW_BACKING_SYSV);
    ck_assert_str_eq(settings.shmem_dir, "/dev/shm");
    ck_assert_int_eq(settings.btl.order[0], NW_TRANSPORT_SM);
    ck_assert(nw_choices_contain(&settings.copy, NW_STRATEGY_SPLIT));
    ck_assert_uint_eq(settings.eager_limit, 32 << 10);
    ck_assert_uint_eq(settings.unexpected_limit, 64 << 20);
    ck_assert(!settings.stats);
}
END_TEST

START_TEST(values_are_taken_as_people_type_them)
{
    nw_settings_t settings;
    char text[NW_SETTING_TEXT_MAX];
    setenv(accepted[_i].name, accepted[_i].typed, 1);
    ck_assert_int_eq(nw_settings_load(&settings), NW_OK);
    ck_assert_str_eq(nw_setting_value(find_setting(accepted[_i].name), &settings, text),
                     accepted[_i].expected);
}
END_TEST

START_TEST(a_bad_value_lists_the_good_ones_and_leaves_the_default)
{
    const nw_setting_t *setting = find_setting(refused[_i].name);
    nw_settings_t settings;
    char text[NW_SETTING_TEXT_MAX];
    setenv(setting->name, refused[_i].typed, 1);
    ck_assert_int_eq(nw_settings_load(&settings), NW_ERR_SETTING);
    expect_text(nw_last_error(), setting->name);
    expect_text(nw_last_error(), refused[_i].expected);
    ck_assert_str_eq(nw_setting_value(setting, &settings, text), setting->default_text);
}
END_TEST

START_TEST(a_path_must_fit)
{
    nw_settings_t settings;
    char path[PATH_MAX + 1] = "";
    memset(path, '/', PATH_MAX);
    const nw_setting_t *setting = find_setting("NEARWIRE_SHMEM_DIR");
    ck_assert_int_eq(nw_setting_parse(setting, path, &settings), NW_ERR_SETTING);
    ck_assert_int_eq(nw_setting_parse(setting, path + 1, &settings), NW_OK);
}
END_TEST

RANK_BODY(warn)
{
    nw_settings_warn_unknown();
}

START_TEST(an_unknown_name_gets_one_warning_with_the_nearest)
{
    const outcome_t run = run_shell("NEARWIRE_SHMEM=sysv NEARWIRE_STAT=1 NEARWIRE_SHMEM_DIRS=/ "
                                    "nearwire_btl=sm NEARWIRE_%0200d=1 \"$SELF\" --rank warn",
                                    0);
    expect_success(run);
    ck_assert_int_eq(count_text(run.err, "\n"), 4);
    expect_text(run.err, "STAT is not a setting and is ignored; did you mean NEARWIRE_STATS?");
    expect_text(run.err, "DIRS is not a setting and is ignored; did you mean NEARWIRE_SHMEM_DIR?");
    expect_text(run.err, "did you mean NEARWIRE_BTL?");
}
END_TEST

START_TEST(any_text_is_refused_or_survives_printing)
{
    static const char *const pieces[] = {
        "mmap", "SYSV", "memfd", "sm", "tcp", "pull", "^",   ",", " ", "\t",   "/",
        "0",    "1",    "64",    "9",  "k",   "MiB",  "yes", "-", "t", "\xff", "99999999999",
    };
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        char text[128] = "";
        char *end = text;
        for (int left = rand_r(&seed) % 6; left > 0; left--)
            end = stpcpy(end, pieces[(size_t)rand_r(&seed) % NW_COUNT_OF(pieces)]);
        for (size_t i = 0; i < nw_setting_count; i++)
            if (!setting_property_holds(&nw_setting_table[i], text))
                ck_abort_msg("%s=%s", nw_setting_table[i].name, text);
    }
}
END_TEST

RANK_BODY(print_table)
{
    puts("| Variable | Default | Values | Meaning |\n| --- | --- | --- | --- |");
    for (size_t i = 0; i < nw_setting_count; i++) {
        const nw_setting_t *setting = &nw_setting_table[i];
        char range[NW_SETTING_TEXT_MAX];
        printf("| `%s` | `%s` | %s | %s |\n", setting->name, setting->default_text,
               nw_setting_range(setting, range), setting->help);
    }
}

START_TEST(the_manual_has_the_current_table)
{
    expect_success(run_shell("\"$SELF\" --rank print_table >\"$SCRATCH/table\" && "
                             "sed -n '/^| Variable/,/^$/p' \"$SOURCE/docs/settings.md\" | grep . | "
                             "diff - \"$SCRATCH/table\""));
}
END_TEST

static const struct {
    const char *text;
    size_t largest_buffered;
} ucx_thresholds[] = {
    {"auto", (256 << 10) - 1},
    {"inf", SIZE_MAX},
    {"0", 0},
    {"8192", 8191},
    {"64kb", (64 << 10) - 1},
    {"inter:inf,intra:2M", (2 << 20) - 1},
};

START_TEST(ucxs_threshold_is_read_as_users_give_it)
{
    setenv("UCX_RNDV_THRESH", ucx_thresholds[_i].text, 1);
    ck_assert_uint_eq(nw_mpi_largest_buffered_by_ucx(), ucx_thresholds[_i].largest_buffered);
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("settings");
    TCase *all = tcase_create("settings");
    tcase_add_test(all, defaults_reach_their_fields);
    tcase_add_loop_test(all, values_are_taken_as_people_type_them, 0, NW_COUNT_OF(accepted));
    tcase_add_loop_test(all, a_bad_value_lists_the_good_ones_and_leaves_the_default, 0,
                        NW_COUNT_OF(refused));
    tcase_add_test(all, a_path_must_fit);
    tcase_add_test(all, an_unknown_name_gets_one_warning_with_the_nearest);
    tcase_add_test(all, any_text_is_refused_or_survives_printing);
    tcase_add_test(all, the_manual_has_the_current_table);
    tcase_add_loop_test(all, ucxs_threshold_is_read_as_users_give_it, 0,
                        NW_COUNT_OF(ucx_thresholds));
    suite_add_tcase(suite, all);
    return suite;
}
