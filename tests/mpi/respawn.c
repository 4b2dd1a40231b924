/* respawn ROUNDS: in each round, spawns children that answer and end. */
#include "tests/support/mpi_fixture.h"

#include <stdio.h>

enum {
    CHILDREN = 4
};

static int count_answers(char *program)
{
    MPI_Comm children;
    int answers = 0;
    OK(MPI_Comm_spawn(program, MPI_ARGV_NULL, CHILDREN, MPI_INFO_NULL, 0, MPI_COMM_SELF, &children,
                      MPI_ERRCODES_IGNORE));
    OK(MPI_Reduce(NULL, &answers, 1, MPI_INT, MPI_SUM, MPI_ROOT, children));
    OK(MPI_Comm_disconnect(&children));
    return answers;
}

int main(int argc, char **argv)
{
    MPI_Comm parent;
    OK(MPI_Init(&argc, &argv));
    OK(MPI_Comm_get_parent(&parent));
    if (parent == MPI_COMM_NULL) {
        CHECK_EQ(argc, 2);
        int answers = 0;
        for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--)
            answers += count_answers(argv[0]);
        printf("%d children answered\n", answers);
    } else {
        OK(MPI_Reduce(&(int){1}, NULL, 1, MPI_INT, MPI_SUM, 0, parent));
        OK(MPI_Comm_disconnect(&parent));
    }
    OK(MPI_Finalize());
    return EXIT_SUCCESS;
}
