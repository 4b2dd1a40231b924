/* Uses messages, a window and each node's collectives once. Every rank then says how many ports
 * it listens on, and whom it last allowed to trace it. With an argument it starts MPI_T first, as
 * a profiler does, and ends it "before" MPI, or "never". */
#include "tests/support/cases.h"

#include <mpi.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SIZE = 300000,
    DESCRIPTORS = 256,
};

static long tracer;

/* Stands in for the C library's, since a kernel without Yama keeps no record. */
__attribute__((visibility("default"))) int prctl(int option, ...)
{
    long values[4];
    va_list arguments;
    va_start(arguments, option);
    for (int i = 0; i < 4; i++)
        values[i] = va_arg(arguments, long);
    va_end(arguments);
    if (option == PR_SET_PTRACER)
        tracer = values[0];
    return (int)syscall(SYS_prctl, option, values[0], values[1], values[2], values[3]);
}

static int count_ports(void)
{
    int count = 0;
    for (int fd = 0; fd < DESCRIPTORS; fd++) {
        int is_listening = 0;
        getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &(socklen_t){sizeof(int)});
        count += is_listening;
    }
    return count;
}

static void pass_round(int rank, int size)
{
    static unsigned char bytes[SIZE];
    const int from = (rank + size - 1) % size;
    memset(bytes, rank, SIZE);
    MPI_Sendrecv_replace(bytes, SIZE, MPI_BYTE, (rank + 1) % size, 0, from, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    CHECK(bytes[0] == from && memcmp(bytes, bytes + 1, SIZE - 1) == 0);
}

static void use_node(MPI_Comm node)
{
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(node, &rank);
    MPI_Comm_size(node, &size);
    int sum = 0;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, node);
    CHECK_EQ(sum, size * (size - 1) / 2);

    int *word = NULL;
    MPI_Win window;
    MPI_Win_allocate(sizeof *word, sizeof *word, MPI_INFO_NULL, node, (void *)&word, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    CHECK_EQ(*word, (rank + size - 1) % size);
    MPI_Win_free(&window);
}

static void check_variable(const char *name)
{
    int index = 0;
    MPI_T_cvar_handle handle;
    CHECK_EQ(MPI_T_cvar_get_index(name, &index), MPI_SUCCESS);
    CHECK_EQ(MPI_T_cvar_handle_alloc(index, NULL, &handle, &(int){0}), MPI_SUCCESS);
    MPI_T_cvar_handle_free(&handle);
}

int main(int argc, char **argv)
{
    const char *tool_end = argc > 1 ? argv[1] : "";
    if (*tool_end)
        MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    MPI_Init(&argc, &argv);
    if (*tool_end)
        check_variable("btl_tcp_if_include");
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    pass_round(rank, size);
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    use_node(node);
    MPI_Comm_free(&node);
    printf("ports=%d tracer=%ld\n", count_ports(), tracer);
    if (strcmp(tool_end, "before") == 0)
        MPI_T_finalize();
    MPI_Finalize();
    return EXIT_SUCCESS;
}
