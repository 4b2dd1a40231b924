/* All that the lines of calls.txt may use. */
#ifndef NW_PRELOAD_ENTRIES_H
#define NW_PRELOAD_ENTRIES_H

#include "preload/access.h"
#include "preload/adopt.h"
#include "preload/backend.h"
#include "preload/coll.h"
#include "preload/exchange.h"
#include "preload/init.h"
#include "preload/partitioned.h"
#include "preload/progress.h"
#include "preload/receive.h"
#include "preload/send.h"
#include "preload/view.h"
#include "preload/wait.h"
#include "preload/window_attributes.h"
#include "preload/window_lifecycle.h"

#include <dlfcn.h>

extern nw_entry_fn *const nw_entries[NW_CALL_COUNT];
extern const char *const nw_entry_names[NW_CALL_COUNT];

#endif
