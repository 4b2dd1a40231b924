/* What a rank has spent on each call, and the file that it leaves for `nearwire try`. */
#ifndef NW_PRELOAD_PROFILE_TALLY_H
#define NW_PRELOAD_PROFILE_TALLY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct nw_tally {
    const char *name;
    _Atomic uint64_t count;
    _Atomic uint64_t nanoseconds;
    _Atomic uint64_t sized_count;
    _Atomic uint64_t bytes;
    atomic_uint servers;
} nw_tally_t;

/* The last has no name. */
extern nw_tally_t nw_tallies[];

void nw_tally_time(nw_tally_t *tally, uint64_t nanoseconds);
void nw_tally_traffic(nw_tally_t *tally, int64_t bytes, unsigned servers);

/* These return the servers of such a call: none. A session has no world. */
unsigned nw_after_init(bool has_world);
unsigned nw_after_finalize(void);

#endif
