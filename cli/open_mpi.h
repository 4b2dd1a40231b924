/* Where Open MPI's launcher and nearwire's plug-ins for it are. */
#ifndef NW_CLI_OPEN_MPI_H
#define NW_CLI_OPEN_MPI_H

#include <nearwire/result.h>

#include <limits.h>

nw_result_t find_mpirun(char path[PATH_MAX]);

/* The folder lies at a fixed place relative to this command, built or installed. */
nw_result_t find_plugins(char folder[PATH_MAX]);

#endif
