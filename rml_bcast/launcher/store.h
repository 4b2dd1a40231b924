/* Values that the ranks of a job pass to each other through the launcher's PMIx server. */
#ifndef NW_RML_BCAST_LAUNCHER_STORE_H
#define NW_RML_BCAST_LAUNCHER_STORE_H

#include "rml_bcast/launcher/library.h"
#include "rml_bcast/rml.h"

/* Sets `earlier_joins`. If there are any, this waits for the other ranks of the node to join again.
 * nw_rml_fence_open comes first, unless the job has one rank. */
nw_result_t nw_store_open(nw_rml_t *rml);

/* A name is put once, with at most NW_TEAM_MESSAGE_MAX bytes. It can be got after a fence. */
nw_result_t nw_store_put(const nw_rml_t *rml, pmix_scope_t scope, const char *name,
                         const void *bytes, size_t size);

/* `scope` is the one that it was put with. `bytes` has room for NW_TEAM_MESSAGE_MAX. */
nw_result_t nw_store_get(const nw_rml_t *rml, pmix_scope_t scope, int rank, const char *name,
                         void *bytes, size_t *size);

/* The same, for a value of that rank's that came some other way. */
nw_result_t nw_store_copy_out(const pmix_value_t *value, int rank, void *bytes, size_t *size);

#endif
