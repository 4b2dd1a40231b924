#include "p2p/flow.h"

#include "p2p/replies.h"

enum {
    BYTES_BETWEEN_POLLS = 256 << 10
};

ptrdiff_t nw_flow_bytes_until_poll = BYTES_BETWEEN_POLLS;

static size_t held;
static nw_list_t throttled = NW_LIST_INIT(throttled);

void nw_flow_hold(nw_peer_t *sender, size_t size)
{
    held += size;
    if (held <= nw_job.settings.unexpected_limit || !nw_list_is_empty(&sender->throttled))
        return;
    nw_list_append(&throttled, &sender->throttled);
    nw_reply_throttle(sender);
}

/* The margin keeps a receiver at the limit from sending two words for each message. */
void nw_flow_release(size_t size)
{
    held -= size;
    if (nw_list_is_empty(&throttled) || held > nw_job.settings.unexpected_limit / 16 * 15)
        return;
    NW_LIST_FOR_EACH(link, &throttled) {
        nw_list_remove(link);
        nw_reply_throttle(NW_CONTAINER_OF(link, nw_peer_t, throttled));
    }
}

NW_OUT_OF_LINE void nw_flow_poll(void)
{
    nw_flow_bytes_until_poll = BYTES_BETWEEN_POLLS;
    nw_job_drain();
}
