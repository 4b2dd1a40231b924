/* What the end of a member means for a window. */
#ifndef NW_RMA_DEPARTURE_H
#define NW_RMA_DEPARTURE_H

#include "rma/window.h"

/* Needs the engine's lock. Marks the members whose peers have gone. */
void nw_win_note_departures(nw_win_t *win);

/* Before a wait: has the transport notice a member's end, even if the two have never talked. */
void nw_member_expect(nw_member_t *member);
void nw_win_expect_all(nw_win_t *win);

/* Each words an NW_ERR_PEER_GONE. The second waits a little to learn who has gone, and so must not
 * hold the engine's lock. */
NW_COLD nw_result_t nw_member_blame(const nw_member_t *member);
NW_COLD nw_result_t nw_win_blame(nw_win_t *win);

/* Pairs with the store in nw_win_note_departures: all that it did before is visible. */
NW_INLINE bool nw_member_is_gone(const nw_member_t *member)
{
    return atomic_load_explicit(&member->is_gone, memory_order_acquire);
}

#endif
