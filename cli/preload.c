#include "cli/preload.h"

#include "cli/program.h"
#include "cli/text.h"

#include <string.h>

nw_result_t find_preload(char path[PATH_MAX])
{
    return find_own_file(PRELOAD_FROM_COMMAND, path);
}

/* A launcher's own option for a variable replaces the value that it inherits, so both get the item.
 * Returns the variable. */
static const char *extend(char **arguments, const char *variable, const char *item)
{
    extend_variable(variable, ":", item);
    for (; arguments[0] && arguments[1]; arguments++) {
        const bool is_hydras = is_option(arguments[0], "env") || is_option(arguments[0], "genv");
        if (!(is_hydras || is_option(arguments[0], "x")) || !starts_with(arguments[1], variable))
            continue;
        const char after = arguments[1][strlen(variable)];
        if (after == '=')
            arguments[1] = list_with(arguments[1], ":", item);
        else if (after == '\0' && is_hydras && arguments[2])
            arguments[2] = list_with(arguments[2], ":", item);
    }
    return variable;
}

void enable_preload(char **arguments, char *path, const char **variables)
{
    const char *library = path;
    /* LD_PRELOAD is split at spaces too, and the loader's search path is not. */
    if (strchr(path, ' ')) {
        char *slash = strrchr(path, '/');
        *slash = '\0';
        library = slash + 1;
        *variables++ = extend(arguments, "LD_LIBRARY_PATH", path);
    }
    /* Last, so that a profiler or a sanitizer that the user preloads keeps its place. */
    *variables++ = extend(arguments, "LD_PRELOAD", library);
    /* AddressSanitizer wants to come first, to intercept libc. The preload defines only MPI. */
    *variables = extend(arguments, "ASAN_OPTIONS", "verify_asan_link_order=0");
}
