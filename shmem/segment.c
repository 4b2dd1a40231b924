/* Creating, attaching, reserving and detaching a segment, on any backing. */
#include "base/error.h"
#include "base/settings.h"
#include "shmem/backing.h"
#include "shmem/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

/* A signal undoes a whole fallocate, so under a fast timer a large one would never finish. */
#define ALLOCATION_STEP ((size_t)256 << 10)

static const nw_backing_ops_t *ops(const nw_segment_t *segment)
{
    static const nw_backing_ops_t *const table[NW_BACKING_COUNT] = {
        [NW_BACKING_MMAP] = &nw_named_ops,
        [NW_BACKING_POSIX] = &nw_named_ops,
        [NW_BACKING_SYSV] = &nw_sysv_ops,
        [NW_BACKING_MEMFD] = &nw_memfd_ops,
    };
    return table[segment->descriptor.backing];
}

const char *nw_backing_name(nw_backing_t backing)
{
    return (unsigned)backing < NW_BACKING_COUNT ? nw_backing_names[backing] : "unknown";
}

static nw_result_t make_handle(const nw_descriptor_t *descriptor, nw_segment_t **segment)
{
    *segment = NULL;
    if ((unsigned)descriptor->backing >= NW_BACKING_COUNT)
        return NW_FAIL(NW_ERR_ARGUMENT, "%d is not a backing", (int)descriptor->backing);
    if (descriptor->size == 0 || descriptor->size > NW_SEGMENT_SIZE_MAX)
        return NW_FAIL(NW_ERR_ARGUMENT, "a segment cannot have %zu bytes", descriptor->size);
    *segment = malloc(sizeof **segment);
    if (!*segment)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a segment's handle");
    **segment = (nw_segment_t){.fd = -1, .descriptor = *descriptor};
    return NW_OK;
}

static nw_result_t keep_if_ok(nw_result_t result, nw_segment_t **segment)
{
    if (result != NW_OK) {
        nw_segment_detach(*segment);
        *segment = NULL;
    }
    return result;
}

nw_result_t nw_segment_create(nw_backing_t backing, const char *directory, size_t size,
                              nw_segment_t **segment)
{
    nw_result_t result = make_handle(&(nw_descriptor_t){.backing = backing, .size = size}, segment);
    if (result == NW_OK && getentropy((*segment)->descriptor.token, NW_TOKEN_SIZE) != 0)
        result = nw_fail_call("getentropy", *segment);
    if (result == NW_OK)
        result = ops(*segment)->create(*segment, directory ? directory : NW_SHM_DIRECTORY);
    return keep_if_ok(result, segment);
}

nw_result_t nw_segment_attach(const nw_descriptor_t *descriptor, nw_segment_t **segment)
{
    nw_result_t result = make_handle(descriptor, segment);
    if (result == NW_OK)
        result = ops(*segment)->attach(*segment);
    return keep_if_ok(result, segment);
}

static bool allocate(int fd, size_t start, size_t end)
{
    for (; start < end; start += ALLOCATION_STEP) {
        const size_t step = nw_min_size(ALLOCATION_STEP, end - start);
        if (TEMP_FAILURE_RETRY(fallocate(fd, 0, (off_t)start, (off_t)step)) != 0)
            return false;
    }
    return true;
}

/* MADV_POPULATE_WRITE or fallocate: either rules out SIGBUS. The second locks the file, so a node's
 * ranks would take turns, but it is quick once the first has made the pages. It serves kernels
 * before 5.14 and emulators that ignore advice, and names the cause of a failure, unless the file
 * system lacks it. Memory without a file has no quota. */
nw_result_t nw_segment_reserve(nw_segment_t *segment, size_t offset, size_t size)
{
    if (offset > segment->descriptor.size || size > segment->descriptor.size - offset)
        return NW_FAIL(NW_ERR_ARGUMENT, "%zu bytes at offset %zu are outside a segment of %zu",
                       size, offset, segment->descriptor.size);
    if (size == 0)
        return NW_OK;
    const size_t start = offset - offset % nw_page_size();
    const size_t end = nw_whole_pages(offset + size);
    const bool is_populated =
        TEMP_FAILURE_RETRY(madvise(segment->base + start, end - start, MADV_POPULATE_WRITE)) == 0;
    if (segment->fd < 0)
        return is_populated || errno == EINVAL ? NW_OK : nw_fail_call("madvise", segment);
    const int refusal = errno;
    if (allocate(segment->fd, start, end) || (is_populated && errno != ENOSPC))
        return NW_OK;
    if (errno != EOPNOTSUPP)
        return nw_fail_call("fallocate", segment);
    errno = refusal;
    return nw_fail_call("madvise", segment);
}

void nw_segment_unlink(nw_segment_t *segment)
{
    ops(segment)->unlink(segment);
    segment->owns_name = false;
}

void nw_segment_seal(nw_segment_t *segment)
{
    if (segment->fd >= 0)
        close(segment->fd);
    segment->fd = -1;
}

void nw_segment_detach(nw_segment_t *segment)
{
    if (!segment)
        return;
    if (segment->owns_name)
        nw_segment_unlink(segment);
    if (segment->base)
        ops(segment)->unmap(segment);
    nw_segment_seal(segment);
    free(segment);
}

void *nw_segment_base(const nw_segment_t *segment)
{
    return segment->base;
}

size_t nw_segment_size(const nw_segment_t *segment)
{
    return segment->descriptor.size;
}

nw_backing_t nw_segment_backing(const nw_segment_t *segment)
{
    return segment->descriptor.backing;
}

const nw_descriptor_t *nw_segment_descriptor(const nw_segment_t *segment)
{
    return &segment->descriptor;
}
