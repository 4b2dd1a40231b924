/* The messages share NW_INTERNAL_TAG with the collectives. Every step receives all that is sent in
 * it, so they cannot mix. */
#include "rma/team.h"

#include "base/error.h"
#include "coll/revoke.h"
#include "rma/window.h"

#include <nearwire/coll.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct verdict {
    nw_result_t exchange;
    nw_result_t result;
    char cause[NW_ERROR_MAX];
} verdict_t;

static verdict_t verdict_of(const nw_comm_t *comm, nw_result_t result)
{
    verdict_t verdict = {.result = result};
    if (result != NW_OK)
        snprintf(verdict.cause, sizeof verdict.cause, "rank %d: %.2000s", comm->rank,
                 nw_last_error());
    return verdict;
}

static size_t length_of(const verdict_t *verdict)
{
    return offsetof(verdict_t, cause) + strlen(verdict->cause) + 1;
}

/* A member that has died is noticed when its answer is due. */
static void send_to_followers(const nw_local_team_t *local, const void *bytes, size_t size)
{
    for (int i = 1; i < local->team.size; i++)
        nw_send(local->comm, local->members[i], NW_INTERNAL_TAG, bytes, size);
}

static nw_result_t receive(const nw_local_team_t *local, int member, void *bytes, size_t capacity,
                           size_t *size)
{
    nw_status_t status = {0};
    nw_result_t result = NW_OK;
    if (!local->comm->context->is_revoked)
        result =
            nw_recv(local->comm, local->members[member], NW_INTERNAL_TAG, bytes, capacity, &status);
    if (result == NW_OK && status.size == 0)
        result =
            NW_FAIL(NW_ERR_PEER_GONE, "a collective on this communicator failed on another rank");
    if (result != NW_OK)
        nw_comm_revoke(local->comm);
    *size = status.size;
    return result;
}

/* The message ends in a spare byte, so that it is never empty. */
static nw_result_t bcast(nw_team_t *team, void *bytes, size_t *size)
{
    const nw_local_team_t *local = NW_CONTAINER_OF(team, nw_local_team_t, team);
    char padded[NW_TEAM_MESSAGE_MAX + 1] = "";
    if (team->index == 0) {
        send_to_followers(local, memcpy(padded, bytes, *size), *size + 1);
        return NW_OK;
    }
    const nw_result_t result = receive(local, 0, padded, sizeof padded, size);
    if (result == NW_OK)
        memcpy(bytes, padded, --*size);
    return result;
}

static void judge(const nw_local_team_t *local, verdict_t *verdict)
{
    for (int i = 1; i < local->team.size; i++) {
        verdict_t theirs;
        const nw_result_t exchange = receive(local, i, &theirs, sizeof theirs, &(size_t){0});
        if (exchange != NW_OK) {
            *verdict = verdict_of(local->comm, exchange);
            verdict->exchange = exchange;
        } else if (verdict->result == NW_OK) {
            memcpy(verdict, &theirs, length_of(&theirs));
        }
    }
    send_to_followers(local, verdict, length_of(verdict));
}

static nw_result_t agree(nw_team_t *team, nw_result_t own, nw_result_t *outcome)
{
    const nw_local_team_t *local = NW_CONTAINER_OF(team, nw_local_team_t, team);
    verdict_t verdict = verdict_of(local->comm, own);
    if (team->index == 0) {
        judge(local, &verdict);
    } else {
        const int leader = local->members[0];
        nw_result_t result =
            nw_send(local->comm, leader, NW_INTERNAL_TAG, &verdict, length_of(&verdict));
        if (result == NW_OK)
            result = receive(local, 0, &verdict, sizeof verdict, &(size_t){0});
        if (result != NW_OK)
            return result;
    }
    if (verdict.result != NW_OK)
        nw_set_error("%s", verdict.cause);
    *outcome = verdict.result;
    return verdict.exchange;
}

nw_result_t nw_local_team_open(nw_local_team_t *local, nw_comm_t *comm)
{
    int *members = malloc(2 * (size_t)comm->size * sizeof *members);
    *local = (nw_local_team_t){{.bcast = bcast, .agree = agree}, comm, members};
    if (!members)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a list of %d ranks", comm->size);
    int *ranks = members + comm->size;
    local->team.ranks = ranks;
    for (int rank = 0; rank < comm->size; rank++) {
        if (rank == comm->rank)
            local->team.index = local->team.size;
        else if (!nw_neighbour_of(comm->peers[rank]))
            continue;
        members[local->team.size] = rank;
        ranks[local->team.size++] = comm->peers[rank]->number;
    }
    return NW_OK;
}

void nw_local_team_close(nw_local_team_t *local)
{
    free(local->members);
}

nw_result_t nw_agree(nw_comm_t *comm, nw_result_t own)
{
    verdict_t verdict = verdict_of(comm, own);
    int32_t first = own == NW_OK ? comm->size : comm->rank;
    nw_result_t result = nw_allreduce(comm, &first, &first, 1, NW_INT32, NW_MIN);
    if (result != NW_OK || first == comm->size)
        return result;
    result = nw_bcast(comm, first, &verdict, sizeof verdict);
    return result == NW_OK ? NW_FAIL(verdict.result, "%s", verdict.cause) : result;
}
