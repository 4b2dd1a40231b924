/* As much of mpi.h as the back end needs, for the ABI that NW_ABI_MPICH, NW_ABI_OPENMPI or
 * NW_ABI_STANDARD names. It declares no function: the back end finds them all with dlsym. */
#ifndef NW_PRELOAD_ABI_MPI_H
#define NW_PRELOAD_ABI_MPI_H

#include <stdint.h>

#if defined(NW_ABI_MPICH)

#define NW_BY_ABI(mpich, openmpi, standard) (mpich)
#define NW_HANDLE(mpich, openmpi, standard) ((nw_handle_t)(mpich))
typedef int nw_handle_t;
typedef struct MPI_Status {
    uint32_t low_count;
    uint32_t high_count_and_cancelled;
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
} MPI_Status;

#elif defined(NW_ABI_OPENMPI)

#define NW_BY_ABI(mpich, openmpi, standard) (openmpi)
// NOLINTBEGIN(bugprone-macro-parentheses): it declares the symbol
#define NW_HANDLE(mpich, openmpi, standard) \
    __extension__({                         \
        extern char openmpi[];              \
        (nw_handle_t)(openmpi);             \
    })
// NOLINTEND(bugprone-macro-parentheses)
typedef uintptr_t nw_handle_t;
typedef struct MPI_Status {
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
    int is_cancelled;
    uint64_t count;
} MPI_Status;

#elif defined(NW_ABI_STANDARD)

#define NW_BY_ABI(mpich, openmpi, standard) (standard)
#define NW_HANDLE(mpich, openmpi, standard) ((nw_handle_t)(standard))
typedef uintptr_t nw_handle_t;
typedef struct MPI_Status {
    int MPI_SOURCE;
    int MPI_TAG;
    int MPI_ERROR;
    int internal[5];
} MPI_Status;

#endif

typedef nw_handle_t MPI_Comm;
typedef nw_handle_t MPI_Datatype;
typedef nw_handle_t MPI_Errhandler;
typedef nw_handle_t MPI_Group;
typedef nw_handle_t MPI_Info;
typedef nw_handle_t MPI_Message;
typedef nw_handle_t MPI_Op;
typedef nw_handle_t MPI_Request;
typedef nw_handle_t MPI_Session;
typedef nw_handle_t MPI_Win;
typedef intptr_t MPI_Aint;
typedef int64_t MPI_Count;

#include "constants.h"

#endif
