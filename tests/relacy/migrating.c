/* A migrating buffer that its last reader sends home, where it is written again. */
#include "sm_btl/migrating.h"

#include "tests/relacy/checker.h"

#include <sched.h>

static alignas(nw_sm_part_t) char parts[2][sizeof(nw_sm_part_t)];
static nw_sm_buffers_t home;
static nw_sm_buffers_t away;
static nw_sm_buffer_t buffer;

static void start_with_the_only_buffer_away(void)
{
    nw_sm_buffers_init(&home, parts, sizeof *parts, 0);
    nw_sm_buffers_init(&away, parts, sizeof *parts, 1);
    home.at_home = 1;
    home.credit = 2;
    buffer = nw_sm_buffer_take(&home, 1);
}

static void read_and_send_home(void)
{
    CHECK(*nw_sm_buffer_bytes(&away, buffer) == 0);
    nw_sm_buffer_keep(&away, buffer, 1);
    nw_sm_buffers_sweep(&away);
}

static void take_and_write(void)
{
    nw_sm_buffer_t taken = NW_SM_NO_BUFFER;
    while ((taken = nw_sm_buffer_take(&home, 1)) == NW_SM_NO_BUFFER)
        sched_yield();
    *nw_sm_buffer_bytes(&home, taken) = 1;
}

SCENARIO(migrating_buffer_comes_home, 3, start_with_the_only_buffer_away, read_and_send_home,
         take_and_write);
