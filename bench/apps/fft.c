/* FFTW: transforms a cube forth and back many times. The answer is the share that comes back. */
#include <fftw3-mpi.h>
#include <math.h>
#include <stdio.h>

enum {
    SIDE = 32,
    PLANE = SIDE * SIDE,
    POINTS = SIDE * PLANE,
    ROUND_TRIPS = 2500
};

static double value_at(ptrdiff_t point, int part)
{
    return sin((double)(2 * point + part));
}

static void transform(fftw_complex *cube, ptrdiff_t points)
{
    fftw_plan plans[2];
    for (int i = 0; i < 2; i++)
        plans[i] = fftw_mpi_plan_dft_3d(SIDE, SIDE, SIDE, cube, cube, MPI_COMM_WORLD,
                                        i == 0 ? FFTW_FORWARD : FFTW_BACKWARD, FFTW_ESTIMATE);
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        fftw_execute(plans[0]);
        fftw_execute(plans[1]);
        for (ptrdiff_t i = 0; i < points; i++) {
            cube[i][0] /= POINTS;
            cube[i][1] /= POINTS;
        }
    }
    fftw_destroy_plan(plans[0]);
    fftw_destroy_plan(plans[1]);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    fftw_mpi_init();
    ptrdiff_t planes = 0;
    ptrdiff_t first = 0;
    fftw_complex *const cube = fftw_alloc_complex(
        (size_t)fftw_mpi_local_size_3d(SIDE, SIDE, SIDE, MPI_COMM_WORLD, &planes, &first));
    for (ptrdiff_t i = 0; i < planes * PLANE; i++)
        for (int part = 0; part < 2; part++)
            cube[i][part] = value_at(first * PLANE + i, part);

    transform(cube, planes * PLANE);

    int intact = 0;
    for (ptrdiff_t i = 0; i < planes * PLANE; i++)
        for (int part = 0; part < 2; part++)
            intact += fabs(cube[i][part] - value_at(first * PLANE + i, part)) < 1e-9;
    MPI_Allreduce(MPI_IN_PLACE, &intact, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (first == 0 && planes > 0)
        printf("answer %.10f\n", intact / (2.0 * POINTS));
    fftw_free(cube);
    return MPI_Finalize();
}
