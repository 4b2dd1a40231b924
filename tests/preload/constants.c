/* Prints the constants that the preload relies on. It is compiled with a host's mpi.h, and with the
 * preload's own, and the two must agree. CONSTANTS has a SHOW for each row of that table. */
#include <mpi.h>

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define SHOW(constant) show(#constant, (intptr_t)(constant));

/* Open MPI's handles are the addresses of symbols. */
static void show(const char *name, intptr_t value)
{
    Dl_info symbol;
    if (dladdr((void *)value, &symbol)) // NOLINT(performance-no-int-to-ptr)
        printf("%s &%s\n", name, symbol.dli_sname);
    else
        printf("%s %jd\n", name, (intmax_t)value);
}

int main(void)
{
    CONSTANTS
    SHOW(sizeof(MPI_Aint))
    SHOW(sizeof(MPI_Count))
    SHOW(sizeof(MPI_Comm))
    SHOW(sizeof(MPI_Request))
    SHOW(sizeof(MPI_Status))
    SHOW(offsetof(MPI_Status, MPI_SOURCE))
    SHOW(offsetof(MPI_Status, MPI_TAG))
    SHOW(offsetof(MPI_Status, MPI_ERROR))
    return 0;
}
