#include "base/quota.h"

#include "base/file.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CGROUP_ROOT "/sys/fs/cgroup"

static int min_int(int a, int b)
{
    return a < b ? a : b;
}

/* Version 2 has "QUOTA PERIOD" in one file, version 1 a file for each. No limit is "max" or -1. */
static int quota_of_group(const char *folder)
{
    char line[64];
    char *rest = NULL;
    long long quota = strtoll(nw_file_read_line(folder, "cpu.max", line, sizeof line), &rest, 10);
    long long period = strtoll(rest, NULL, 10);
    if (line[0] == '\0') {
        quota = strtoll(nw_file_read_line(folder, "cpu.cfs_quota_us", line, sizeof line), NULL, 10);
        period =
            strtoll(nw_file_read_line(folder, "cpu.cfs_period_us", line, sizeof line), NULL, 10);
    }
    if (quota <= 0 || period <= 0 || quota / period >= INT_MAX)
        return INT_MAX;
    return (int)((quota - 1) / period + 1);
}

/* Every ancestor's limit applies. In a container the mount itself is often the only one visible. */
static int quota_of_lineage(const char *mount, const char *group)
{
    char folder[PATH_MAX];
    int quota = INT_MAX;
    snprintf(folder, sizeof folder, "%s%s", mount, group);
    for (; strlen(folder) >= strlen(mount); *strrchr(folder, '/') = '\0')
        quota = min_int(quota, quota_of_group(folder));
    return quota;
}

/* A line of /proc/self/cgroup is "ID:CONTROLLERS:GROUP"; version 2 lists no controllers. */
static int quota_of_membership(char *line)
{
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    const char *group = strsep(&line, "\n");
    if (!group)
        return INT_MAX;
    if (controllers[0] == '\0')
        return quota_of_lineage(CGROUP_ROOT, group);
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return quota_of_lineage(CGROUP_ROOT "/cpu", group);
    return INT_MAX;
}

int nw_quota_of_cpus(void)
{
    int quota = INT_MAX;
    FILE *memberships = fopen("/proc/self/cgroup", "re");
    if (!memberships)
        return quota;
    for (char line[PATH_MAX]; fgets(line, sizeof line, memberships);)
        quota = min_int(quota, quota_of_membership(line));
    fclose(memberships);
    return quota;
}
