#include "preload/host.h"

#include <stdio.h>
#include <stdlib.h>

nw_pmpi_t nw_pmpi;
nw_host_state_t nw_host;

int nw_copy_no_attribute(nw_handle_t object, int key, void *state, void *value, void *copy,
                         int *is_copied)
{
    (void)object, (void)key, (void)state, (void)value, (void)copy;
    *is_copied = false;
    return MPI_SUCCESS;
}

void nw_end_job(const char *cause)
{
    fprintf(stderr, "nearwire: %s\n", cause);
    nw_pmpi.Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}
