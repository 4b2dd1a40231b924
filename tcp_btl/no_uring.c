/* For a build without liburing, which behaves as if io_uring were denied. */
#include "tcp_btl/uring.h"

#include <stddef.h>

nw_uring_t *nw_uring_open(nw_uring_take_fn *take)
{
    (void)take;
    return NULL;
}

void nw_uring_close(nw_uring_t *uring)
{
    (void)uring;
}

bool nw_uring_is_mine(const nw_uring_t *uring)
{
    (void)uring;
    return false;
}

bool nw_uring_receive(nw_uring_t *uring, int socket, void *context)
{
    (void)uring, (void)socket, (void)context;
    return false;
}

bool nw_uring_poll(nw_uring_t *uring)
{
    (void)uring;
    return false;
}
