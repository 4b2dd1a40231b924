/* Ranks that set something up together: the two collectives that they need for it, and the one
 * agreement on an outcome, which is built on those. All members make the same calls in order. */
#ifndef NW_RML_BCAST_TEAM_H
#define NW_RML_BCAST_TEAM_H

#include <nearwire/result.h>

#include <stdbool.h>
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
    const int *ranks; /* each member's rank, for messages to the user; NULL if that is its index */
    bool is_broken;   /* a collective has failed, as when a member dies: no other may follow */

    nw_result_t (*bcast)(nw_team_t *team, int root, nw_team_message_t *message);
    nw_result_t (*minimum)(nw_team_t *team, int *value);
};

nw_result_t nw_team_bcast(nw_team_t *team, int root, nw_team_message_t *message);

/* Each member passes how it fared, with the cause of a failure in nw_last_error(). All get NW_OK,
 * or the first failing member's result, and then its rank and cause in nw_last_error(). */
nw_result_t nw_team_agree(nw_team_t *team, nw_result_t own);

/* The same, and at no further cost a vote: after NW_OK, *is_in_favour says whether all were. */
nw_result_t nw_team_agree_and_vote(nw_team_t *team, nw_result_t own, bool *is_in_favour);

#endif
