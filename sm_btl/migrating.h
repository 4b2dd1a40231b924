/* Buffers that stay with the rank that has read them, for its own next fragment to anyone.
 *
 * A reader's cache takes the lines that it reads. So a store to a buffer just read is local, while
 * one to the staging area must first get the line back from its last reader. Where traffic goes
 * both ways, that halves the transfers between caches.
 *
 * A buffer lies in its home rank's part, and has one holder at a time. It passes with the frame
 * that names it, which orders the accesses. A holder that has too many sends the coldest home by
 * setting its bit there. Nobody ever waits for a buffer: without one, the staging area serves. So a
 * stalled or dead holder costs only speed. */
#ifndef NW_SM_BTL_MIGRATING_H
#define NW_SM_BTL_MIGRATING_H

#include "sm_btl/segment.h"

enum {
    NW_SM_MOST_HELD = 2 * NW_SM_BUFFERS
};

/* Its home's index on the node times NW_SM_BUFFERS, plus its own there, plus 1. */
typedef uint32_t nw_sm_buffer_t;

enum {
    NW_SM_NO_BUFFER = 0
};

typedef struct nw_sm_held {
    nw_sm_buffer_t buffer;
    uint32_t size; /* of the fragment that was read there: the rest is in some other cache */
} nw_sm_held_t;

/* Private to one rank. */
typedef struct nw_sm_buffers {
    char *first_part;
    size_t part_size;
    uint32_t home;
    uint32_t at_home;           /* one bit for each that is known to be here, and cold */
    uint32_t credit;            /* how many of those may be taken */
    bool was_used;              /* since the last sweep */
    nw_sm_buffer_t next_in_run; /* for a message that has more to send */
    size_t count;
    size_t peak;
    nw_sm_held_t held[NW_SM_MOST_HELD]; /* coldest first */
} nw_sm_buffers_t;

void nw_sm_buffers_init(nw_sm_buffers_t *buffers, void *first_part, size_t part_size, size_t home);

unsigned char *nw_sm_buffer_bytes(const nw_sm_buffers_t *buffers, nw_sm_buffer_t buffer);

/* The best fit for a fragment of that size, or NW_SM_NO_BUFFER. The caller must send it.
 *
 * A size beyond one buffer's is the rest of a message. That gets adjacent buffers in ascending
 * order, so that the reader's hardware prefetcher runs on from each to the next. */
nw_sm_buffer_t nw_sm_buffer_take(nw_sm_buffers_t *buffers, size_t size);

/* How many can be taken for certain. */
size_t nw_sm_buffers_at_hand(const nw_sm_buffers_t *buffers);

/* The most that it has held since the last call. */
size_t nw_sm_buffers_take_peak(nw_sm_buffers_t *buffers);

/* After a fragment has been read, be it from NW_SM_NO_BUFFER. Each lets this rank take one cold
 * buffer, so traffic in one direction never does. */
void nw_sm_buffer_keep(nw_sm_buffers_t *buffers, nw_sm_buffer_t buffer, uint32_t size);

/* Sends them all home, unless one has been taken since the last call. */
void nw_sm_buffers_sweep(nw_sm_buffers_t *buffers);

#endif
