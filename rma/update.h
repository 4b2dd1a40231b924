/* Changes window memory in place.
 *
 * Every update of a member's memory is made under the guard in its control block, whichever way it
 * has come. That makes all types and operations atomic, and lets long ones use vector code. */
#ifndef NW_RMA_UPDATE_H
#define NW_RMA_UPDATE_H

#include "base/copy.h"
#include "rma/command.h"
#include "rma/window.h"

NW_INLINE bool nw_guard_try(const nw_win_t *win, nw_control_t *control)
{
    uint32_t nobody = 0;
    /* Pairs with the release in nw_guard_leave: the last update is visible. */
    return atomic_compare_exchange_strong_explicit(&control->guard, &nobody,
                                                   (uint32_t)win->rank + 1, memory_order_acquire,
                                                   memory_order_relaxed);
}

NW_INLINE void nw_guard_leave(nw_control_t *control)
{
    atomic_store_explicit(&control->guard, 0, memory_order_release);
}

/* Whether a member has died in the middle of an update. */
bool nw_guard_is_lost(const nw_win_t *win, const nw_control_t *control);

/* `earlier` may be NULL. */
void nw_update_apply(const nw_win_t *win, nw_update_t update, void *place, const void *operand,
                     void *earlier, size_t size);

#endif
