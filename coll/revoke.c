#include "coll/revoke.h"

#include "base/error.h"
#include "p2p/matching/unexpected.h"

#include <stdio.h>

void nw_comm_revoke(nw_comm_t *comm)
{
    if (comm->context->is_revoked)
        return;
    char cause[NW_ERROR_MAX];
    snprintf(cause, sizeof cause, "%s", nw_last_error());
    nw_engine_lock();
    comm->context->is_revoked = true;
    nw_unexpected_drop(comm->key, NW_INTERNAL_TAG);
    nw_engine_unlock();
    for (int rank = 0; rank < comm->size; rank++) {
        nw_request_t *request = NULL;
        if (rank != comm->rank && nw_isend(comm, rank, NW_INTERNAL_TAG, NULL, 0, &request) == NW_OK)
            nw_request_free(request);
    }
    nw_set_error("%s", cause);
}
