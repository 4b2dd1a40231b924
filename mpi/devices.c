#include "mpi/devices.h"

#include <dlfcn.h>
#include <unistd.h>

/* After cuInit a program can no longer fork or set CUDA_VISIBLE_DEVICES, so the driver is asked
 * only where there seems to be no device. If it finds one, it has to stay loaded. */
bool nw_mpi_has_cuda_device(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NODELETE);
    if (!driver)
        return false;
    int (*start)(unsigned flags) = NULL;
    *(void **)&start = dlsym(driver, "cuInit");
    const bool has_one =
        access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0 || !start || !start(0);
    dlclose(driver);
    return has_one;
}

bool nw_mpi_has_rocm_device(void)
{
    return access("/dev/kfd", R_OK | W_OK) == 0;
}
