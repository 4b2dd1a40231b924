/* Any bytes, cut in any way, on two rails: the parser stays inside them, and hands up frames whole
 * and in order. */
#include "tcp_btl/stream.h"

#include <stdlib.h>
#include <string.h>

enum {
    RAILS = 2
};

static size_t frame_bytes; /* of the last frame begun */
static unsigned refusals;  /* one bit for each of the next calls */
static volatile unsigned char sum;

static bool take(const unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        sum += bytes[i];
    const bool is_taken = refusals % 2 == 0;
    refusals /= 2;
    return is_taken;
}

static nw_delivery_t deliver(const nw_frame_t *frame)
{
    const size_t end = frame->offset + frame->size;
    if (frame->offset > 0 && (frame->offset != frame_bytes || frame->offset <= NW_BTL_SHORT_MAX ||
                              end > NW_TCP_FRAME_MAX))
        abort();
    if (!take(frame->payload, frame->size))
        return NW_DELIVERY_REFUSED;
    frame_bytes = end;
    return NW_DELIVERY_TAKEN;
}

/* A copy of its own size, so that the sanitizer sees a read past the end. */
static size_t parse(nw_tcp_stream_t *stream, nw_tcp_reader_t *reader, const char *bytes,
                    size_t size)
{
    char *copy = malloc(size);
    const size_t used = nw_tcp_parse(stream, reader, memcpy(copy, bytes, size), size);
    free(copy);
    if (used > size)
        abort();
    return used;
}

/* The input is the refusals, and then pieces: a byte with the rail and the length, and the bytes.
 */
int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    nw_am_table_t am;
    for (size_t kind = 0; kind < NW_AM_KINDS; kind++)
        am.handlers[kind] = deliver;
    nw_tcp_stream_t stream = {.am = &am};
    nw_tcp_reader_t readers[RAILS] = {0};
    char *backlogs[RAILS] = {malloc(size + 1), malloc(size + 1)};
    size_t starts[RAILS] = {0};
    size_t ends[RAILS] = {0};
    refusals = size > 0 ? input[0] : 0;
    for (size_t next = 1; next < size;) {
        const size_t rail = input[next] % RAILS;
        const size_t wanted = input[next++] / RAILS;
        const size_t length = wanted < size - next ? wanted : size - next;
        memcpy(backlogs[rail] + ends[rail], &input[next], length);
        ends[rail] += length;
        next += length;
        starts[rail] += parse(&stream, &readers[rail], backlogs[rail] + starts[rail],
                              ends[rail] - starts[rail]);
    }
    free(backlogs[0]);
    free(backlogs[1]);
    return 0;
}
