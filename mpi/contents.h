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

typedef struct nw_mpi_envelope {
    int combiner;
    size_t integers;
    size_t addresses;
    size_t counts;
    size_t types;
} nw_mpi_envelope_t;

/* What a constructor was given. Its numbers are in the order of its parameters, whether they were
 * integers, addresses or large counts. A predefined or empty type has none. */
typedef struct nw_mpi_contents {
    MPI_Count size;
    MPI_Count extent;
    nw_mpi_envelope_t envelope;
    MPI_Count *numbers;
    MPI_Datatype *types;
    MPI_Datatype element; /* once compiled: its one predefined type, or else MPI_DATATYPE_NULL */
    bool is_flat; /* once compiled: all its types are predefined, so their handles stay valid */
} nw_mpi_contents_t;

static inline size_t nw_mpi_count_numbers(const nw_mpi_envelope_t *envelope)
{
    return envelope->integers + envelope->addresses + envelope->counts;
}

/* False if memory runs out or a query fails. Otherwise they hold references to their
 * derived types, which only compiling lets go of. Those that match flat ones have none. */
bool nw_mpi_contents_read(MPI_Datatype datatype, const nw_mpi_queries_t *host,
                          nw_mpi_contents_t *contents);

/* Whether they describe the same type as some that are flat. */
bool nw_mpi_contents_match(const nw_mpi_contents_t *contents, const nw_mpi_contents_t *flat);

/* NULL if memory runs out, a query fails, or the type has a combiner that is not known here.
 * Free the result with nw_mpi_type_free. It depends neither on `datatype` nor on `contents`. */
nw_mpi_type_t *nw_mpi_contents_compile(MPI_Datatype datatype, const nw_mpi_queries_t *host,
                                       nw_mpi_contents_t *contents);

/* Leaves them without numbers. */
void nw_mpi_contents_free(nw_mpi_contents_t *contents);

#endif
