/* What is made from the command and the headers: man pages, completion and the API reference. */
#include "base/compiler.h"
#include "base/settings.h"
#include "tests/support/harness.h"

START_TEST(the_api_reference_is_current)
{
    expect_success(run_shell("cd $SOURCE && scripts/api-reference | diff docs/api.md - || "
                             "! echo 'run: scripts/api-reference >docs/api.md' >&2"));
}
END_TEST

START_TEST(the_api_reference_has_a_heading_for_every_exported_function)
{
    expect_success(
        run_shell("cd $SCRATCH && export LC_ALL=C && "
                  "nm -Dj --defined-only $BUILD/$PLUGIN_DIR/../../libnearwire.so >names && "
                  "$SOURCE/scripts/api-reference | grep '^###' | grep -o 'nw_[^,]*' | "
                  "sort | diff names -"));
}
END_TEST

/* An anchor is its heading in lower case, with hyphens for spaces and no other punctuation. */
START_TEST(every_link_leads_to_a_page_and_a_heading)
{
    const outcome_t broken =
        run_shell("cd $SOURCE && for page in *.md docs/*.md; do "
                  "grep -o ']([^):]*)' $page | tr -d ']()' | while IFS='#' read -r file anchor; do "
                  "target=$(dirname $page)/${file:-${page##*/}}; echo >>$SCRATCH/links; "
                  "[ -e $target ] && { [ -z \"$anchor\" ] || sed -n 's/^#\\+ //p' $target | "
                  "tr 'A-Z ' a-z- | tr -cd 'a-z0-9_\\n-' | grep -qx -- $anchor; } || "
                  "echo $page: $file#$anchor; done; done; test $(wc -l <$SCRATCH/links) -gt 50");
    expect_success(broken);
    ck_assert_str_eq(broken.out, "");
}
END_TEST

static const char *render(const char *page)
{
    const outcome_t text = run_shell("groff -man -ww -Tascii -P-cbou $BUILD/man1/%s.1", page);
    expect_success(text);
    ck_assert_str_eq(text.err, "");
    return text.out;
}

START_TEST(the_man_pages_have_every_command_and_setting)
{
    const char *overview = render("nearwire");
    for (size_t i = 0; i < nw_setting_count; i++)
        expect_text(overview, nw_setting_table[i].name);
    expect_text(overview, "nearwire-mpirun(1)");
    expect_text(render("nearwire-mpirun"), "nearwire mpirun [MPIRUN-OPTION...]");
    expect_text(render("nearwire-exec"), "nearwire exec COMMAND");
    expect_text(render("nearwire-try"), "--runs N");
    expect_text(render("nearwire-run"), "--keep-going\n");
    expect_text(render("nearwire-info"), "--json");
    expect_text(render("nearwire-ps"), "--json");
    expect_text(render("nearwire-bench"), "-m, --sizes LIST\n");
}
END_TEST

static const struct {
    const char *typed;
    const char *offered;
} completions[] = {
    {"''", "bench exec info mpirun ps run try\n"},
    {"m", "mpirun\n"},
    {"--", "--help --version\n"},
    {"run -n 2 --", "--help --keep-going --no-bind --version\n"},
    {"try --", "--help --json --runs --version\n"},
    {"run -n 2 ''", "\n"},
    {"bench --c", "--cpus --csv\n"},
    {"bench latency ''", "backings bandwidth cores latency rate\n"},
    {"bench --svg ''", "\n"},
    {"nonsense --j", "\n"},
};

START_TEST(bash_completes_commands_and_options)
{
    const outcome_t shell = run_shell(
        "bash -ec 'source $SOURCE/cli/completion.bash; complete -p nearwire >/dev/null; set +e; "
        "COMP_WORDS=(nearwire \"$@\") COMP_CWORD=$#; "
        "_nearwire nearwire \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; echo ${COMPREPLY[*]}' - "
        "%s",
        completions[_i].typed);
    ck_assert_str_eq(shell.err, "");
    ck_assert_str_eq(shell.out, completions[_i].offered);
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("manual");
    tcase_set_tags(tests, "heavy"); /* a sanitized build has no man pages */
    tcase_add_test(tests, the_api_reference_is_current);
    tcase_add_test(tests, the_api_reference_has_a_heading_for_every_exported_function);
    tcase_add_test(tests, every_link_leads_to_a_page_and_a_heading);
    tcase_add_test(tests, the_man_pages_have_every_command_and_setting);
    tcase_add_loop_test(tests, bash_completes_commands_and_options, 0, NW_COUNT_OF(completions));
    Suite *suite = suite_create("manual");
    suite_add_tcase(suite, tests);
    return suite;
}
