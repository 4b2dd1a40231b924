/* An MPI reduction in nearwire's terms. */
#ifndef NW_OPENMPI_OP_H
#define NW_OPENMPI_OP_H

#include "ompi_config.h"

#include "ompi/op/op.h"

#include <nearwire/reduce.h>

#include <stdbool.h>

/* Returns false if nearwire has no equivalent. Only predefined datatypes have one. */
bool nw_mpi_element_type(const ompi_datatype_t *datatype, nw_type_t *type);

/* False too if nearwire lacks the operation, or if that does not take the type. */
bool nw_mpi_reduction(const ompi_datatype_t *datatype, const ompi_op_t *mpi_op, nw_type_t *type,
                      nw_op_t *op);

/* Also true for a sum of complex numbers, and `type` is then that of their parts. */
bool nw_mpi_reduction_of_parts(const ompi_datatype_t *datatype, const ompi_op_t *mpi_op,
                               nw_type_t *type, nw_op_t *op);

#endif
