/* Hosts differ in the mistakes that they report, and a program gets the same from nearwire. */
#ifndef NW_PRELOAD_MISTAKES_H
#define NW_PRELOAD_MISTAKES_H

#include "preload/host.h"

/* Whether it is an error to give one buffer as both input and output, without MPI_IN_PLACE. */
bool nw_does_host_refuse_aliases(void);

/* Whether it is of MPICH's family, under either ABI, and checks arguments and epochs. */
static inline bool nw_does_host_check_like_mpich(void)
{
    return NW_BY_ABI(true, false, true) && nw_does_host_refuse_aliases();
}

/* Whether it is of MPICH's family, and built with its checks. It then also reports a nonblocking
 * broadcast that is too short, and a message that ends within an element of a type with gaps. */
bool nw_is_host_strict(void);

/* Whether that many bytes end within an element. */
bool nw_ends_within_element(MPI_Datatype datatype, size_t size);

bool nw_is_host_intel(void);

/* The largest standard send that it completes without a receive, if that is more than nearwire's
 * eager limit. */
size_t nw_find_largest_buffered(void);

#endif
