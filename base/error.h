/* An error's message is set once, where it is found, and its result is passed up unchanged. */
#ifndef NW_BASE_ERROR_H
#define NW_BASE_ERROR_H

#include "base/compiler.h"

#include <nearwire/result.h>

#define NW_ERROR_MAX 2048

/* Sets the text of nw_last_error(), which may itself be among the arguments. Keeps errno. */
NW_COLD NW_PRINTF(1) void nw_set_error(const char *format, ...);

/* For a short text, and an outcome so common that formatting would show in its time. */
void nw_set_plain_error(const char *text);

/* return NW_FAIL(NW_ERR_ARGUMENT, "rank %d is out of range", rank); */
#define NW_FAIL(result, ...) (nw_set_error(__VA_ARGS__), (result))

/* What errno means, with the remedy if a limit is the cause. */
NW_COLD const char *nw_errno_text(void);

/* Prints one line to stderr. Only for what the user must act on. */
NW_COLD NW_PRINTF(1) void nw_warn(const char *format, ...);

#endif
