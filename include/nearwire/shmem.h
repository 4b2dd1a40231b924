/* Memory shared between processes of one user, on any of four backings. Usable without nw_init.
 *
 * One process creates a segment and sends its packed descriptor to the others, by any means. They
 * unpack it and attach. Once all have, one of them removes the name, and the memory then lasts
 * exactly as long as someone is attached, however they end.
 *
 * Calls on different segments may overlap. On one segment, unlinking, sealing and detaching must
 * not overlap other calls. A child made by fork inherits the mapping but not the handle. A call
 * that fails to make a handle sets it to NULL. */
#ifndef NEARWIRE_SHMEM_H
#define NEARWIRE_SHMEM_H

#include <nearwire/result.h>

#include <stddef.h>
#include <stdint.h>

typedef enum nw_backing {
    NW_BACKING_MMAP,  /* a file in a directory of the caller's choice */
    NW_BACKING_POSIX, /* shm_open */
    NW_BACKING_SYSV,  /* shmget */
    NW_BACKING_MEMFD, /* memfd_create; others open it through /proc */
    NW_BACKING_COUNT,
} nw_backing_t;

typedef struct nw_segment nw_segment_t;

#define NW_TOKEN_SIZE 16
#define NW_SEGMENT_NAME_MAX 4096
#define NW_DESCRIPTOR_MAX (NW_SEGMENT_NAME_MAX + 64)

/* What another process needs in order to attach. Send it packed, never as a struct. */
typedef struct nw_descriptor {
    nw_backing_t backing;
    size_t size;
    uint8_t token[NW_TOKEN_SIZE];   /* random; proves that a name leads to the same memory */
    char name[NW_SEGMENT_NAME_MAX]; /* a path, a POSIX name or a SysV id, as text */
} nw_descriptor_t;

/* "mmap", "posix", "sysv" or "memfd"; "unknown" for any other value. */
NW_API const char *nw_backing_name(nw_backing_t backing);

/* Creates, reserves, attaches to and removes a segment of `size` bytes. On failure nw_last_error()
 * says why this backing cannot be used, and the remedy. */
NW_API nw_result_t nw_backing_try(nw_backing_t backing, const char *directory, size_t size);

/* Creates `size` zero bytes, not yet reserved, that only this user can attach to. `directory` is
 * for NW_BACKING_MMAP; NULL means /dev/shm. Also removes names that this user's dead processes left
 * in the same place. Fails with NW_ERR_ARGUMENT, NW_ERR_NO_MEMORY or NW_ERR_SYSTEM. */
NW_API nw_result_t nw_segment_create(nw_backing_t backing, const char *directory, size_t size,
                                     nw_segment_t **segment);

/* Creates and wholly reserves a segment on the first of `backings` that can hold it, and does not
 * touch later ones. If `directory` is not in memory, NW_BACKING_MMAP is tried last. If none works,
 * nw_last_error() lists the reason for each. */
NW_API nw_result_t nw_segment_create_first(const nw_backing_t *backings, size_t count,
                                           const char *directory, size_t size,
                                           nw_segment_t **segment);

/* Maps the segment that `descriptor` names. NW_ERR_SYSTEM if this process cannot reach it, and
 * NW_ERR_UNREACHABLE if the name leads to other memory here; nothing is written to that. */
NW_API nw_result_t nw_segment_attach(const nw_descriptor_t *descriptor, nw_segment_t **segment);

/* Gives memory to a range for all who are attached, keeping its contents. Touching bytes that
 * nobody has reserved can raise SIGBUS when the backing is full; this fails with NW_ERR_NO_MEMORY
 * instead. NW_ERR_ARGUMENT if the range is not inside the segment. */
NW_API nw_result_t nw_segment_reserve(nw_segment_t *segment, size_t offset, size_t size);

/* Removes the name; those already attached are unaffected. Any of them may call it, any number of
 * times. A memfd's name goes only when its creator calls; a SysV id, when all have detached. */
NW_API void nw_segment_unlink(nw_segment_t *segment);

/* For a segment that is unlinked, and reserved as far as it will be: gives up its file descriptor,
 * so that many segments do not use up the process's. */
NW_API void nw_segment_seal(nw_segment_t *segment);

/* Unmaps and frees the handle; in the creator it also unlinks. NULL is ignored. */
NW_API void nw_segment_detach(nw_segment_t *segment);

/* The base is page aligned and differs between processes. The descriptor belongs to the handle. */
NW_API void *nw_segment_base(const nw_segment_t *segment);
NW_API size_t nw_segment_size(const nw_segment_t *segment);
NW_API nw_backing_t nw_segment_backing(const nw_segment_t *segment);
NW_API const nw_descriptor_t *nw_segment_descriptor(const nw_segment_t *segment);

/* Writes a versioned form that is the same on every machine, and returns its length. */
NW_API size_t nw_descriptor_pack(const nw_descriptor_t *descriptor,
                                 uint8_t packed[NW_DESCRIPTOR_MAX]);

/* Takes any bytes. NW_ERR_FORMAT if they are truncated, corrupt or of another version. */
NW_API nw_result_t nw_descriptor_unpack(const void *packed, size_t size,
                                        nw_descriptor_t *descriptor);

#endif
