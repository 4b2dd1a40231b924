#include "coll/revoke.h"

#include "base/error.h"
#include "p2p/matching/match.h"
#include "p2p/matching/unexpected.h"

#include <stdio.h>

void nw_comm_revoke(nw_comm_t *comm)
{
    char cause[NW_ERROR_MAX];
    snprintf(cause, sizeof cause, "%s", nw_last_error());
    nw_engine_lock();
    const bool is_news = !comm->context->is_revoked;
    comm->context->is_revoked = true;
    nw_unexpected_drop(comm->key, true);
    if (comm->group)
        nw_group_fail(comm->group, NW_ERR_PEER_GONE);
    nw_engine_unlock();
    for (int rank = 0; is_news && rank < comm->size; rank++) {
        nw_request_t *request = NULL;
        if (rank != comm->rank && nw_isend(comm, rank, NW_INTERNAL_TAG, NULL, 0, &request) == NW_OK)
            nw_request_free(request);
    }
    nw_set_error("%s", cause);
}

bool nw_comm_is_revoked_elsewhere(const nw_comm_t *comm)
{
    for (int rank = 0; rank < comm->size; rank++) {
        const nw_message_t *oldest =
            nw_unexpected_find((nw_envelope_t){rank, NW_INTERNAL_TAG, comm->key});
        if (oldest && oldest->size == 0)
            return true;
    }
    return false;
}

nw_result_t nw_group_report(nw_group_t *group)
{
    nw_comm_revoke(group->comm);
    return NW_FAIL(group->failure, "%s", group->cause);
}
