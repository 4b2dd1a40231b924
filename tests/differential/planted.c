/* Faults for the tester to find, linked into a second player. PLANTED names the one that is on. */
#include <mpi.h>

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_planted(const char *fault)
{
    const char *planted = getenv("PLANTED");
    return planted && strcmp(planted, fault) == 0;
}

int MPI_Mrecv(void *buffer, int count, MPI_Datatype type, MPI_Message *message, MPI_Status *status)
{
    while (is_planted("hang"))
        pause();
    if (is_planted("crash"))
        _exit(EXIT_FAILURE);
    const int error = PMPI_Mrecv(buffer, count, type, message, status);
    if (is_planted("data") && count > 0)
        *(unsigned char *)buffer ^= 1;
    if (is_planted("status"))
        status->MPI_TAG++;
    return is_planted("error") ? MPI_ERR_OTHER : error;
}
