/* Communicators. */
#ifndef NW_P2P_MATCHING_COMM_H
#define NW_P2P_MATCHING_COMM_H

#include "p2p/matching/context.h"

struct nw_comm {
    uint64_t key;
    int rank;
    int size;
    uint8_t *generations; /* by rank */
    nw_context_t *context;
    int deaths_reported; /* to receives from any source, counted in the job's order of deaths */
    atomic_bool has_dead_member;
    uint64_t collectives;
    nw_list_t link;                   /* among all communicators */
    _Atomic(struct nw_group *) group; /* the collectives' own */
    _Atomic(const void *) owner;      /* see nw_comm_set_owner */
    nw_peer_t *peers[];
};

/* Takes the lock. No `members` stands for all ranks. */
nw_result_t nw_comm_new(uint32_t context, const int *members, int size, int rank,
                        nw_comm_t **created);

/* These need the lock. */
void nw_comm_destroy(nw_comm_t *comm);
void nw_comm_note_deaths(nw_comm_t *comm);

/* These word the error for a call that has failed the checks below. */
NW_COLD nw_result_t nw_comm_refuse(const nw_comm_t *comm, int rank);
NW_COLD nw_result_t nw_comm_refuse_send(const nw_comm_t *comm, int dest);

NW_INLINE bool nw_comm_has_rank(const nw_comm_t *comm, int rank)
{
    return comm && (unsigned)rank < (unsigned)comm->size;
}

NW_INLINE nw_result_t nw_comm_check_dest(const nw_comm_t *comm, int dest, int tag)
{
    if (NW_LIKELY(nw_comm_has_rank(comm, dest) && tag != NW_ANY_TAG && comm->peers[dest]->endpoint))
        return NW_OK;
    return nw_comm_refuse_send(comm, dest);
}

NW_INLINE bool nw_comm_has_source(const nw_comm_t *comm, int source)
{
    return comm && (nw_comm_has_rank(comm, source) ? comm->peers[source]->endpoint != NULL
                                                   : source == NW_ANY_SOURCE);
}

NW_INLINE nw_result_t nw_comm_check_source(const nw_comm_t *comm, int source)
{
    return NW_LIKELY(nw_comm_has_source(comm, source)) ? NW_OK : nw_comm_refuse(comm, source);
}

#endif
