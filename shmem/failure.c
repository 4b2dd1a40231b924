#include "shmem/failure.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/statvfs.h>

static const char *const sharing_remedies[NW_BACKING_COUNT] = {
    [NW_BACKING_MMAP] = "the processes must share that directory and run as one user",
    [NW_BACKING_POSIX] = "the processes must share /dev/shm and run as one user",
    [NW_BACKING_SYSV] = "the processes must share an IPC namespace (docker run --ipc) and a user",
    [NW_BACKING_MEMFD] = "the processes must share a PID namespace (docker run --pid) and a user",
};

static size_t kib(size_t bytes)
{
    return nw_round_up(bytes, 1024) / 1024;
}

static const char *limit_remedy(int error)
{
    switch (error) {
    case EMFILE:
        return "; raise the limit on open files (ulimit -n)";
    case ENFILE:
        return "; raise fs.file-max";
    case ENOMEM:
        return "; free some memory, or raise the limit on it (ulimit -v, or the container's)";
    case EPERM:
    case ENOSYS:
        return "; a seccomp filter or the kernel's configuration may forbid the call";
    default:
        return "";
    }
}

static nw_result_t fail_full(const nw_segment_t *segment, const struct statvfs *space)
{
    return NW_FAIL(NW_ERR_NO_MEMORY,
                   "no room for %s, which needs %zu KiB on a file system of %zu KiB; free or "
                   "enlarge that (docker run --shm-size), or set NEARWIRE_SHMEM_DIR to another",
                   segment->descriptor.name, kib(nw_object_size(segment)),
                   kib(space->f_blocks * space->f_frsize));
}

nw_result_t nw_fail_call(const char *call, const nw_segment_t *segment)
{
    const int error = errno;
    /* MADV_POPULATE_WRITE gives EFAULT where a store would have raised SIGBUS. */
    const bool full = error == ENOSPC || error == EDQUOT || error == EFAULT;
    struct statvfs space;
    if (full && fstatvfs(segment->fd, &space) == 0 && space.f_blocks > 0)
        return fail_full(segment, &space);
    return NW_FAIL(full || error == ENOMEM ? NW_ERR_NO_MEMORY : NW_ERR_SYSTEM,
                   "%s for a segment of %zu KiB: %s%s", call, kib(segment->descriptor.size),
                   strerror(error), limit_remedy(full ? ENOMEM : error));
}

nw_result_t nw_fail_create_in(const char *directory)
{
    const int error = errno;
    const bool at_limit = error == EMFILE || error == ENFILE || error == ENOMEM;
    return NW_FAIL(NW_ERR_SYSTEM, "cannot create a file in %s: %s%s", directory, strerror(error),
                   at_limit ? limit_remedy(error)
                            : "; mount a writable tmpfs there, or set NEARWIRE_SHMEM_DIR to one");
}

nw_result_t nw_fail_shmget(const nw_segment_t *segment)
{
    struct shminfo limits;
    struct shm_info usage;
    const size_t needed = kib(nw_object_size(segment));
    if ((errno != EINVAL && errno != ENOSPC) || shmctl(0, IPC_INFO, (void *)&limits) < 0 ||
        shmctl(0, SHM_INFO, (void *)&usage) < 0)
        return nw_fail_call("shmget", segment);
    if (nw_object_size(segment) > limits.shmmax)
        return NW_FAIL(NW_ERR_NO_MEMORY,
                       "%zu KiB is more than kernel.shmmax (%lu bytes); raise that with sysctl",
                       needed, (unsigned long)limits.shmmax);
    if ((size_t)usage.used_ids >= limits.shmmni)
        return NW_FAIL(NW_ERR_NO_MEMORY,
                       "all %lu segments that kernel.shmmni allows are in use; raise that with "
                       "sysctl, or remove some (ipcs -m, ipcrm)",
                       (unsigned long)limits.shmmni);
    return NW_FAIL(NW_ERR_NO_MEMORY,
                   "%zu KiB more would exceed kernel.shmall (%lu pages); raise that with sysctl",
                   needed, (unsigned long)limits.shmall);
}

nw_result_t nw_fail_reach(const char *call, const nw_segment_t *segment)
{
    if (*limit_remedy(errno))
        return nw_fail_call(call, segment);
    return NW_FAIL(NW_ERR_SYSTEM, "cannot %s %s: %s; %s", call, segment->descriptor.name,
                   strerror(errno), sharing_remedies[segment->descriptor.backing]);
}

nw_result_t nw_fail_foreign(const nw_segment_t *segment)
{
    return NW_FAIL(NW_ERR_UNREACHABLE, "the name %s leads to other memory in this process; %s",
                   segment->descriptor.name, sharing_remedies[segment->descriptor.backing]);
}
