/* The token goes through pwrite and pread: on a full file system they fail, where a store or even
 * a load through the mapping would raise SIGBUS. */
#include "shmem/file.h"

#include "base/error.h"
#include "shmem/failure.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

static nw_result_t map(nw_segment_t *segment)
{
    void *base =
        mmap(NULL, segment->descriptor.size, PROT_READ | PROT_WRITE, MAP_SHARED, segment->fd, 0);
    if (base == MAP_FAILED)
        return nw_fail_call("mmap", segment);
    segment->base = base;
    return NW_OK;
}

nw_result_t nw_segment_file_initialize(nw_segment_t *segment)
{
    /* Growing a file past this limit raises SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && nw_object_size(segment) > limit.rlim_cur)
        return NW_FAIL(NW_ERR_NO_MEMORY,
                       "%zu bytes exceed the file size limit of %ju; raise it (ulimit -f)",
                       nw_object_size(segment), (uintmax_t)limit.rlim_cur);
    /* A umask can take away the owner's rights, and a memfd starts open to all. */
    if (fchmod(segment->fd, NW_SEGMENT_MODE) != 0)
        return nw_fail_call("fchmod", segment);
    const off_t end = (off_t)nw_token_offset(segment);
    if (TEMP_FAILURE_RETRY(pwrite(segment->fd, segment->descriptor.token, NW_TOKEN_SIZE, end)) < 0)
        return nw_fail_call("pwrite", segment);
    return map(segment);
}

nw_result_t nw_segment_file_join(nw_segment_t *segment)
{
    uint8_t token[NW_TOKEN_SIZE];
    const off_t end = (off_t)nw_token_offset(segment);
    if (TEMP_FAILURE_RETRY(pread(segment->fd, token, sizeof token, end)) != NW_TOKEN_SIZE ||
        memcmp(token, segment->descriptor.token, sizeof token) != 0)
        return nw_fail_foreign(segment);
    return map(segment);
}

void nw_segment_file_unmap(nw_segment_t *segment)
{
    munmap(segment->base, segment->descriptor.size);
}
