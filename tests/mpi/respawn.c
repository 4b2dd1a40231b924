/* respawn ROUNDS: in each round, spawns children that answer and end. */
#include "tests/support/mpi_fixture.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    CHILDREN = 4
};

static int pids[CHILDREN];

/* A singleton's daemon ends with it, and with the daemon what the children have yet to print. */
static void await_last_children(void)
{
    for (int i = 0, naps = 0; i < CHILDREN; i++)
        while (pids[i] > 0 && kill(pids[i], 0) == 0 && naps++ < 500)
            usleep(10000);
}

static int count_answers(char *program)
{
    MPI_Comm children;
    int answers = 0;
    OK(MPI_Comm_spawn(program, MPI_ARGV_NULL, CHILDREN, MPI_INFO_NULL, 0, MPI_COMM_SELF, &children,
                      MPI_ERRCODES_IGNORE));
    OK(MPI_Reduce(NULL, &answers, 1, MPI_INT, MPI_SUM, MPI_ROOT, children));
    OK(MPI_Gather(NULL, 0, MPI_INT, pids, 1, MPI_INT, MPI_ROOT, children));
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
        await_last_children();
        printf("%d children answered\n", answers);
    } else {
        OK(MPI_Reduce(&(int){1}, NULL, 1, MPI_INT, MPI_SUM, 0, parent));
        OK(MPI_Gather(&(int){getpid()}, 1, MPI_INT, NULL, 0, MPI_INT, 0, parent));
        OK(MPI_Comm_disconnect(&parent));
    }
    OK(MPI_Finalize());
    return EXIT_SUCCESS;
}
