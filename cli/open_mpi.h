/* Where Open MPI's launcher and nearwire's plug-ins for it are. */
#ifndef NW_CLI_OPEN_MPI_H
#define NW_CLI_OPEN_MPI_H

#include <nearwire/result.h>

#include <limits.h>

nw_result_t find_mpirun(char path[PATH_MAX]);

/* The folder lies at a fixed place relative to this command, built or installed. */
nw_result_t find_plugins(char folder[PATH_MAX]);

/* Copies those of Open MPI's mca_base parameters whose names begin with `prefix` from its parameter
 * files to the environment, unless they are set there. */
void adopt_base_parameters(const char *mpirun, const char *prefix);

#endif
