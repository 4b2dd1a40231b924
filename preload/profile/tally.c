#include "preload/profile/tally.h"

#include "preload/profile/host.h"
#include "preload/profile/servers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pid_t owner; /* of the tallies, until they are written: a forked child has only a copy */
static int job_size;

void nw_tally_time(nw_tally_t *tally, uint64_t nanoseconds)
{
    tally->count++;
    tally->nanoseconds += nanoseconds;
}

void nw_tally_traffic(nw_tally_t *tally, int64_t bytes, unsigned servers)
{
    nw_note_server(&tally->servers, servers);
    if (bytes < 0)
        return;
    tally->sized_count++;
    tally->bytes += (uint64_t)bytes;
}

/* On a node that does not have the folder this fails, and the report misses the rank. */
__attribute__((destructor)) static void write_profile(void)
{
    const char *const folder = getenv(NW_TRY_PROFILE);
    if (!folder || owner != getpid())
        return;
    owner = 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/XXXXXX", folder);
    const int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return;
    dprintf(file, NW_PROFILE_HEADER " %d\n", job_size);
    for (const nw_tally_t *tally = nw_tallies; tally->name; tally++)
        if (tally->count)
            dprintf(file, "%s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %u\n", tally->name,
                    tally->count, tally->nanoseconds, tally->sized_count, tally->bytes,
                    tally->servers);
    dprintf(file, "end\n");
    close(file);
}

unsigned nw_after_init(bool has_world)
{
    owner = getpid();
    if (has_world)
        job_size = nw_world_size();
    nw_find_front_ends();
    return 0;
}

/* Not left to the destructor, because a rank may end with _exit. A session may go on. */
unsigned nw_after_finalize(void)
{
    write_profile();
    nw_find_front_ends();
    return 0;
}
