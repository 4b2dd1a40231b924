/* The interface of a backing (Open MPI's shmem component). Its object holds the caller's bytes,
 * rounded up to whole pages, and then a random token by which an attacher verifies it. */
#ifndef NW_SHMEM_BACKING_H
#define NW_SHMEM_BACKING_H

#include "base/pages.h"

#include <nearwire/shmem.h>

#include <stdbool.h>
#include <unistd.h>

/* Where the C library keeps POSIX objects, and the mmap backing's default. */
#define NW_SHM_DIRECTORY "/dev/shm"

#define NW_SEGMENT_MODE 0600

/* Keeps every offset within an off_t. */
#define NW_SEGMENT_SIZE_MAX (SIZE_MAX / 4)

/* How often to start again when another process's sweep takes a segment that is being created. */
#define NW_CREATE_ATTEMPTS 64

struct nw_segment {
    uint8_t *base; /* NULL until mapped */
    int fd;        /* -1 if there is none */
    bool owns_name;
    nw_descriptor_t descriptor;
};

/* `create` finds all of the descriptor filled in but the name. Whatever a failed call has stored in
 * the segment is released by nw_segment_detach. */
typedef struct nw_backing_ops {
    nw_result_t (*create)(nw_segment_t *segment, const char *directory);
    nw_result_t (*attach)(nw_segment_t *segment);
    void (*unlink)(nw_segment_t *segment);
    void (*unmap)(nw_segment_t *segment);
} nw_backing_ops_t;

extern const nw_backing_ops_t nw_named_ops; /* mmap and posix */
extern const nw_backing_ops_t nw_sysv_ops;
extern const nw_backing_ops_t nw_memfd_ops;

static inline size_t nw_token_offset(const nw_segment_t *segment)
{
    return nw_whole_pages(segment->descriptor.size);
}

static inline size_t nw_object_size(const nw_segment_t *segment)
{
    return nw_token_offset(segment) + NW_TOKEN_SIZE;
}

#endif
