/* Start-up: who runs where, and how the ranks talk until their transports are open. It has two
 * implementations: over a launcher's PMIx server, and over a host's own collectives. */
#ifndef NW_RML_BCAST_RML_H
#define NW_RML_BCAST_RML_H

#include "rml_bcast/team.h"

#include <nearwire/job.h>

/* What a rank tells those that share no memory with it about how it is reached. */
typedef nw_team_message_t nw_rank_address_t;

typedef struct nw_rml nw_rml_t;

struct nw_rml {
    const char *job; /* its name */
    int rank;
    int size;
    nw_team_t node; /* the ranks on this node */
    bool is_hosted; /* so nothing in launcher/ applies */

    /* Collective over the whole job, once. Afterwards any rank's address can be had at once. */
    nw_result_t (*modex)(nw_rml_t *rml, const nw_rank_address_t *own);
    nw_result_t (*get_address)(const nw_rml_t *rml, int rank, nw_rank_address_t *address);
    void (*close)(nw_rml_t *rml);

    /* Counted only under a launcher, to keep its keys apart. */
    unsigned earlier_joins; /* by this rank, in this process or in others */
    unsigned steps;         /* of the exchanges on this node */
    unsigned votes;         /* in the whole job */
};

/* Without a launcher this is a job of one. A launcher that cannot be reached is an error. */
nw_result_t nw_rml_open(nw_rml_t **rml);

/* Collective. All ranks count as one node. `bootstrap` is copied. */
nw_result_t nw_rml_open_hosted(const nw_bootstrap_t *bootstrap, nw_rml_t **rml);

static inline void nw_rml_close(nw_rml_t *rml)
{
    if (rml)
        rml->close(rml);
}

/* Gives a job without a launcher the name that a later launcher will know it by. */
void nw_rml_name_singleton(nw_rml_t *rml, const char *job);

#endif
