/* A stub is one of MPI's symbols. It jumps through a slot, which the first call of any fills. */
#ifndef NW_PRELOAD_LOADER_STUB_H
#define NW_PRELOAD_LOADER_STUB_H

#include "base/compiler.h"
#include "preload/backend.h"

#include <nearwire/result.h>

#include <stdatomic.h>
#include <stdint.h>

typedef _Atomic(nw_entry_fn *) nw_slot_t;

#pragma GCC visibility push(hidden)
extern nw_slot_t nw_mpi_slots[NW_CALL_COUNT];
extern nw_slot_t nw_pmpi_slots[NW_CALL_COUNT];
extern const char *const nw_pmpi_names[NW_CALL_COUNT];

/* Returns what the slot then holds. */
nw_entry_fn *nw_fill_slot(nw_slot_t *slot, const char *symbol);
#pragma GCC visibility pop

/* Both paths are tail calls, so the arguments stay where they are. */
// NOLINTBEGIN(bugprone-macro-parentheses): the lists have their own
#define NW_STUB(symbol, slot, parameters, arguments)                                  \
    NW_COLD NW_OUT_OF_LINE static uintptr_t first_##symbol parameters                 \
    {                                                                                 \
        return ((uintptr_t(*) parameters)nw_fill_slot(&slot, #symbol))arguments;      \
    }                                                                                 \
    NW_API uintptr_t symbol parameters;                                               \
    uintptr_t symbol parameters                                                       \
    {                                                                                 \
        nw_entry_fn *const entry = atomic_load_explicit(&slot, memory_order_acquire); \
        return (entry ? (uintptr_t(*) parameters)entry : first_##symbol)arguments;    \
    }
// NOLINTEND(bugprone-macro-parentheses)

#endif
