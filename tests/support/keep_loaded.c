/* Preloaded into sanitized MPI ranks. Open MPI unloads its plug-ins before leaks are counted, which
 * would leave no way to tell its leaks from nearwire's. */
#include <dlfcn.h>

__attribute__((visibility("default"))) int dlclose(void *handle)
{
    (void)handle;
    return 0;
}
