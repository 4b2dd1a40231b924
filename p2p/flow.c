#include "p2p/flow.h"

#include "p2p/replies.h"

enum {
    BYTES_BETWEEN_POLLS = 256 << 10
};

ptrdiff_t nw_flow_bytes_until_poll = BYTES_BETWEEN_POLLS;

static size_t held;
static size_t extra; /* by which the limit has given way */
static nw_list_t throttled = NW_LIST_INIT(throttled);

static size_t limit(void)
{
    return nw_job.settings.unexpected_limit + extra;
}

size_t nw_flow_held(void)
{
    return held;
}

bool nw_flow_has_room(void)
{
    return held <= limit();
}

void nw_flow_hold(nw_peer_t *sender, size_t size)
{
    held += size;
    if (nw_flow_has_room() || !nw_list_is_empty(&sender->throttled))
        return;
    nw_list_append(&throttled, &sender->throttled);
    nw_reply_signal(sender, NW_FRAME_THROTTLE, true);
}

static void end_throttling(void)
{
    NW_LIST_FOR_EACH(link, &throttled) {
        nw_list_remove(link);
        nw_reply_signal(NW_CONTAINER_OF(link, nw_peer_t, throttled), NW_FRAME_THROTTLE, false);
    }
}

/* The margin keeps a receiver at the limit from sending two frames for each message. */
void nw_flow_release(size_t size)
{
    held -= size;
    extra -= nw_min_size(extra, size);
    if (!nw_list_is_empty(&throttled) && held <= limit() / 16 * 15)
        end_throttling();
}

void nw_flow_give_way(void)
{
    extra = held / 2 * 3 - nw_job.settings.unexpected_limit;
    end_throttling();
}

NW_OUT_OF_LINE void nw_flow_poll(void)
{
    nw_flow_bytes_until_poll = BYTES_BETWEEN_POLLS;
    nw_job_drain();
}
