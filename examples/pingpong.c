/* Times a message there and back: nearwire run -n 2 ./pingpong */
#include <nearwire/nearwire.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    TAG = 1,
    ROUNDS = 1000,
    LARGEST = 1 << 18
};

static char buffer[LARGEST];

static void check(nw_result_t result)
{
    if (result == NW_OK)
        return;
    fprintf(stderr, "pingpong: %s\n", nw_last_error());
    exit(EXIT_FAILURE);
}

static double microseconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void bounce(nw_comm_t *world, size_t size)
{
    const int rank = nw_rank(world);
    if (rank == 0)
        check(nw_send(world, 1, TAG, buffer, size));
    check(nw_recv(world, 1 - rank, TAG, buffer, size, NULL));
    if (rank == 1)
        check(nw_send(world, 0, TAG, buffer, size));
}

int main(void)
{
    check(nw_init());
    nw_comm_t *world = nw_world();
    if (nw_size(world) != 2) {
        fprintf(stderr, "pingpong: needs 2 ranks, not %d\n", nw_size(world));
        check(nw_finalize());
        return EXIT_FAILURE;
    }
    for (size_t size = 8; size <= LARGEST; size *= 8) {
        check(nw_barrier(world));
        const double start = microseconds();
        for (int round = 0; round < ROUNDS; round++)
            bounce(world, size);
        if (nw_rank(world) == 0)
            printf("%7zu bytes %8.3f us one way\n", size, (microseconds() - start) / ROUNDS / 2);
    }
    check(nw_finalize());
    return EXIT_SUCCESS;
}
