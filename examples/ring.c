/* Passes a counter round the ranks: nearwire run -n 4 ./ring */
#include <nearwire/nearwire.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    TAG = 7,
    LAPS = 3
};

static void check(nw_result_t result)
{
    if (result == NW_OK)
        return;
    fprintf(stderr, "ring: %s\n", nw_last_error());
    exit(EXIT_FAILURE);
}

int main(void)
{
    check(nw_init());
    nw_comm_t *world = nw_world();
    const int rank = nw_rank(world);
    const int size = nw_size(world);
    const int next = (rank + 1) % size;
    const int previous = (rank + size - 1) % size;

    int hops = 0;
    for (int lap = 0; lap < LAPS; lap++) {
        if (rank != 0)
            check(nw_recv(world, previous, TAG, &hops, sizeof hops, NULL));
        hops++;
        check(nw_send(world, next, TAG, &hops, sizeof hops));
        if (rank == 0)
            check(nw_recv(world, previous, TAG, &hops, sizeof hops, NULL));
    }
    if (rank == 0)
        printf("%d hops in %d laps of %d ranks\n", hops, LAPS, size);

    check(nw_finalize());
    return EXIT_SUCCESS;
}
