#include "shmem/capacity.h"

#include "shmem/backing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>

size_t nw_memory_available(void)
{
    static const char field[] = "MemAvailable:";
    size_t kib = 0;
    FILE *memory = fopen("/proc/meminfo", "re");
    for (char line[128]; memory && kib == 0 && fgets(line, sizeof line, memory);)
        if (strncmp(line, field, strlen(field)) == 0)
            kib = strtoull(line + strlen(field), NULL, 10);
    if (memory)
        fclose(memory);
    return kib << 10;
}

size_t nw_memory_capacity(void)
{
    struct sysinfo node;
    if (sysinfo(&node) != 0)
        return SIZE_MAX;
    struct statfs directory;
    const size_t shared = statfs(NW_SHM_DIRECTORY, &directory) == 0
                              ? directory.f_blocks * (size_t)directory.f_bsize
                              : 0;
    return nw_max_size((node.totalram + node.totalswap) * node.mem_unit, shared);
}
