#include "preload/idle_array.h"

#include <nearwire/p2p.h>

#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST = 4
};

/* Unused if there are threads. */
static struct {
    uint64_t completions; /* before the scan, since the progress thread may add to them */
    int count;            /* 0 if there is none */
    int capacity;
    MPI_Request *handles;
} idle;

static bool is_worth_keeping(int count)
{
    return count >= SHORTEST && !nw_host.has_threads;
}

inline bool nw_array_is_still_idle(int count, const MPI_Request *handles)
{
    if (!is_worth_keeping(count))
        return false;
    const uint64_t completions = nw_count_completions();
    if (idle.count == count && idle.completions == completions &&
        memcmp(idle.handles, handles, (size_t)count * sizeof(MPI_Request)) == 0)
        return true;
    idle.completions = completions;
    idle.count = 0;
    return false;
}

void nw_array_note_idle(int count, const MPI_Request *handles)
{
    if (!is_worth_keeping(count))
        return;
    const size_t size = (size_t)count * sizeof(MPI_Request);
    if (count > idle.capacity) {
        free(idle.handles);
        idle.handles = malloc(size);
        idle.capacity = idle.handles ? count : 0;
    }
    if (!idle.handles)
        return;
    memcpy(idle.handles, handles, size);
    idle.count = count;
}

inline void nw_array_forget(void)
{
    if (!nw_host.has_threads)
        idle.count = 0;
}

void nw_array_close(void)
{
    free(idle.handles);
    memset(&idle, 0, sizeof idle);
}
