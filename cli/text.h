/* The strings of a command line and its environment. */
#ifndef NW_CLI_TEXT_H
#define NW_CLI_TEXT_H

#include <stdbool.h>

/* Memory for a new command line lasts until exec, and without it there is nothing to do. */
void *require_memory(void *memory);

/* For the caller to free. */
char *join(const char *first, const char *separator, const char *second);

bool has_item(const char *list, char separator, const char *item);

/* `list`, which may be NULL, with `item` at its end unless it has that item. For the caller to
 * free. */
char *list_with(const char *list, const char *separator, const char *item);

/* The same for the list in an environment variable. */
void extend_variable(const char *variable, const char *separator, const char *item);

bool starts_with(const char *text, const char *prefix);

/* With one dash or two. */
bool is_option(const char *argument, const char *name);

#endif
