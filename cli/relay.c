#include "cli/relay.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    STREAMS_PER_WRITER = 2,
    READ_SIZE = 64 * 1024,
    /* Output that has no newline for this long is not text, and goes out in pieces. */
    LONGEST_LINE = 1024 * 1024,
};

typedef struct stream {
    int outlet;
    int destination;
    char *held; /* the start of a line whose end has not come yet */
    size_t held_size;
} stream_t;

struct relay {
    size_t count;
    stream_t *streams;
    struct pollfd *inlets; /* one for each stream; -1 once it has ended */
};

static void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static nw_result_t add_stream(relay_t *relay, int destination)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NW_FAIL(NW_ERR_SYSTEM, "cannot make a pipe for the ranks: %s", strerror(errno));
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    relay->inlets[relay->count] = (struct pollfd){.fd = ends[0], .events = POLLIN};
    relay->streams[relay->count++] = (stream_t){.outlet = ends[1], .destination = destination};
    return NW_OK;
}

static nw_result_t add_streams(relay_t *relay, size_t count)
{
    relay->streams = calloc(count, sizeof *relay->streams);
    relay->inlets = calloc(count, sizeof *relay->inlets);
    if (!relay->streams || !relay->inlets)
        return NW_FAIL(NW_ERR_NO_MEMORY, "out of memory");
    nw_result_t result = NW_OK;
    for (size_t i = 0; i < count && result == NW_OK; i++)
        result = add_stream(relay, i % STREAMS_PER_WRITER == 0 ? STDOUT_FILENO : STDERR_FILENO);
    return result;
}

nw_result_t relay_create(size_t writers, relay_t **relay)
{
    *relay = calloc(1, sizeof **relay);
    if (!*relay)
        return NW_FAIL(NW_ERR_NO_MEMORY, "out of memory");
    const nw_result_t result = add_streams(*relay, writers * STREAMS_PER_WRITER);
    if (result != NW_OK)
        relay_destroy(*relay);
    return result;
}

void relay_destroy(relay_t *relay)
{
    relay_close_outlets(relay);
    relay_close_inlets(relay);
    for (size_t i = 0; i < relay->count; i++)
        free(relay->streams[i].held);
    free(relay->streams);
    free(relay->inlets);
    free(relay);
}

outlet_t relay_outlet(const relay_t *relay, size_t writer)
{
    const stream_t *streams = &relay->streams[writer * STREAMS_PER_WRITER];
    return (outlet_t){.out = streams[0].outlet, .err = streams[1].outlet};
}

void relay_close_outlets(relay_t *relay)
{
    for (size_t i = 0; i < relay->count; i++)
        close_once(&relay->streams[i].outlet);
}

void relay_close_inlets(relay_t *relay)
{
    for (size_t i = 0; i < relay->count; i++)
        close_once(&relay->inlets[i].fd);
}

static nw_result_t write_all(int fd, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(fd, bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return NW_FAIL(NW_ERR_SYSTEM, "cannot write the ranks' output: %s", strerror(errno));
    }
    return NW_OK;
}

/* Writes the first `size` bytes that a stream holds. */
static nw_result_t release(stream_t *stream, size_t size)
{
    if (size == 0)
        return NW_OK;
    const nw_result_t result = write_all(stream->destination, stream->held, size);
    stream->held_size -= size;
    memmove(stream->held, stream->held + size, stream->held_size);
    return result;
}

static nw_result_t accept_bytes(stream_t *stream, const char *bytes, size_t size)
{
    char *held = realloc(stream->held, stream->held_size + size);
    if (!held)
        return NW_FAIL(NW_ERR_NO_MEMORY, "out of memory");
    const char *fresh = memcpy(held + stream->held_size, bytes, size);
    stream->held = held;
    stream->held_size += size;

    const char *last_newline = memrchr(fresh, '\n', size);
    if (last_newline)
        return release(stream, (size_t)(last_newline + 1 - held));
    return stream->held_size > LONGEST_LINE ? release(stream, stream->held_size) : NW_OK;
}

/* Reads once. When `closing`, a pipe that is empty counts as ended. */
static nw_result_t pump(relay_t *relay, size_t index, bool closing)
{
    stream_t *stream = &relay->streams[index];
    char bytes[READ_SIZE];
    const ssize_t size = read(relay->inlets[index].fd, bytes, sizeof bytes);
    if (size > 0)
        return accept_bytes(stream, bytes, (size_t)size);
    if (size < 0 && errno == EAGAIN && !closing)
        return NW_OK;
    close_once(&relay->inlets[index].fd);
    return release(stream, stream->held_size);
}

static nw_result_t pump_ready_streams(relay_t *relay)
{
    if (TEMP_FAILURE_RETRY(poll(relay->inlets, relay->count, -1)) < 0)
        return NW_FAIL(NW_ERR_SYSTEM, "cannot wait for the ranks' output: %s", strerror(errno));
    nw_result_t result = NW_OK;
    /* Writer 0 was polled first and is served last, so its reports follow their causes. */
    for (size_t i = 0; i < relay->count && result == NW_OK; i++) {
        const size_t index = (i + STREAMS_PER_WRITER) % relay->count;
        if (relay->inlets[index].revents)
            result = pump(relay, index, false);
    }
    return result;
}

nw_result_t relay_run(relay_t *relay)
{
    nw_result_t result = NW_OK;
    while (result == NW_OK && relay->inlets[0].fd >= 0)
        result = pump_ready_streams(relay);
    for (size_t i = 0; i < relay->count; i++) {
        while (result == NW_OK && relay->inlets[i].fd >= 0)
            result = pump(relay, i, true);
    }
    return result;
}
