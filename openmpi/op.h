/* An MPI reduction in nearwire's terms. */
#ifndef NW_OPENMPI_OP_H
#define NW_OPENMPI_OP_H

#include "ompi_config.h"

#include "ompi/op/op.h"

#include <nearwire/reduce.h>

#include <stdbool.h>

/* Each returns false if nearwire has no equivalent. Only predefined datatypes have one. */
bool nw_mpi_type(const ompi_datatype_t *datatype, nw_type_t *type);
bool nw_mpi_op(const ompi_op_t *mpi_op, nw_op_t *op);

/* Both at once, and false too if the operation does not take the type. */
bool nw_mpi_reduction(const ompi_datatype_t *datatype, const ompi_op_t *mpi_op, nw_type_t *type,
                      nw_op_t *op);

#endif
