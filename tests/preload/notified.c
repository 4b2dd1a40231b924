/* On two ranks: Intel MPI's put that also counts up a notification at its target. */
#include <mpi.h>

#include <stdio.h>

int MPIX_Win_create_notify(MPI_Win win, int count);
int MPIX_Win_get_notify(MPI_Win win, int index, MPI_Count *value);
int MPIX_Put_notify(const void *data, int count, MPI_Datatype type, int rank, MPI_Aint displacement,
                    int target_count, MPI_Datatype target_type, int index, MPI_Win win);

int main(void)
{
    int me = 0;
    int *own = NULL;
    MPI_Win win;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Win_allocate(sizeof *own, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own, &win);
    MPIX_Win_create_notify(win, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock_all(0, win);
    MPIX_Put_notify(&(int){7}, 1, MPI_INT, 1 - me, 0, 1, MPI_INT, 0, win);
    MPI_Win_flush_all(win);
    for (MPI_Count count = 0; count == 0;)
        MPIX_Win_get_notify(win, 0, &count);
    MPI_Win_unlock_all(win);
    printf("notified of %d\n", *own);
    MPI_Win_free(&win);
    MPI_Finalize();
}
