/* The messages share NW_INTERNAL_TAG with the collectives. Every step receives all that is sent in
 * it, so they cannot mix. */
#include "rma/team.h"

#include "base/error.h"
#include "coll/revoke.h"
#include "rma/region/region.h"

#include <nearwire/coll.h>

#include <stdlib.h>

typedef struct comm_team {
    nw_team_t team;
    nw_comm_t *comm;
} comm_team_t;

/* A member that has died is noticed when its answer is due. */
static void send_to_others(const nw_local_team_t *local, const void *bytes, size_t size)
{
    for (int i = 0; i < local->team.size; i++)
        if (i != local->team.index)
            nw_send(local->comm, local->members[i], NW_INTERNAL_TAG, bytes, size);
}

static nw_result_t receive(const nw_local_team_t *local, int member, void *bytes, size_t capacity)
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
    return result;
}

static nw_result_t local_bcast(nw_team_t *team, int root, nw_team_message_t *message)
{
    const nw_local_team_t *local = NW_CONTAINER_OF(team, nw_local_team_t, team);
    if (team->index != root)
        return receive(local, root, message, sizeof *message);
    send_to_others(local, message, offsetof(nw_team_message_t, bytes) + message->size);
    return NW_OK;
}

static nw_result_t local_minimum(nw_team_t *team, int *value)
{
    const nw_local_team_t *local = NW_CONTAINER_OF(team, nw_local_team_t, team);
    if (team->index != 0) {
        const nw_result_t result =
            nw_send(local->comm, local->members[0], NW_INTERNAL_TAG, value, sizeof *value);
        return result == NW_OK ? receive(local, 0, value, sizeof *value) : result;
    }
    for (int i = 1; i < team->size; i++) {
        int theirs = 0;
        const nw_result_t result = receive(local, i, &theirs, sizeof theirs);
        if (result != NW_OK)
            return result; /* the others hear of it by the revocation */
        *value = theirs < *value ? theirs : *value;
    }
    send_to_others(local, value, sizeof *value);
    return NW_OK;
}

nw_result_t nw_local_team_open(nw_local_team_t *local, nw_comm_t *comm)
{
    int *members = malloc((size_t)comm->size * sizeof *members);
    *local = (nw_local_team_t){
        {.ranks = members, .bcast = local_bcast, .minimum = local_minimum}, comm, members};
    if (!members)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for a list of %d ranks", comm->size);
    for (int rank = 0; rank < comm->size; rank++) {
        if (rank == comm->rank)
            local->team.index = local->team.size;
        else if (!nw_neighbour_of(comm->peers[rank]))
            continue;
        members[local->team.size++] = rank;
    }
    return NW_OK;
}

void nw_local_team_close(nw_local_team_t *local)
{
    free(local->members);
}

static nw_result_t comm_bcast(nw_team_t *team, int root, nw_team_message_t *message)
{
    return nw_bcast(NW_CONTAINER_OF(team, comm_team_t, team)->comm, root, message, sizeof *message);
}

static nw_result_t comm_minimum(nw_team_t *team, int *value)
{
    nw_comm_t *comm = NW_CONTAINER_OF(team, comm_team_t, team)->comm;
    return nw_allreduce(comm, value, value, 1, NW_INT32, NW_MIN);
}

nw_result_t nw_agree(nw_comm_t *comm, nw_result_t own)
{
    comm_team_t all = {
        {.size = comm->size, .index = comm->rank, .bcast = comm_bcast, .minimum = comm_minimum},
        comm};
    return nw_team_agree(&all.team, own);
}
