/* Mappings are registered for write protection, and no page is ever protected, so the program's
 * faults never come here.
 *
 * The kernel does not report a SysV segment that is attached over a mapping. But that
 * ends the watch on those addresses, whatever is mapped there later, and the kernel can be asked
 * about that. So every way in which they come to be watched again counts as a change.
 *
 * Any call of the allocator may unmap memory, and then waits for the listener. So the listener
 * never calls it, and neither does whoever holds the mutex. */
#include "verbs_btl/mappings.h"

#include "base/compiler.h"
#include "base/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_CHANGES = 128,
    FEATURE_OF_LINUX_5_18 = 1 << 11, /* UFFD_FEATURE_EXACT_ADDRESS, which older headers lack */
};

static struct {
    int events; /* the userfaultfd, or -1 */
    int stop;   /* an eventfd */
    pthread_t listener;
    pthread_mutex_t mutex; /* held from reading an event until it is among the changes */
    size_t count;
    nw_pages_t changes[MOST_CHANGES];
} mappings = {.events = -1, .mutex = PTHREAD_MUTEX_INITIALIZER};

static const nw_pages_t everything = {0, UINTPTR_MAX};

/* A mapping takes its watch along when it moves, and the event leaves out how far it has grown. */
static nw_pages_t pages_of(const struct uffd_msg *event)
{
    if (event->event == UFFD_EVENT_REMAP)
        return everything;
    return (nw_pages_t){event->arg.remove.start, event->arg.remove.end};
}

static void note(nw_pages_t changed)
{
    if (mappings.count == MOST_CHANGES)
        mappings.changes[0] = everything;
    else
        mappings.changes[mappings.count++] = changed;
}

/* Closing ends the watch. It must come before this thread ends, whose stack may be watched. */
static void stop_watching(void)
{
    if (mappings.events >= 0)
        close(mappings.events);
    mappings.events = -1;
}

static void *listen_for_changes(void *unused)
{
    struct pollfd watched[] = {{mappings.events, POLLIN, 0}, {mappings.stop, POLLIN, 0}};
    while (poll(watched, NW_COUNT_OF(watched), -1) < 0 || watched[1].revents == 0) {
        struct uffd_msg event;
        pthread_mutex_lock(&mappings.mutex);
        if (read(mappings.events, &event, sizeof event) == sizeof event)
            note(pages_of(&event));
        pthread_mutex_unlock(&mappings.mutex);
    }
    stop_watching();
    return unused;
}

/* A child that kept the descriptor would keep the watch alive with nobody listening. */
static bool start_listener(void)
{
    static bool has_fork_handler;
    has_fork_handler = has_fork_handler || pthread_atfork(NULL, NULL, stop_watching) == 0;
    mappings.stop = eventfd(0, EFD_CLOEXEC);
    if (mappings.stop < 0)
        return false;
    if (has_fork_handler &&
        nw_thread_start(&mappings.listener, "nearwire-maps", listen_for_changes, NULL) == NW_OK)
        return true;
    close(mappings.stop);
    return false;
}

/* The request is not meant for anonymous memory, and does nothing there. But before the kernel
 * says so, it refuses with ENOENT any range that does not lie in one watched mapping. */
static bool is_watched(nw_pages_t pages)
{
    struct uffdio_continue request = {.range = {pages.start, pages.end - pages.start}};
    return ioctl(mappings.events, UFFDIO_CONTINUE, &request) != 0 && errno == EINVAL;
}

/* Fails for pages that another userfaultfd is watching. */
static bool claim(nw_pages_t pages)
{
    struct uffdio_register request = {.range = {pages.start, pages.end - pages.start},
                                      .mode = UFFDIO_REGISTER_MODE_WP};
    return ioctl(mappings.events, UFFDIO_REGISTER, &request) == 0;
}

/* The last feature is not used. It tells of a kernel that counts the changes in progress, which
 * nw_mappings_collect relies on. */
bool nw_mappings_open(void)
{
    const uint64_t needed = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE |
                            UFFD_FEATURE_EVENT_REMAP | UFFD_FEATURE_PAGEFAULT_FLAG_WP |
                            FEATURE_OF_LINUX_5_18;
    struct uffdio_api api = {.api = UFFD_API, .features = needed};
    mappings.events = (int)syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | UFFD_USER_MODE_ONLY);
    if (mappings.events < 0 || ioctl(mappings.events, UFFDIO_API, &api) != 0 ||
        (api.features & needed) != needed || !start_listener())
        stop_watching();
    return mappings.events >= 0;
}

void nw_mappings_close(void)
{
    eventfd_write(mappings.stop, 1);
    pthread_join(mappings.listener, NULL);
    close(mappings.stop);
}

/* A line is "start-end rw-p offset device inode name". */
static bool parse_mapping(const char *line, nw_pages_t *mapping)
{
    char *rest = NULL;
    mapping->start = strtoumax(line, &rest, 16);
    mapping->end = strtoumax(rest + 1, &rest, 16);
    const char *device = strchr(rest, ':');
    return device && rest[strlen(" rw-")] == 'p' && strncmp(device - 3, " 00:00 0 ", 9) == 0;
}

/* Each mapping is watched whole, or it would be split and the program could not mremap it. */
bool nw_mappings_watch(nw_pages_t pages, nw_watch_t *watch, nw_mappings_change_fn *on_change,
                       void *context)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    watch->count = 0;
    while (pages.start < pages.end && watch->count < NW_COUNT_OF(watch->parts) &&
           getline(&line, &capacity, maps) > 0) {
        nw_pages_t mapping;
        const bool is_anonymous = parse_mapping(line, &mapping);
        if (mapping.end <= pages.start)
            continue;
        if (mapping.start > pages.start || !is_anonymous)
            break;
        if (!is_watched(mapping))
            on_change(context, mapping);
        if (!claim(mapping))
            break;
        watch->parts[watch->count++] =
            (nw_pages_t){pages.start, nw_min_size(pages.end, mapping.end)};
        pages.start = mapping.end;
    }
    free(line);
    fclose(maps);
    return pages.start >= pages.end;
}

bool nw_mappings_confirm(const nw_watch_t *watch)
{
    for (size_t i = 0; i < watch->count; i++)
        if (!is_watched(watch->parts[i]) || !claim(watch->parts[i]))
            return false;
    return true;
}

/* An address can be mapped anew before its unmapping is reported. In that time the kernel answers
 * any request to change protection with EAGAIN, even this empty one. */
bool nw_mappings_collect(nw_mappings_change_fn *on_change, void *context)
{
    const bool is_changing =
        ioctl(mappings.events, UFFDIO_WRITEPROTECT, &(struct uffdio_writeprotect){0}) != 0 &&
        errno != EINVAL;
    nw_pages_t changes[MOST_CHANGES];
    pthread_mutex_lock(&mappings.mutex);
    const size_t count = mappings.count;
    memcpy(changes, mappings.changes, count * sizeof *changes);
    mappings.count = 0;
    pthread_mutex_unlock(&mappings.mutex);
    for (size_t i = 0; i < count; i++)
        on_change(context, changes[i]);
    return !is_changing;
}
