/* The datatype compiler's front end for any MPI: it decodes a type with the standard's calls.
 * contents.c is compiled by its user, against that user's <mpi.h>. */
#ifndef NW_MPI_CONTENTS_H
#define NW_MPI_CONTENTS_H

#include "mpi/datatype.h"

#include <mpi.h>

/* The host's calls. The two _c forms are NULL if it lacks them. */
typedef struct nw_mpi_queries {
    int (*Type_get_envelope)(MPI_Datatype, int *, int *, int *, int *);
    int (*Type_get_contents)(MPI_Datatype, int, int, int, int *, MPI_Aint *, MPI_Datatype *);
    int (*Type_get_envelope_c)(MPI_Datatype, MPI_Count *, MPI_Count *, MPI_Count *, MPI_Count *,
                               int *);
    int (*Type_get_contents_c)(MPI_Datatype, MPI_Count, MPI_Count, MPI_Count, MPI_Count, int *,
                               MPI_Aint *, MPI_Count *, MPI_Datatype *);
    int (*Type_size_x)(MPI_Datatype, MPI_Count *);
    int (*Type_get_extent_x)(MPI_Datatype, MPI_Count *, MPI_Count *);
    int (*Type_get_true_extent_x)(MPI_Datatype, MPI_Count *, MPI_Count *);
    int (*Type_free)(MPI_Datatype *);
} nw_mpi_queries_t;

/* NULL if memory runs out, a query fails, or the type has a combiner that is not known here.
 * Free the result with nw_mpi_type_free. It does not depend on `datatype`. */
nw_mpi_type_t *nw_mpi_type_from_contents(MPI_Datatype datatype, const nw_mpi_queries_t *host);

#endif
