/* The engine's table of handlers: every call from a lower layer to a higher one. */
#ifndef NW_RUNTIME_HANDLERS_H
#define NW_RUNTIME_HANDLERS_H

#include "job/am.h"

extern const nw_handlers_t nw_handlers;

#endif
