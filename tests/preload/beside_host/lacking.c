/* Programs such as mpi4py ask whether the host has a call by a weak reference, or by dlsym. */
#include "tests/support/mpi_fixture.h"

#include <dlfcn.h>

/* Under other names, since the host's header may or may not declare them. */
extern void send_c(void) __asm__("MPI_Send_c") __attribute__((weak));
extern void isendrecv(void) __asm__("MPI_Isendrecv") __attribute__((weak));
extern void get_status_all(void) __asm__("MPI_Request_get_status_all") __attribute__((weak));
extern void buffer_flush(void) __asm__("MPI_Buffer_flush") __attribute__((weak));

static void check_call(void *host, const char *name, bool is_linked)
{
    note_case("%s", name);
    const bool exists = dlsym(host, name) != NULL;
    CHECK_EQ(is_linked, exists);
    CHECK_EQ(dlsym(RTLD_DEFAULT, name) != NULL, exists);
}

TEST_CASE(a_call_exists_only_if_the_host_has_it, ALONE)
{
    Dl_info object;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_library_version"), &object));
    void *host = dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    CHECK(host);
    check_call(host, "MPI_Send_c", send_c != NULL);
    check_call(host, "MPI_Isendrecv", isendrecv != NULL);
    check_call(host, "MPI_Request_get_status_all", get_status_all != NULL);
    check_call(host, "MPI_Buffer_flush", buffer_flush != NULL);
    dlclose(host);
}
