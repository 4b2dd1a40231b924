/* Jobs that grow: the first spawns two more in turn, and joins all three in one communicator. */
#include "tests/support/cases.h"

#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHILDREN = 2,
    SIZE = 300000
};

static void use(MPI_Comm comm)
{
    static unsigned char bytes[SIZE];
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    for (int distance = 1; distance < size; distance++) {
        const int from = (rank + size - distance) % size;
        memset(bytes, rank, SIZE);
        MPI_Sendrecv_replace(bytes, SIZE, MPI_BYTE, (rank + distance) % size, 0, from, 0, comm,
                             MPI_STATUS_IGNORE);
        CHECK(bytes[0] == from && memcmp(bytes, bytes + 1, SIZE - 1) == 0);
    }
    int sum = 0;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQ(sum, size * (size - 1) / 2);
}

static void share_a_window(MPI_Comm comm)
{
    MPI_Comm node;
    MPI_Win window;
    int rank = 0;
    int size = 0;
    int *own = NULL;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &rank);
    MPI_Comm_size(node, &size);
    MPI_Win_allocate_shared(sizeof *own, sizeof *own, MPI_INFO_NULL, node, &own, &window);
    *own = rank + 1;
    MPI_Win_fence(0, window);
    for (int other = 0; other < size; other++)
        CHECK_EQ(own[other - rank], other + 1);
    MPI_Win_free(&window);
    MPI_Comm_free(&node);
}

static MPI_Comm merge(MPI_Comm *between, bool is_new)
{
    MPI_Comm all;
    MPI_Intercomm_merge(*between, is_new, &all);
    use(all);
    share_a_window(all);
    MPI_Comm_disconnect(between);
    return all;
}

static MPI_Comm grow(MPI_Comm old, char *program, char *generation)
{
    MPI_Comm children;
    MPI_Comm_spawn(program, (char *[]){generation, NULL}, CHILDREN, MPI_INFO_NULL, 0, old,
                   &children, MPI_ERRCODES_IGNORE);
    return merge(&children, false);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    MPI_Comm all = argc == 1 ? grow(MPI_COMM_WORLD, argv[0], "second") : merge(&parent, true);
    if (argc == 1 || strcmp(argv[1], "second") == 0) {
        MPI_Comm two = all;
        all = grow(two, argv[0], "third");
        MPI_Comm_free(&two);
    }
    int size = 0;
    MPI_Comm_size(all, &size);
    printf("one of %d\n", size);
    MPI_Barrier(all);
    MPI_Comm_free(&all);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
