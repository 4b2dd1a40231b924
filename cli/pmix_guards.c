/* The library has no setting or hook for these faults, so the functions here stand in for the C
 * library's. Until they are enabled, they do just what those do. */
#include "cli/pmix_guards.h"

#include <nearwire/result.h>

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/socket.h>

static bool is_enabled;

void pmix_guards_enable(void)
{
    is_enabled = true;
}

/* The server frees a rank's record twice if its handshake with that rank fails to send. So a rank
 * that has just died seems to get it, and the server then finds the connection closed. */
NW_API ssize_t send(int fd, const void *buf, size_t n, int flags)
{
    const ssize_t sent = sendto(fd, buf, n, flags, NULL, 0);
    return sent < 0 && is_enabled && (errno == EPIPE || errno == ECONNRESET) ? (ssize_t)n : sent;
}

/* The server frees a fence twice if it learns of a death between ending the fence and answering,
 * which it does after the other events of that turn of its loop. So each turn gets one event. */
NW_API int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout)
{
    return epoll_pwait(epfd, events, is_enabled ? 1 : maxevents, timeout, NULL);
}
