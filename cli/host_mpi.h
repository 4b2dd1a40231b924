/* Which MPI a command uses: the library that its program loads, and the launcher for it. */
#ifndef NW_CLI_HOST_MPI_H
#define NW_CLI_HOST_MPI_H

#include <nearwire/result.h>

#include <limits.h>
#include <stdbool.h>

/* A program of one family does not understand the other's launcher, and runs as a job of one. */
typedef enum mpi_family {
    FAMILY_UNKNOWN,
    FAMILY_OPEN_MPI,
    FAMILY_MPICH, /* with Intel MPI and MVAPICH: all that Hydra starts */
} mpi_family_t;

typedef struct host_mpi {
    mpi_family_t family;
    const char *program;     /* NULL if the command line names none that links an MPI */
    char library[PATH_MAX];  /* without links; empty if the loader does not find it */
    char launcher[PATH_MAX]; /* empty if there is none */
} host_mpi_t;

/* Goes by the first word that names a program linked with an MPI, directly or not. */
host_mpi_t identify_mpi(char *const *words);

/* Beside the library, or else on PATH. Of an unknown family, the first on PATH. */
nw_result_t find_launcher(host_mpi_t *mpi);

mpi_family_t family_of_launcher(const char *path);

/* Whether it is the launcher of Open MPI 4 or earlier. */
bool is_orterun(const char *path);

/* Whether it is the very Open MPI that the plug-ins were built for. */
bool plugins_fit(const host_mpi_t *mpi);

#endif
