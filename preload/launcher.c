#include "preload/launcher.h"

#include <stdio.h>
#include <stdlib.h>

static long number_in(const char *variable)
{
    const char *const text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

void nw_warn_of_foreign_launcher(void)
{
    const long by_hydra = number_in("PMI_SIZE");
    const long by_open_mpi = number_in("OMPI_COMM_WORLD_SIZE");
    /* A rank of one launcher may itself start a job of one with the other. */
    if (by_hydra != 1 && by_open_mpi != 1 && (by_hydra > 1 || by_open_mpi > 1))
        fprintf(stderr,
                "nearwire: the launcher started %ld ranks, but this process is a job of one; use "
                "the mpiexec of the MPI that it loads: nearwire exec PATH/mpiexec ARGUMENT...\n",
                by_hydra > 1 ? by_hydra : by_open_mpi);
}

bool nw_has_hydra_one_node(int size)
{
    return number_in("MPI_LOCALNRANKS") == size;
}
