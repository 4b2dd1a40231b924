#include "cli/census.h"

#include "base/clock.h"
#include "base/error.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const uint64_t patience = NW_SECOND;
static const uint64_t time_between_looks = 10 * NW_MILLISECOND;

/* Finding */

static bool is_named_as_page(int folder, const char *name)
{
    static const char expected[] = "/memfd:" NW_PS_PAGE_NAME " (deleted)";
    char target[sizeof expected];
    return readlinkat(folder, name, target, sizeof target) == sizeof expected - 1 &&
           memcmp(target, expected, sizeof expected - 1) == 0;
}

/* The kernel gives the holder's pid as it is in this PID namespace. */
static bool is_locked_by(int fd, pid_t pid)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid == pid;
}

static nw_ps_page_t *map_page(int fd, pid_t pid)
{
    struct stat file;
    uint32_t version = 0;
    if (fstat(fd, &file) != 0 || file.st_uid != geteuid() || !is_locked_by(fd, pid))
        return NULL;
    if (file.st_size != sizeof(nw_ps_page_t) || pread(fd, &version, sizeof version, 0) < 0 ||
        version != NW_PS_PAGE_VERSION) {
        nw_warn("process %d runs another release of nearwire; use that release's nearwire ps", pid);
        return NULL;
    }
    void *page = mmap(NULL, sizeof(nw_ps_page_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

static DIR *open_own_descriptors(pid_t pid)
{
    char path[32];
    struct stat folder;
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    return stat(path, &folder) == 0 && folder.st_uid == geteuid() ? opendir(path) : NULL;
}

static nw_ps_page_t *find_page(pid_t pid)
{
    DIR *descriptors = open_own_descriptors(pid);
    if (!descriptors)
        return NULL;
    nw_ps_page_t *page = NULL;
    for (const struct dirent *entry = readdir(descriptors); entry && !page;
         entry = readdir(descriptors)) {
        const int fd = is_named_as_page(dirfd(descriptors), entry->d_name)
                           ? openat(dirfd(descriptors), entry->d_name, O_RDWR | O_NONBLOCK)
                           : -1;
        if (fd >= 0) {
            page = map_page(fd, pid);
            close(fd);
        }
    }
    closedir(descriptors);
    return page;
}

/* /proc/PID/stat starts with "PID (PROGRAM) STATE", and the program's name may hold anything. */
static void read_process(rank_info_t *rank)
{
    char line[128] = "";
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/stat", rank->pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    const bool has_text = fread(line, 1, sizeof line - 1, file) > 0;
    fclose(file);
    const char *start = strchr(line, '(');
    const char *end = strrchr(line, ')');
    if (!has_text || !start || !end)
        return;
    snprintf(rank->program, sizeof rank->program, "%.*s", (int)(end - start - 1), start + 1);
    if (end[2] == 'T' || end[2] == 't')
        rank->state = RANK_STOPPED;
}

static nw_result_t add_rank(census_t *census, pid_t pid, nw_ps_page_t *page)
{
    rank_info_t *ranks = reallocarray(census->ranks, census->count + 1, sizeof *ranks);
    if (!ranks)
        return NW_FAIL(NW_ERR_NO_MEMORY, "out of memory");
    census->ranks = ranks;
    rank_info_t *rank = &ranks[census->count++];
    *rank = (rank_info_t){.pid = pid, .page = page, .identity = page->identity};
    rank->state = rank->identity.segment_id == 0 ? RANK_STARTING : RANK_SILENT;
    read_process(rank);
    return NW_OK;
}

static nw_result_t find_every_rank(census_t *census)
{
    DIR *processes = opendir("/proc");
    if (!processes || faccessat(dirfd(processes), "self/fd", F_OK, 0) != 0) {
        nw_set_error("cannot list processes: /proc: %s; mount it", strerror(errno));
        if (processes)
            closedir(processes);
        return NW_ERR_SYSTEM;
    }
    nw_result_t result = NW_OK;
    for (const struct dirent *entry = readdir(processes); entry && result == NW_OK;
         entry = readdir(processes)) {
        const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        nw_ps_page_t *page = pid > 0 ? find_page(pid) : NULL;
        if (page)
            result = add_rank(census, pid, page);
    }
    closedir(processes);
    return result;
}

/* Reading snapshots */

/* `since` tells one wait from the next. Progress within one changes the bytes or the operations. */
static bool is_unchanged(const nw_snapshot_t *before, const nw_snapshot_t *after)
{
    return before->since == after->since && before->one_sided == after->one_sided &&
           memcmp(before->bytes_sent, after->bytes_sent, sizeof before->bytes_sent) == 0 &&
           before->flags == after->flags && before->unlisted == after->unlisted &&
           memcmp(before->pending, after->pending, sizeof before->pending) == 0 &&
           memcmp(&before->needed, &after->needed, sizeof before->needed) == 0;
}

/* A seqlock read. A snapshot that was already being written at the request does not count. */
static bool take_answer(rank_info_t *rank)
{
    const uint32_t edition = atomic_load(&rank->page->edition);
    if (edition % 2 != 0 || edition - rank->edition < 2)
        return false;
    const nw_snapshot_t snapshot = rank->page->snapshot;
    const nw_ps_identity_t identity = rank->page->identity;
    /* The read-modify-write orders the copy before this second read. */
    if (atomic_fetch_add(&rank->page->edition, 0) != edition)
        return false;
    rank->is_steady = snapshot.waited > 0 && is_unchanged(&rank->snapshot, &snapshot);
    rank->is_asked = false;
    rank->snapshot = snapshot;
    rank->identity = identity;
    rank->state = snapshot.waited > 0 ? RANK_WAITING : RANK_RUNNING;
    return true;
}

static bool take_answers(const census_t *census)
{
    bool have_all_answered = true;
    for (size_t i = 0; i < census->count; i++)
        if (census->ranks[i].is_asked && !take_answer(&census->ranks[i]))
            have_all_answered = false;
    return have_all_answered;
}

/* Asks the ranks that are in this state, and waits for their answers. */
static void look(const census_t *census, rank_state_t state)
{
    for (size_t i = 0; i < census->count; i++) {
        rank_info_t *rank = &census->ranks[i];
        rank->is_asked = rank->state == state;
        if (rank->is_asked) {
            rank->edition = rank->page->edition;
            rank->page->is_asked = true;
        }
    }
    const uint64_t deadline = nw_clock_now() + patience;
    const struct timespec pause = nw_clock_timespec(time_between_looks);
    while (!take_answers(census) && nw_clock_now() < deadline)
        nanosleep(&pause, NULL);
}

/* A program with a stray pointer may have written anything there. */
static void sanitize(rank_info_t *rank)
{
    nw_snapshot_t *snapshot = &rank->snapshot;
    rank->identity.job[sizeof rank->identity.job - 1] = '\0';
    snapshot->call[sizeof snapshot->call - 1] = '\0';
    snapshot->mpi_call[sizeof snapshot->mpi_call - 1] = '\0';
    snapshot->awaited.kind %= NW_PENDING_KINDS;
    snapshot->comm_count %= NW_PS_COMM_MAX + 1;
    for (size_t i = 0; i < NW_PS_COMM_MAX; i++)
        snapshot->comms[i].name[NW_COMM_NAME_MAX - 1] = '\0';
    snapshot->pending_count %= NW_PENDING_MAX + 1;
    for (size_t i = 0; i < NW_PENDING_MAX; i++)
        snapshot->pending[i].kind %= NW_PENDING_KINDS;
}

static int compare_jobs(const nw_ps_identity_t *a, const nw_ps_identity_t *b)
{
    const int by_name = strcmp(a->job, b->job);
    return by_name ? by_name : (a->segment_id > b->segment_id) - (a->segment_id < b->segment_id);
}

static int compare_ranks(const void *first, const void *second)
{
    const nw_ps_identity_t *a = &((const rank_info_t *)first)->identity;
    const nw_ps_identity_t *b = &((const rank_info_t *)second)->identity;
    const int by_job = compare_jobs(a, b);
    return by_job ? by_job : (a->rank > b->rank) - (a->rank < b->rank);
}

nw_result_t take_census(census_t *census)
{
    *census = (census_t){0};
    const nw_result_t result = find_every_rank(census);
    look(census, RANK_SILENT);
    look(census, RANK_WAITING);
    for (size_t i = 0; i < census->count; i++) {
        /* A stop signal may have been on its way. */
        if (census->ranks[i].is_asked)
            read_process(&census->ranks[i]);
        munmap(census->ranks[i].page, sizeof(nw_ps_page_t));
        sanitize(&census->ranks[i]);
    }
    if (census->count > 0)
        qsort(census->ranks, census->count, sizeof *census->ranks, compare_ranks);
    return result;
}

census_t job_at(const census_t *census, size_t first)
{
    census_t job = {&census->ranks[first], 1};
    while (first + job.count < census->count &&
           compare_jobs(&job.ranks[0].identity, &job.ranks[job.count].identity) == 0)
        job.count++;
    return job;
}

const char *state_of(const rank_info_t *rank)
{
    static const char *const names[RANK_STATES] = {"starting", "stopped", "silent", "running",
                                                   "waiting"};
    return names[rank->state];
}

const char *backing_of(const rank_info_t *rank)
{
    const uint32_t backing = rank->identity.backing;
    return rank->identity.segment_id && backing < NW_BACKING_COUNT ? nw_backing_names[backing]
                                                                   : NULL;
}
