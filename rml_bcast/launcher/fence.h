/* A PMIx fence among the ranks of this node that ends, with an error, if one of them has gone.
 * There is one for the process, because PMIx gives an event handler no context. */
#ifndef NW_RML_BCAST_LAUNCHER_FENCE_H
#define NW_RML_BCAST_LAUNCHER_FENCE_H

#include "rml_bcast/rml.h"

#include <stdbool.h>

/* Starts to listen for the end of ranks. `rml` must last until nw_rml_fence_close. */
nw_result_t nw_rml_fence_open(const nw_rml_t *rml);
void nw_rml_fence_close(void);

/* NW_ERR_PEER_GONE or NW_ERR_LAUNCHER if it cannot complete; no later fence can then either. */
nw_result_t nw_rml_fence_node(void);

/* Among all ranks of the job, and brings what they have put to this node. A rank that ends on
 * another node is left to the launcher. */
nw_result_t nw_rml_fence_job(void);

/* Waits for one member by asking again and again, with no fence. Fails as a fence would. */
nw_result_t nw_rml_fence_await(bool (*has_arrived)(const nw_rml_t *rml, int rank), int rank);

/* Words the failure of a PMIx call that a member's end may have caused, and names that member. */
nw_result_t nw_rml_fence_blame(const char *call, int status);

#endif
