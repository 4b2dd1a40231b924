/* The modex: each rank tells those that share no memory with it how it is reached. */
#ifndef NW_RML_BCAST_MODEX_H
#define NW_RML_BCAST_MODEX_H

#include "rml_bcast/rml.h"

typedef nw_team_message_t nw_rank_address_t;

/* Collective over the whole job, once. Afterwards any rank's address can be had without waiting. */
nw_result_t nw_modex_exchange(const nw_rml_t *rml, const nw_rank_address_t *own);
nw_result_t nw_modex_get(const nw_rml_t *rml, int rank, nw_rank_address_t *address);

/* Between jobs, which share no fence. A look-up waits for the address to be published. */
nw_result_t nw_modex_publish(const nw_rml_t *rml, const nw_rank_address_t *own);
nw_result_t nw_modex_look_up(const char *job, int rank, int seconds, nw_rank_address_t *address);

#endif
