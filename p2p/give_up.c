#include "p2p/give_up.h"

#include "base/error.h"
#include "p2p/message.h"

#include <stdio.h>

void nw_comm_give_up(nw_comm_t *comm)
{
    if (comm->context->is_given_up)
        return;
    char cause[NW_ERROR_MAX];
    snprintf(cause, sizeof cause, "%s", nw_last_error());
    nw_job_lock();
    comm->context->is_given_up = true;
    nw_messages_drop(comm->key, NW_OWN_TAG);
    nw_job_unlock();
    for (int rank = 0; rank < comm->size; rank++) {
        nw_request_t *request = NULL;
        if (rank != comm->rank && nw_isend(comm, rank, NW_OWN_TAG, NULL, 0, &request) == NW_OK)
            nw_request_free(request);
    }
    nw_set_error("%s", cause);
}
