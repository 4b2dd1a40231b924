/* The parts of the collectives' plug-in. The signatures of its operations are Open MPI's. */
#ifndef NW_OPENMPI_COLL_H
#define NW_OPENMPI_COLL_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/coll.h"

#include <nearwire/nearwire.h>

typedef struct nw_coll_module {
    mca_coll_base_module_t base;
    nw_comm_t *comm;
    bool owns_comm;
    /* The next component's calls, for what nearwire lacks. */
    mca_coll_base_module_ibarrier_fn_t next_ibarrier;
    mca_coll_base_module_t *next_ibarrier_module;
    mca_coll_base_module_allreduce_fn_t next_allreduce;
    mca_coll_base_module_t *next_allreduce_module;
} nw_coll_module_t;

void nw_coll_add_calls(mca_coll_base_module_t *module);

#endif
