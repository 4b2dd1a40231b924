/* The calls that send. */
#include "base/error.h"
#include "p2p/post.h"

NW_INLINE bool try_small(const nw_comm_t *comm, int dest, int tag, const void *data, size_t size)
{
    if (NW_UNLIKELY(size > NW_BTL_SMALL_MAX || !nw_comm_has_rank(comm, dest) || tag == NW_ANY_TAG ||
                    (!data && size > 0)))
        return false;
    const nw_envelope_t envelope = nw_envelope_to(comm, dest, comm->rank, tag);
    nw_engine_lock();
    const bool is_sent = nw_post_small(comm->peers[dest], envelope, data, size);
    nw_engine_unlock();
    return is_sent;
}

static nw_result_t check(const nw_comm_t *comm, int dest, int tag, const nw_layout_t *layout,
                         unsigned flags)
{
    if (flags & ~NW_SEND_SYNC)
        return NW_FAIL(NW_ERR_ARGUMENT, "unknown flags 0x%x for a send", flags & ~NW_SEND_SYNC);
    const nw_result_t result = nw_comm_check_dest(comm, dest, tag);
    return result == NW_OK ? nw_layout_check(layout, true) : result;
}

/* With the lock. */
static void start(nw_request_t *request, const nw_comm_t *comm, int dest, int tag,
                  const nw_layout_t *layout, unsigned flags)
{
    nw_request_init(request, NW_REQUEST_UNSENT, layout);
    nw_post_send(request, comm, dest, nw_envelope_to(comm, dest, comm->rank, tag),
                 flags & NW_SEND_SYNC);
}

NW_OUT_OF_LINE static nw_result_t send_and_wait(const nw_comm_t *comm, int dest, int tag,
                                                const void *data, size_t size, unsigned flags)
{
    const nw_layout_t layout = nw_layout_contiguous(data, size);
    const nw_result_t result = check(comm, dest, tag, &layout, flags);
    if (result != NW_OK)
        return result;
    nw_request_t request;
    nw_engine_lock();
    start(&request, comm, dest, tag, &layout, flags);
    nw_engine_unlock();
    nw_progress_wait(nw_request_is_complete, &request);
    return nw_request_report(&request, NULL);
}

nw_result_t nw_send(nw_comm_t *comm, int dest, int tag, const void *data, size_t size)
{
    return try_small(comm, dest, tag, data, size) ? NW_OK
                                                  : send_and_wait(comm, dest, tag, data, size, 0);
}

nw_result_t nw_ssend(nw_comm_t *comm, int dest, int tag, const void *data, size_t size)
{
    return send_and_wait(comm, dest, tag, data, size, NW_SEND_SYNC);
}

nw_result_t nw_isend_layout(nw_comm_t *comm, int dest, int tag, const nw_layout_t *layout,
                            unsigned flags, nw_request_t **request)
{
    if (!request)
        return NW_FAIL(NW_ERR_ARGUMENT, "the request's address is NULL");
    const nw_result_t result = check(comm, dest, tag, layout, flags);
    if (result != NW_OK)
        return result;
    nw_engine_lock();
    nw_request_t *started = nw_request_take();
    if (started) {
        start(started, comm, dest, tag, layout, flags);
        const bool is_done =
            nw_request_state(started) == NW_REQUEST_COMPLETE && started->status.result == NW_OK;
        if (is_done)
            nw_request_give_back(started);
        *request = is_done ? NULL : started;
    }
    nw_engine_unlock();
    return started ? NW_OK : NW_ERR_NO_MEMORY;
}

nw_result_t nw_isend(nw_comm_t *comm, int dest, int tag, const void *data, size_t size,
                     nw_request_t **request)
{
    if (NW_LIKELY(request && try_small(comm, dest, tag, data, size))) {
        *request = NULL;
        return NW_OK;
    }
    const nw_layout_t layout = nw_layout_contiguous(data, size);
    return nw_isend_layout(comm, dest, tag, &layout, 0, request);
}
