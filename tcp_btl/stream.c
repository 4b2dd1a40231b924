#include "tcp_btl/stream.h"

#include "base/compiler.h"

#include <string.h>

static void count_delivered(nw_tcp_stream_t *stream, nw_tcp_reader_t *reader, size_t size)
{
    reader->delivered += (uint32_t)size;
    stream->is_in_frame = reader->delivered < reader->record.size;
    if (stream->is_in_frame)
        return;
    reader->delivered = 0;
    stream->next_number++;
}

static size_t continue_frame(nw_tcp_stream_t *stream, nw_tcp_reader_t *reader, const char *bytes,
                             size_t size)
{
    const size_t piece = nw_min_size(size, reader->record.size - reader->delivered);
    stream->was_refused = nw_am_deliver(stream->am, &(nw_frame_t){.header = reader->record.header,
                                                                  .payload = bytes,
                                                                  .size = piece,
                                                                  .peer = stream->peer,
                                                                  .offset = reader->delivered}) ==
                          NW_DELIVERY_REFUSED;
    if (stream->was_refused)
        return 0;
    count_delivered(stream, reader, piece);
    return piece;
}

static bool is_frame_next(nw_tcp_stream_t *stream, const nw_tcp_record_t *record)
{
    const bool is_goodbye = record->size == NW_TCP_GOODBYE;
    if ((int32_t)(record->number - stream->next_number) < (int32_t)stream->is_in_frame ||
        (record->size > NW_TCP_FRAME_MAX && !is_goodbye))
        stream->state = NW_TCP_STREAM_CORRUPT;
    else if (record->number == stream->next_number && is_goodbye)
        stream->state = NW_TCP_STREAM_ENDED;
    return stream->state == NW_TCP_STREAM_OPEN && record->number == stream->next_number;
}

static size_t start_frame(nw_tcp_stream_t *stream, nw_tcp_reader_t *reader, const char *bytes,
                          size_t size)
{
    nw_tcp_record_t *record = &reader->record;
    if (size < sizeof *record)
        return 0;
    memcpy(record, bytes, sizeof *record);
    const size_t piece = nw_min_size(size - sizeof *record, record->size);
    if (!is_frame_next(stream, record) || (piece < record->size && piece <= NW_BTL_SHORT_MAX))
        return 0;
    stream->was_refused =
        nw_am_deliver(stream->am, &(nw_frame_t){.header = record->header,
                                                .payload = bytes + sizeof *record,
                                                .size = piece,
                                                .peer = stream->peer}) == NW_DELIVERY_REFUSED;
    if (stream->was_refused)
        return 0;
    count_delivered(stream, reader, piece);
    return sizeof *record + piece;
}

size_t nw_tcp_parse(nw_tcp_stream_t *stream, nw_tcp_reader_t *reader, const char *bytes,
                    size_t size)
{
    size_t done = 0;
    while (done < size && stream->state == NW_TCP_STREAM_OPEN) {
        const size_t used = (reader->delivered > 0 ? continue_frame : start_frame)(
            stream, reader, bytes + done, size - done);
        if (used == 0)
            break;
        done += used;
    }
    return done;
}
