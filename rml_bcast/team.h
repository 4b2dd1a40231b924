/* Ranks of one node that set up a segment together, and the two exchanges that they need for it.
 * All members make the same calls in the same order. Both exchanges fail if a member dies. */
#ifndef NW_RML_BCAST_TEAM_H
#define NW_RML_BCAST_TEAM_H

#include <nearwire/result.h>

#include <stddef.h>
#include <stdint.h>

#define NW_TEAM_MESSAGE_MAX 8192

typedef struct nw_team_message {
    size_t size;
    uint8_t bytes[NW_TEAM_MESSAGE_MAX];
} nw_team_message_t;

typedef struct nw_team nw_team_t;

struct nw_team {
    int size;
    int index;        /* this process; the leader is 0 */
    const int *ranks; /* each member's rank in the job, for messages to the user */

    /* The leader passes *size bytes; the others get them, in a buffer of NW_TEAM_MESSAGE_MAX. */
    nw_result_t (*bcast)(nw_team_t *team, void *bytes, size_t *size);

    /* Each member passes how it fared, with the cause of a failure in nw_last_error(). All get the
     * same *verdict: NW_OK, or the first failing member's result, and then its rank and cause in
     * nw_last_error(). The return value says whether the exchange itself worked. */
    nw_result_t (*agree)(nw_team_t *team, nw_result_t own, nw_result_t *verdict);
};

#endif
