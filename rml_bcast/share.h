/* One segment for a whole team, on the first backing that works for every member. */
#ifndef NW_RML_BCAST_SHARE_H
#define NW_RML_BCAST_SHARE_H

#include "base/settings.h"
#include "rml_bcast/team.h"

#include <nearwire/shmem.h>

#include <stdint.h>

typedef struct nw_share_plan {
    uint32_t message_id; /* what the segment is for, and the version of its layout */
    size_t size;         /* of the whole segment */
    size_t own_offset;   /* the part that this member places and reserves, in whole pages */
    size_t own_size;
    size_t control_offset; /* optional: a second such part, which is never lazy */
    size_t control_size;
    /* Pages are to take memory only once they are touched. That is safe on backings without a
     * quota, which therefore go first; on the others the part is reserved all the same. */
    bool is_lazy;
    /* Optional. Fills in the reserved part before any other member looks at it. A failure moves
     * the team to the next backing, after `abandon` on every member whose `prepare` succeeded;
     * only NW_ERR_FORMAT ends the search. */
    nw_result_t (*prepare)(void *context, void *base);
    void (*abandon)(void *context);
    void *context;
} nw_share_plan_t;

/* Collective. On success every member has attached, reserved and prepared, and the segment has no
 * name left. Otherwise every member gets one error that lists each backing's reason.
 * The leader's order of backings binds, less those that any member's settings leave out. Members
 * whose plans differ in `message_id` or `size` all get NW_ERR_FORMAT. */
nw_result_t nw_share_segment(nw_team_t *team, const nw_settings_t *settings,
                             const nw_share_plan_t *plan, nw_segment_t **segment);

#endif
