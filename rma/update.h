/* Changes window memory in place.
 *
 * Every update of a member's memory is made under the guard in its control block, whichever way it
 * has come. That makes all types and operations atomic, and lets long ones use vector code.
 *
 * The guard is not fair, and an owner that computes tries it only now and then. So one that has
 * failed says that it wants it, and the others pause after each update until it has had it. */
#ifndef NW_RMA_UPDATE_H
#define NW_RMA_UPDATE_H

#include "base/copy.h"
#include "rma/command.h"
#include "rma/window.h"

NW_INLINE void nw_guard_leave(nw_control_t *control)
{
    atomic_store_explicit(&control->guard, 0, memory_order_release);
}

/* For the owner, with the engine's lock. Waits only for a moment, and says whether it has the
 * guard.
 */
bool nw_guard_insist(const nw_win_t *win);

/* Whether a member has died in the middle of an update. */
bool nw_guard_is_lost(const nw_win_t *win, const nw_control_t *control);

/* `earlier` may be NULL. Says whether it has stored to `place`. */
bool nw_update_apply(const nw_win_t *win, nw_update_t update, void *place, const void *operand,
                     void *earlier, size_t size);

#endif
