#include "preload/mistakes.h"

#include "mpi/ucx.h"

#include <dlfcn.h>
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

size_t nw_find_largest_buffered(void)
{
    enum {
        LONGEST_VERSION = 8192
    };
    char version[LONGEST_VERSION + 1] = "";
    nw_pmpi.Get_library_version(version, &(int){0});
    if (strstr(version, "Intel(R) MPI"))
        return SIZE_MAX;
    /* MPICH's sends do wait, over UCX too. */
    if (NW_BY_ABI(true, false, true))
        return 0;
    void *const ucx = dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD);
    if (!ucx)
        return 0;
    dlclose(ucx);
    return nw_mpi_largest_buffered_by_ucx();
}
