#include "tcp_btl/descriptors.h"

#include "base/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC
};

/* A fork takes the lock too, so no socket is open but not yet listed. */
static struct {
    pthread_mutex_t lock;
    bool *is_listed;
    size_t count;
} descriptors = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(void)
{
    pthread_mutex_lock(&descriptors.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&descriptors.lock);
}

static void close_all_in_child(void)
{
    for (size_t i = 0; i < descriptors.count; i++)
        if (descriptors.is_listed[i])
            close((int)i);
    descriptors.count = 0;
    unlock();
}

static void watch_forks(void)
{
    pthread_atfork(lock, unlock, close_all_in_child);
}

static bool list(size_t descriptor)
{
    if (descriptor >= descriptors.count) {
        const size_t count = 2 * descriptor + 1;
        bool *is_listed = realloc(descriptors.is_listed, count);
        if (!is_listed)
            return false;
        memset(is_listed + descriptors.count, false, count - descriptors.count);
        descriptors.is_listed = is_listed;
        descriptors.count = count;
    }
    descriptors.is_listed[descriptor] = true;
    return true;
}

static int list_socket_and_unlock(int socket)
{
    if (socket >= 0 && !list((size_t)socket)) {
        close(socket);
        socket = -1;
    }
    unlock();
    return socket;
}

/* After EMFILE, doubles the soft limit, up to the hard one: a job must not fail because this
 * transport holds more descriptors than the program's own MPI would. Keeps errno. */
static bool raise_limit_if_reached(void)
{
    struct rlimit limit;
    if (errno != EMFILE || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return false;
    const rlim_t reached = limit.rlim_cur;
    limit.rlim_cur = nw_min_size(2 * reached, limit.rlim_max);
    const bool is_raised = limit.rlim_cur > reached && setrlimit(RLIMIT_NOFILE, &limit) == 0;
    errno = EMFILE;
    return is_raised;
}

int nw_tcp_socket_create(int family)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    lock();
    int created = -1;
    do
        created = socket(family, SOCK_STREAM | SOCKET_FLAGS, 0);
    while (created < 0 && raise_limit_if_reached());
    return list_socket_and_unlock(created);
}

int nw_tcp_socket_accept(int listener)
{
    lock();
    int accepted = -1;
    do
        accepted = accept4(listener, NULL, NULL, SOCKET_FLAGS);
    while (accepted < 0 && raise_limit_if_reached());
    return list_socket_and_unlock(accepted);
}

void nw_tcp_socket_close(int socket)
{
    const int error = errno;
    nw_tcp_descriptor_unlist(socket);
    close(socket);
    errno = error;
}

int nw_tcp_descriptor_duplicate(int descriptor)
{
    int copy = -1;
    do
        copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    while (copy < 0 && raise_limit_if_reached());
    return copy;
}

bool nw_tcp_descriptor_list(int descriptor)
{
    lock();
    const bool is_listed = list((size_t)descriptor);
    unlock();
    return is_listed;
}

void nw_tcp_descriptor_unlist(int descriptor)
{
    lock();
    if ((size_t)descriptor < descriptors.count)
        descriptors.is_listed[descriptor] = false;
    unlock();
}
