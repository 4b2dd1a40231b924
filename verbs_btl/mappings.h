/* The registration cache's memory monitor: reports pages that are unmapped or replaced.
 *
 * The kernel reports this through a userfaultfd, whichever code or system call causes it, and
 * blocks the caller until a thread here has read the event. One caller at a time may use these. */
#ifndef NW_VERBS_BTL_MAPPINGS_H
#define NW_VERBS_BTL_MAPPINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whole pages. */
typedef struct nw_pages {
    uintptr_t start;
    uintptr_t end;
} nw_pages_t;

/* Watched pages, with a part for each mapping that they lie in. */
typedef struct nw_watch {
    size_t count;
    nw_pages_t parts[8];
} nw_watch_t;

typedef void nw_mappings_change_fn(void *context, nw_pages_t changed);

/* Fails where the kernel cannot report, or may not. Then the others must not be called. */
bool nw_mappings_open(void);
void nw_mappings_close(void);

/* Returns true if every later change to these pages will be reported. That takes private anonymous
 * memory: the pages of a file can be replaced from outside. What was not watched until now is
 * handed over as changed. */
bool nw_mappings_watch(nw_pages_t pages, nw_watch_t *watch, nw_mappings_change_fn *on_change,
                       void *context);

/* Hands over the changes since the last call, and perhaps more. Returns false if another thread is
 * in the middle of one, which a later call will hand over. */
bool nw_mappings_collect(nw_mappings_change_fn *on_change, void *context);

/* Whether a watch still holds, on which no change has been reported. */
bool nw_mappings_confirm(const nw_watch_t *watch);

#endif
