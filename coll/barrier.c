/* A dissemination barrier over messages. */
#include "p2p/comm.h"
#include "p2p/departure.h"

#include <nearwire/coll.h>

#include <limits.h>

/* A rank that finds a peer gone still runs every round and passes the news on, so that nobody is
 * left waiting for it. */
static nw_result_t run_rounds(nw_comm_t *comm, nw_label_t *label)
{
    int gone = -1;
    for (int distance = 1; distance < comm->size; distance *= 2) {
        const int next = (comm->rank + distance) % comm->size;
        const int previous = (comm->rank + comm->size - distance) % comm->size;
        int news = -1;
        /* Even so small a send waits for its receive when the receiver is full. */
        nw_request_t *send = NULL;
        nw_label_set_peer(label, comm->peers[previous]->rank);
        nw_result_t result = nw_isend(comm, next, INT_MIN, &gone, sizeof gone, &send);
        if (result == NW_OK)
            result = nw_recv(comm, previous, INT_MIN, &news, sizeof news, NULL);
        nw_wait(&send, NULL);
        if (result == NW_ERR_PEER_GONE)
            news = previous;
        else if (result != NW_OK)
            return result;
        if (gone < 0)
            gone = news;
    }
    if (gone < 0)
        return NW_OK;
    nw_departure_explain(comm->peers[gone]);
    return NW_ERR_PEER_GONE;
}

nw_result_t nw_barrier(nw_comm_t *comm)
{
    nw_label_t label;
    nw_label_push(&label, "barrier");
    nw_result_t result = nw_comm_check_source(comm, NW_ANY_SOURCE);
    if (result == NW_OK)
        result = run_rounds(comm, &label);
    nw_label_pop(&label);
    return result;
}
