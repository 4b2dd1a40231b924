/* The datatype compiler, by the program in datatypes/. */
#include "tests/support/harness.h"

START_TEST(compiled_types_pack_as_the_host_does)
{
    expect_cases_passed(run_shell("nearwire mpirun -n 1 $BUILD/tests/datatypes/datatype_compiler"));
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("datatypes");
    TCase *compiler = tcase_create("compiler");
    tcase_add_test(compiler, compiled_types_pack_as_the_host_does);
    suite_add_tcase(suite, compiler);
    return suite;
}
