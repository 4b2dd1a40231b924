/* MPI's operations. op.c also has what mpi/operation.c asks of a front end. */
#ifndef NW_PRELOAD_OP_H
#define NW_PRELOAD_OP_H

#include "preload/type.h"

enum {
    NW_MINLOC = NW_NO_OP + 1,
    NW_MAXLOC,
    NW_USERS_OP,
};

/* An nw_op_t, or one of those above: the same in every process. */
NW_INLINE unsigned nw_number_of_op(MPI_Op op)
{
    if (NW_LIKELY(op == MPI_SUM))
        return NW_SUM;
    if (op == MPI_REPLACE || op == MPI_NO_OP)
        return op == MPI_REPLACE ? NW_REPLACE : NW_NO_OP;
    const MPI_Op ops[] = {MPI_SUM,     MPI_PROD,  MPI_MIN,    MPI_MAX,   MPI_LAND,
                          MPI_LOR,     MPI_LXOR,  MPI_BAND,   MPI_BOR,   MPI_BXOR,
                          MPI_REPLACE, MPI_NO_OP, MPI_MINLOC, MPI_MAXLOC};
    unsigned number = 1;
    while (number < NW_USERS_OP && ops[number] != op)
        number++;
    return number;
}

/* For a predefined operation and a predefined type, whose record keeps the answer. */
bool nw_does_host_accept(MPI_Op op, MPI_Datatype datatype, nw_type_record_t *record);

#endif
