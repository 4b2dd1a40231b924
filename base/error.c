#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[NW_ERROR_MAX];

void nw_set_plain_error(const char *text)
{
    memcpy(last_error, text, strlen(text) + 1);
}

void nw_set_error(const char *format, ...)
{
    const int saved_errno = errno;
    char text[NW_ERROR_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    nw_set_plain_error(text);
    errno = saved_errno;
}

void nw_warn(const char *format, ...)
{
    char text[NW_ERROR_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "nearwire: warning: %s\n", text);
}

const char *nw_last_error(void)
{
    return last_error;
}

const char *nw_result_name(nw_result_t result)
{
    static const char *const names[] = {
        [NW_OK] = "success",
        [NW_ERR_ARGUMENT] = "invalid argument",
        [NW_ERR_STATE] = "call out of order",
        [NW_ERR_SETTING] = "bad setting",
        [NW_ERR_NO_MEMORY] = "out of memory",
        [NW_ERR_SYSTEM] = "refused by the system",
        [NW_ERR_LAUNCHER] = "launcher failure",
        [NW_ERR_FORMAT] = "corrupt or incompatible data",
        [NW_ERR_UNREACHABLE] = "rank unreachable",
        [NW_ERR_TRUNCATED] = "message truncated",
        [NW_ERR_CANCELLED] = "cancelled",
        [NW_ERR_PEER_GONE] = "peer gone",
        [NW_ERR_RANGE] = "outside the window",
    };
    return (size_t)result < NW_COUNT_OF(names) ? names[result] : "unknown result";
}

const char *nw_errno_text(void)
{
    return errno == EMFILE ? "too many open files; raise the limit with `ulimit -n`"
                           : strerror(errno);
}
