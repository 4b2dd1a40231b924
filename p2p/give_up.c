#include "p2p/give_up.h"

#include "base/error.h"
#include "p2p/message.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct context {
    nw_list_t link;
    uint32_t number;
} context_t;

static nw_list_t given_up = NW_LIST_INIT(given_up);

static context_t *find(uint64_t number)
{
    NW_LIST_FOR_EACH(link, &given_up)
        if (NW_CONTAINER_OF(link, context_t, link)->number == number)
            return NW_CONTAINER_OF(link, context_t, link);
    return NULL;
}

static void refuse_from_now_on(uint32_t number)
{
    context_t *context = malloc(sizeof *context);
    nw_job_lock();
    if (context) {
        context->number = number;
        nw_list_append(&given_up, &context->link);
    }
    nw_messages_drop(number, NW_OWN_TAG);
    nw_job_unlock();
}

void nw_comm_give_up(nw_comm_t *comm)
{
    if (comm->has_given_up)
        return;
    comm->has_given_up = true;
    char cause[NW_ERROR_MAX];
    snprintf(cause, sizeof cause, "%s", nw_last_error());
    refuse_from_now_on(comm->context);
    for (int rank = 0; rank < comm->size; rank++) {
        nw_request_t *request = NULL;
        if (rank != comm->rank && nw_isend(comm, rank, NW_OWN_TAG, NULL, 0, &request) == NW_OK)
            nw_request_free(request);
    }
    nw_set_error("%s", cause);
}

bool nw_context_is_given_up(uint64_t context)
{
    return find(context) != NULL;
}

void nw_context_renew(uint32_t context)
{
    context_t *found = find(context);
    if (found)
        nw_list_unlink(&found->link);
    free(found);
}

void nw_contexts_close(void)
{
    NW_LIST_FOR_EACH(link, &given_up)
        free(NW_CONTAINER_OF(link, context_t, link));
    nw_list_init(&given_up);
}
