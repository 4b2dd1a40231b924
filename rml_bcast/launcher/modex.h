/* The modex: each rank tells those that share no memory with it how it is reached. */
#ifndef NW_RML_BCAST_LAUNCHER_MODEX_H
#define NW_RML_BCAST_LAUNCHER_MODEX_H

#include "rml_bcast/rml.h"

/* As nw_rml_t's `modex` and `get_address`. */
nw_result_t nw_modex_exchange(nw_rml_t *rml, const nw_rank_address_t *own);
nw_result_t nw_modex_get(const nw_rml_t *rml, int rank, nw_rank_address_t *address);

/* Between jobs, which share no fence. The check comes first. A look-up waits for the address. */
nw_result_t nw_modex_check_launcher(const nw_rml_t *rml);
nw_result_t nw_modex_publish(const nw_rml_t *rml, const nw_rank_address_t *own);
nw_result_t nw_modex_look_up(const char *job, int rank, int seconds, nw_rank_address_t *address);

#endif
