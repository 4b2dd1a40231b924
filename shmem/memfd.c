/* The memfd backing. Its name is the creator's descriptor in /proc, so nothing can be left over. */
#include "base/error.h"
#include "shmem/failure.h"
#include "shmem/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define LABEL "nearwire"

static nw_result_t create(nw_segment_t *segment, const char *directory)
{
    (void)directory;
    /* Not getpid(): this /proc may belong to an outer PID namespace. */
    char pid[16] = "";
    if (readlink("/proc/self", pid, sizeof pid - 1) < 0)
        return NW_FAIL(NW_ERR_SYSTEM, "cannot read /proc/self: %s; mount /proc", strerror(errno));
    segment->fd = memfd_create(LABEL, MFD_CLOEXEC);
    if (segment->fd < 0)
        return nw_fail_call("memfd_create", segment);
    snprintf(segment->descriptor.name, NW_SEGMENT_NAME_MAX, "/proc/%s/fd/%d", pid, segment->fd);
    return nw_segment_file_initialize(segment);
}

static nw_result_t open_if_memfd(nw_segment_t *segment, int handle)
{
    char path[32];
    char target[64] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
    if (readlink(path, target, sizeof target - 1) < 0 ||
        strcmp(target, "/memfd:" LABEL " (deleted)") != 0)
        return nw_fail_foreign(segment);
    segment->fd = open(path, O_RDWR | O_CLOEXEC);
    return segment->fd < 0 ? nw_fail_reach("open", segment) : nw_segment_file_join(segment);
}

/* In another PID namespace the name may lead to an unrelated pipe or device, which merely opening
 * would disturb. O_PATH pins the file without opening it. */
static nw_result_t attach(nw_segment_t *segment)
{
    const int handle = open(segment->descriptor.name, O_PATH | O_CLOEXEC);
    if (handle < 0)
        return nw_fail_reach("open", segment);
    const nw_result_t result = open_if_memfd(segment, handle);
    close(handle);
    return result;
}

/* Closing the descriptor removes the name. */
const nw_backing_ops_t nw_memfd_ops = {create, attach, nw_segment_seal, nw_segment_file_unmap};
