#include "base/file.h"

#include <limits.h>
#include <stdio.h>

const char *nw_file_read_line(const char *folder, const char *name, char *line, int capacity)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, capacity, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    return line;
}
