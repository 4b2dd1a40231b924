#include "cli/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *require_memory(void *memory)
{
    if (!memory) {
        fputs("nearwire: out of memory\n", stderr);
        _exit(EXIT_FAILURE);
    }
    return memory;
}

char *join(const char *first, const char *separator, const char *second)
{
    char *text = NULL;
    return require_memory(asprintf(&text, "%s%s%s", first, separator, second) < 0 ? NULL : text);
}

bool has_item(const char *list, char separator, const char *item)
{
    for (const char *at = strstr(list, item); at; at = strstr(at + 1, item)) {
        const char after = at[strlen(item)];
        if ((at == list || at[-1] == separator) && (after == '\0' || after == separator))
            return true;
    }
    return false;
}

char *list_with(const char *list, const char *separator, const char *item)
{
    if (!list || *list == '\0')
        return require_memory(strdup(item));
    return has_item(list, *separator, item) ? require_memory(strdup(list))
                                            : join(list, separator, item);
}

void extend_variable(const char *variable, const char *separator, const char *item)
{
    char *list = list_with(getenv(variable), separator, item);
    setenv(variable, list, 1);
    free(list);
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool is_option(const char *argument, const char *name)
{
    const size_t dashes = strspn(argument, "-");
    return dashes > 0 && strcmp(argument + dashes, name) == 0;
}
