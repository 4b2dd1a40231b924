/* AddressSanitizer refuses to start unless it is the first library, so that it can intercept libc.
 * This one defines only MPI, so it may come before. A program's own defaults replace these. */
#include <nearwire/result.h>

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*): the sanitizer's name
NW_API const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl*)
