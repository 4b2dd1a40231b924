#include "preload/host.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

nw_pmpi_t nw_pmpi;
nw_host_state_t nw_host;

int nw_copy_no_attribute(nw_handle_t object, int key, void *state, void *value, void *copy,
                         int *is_copied)
{
    (void)object, (void)key, (void)state, (void)value, (void)copy;
    *is_copied = false;
    return MPI_SUCCESS;
}

bool nw_is_ucx_loaded(void)
{
    void *const ucx = dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD);
    if (ucx)
        dlclose(ucx);
    return ucx != NULL;
}

/* Hydra drops what is still in a rank's pipe when that aborts. */
static void let_launcher_read(int output)
{
    enum {
        MOST_MILLISECONDS = 2000
    };
    struct stat status;
    if (fstat(output, &status) != 0 || !S_ISFIFO(status.st_mode))
        return;
    int unread = 0;
    for (int i = 0; i < MOST_MILLISECONDS && ioctl(output, FIONREAD, &unread) == 0 && unread > 0;
         i++)
        usleep(1000);
}

void nw_end_job(const char *cause)
{
    fprintf(stderr, "nearwire: %s\n", cause);
    let_launcher_read(STDERR_FILENO);
    nw_pmpi.Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}
