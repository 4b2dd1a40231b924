/* late MODULE: runs the module's main. As in Python, libmpi comes in late, and with RTLD_LOCAL. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    void *module = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    int (*run)(int, char **) = NULL;
    if (module)
        *(void **)&run = dlsym(module, "main");
    if (run)
        return run(argc - 1, argv + 1);
    fprintf(stderr, "late: %s\n", dlerror());
    return EXIT_FAILURE;
}
