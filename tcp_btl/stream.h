/* The records that follow the handshake, and their parser.
 *
 * Frames to one peer are numbered across all rails, and each rail carries its own in order. So the
 * next frame is always at the front of some rail, and a sender may put any frame on any rail. */
#ifndef NW_TCP_BTL_STREAM_H
#define NW_TCP_BTL_STREAM_H

#include "btl/network.h"

#include <assert.h>

#define NW_TCP_FRAME_MAX (UINT32_C(1) << 20)
/* As a size: its sender has finalized. */
#define NW_TCP_GOODBYE UINT32_MAX
/* Just below the wrap, so that every run crosses it. */
#define NW_TCP_FIRST_NUMBER (UINT32_MAX - 1)

/* The payload follows, with no padding. */
typedef struct nw_tcp_record {
    uint32_t number;
    uint32_t size;
    nw_btl_header_t header;
} nw_tcp_record_t;

static_assert(sizeof(nw_tcp_record_t) == 24, "a wire format");

typedef enum nw_tcp_stream_state {
    NW_TCP_STREAM_OPEN,
    NW_TCP_STREAM_ENDED,
    NW_TCP_STREAM_CORRUPT,
} nw_tcp_stream_state_t;

/* All that comes from one peer. */
typedef struct nw_tcp_stream {
    const nw_am_table_t *am;
    int peer;
    uint32_t next_number;
    nw_tcp_stream_state_t state;
    bool is_in_frame; /* on one of the rails */
    bool was_refused;
} nw_tcp_stream_t;

/* One rail's place in a frame. Zero is between frames. */
typedef struct nw_tcp_reader {
    nw_tcp_record_t record;
    uint32_t delivered;
} nw_tcp_reader_t;

/* Delivers what it can of any bytes, and returns how many it has used. It stops at a frame that is
 * cut short, is not next, or is refused. */
size_t nw_tcp_parse(nw_tcp_stream_t *stream, nw_tcp_reader_t *reader, const char *bytes,
                    size_t size);

#endif
