/* What the code in this folder needs to know of the host's objects. Each front end defines these.
 */
#ifndef NW_MPI_FRONT_END_H
#define NW_MPI_FRONT_END_H

#include "mpi/collective.h"

/* NULL if it cannot be used in a message. */
const nw_mpi_type_t *nw_mpi_type_of(MPI_Datatype datatype);

/* Keeps a type although the program frees it, or lets go of it again. */
void nw_mpi_hold_type(const nw_mpi_type_t *type, bool holds);

/* Sets `type` and `op` if one of nearwire's kernels does the operation. For a sum of complex
 * numbers, the type is that of their parts. */
bool nw_mpi_find_kernel(MPI_Datatype datatype, MPI_Op op, nw_reduction_t *reduction);

/* Sets `is_predefined` and `commutes`. Returns false if the operation does not suit the type. */
bool nw_mpi_describe_op(nw_mpi_op_t *op);

/* As MPI_Reduce_local. */
void nw_mpi_apply_op(const nw_mpi_op_t *op, void *left, void *right, size_t count);

/* Sets the collective's sources, destinations and flags, or else the call's result. */
void nw_mpi_find_neighbors(nw_mpi_call_t *call);

#endif
