/* The mmap and posix backings: files under random names, which differ only in how they are opened.
 *
 * The creator holds a lock on its file for as long as it lives, so an unlocked file is a leftover.
 * A sweep can also catch a file between its creation and its locking. It removes the name while it
 * holds the lock, so a creator with both the lock and a name is safe; others start again. */
#include "base/error.h"
#include "shmem/failure.h"
#include "shmem/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>

#define PREFIX "nearwire-"
#define NAME_DIGITS 32

/* Follows no link, and does not wait on a FIFO that someone has planted. */
#define OPEN_FLAGS (O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

static bool is_posix(const nw_segment_t *segment)
{
    return segment->descriptor.backing == NW_BACKING_POSIX;
}

static int open_name(const nw_segment_t *segment, int flags)
{
    const char *name = segment->descriptor.name;
    return is_posix(segment) ? shm_open(name, OPEN_FLAGS | flags, NW_SEGMENT_MODE)
                             : open(name, OPEN_FLAGS | flags, NW_SEGMENT_MODE);
}

static void unlink_name(nw_segment_t *segment)
{
    if (is_posix(segment))
        shm_unlink(segment->descriptor.name);
    else
        unlink(segment->descriptor.name);
}

static bool is_own_segment(int directory, const char *name)
{
    struct stat file;
    return strlen(name) == strlen(PREFIX) + NAME_DIGITS &&
           strncmp(name, PREFIX, strlen(PREFIX)) == 0 &&
           strspn(name + strlen(PREFIX), "0123456789abcdef") == NAME_DIGITS &&
           fstatat(directory, name, &file, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(file.st_mode) &&
           file.st_uid == geteuid();
}

static void remove_if_unlocked(int directory, const char *name)
{
    const int fd = openat(directory, name, OPEN_FLAGS);
    if (fd < 0)
        return;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0)
        unlinkat(directory, name, 0);
    close(fd);
}

static void sweep(const char *directory)
{
    DIR *entries = opendir(directory);
    if (!entries)
        return;
    for (const struct dirent *entry = readdir(entries); entry; entry = readdir(entries))
        if (is_own_segment(dirfd(entries), entry->d_name))
            remove_if_unlocked(dirfd(entries), entry->d_name);
    closedir(entries);
}

static nw_result_t create_file(nw_segment_t *segment, const char *directory)
{
    uint64_t random[2];
    if (getentropy(random, sizeof random) != 0)
        return nw_fail_call("getentropy", segment);
    if (snprintf(segment->descriptor.name, NW_SEGMENT_NAME_MAX,
                 "%s/" PREFIX "%016" PRIx64 "%016" PRIx64, is_posix(segment) ? "" : directory,
                 random[0], random[1]) >= NW_SEGMENT_NAME_MAX)
        return NW_FAIL(NW_ERR_ARGUMENT, "the name of the directory %.60s... is too long",
                       directory);
    segment->fd = open_name(segment, O_CREAT | O_EXCL);
    if (segment->fd < 0)
        return nw_fail_create_in(directory);
    segment->owns_name = true;
    return NW_OK;
}

/* Where the file system has no locks, a sweep cannot get one either. */
static bool lock_before_sweep(int fd)
{
    struct stat file;
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return false;
    return fstat(fd, &file) == 0 && file.st_nlink > 0;
}

static nw_result_t create(nw_segment_t *segment, const char *directory)
{
    if (is_posix(segment))
        directory = NW_SHM_DIRECTORY;
    /* A full directory takes long to read, so a job's later segments leave that out. */
    static _Thread_local char last_used[NW_SEGMENT_NAME_MAX];
    if (strcmp(last_used, directory) != 0)
        sweep(directory);
    for (int attempt = 0; attempt < NW_CREATE_ATTEMPTS; attempt++) {
        const nw_result_t result = create_file(segment, directory);
        if (result != NW_OK)
            return result;
        if (lock_before_sweep(segment->fd)) {
            snprintf(last_used, sizeof last_used, "%s", directory);
            return nw_segment_file_initialize(segment);
        }
        nw_segment_unlink(segment);
        nw_segment_seal(segment);
    }
    return NW_FAIL(NW_ERR_SYSTEM, "another process keeps removing new files from %s", directory);
}

static nw_result_t attach(nw_segment_t *segment)
{
    segment->fd = open_name(segment, 0);
    return segment->fd < 0 ? nw_fail_reach("open", segment) : nw_segment_file_join(segment);
}

const nw_backing_ops_t nw_named_ops = {create, attach, unlink_name, nw_segment_file_unmap};
