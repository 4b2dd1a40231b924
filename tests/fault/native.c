/* Carries a case's messages through the C API. */
#include "tests/fault/carrier.h"
#include "tests/fault/traffic.h"

#include <nearwire/nearwire.h>

#include <err.h>
#include <stdlib.h>

static nw_request_t *requests[CARRIER_REQUESTS_MAX];
static size_t request_count;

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
    ENSURE(request_count < CARRIER_REQUESTS_MAX);
    succeed(nw_isend(nw_world(), to, tag, data, size, &requests[request_count++]));
}

void carrier_start_receive(int from, int tag, void *data, size_t capacity)
{
    ENSURE(request_count < CARRIER_REQUESTS_MAX);
    succeed(nw_irecv(nw_world(), from, tag, data, capacity, &requests[request_count++]));
}

void carrier_finish_all(void)
{
    succeed(nw_waitall(request_count, requests, NULL));
    request_count = 0;
}
