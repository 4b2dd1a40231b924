/* The PMIx server that tells ranks who they are. A process can host one job, once. */
#ifndef NW_CLI_PMIX_HOST_H
#define NW_CLI_PMIX_HOST_H

#include <nearwire/result.h>

/* Starts threads, which inherit the caller's signal mask. The server ends with the process: it has
 * no files to remove, and finalizing it can crash or hang once ranks have died in a fence. */
nw_result_t pmix_host_start(int ranks);

/* Admits a rank, and gives the environment to start it with. */
nw_result_t pmix_host_admit(int rank, char ***environment);
void pmix_host_free_environment(char **environment);

/* Tells the other ranks, also those that connect later, so that none waits for this one. */
void pmix_host_announce_end(int rank, int status);

#endif
