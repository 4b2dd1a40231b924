/* Who runs where, as the launcher tells it through PMIx. */
#ifndef NW_RML_BCAST_RML_H
#define NW_RML_BCAST_RML_H

#include "rml_bcast/team.h"

#include <nearwire/result.h>

typedef struct nw_rml {
    const char *job; /* the launcher's name for it */
    int rank;
    int size;
    unsigned earlier_joins; /* by this rank, in this process or in others */
    unsigned steps;         /* of the exchanges on this node */
    unsigned votes;         /* in the whole job */
    nw_team_t node;         /* the ranks on this node, talking through PMIx */
} nw_rml_t;

/* Without a launcher this is a job of one. A launcher that cannot be reached is an error. */
nw_result_t nw_rml_open(nw_rml_t **rml);
void nw_rml_close(nw_rml_t *rml);

/* Gives a job without a launcher the name that a later launcher will know it by. */
void nw_rml_name_singleton(nw_rml_t *rml, const char *job);

#endif
