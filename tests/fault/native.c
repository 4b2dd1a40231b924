/* Carries a scene's messages through the C API. */
#include "tests/fault/carrier.h"
#include "tests/fault/traffic.h"

#include <nearwire/nearwire.h>

#include <err.h>
#include <stdlib.h>

static nw_request_t *sends[CARRIER_SENDS_MAX];
static size_t send_count;

static void succeed(nw_result_t result)
{
    if (result != NW_OK)
        errx(EXIT_FAILURE, "%s", nw_last_error());
}

void carrier_join(void)
{
    succeed(nw_init());
}

void carrier_leave(void)
{
    succeed(nw_finalize());
}

int carrier_rank(void)
{
    return nw_rank(nw_world());
}

int carrier_size(void)
{
    return nw_size(nw_world());
}

void carrier_barrier(void)
{
    succeed(nw_barrier(nw_world()));
}

void carrier_send(int to, int tag, const void *data, size_t size)
{
    succeed(nw_send(nw_world(), to, tag, data, size));
}

size_t carrier_receive(int from, int tag, void *data, size_t capacity)
{
    nw_status_t status;
    succeed(nw_recv(nw_world(), from, tag, data, capacity, &status));
    return status.size;
}

void carrier_start_send(int to, int tag, const void *data, size_t size)
{
    ENSURE(send_count < CARRIER_SENDS_MAX);
    succeed(nw_isend(nw_world(), to, tag, data, size, &sends[send_count++]));
}

void carrier_finish_sends(void)
{
    succeed(nw_waitall(send_count, sends, NULL));
    send_count = 0;
}
