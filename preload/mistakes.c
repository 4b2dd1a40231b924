#include "preload/mistakes.h"

#include "mpi/ucx.h"

#include <string.h>

typedef enum answer {
    UNASKED,
    NO,
    YES,
} answer_t;

NW_OUT_OF_LINE bool nw_does_host_refuse_aliases(void)
{
    static _Atomic(answer_t) answer;
    if (answer == UNASKED) {
        int value = 0;
        nw_guard(&nw_host.self_mutex);
        answer = nw_pmpi.Scan(&value, &value, 1, MPI_INT, MPI_SUM, nw_host.self) ? YES : NO;
        nw_unguard(&nw_host.self_mutex);
    }
    return answer == YES;
}

bool nw_is_host_strict(void)
{
    return NW_BY_ABI(true, false, false) && nw_does_host_refuse_aliases();
}

bool nw_ends_within_element(MPI_Datatype datatype, size_t size)
{
    MPI_Status status = {0};
    MPI_Count elements = 0;
    nw_pmpi.Status_set_elements_x(&status, MPI_BYTE, (MPI_Count)size);
    nw_pmpi.Get_elements_x(&status, datatype, &elements);
    return elements == MPI_UNDEFINED;
}

bool nw_is_host_intel(void)
{
    enum {
        LONGEST_VERSION = 8192
    };
    static _Atomic(answer_t) answer;
    if (answer == UNASKED) {
        char version[LONGEST_VERSION + 1] = "";
        nw_pmpi.Get_library_version(version, &(int){0});
        answer = strstr(version, "Intel(R) MPI") ? YES : NO;
    }
    return answer == YES;
}

size_t nw_find_largest_buffered(void)
{
    if (nw_is_host_intel())
        return SIZE_MAX;
    /* MPICH's sends do wait, over UCX too. */
    return NW_BY_ABI(false, true, false) && nw_is_ucx_loaded() ? nw_mpi_largest_buffered_by_ucx()
                                                               : 0;
}
