/* The sysv backing. Linux lets processes attach to a segment that is marked removed, so it is
 * marked as soon as the creator has attached.
 *
 * Only a kill between those first calls can leave one. It is known by its owner, its mode, the top
 * of its key and its odd size, and has nobody attached. A sweep can also catch a live creator
 * before it attaches; that creator starts again. */
#include "shmem/backing.h"
#include "shmem/failure.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>

#define KEY_MARK 0x6e770000 /* "nw" */

static bool is_leftover(const struct shmid_ds *status)
{
    return status->shm_nattch == 0 && status->shm_perm.cuid == geteuid() &&
           status->shm_perm.mode == NW_SEGMENT_MODE &&
           (status->shm_perm.__key & ~UINT16_MAX) == KEY_MARK &&
           status->shm_segsz % nw_page_size() == NW_TOKEN_SIZE;
}

static void sweep(void)
{
    struct shm_info usage;
    const int last_slot = shmctl(0, SHM_INFO, (void *)&usage);
    for (int slot = 0; slot <= last_slot; slot++) {
        struct shmid_ds status;
        const int id = shmctl(slot, SHM_STAT, &status);
        if (id >= 0 && is_leftover(&status))
            shmctl(id, IPC_RMID, NULL);
    }
}

static bool map(nw_segment_t *segment, int id)
{
    void *base = shmat(id, NULL, 0);
    segment->base = (intptr_t)base == -1 ? NULL : base;
    return segment->base != NULL;
}

/* Sets *lost_race if the key was taken or the segment was swept. */
static nw_result_t create_once(nw_segment_t *segment, bool *lost_race)
{
    uint16_t random = 0;
    *lost_race = false;
    if (getentropy(&random, sizeof random) != 0)
        return nw_fail_call("getentropy", segment);
    const int id =
        shmget(KEY_MARK | random, nw_object_size(segment), IPC_CREAT | IPC_EXCL | NW_SEGMENT_MODE);
    if (id < 0) {
        *lost_race = errno == EEXIST;
        return nw_fail_shmget(segment);
    }
    if (!map(segment, id))
        *lost_race = errno == EINVAL || errno == EIDRM;
    const nw_result_t result = segment->base ? NW_OK : nw_fail_call("shmat", segment);
    shmctl(id, IPC_RMID, NULL);
    snprintf(segment->descriptor.name, NW_SEGMENT_NAME_MAX, "%d", id);
    return result;
}

static nw_result_t create(nw_segment_t *segment, const char *directory)
{
    (void)directory;
    sweep();
    nw_result_t result = NW_OK;
    bool lost_race = true;
    for (int attempt = 0; attempt < NW_CREATE_ATTEMPTS && lost_race; attempt++)
        result = create_once(segment, &lost_race);
    /* shmget has charged the whole segment to its limits, so this store cannot raise SIGBUS. */
    if (result == NW_OK)
        memcpy(segment->base + nw_token_offset(segment), segment->descriptor.token, NW_TOKEN_SIZE);
    return result;
}

static nw_result_t attach(nw_segment_t *segment)
{
    const int id = (int)strtol(segment->descriptor.name, NULL, 10);
    struct shmid_ds status;
    if (shmctl(id, IPC_STAT, &status) != 0)
        return nw_fail_reach("find segment", segment);
    if (status.shm_segsz != nw_object_size(segment))
        return nw_fail_foreign(segment);
    if (!map(segment, id))
        return nw_fail_reach("attach segment", segment);
    const uint8_t *token = segment->base + nw_token_offset(segment);
    if (memcmp(token, segment->descriptor.token, NW_TOKEN_SIZE) != 0)
        return nw_fail_foreign(segment);
    return NW_OK;
}

static void already_removed(nw_segment_t *segment)
{
    (void)segment;
}

static void unmap(nw_segment_t *segment)
{
    shmdt(segment->base);
}

const nw_backing_ops_t nw_sysv_ops = {create, attach, already_removed, unmap};
