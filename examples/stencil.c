/* Finds the steady temperature of a square plate with one hot edge: nearwire run -n 4 ./stencil
 *
 * Each rank holds a band of rows, and a copy of the row on either side of it: the halo. */
#include <nearwire/nearwire.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIDE = 31, /* points, edges aside */
    TAG = 1,
};

static const double hot = 100;
static const double tolerance = 1e-4;

typedef double row_t[SIDE + 2];

/* Rows 1 to `count` are this rank's. */
typedef struct band {
    int first;
    int count;
    row_t rows[SIDE + 2];
} band_t;

static void check(nw_result_t result)
{
    if (result == NW_OK)
        return;
    fprintf(stderr, "stencil: %s\n", nw_last_error());
    exit(EXIT_FAILURE);
}

static void exchange_halo(nw_comm_t *world, band_t *band)
{
    const int neighbours[] = {nw_rank(world) - 1, nw_rank(world) + 1};
    const double *edges[] = {band->rows[1], band->rows[band->count]};
    double *halo[] = {band->rows[0], band->rows[band->count + 1]};
    nw_request_t *sends[2] = {NULL};
    nw_request_t *receives[2] = {NULL};
    for (int side = 0; side < 2; side++) {
        if (neighbours[side] < 0 || neighbours[side] == nw_size(world))
            continue;
        check(nw_irecv(world, neighbours[side], TAG, halo[side], sizeof(row_t), &receives[side]));
        check(nw_isend(world, neighbours[side], TAG, edges[side], sizeof(row_t), &sends[side]));
    }
    for (int side = 0; side < 2; side++) {
        check(nw_wait(&receives[side], NULL));
        check(nw_wait(&sends[side], NULL));
    }
}

/* Moves each point to the mean of its neighbours, and returns the largest rise. */
static double relax(band_t *band)
{
    static row_t old[SIDE + 2];
    memcpy(old, band->rows, (size_t)(band->count + 2) * sizeof(row_t));
    double largest = 0;
    for (int y = 1; y <= band->count; y++) {
        for (int x = 1; x <= SIDE; x++) {
            band->rows[y][x] = (old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1]) / 4;
            if (band->rows[y][x] - old[y][x] > largest)
                largest = band->rows[y][x] - old[y][x];
        }
    }
    return largest;
}

int main(void)
{
    check(nw_init());
    nw_comm_t *world = nw_world();
    const int rank = nw_rank(world);
    if (nw_size(world) > SIDE) {
        fprintf(stderr, "stencil: takes at most %d ranks, not %d\n", SIDE, nw_size(world));
        return EXIT_FAILURE;
    }
    static band_t band;
    band.first = rank * SIDE / nw_size(world);
    band.count = (rank + 1) * SIDE / nw_size(world) - band.first;
    for (int x = 1; rank == 0 && x <= SIDE; x++)
        band.rows[0][x] = hot;

    int sweeps = 0;
    double rise = hot;
    for (; rise > tolerance; sweeps++) {
        exchange_halo(world, &band);
        rise = relax(&band);
        check(nw_allreduce(world, &rise, &rise, 1, NW_DOUBLE, NW_MAX));
    }

    const int middle = SIDE / 2 + 1;
    const int row = middle - band.first;
    if (row >= 1 && row <= band.count)
        printf("after %d sweeps the centre is at %.1f degrees\n", sweeps, band.rows[row][middle]);
    check(nw_finalize());
    return EXIT_SUCCESS;
}
