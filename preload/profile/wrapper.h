/* A wrapper is one of MPI's symbols in the profiler, which is preloaded before nearwire's. It times
 * the next definition. Bindings and MPI itself call both MPI_ and PMPI_ symbols, so both have
 * wrappers, and only a thread's outermost call counts. */
#ifndef NW_PRELOAD_PROFILE_WRAPPER_H
#define NW_PRELOAD_PROFILE_WRAPPER_H

#include "base/clock.h"
#include "preload/profile/host.h"
#include "preload/profile/servers.h"
#include "preload/profile/tally.h"

static _Thread_local bool is_inside;

/* `bytes` and `servers` may look into handles, so they are evaluated only after a success. */
// NOLINTBEGIN(bugprone-macro-parentheses): the lists have their own
#define NW_WRAPPER(symbol, tally, parameters, arguments, bytes, servers) \
    NW_API int symbol parameters;                                        \
    int symbol parameters                                                \
    {                                                                    \
        static _Atomic(nw_entry_fn *) next;                              \
        if (!next)                                                       \
            next = nw_find_next(#symbol);                                \
        if (is_inside)                                                   \
            return ((int(*) parameters)next)arguments;                   \
        is_inside = true;                                                \
        const uint64_t began = nw_clock_now();                           \
        const int error = ((int(*) parameters)next)arguments;            \
        nw_tally_time(&nw_tallies[tally], nw_clock_now() - began);       \
        if (!error)                                                      \
            nw_tally_traffic(&nw_tallies[tally], bytes, servers);        \
        is_inside = false;                                               \
        return error;                                                    \
    }
// NOLINTEND(bugprone-macro-parentheses)

#endif
