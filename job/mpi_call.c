#include "job/mpi_call.h"

#include "job/engine.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_FRAMES = 64
};

static const char *function_at(const nw_host_view_t *view, void *address)
{
    const char *name = view->name_call ? view->name_call(address) : NULL;
    Dl_info symbol;
    return !name && dladdr(address, &symbol) ? symbol.dli_sname : name;
}

/* C's spelling only. A Fortran binding has many, such as MPI_SEND and MPI_Send_f08, and calls C's.
 */
static bool is_mpi_call(const char *name)
{
    const char *last_word = strrchr(name, '_');
    return strncmp(name, "MPI_", 4) == 0 && strpbrk(name, "aeiou") &&
           strcmp(last_word, "_f") != 0 && strncmp(last_word, "_f08", 4) != 0;
}

void nw_find_mpi_call(char name[NW_CALL_NAME_MAX])
{
    const nw_host_view_t *view = nw_engine.inquiry.view;
    void *frames[MOST_FRAMES];
    name[0] = '\0';
    for (int i = view ? backtrace(frames, MOST_FRAMES) : 0; i-- > 0 && !name[0];) {
        const char *function = function_at(view, frames[i]);
        if (function && function[0] == 'P')
            function++; /* PMPI_X and MPI_X are one function */
        if (function && is_mpi_call(function))
            snprintf(name, NW_CALL_NAME_MAX, "%s", function);
    }
}
