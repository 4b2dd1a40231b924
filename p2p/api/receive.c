/* The calls that receive and probe. */
#include "base/error.h"
#include "p2p/api/probe.h"
#include "p2p/matching/unexpected.h"
#include "p2p/post.h"

NW_INLINE nw_envelope_t wanted_of(const nw_comm_t *comm, int source, int tag)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a refusal is never NW_OK
    return (nw_envelope_t){.source = source, .tag = tag, .context = comm->key};
}

NW_INLINE nw_result_t check_layout(const nw_layout_t *layout)
{
    if (NW_LIKELY(layout && layout->kind == NW_LAYOUT_CONTIGUOUS && layout->base &&
                  layout->size <= PTRDIFF_MAX))
        return NW_OK;
    return nw_layout_check(layout, false);
}

NW_INLINE nw_result_t check(const nw_comm_t *comm, int source, const nw_layout_t *layout)
{
    const nw_result_t result = nw_comm_check_source(comm, source);
    return result == NW_OK ? check_layout(layout) : result;
}

static nw_result_t refuse_null(const char *what)
{
    return NW_FAIL(NW_ERR_ARGUMENT, "%s is NULL", what);
}

/* With the lock. */
NW_INLINE void start(nw_request_t *request, nw_comm_t *comm, int source, int tag,
                     const nw_layout_t *layout)
{
    nw_request_init(request, NW_REQUEST_POSTED, layout);
    nw_post_receive(request, comm, source, wanted_of(comm, source, tag));
}

nw_result_t nw_recv(nw_comm_t *comm, int source, int tag, void *data, size_t capacity,
                    nw_status_t *status)
{
    const nw_layout_t layout = nw_layout_contiguous(data, capacity);
    const nw_result_t result = check(comm, source, &layout);
    if (NW_UNLIKELY(result != NW_OK))
        return result;
    nw_request_t request;
    nw_engine_lock();
    start(&request, comm, source, tag, &layout);
    nw_engine_unlock();
    nw_progress_wait(nw_request_is_complete, &request);
    return nw_request_report(&request, status);
}

NW_INLINE nw_result_t start_in_pool(nw_comm_t *comm, int source, int tag, const nw_layout_t *layout,
                                    nw_request_t **request)
{
    const nw_result_t result =
        request ? check(comm, source, layout) : refuse_null("the request's address");
    if (NW_UNLIKELY(result != NW_OK))
        return result;
    nw_engine_lock();
    nw_request_t *started = nw_request_take();
    if (NW_LIKELY(started))
        start(started, comm, source, tag, layout);
    nw_engine_unlock();
    *request = started;
    return started ? NW_OK : NW_ERR_NO_MEMORY;
}

nw_result_t nw_irecv(nw_comm_t *comm, int source, int tag, void *data, size_t capacity,
                     nw_request_t **request)
{
    const nw_layout_t layout = nw_layout_contiguous(data, capacity);
    return start_in_pool(comm, source, tag, &layout, request);
}

nw_result_t nw_irecv_layout(nw_comm_t *comm, int source, int tag, const nw_layout_t *layout,
                            nw_request_t **request)
{
    return start_in_pool(comm, source, tag, layout, request);
}

NW_INLINE bool look(nw_probe_t *probe)
{
    const nw_envelope_t wanted = wanted_of(probe->comm, probe->source, probe->tag);
    nw_engine_lock();
    nw_message_t *message = nw_unexpected_find(wanted);
    const int gone = message ? -1 : nw_ended_source(probe->comm, probe->source);
    probe->is_over = message || gone >= 0;
    if (message) {
        probe->message = message;
        probe->status =
            (nw_status_t){NW_OK, message->envelope.source, message->envelope.tag, message->size};
        if (probe->takes_message)
            nw_unexpected_set_aside(message);
    } else if (gone >= 0) {
        probe->status = (nw_status_t){NW_ERR_PEER_GONE, gone, probe->tag, 0};
        nw_peer_explain_end(probe->comm->peers[gone]);
    }
    nw_engine_unlock();
    return probe->is_over;
}

bool nw_probe_look(void *context)
{
    nw_probe_t *probe = context;
    return probe->is_over || look(probe);
}

static void await_message(nw_probe_t *probe)
{
    nw_label_t label;
    nw_label_push(&label, "probe", -1);
    if (probe->source != NW_ANY_SOURCE)
        nw_label_set_peer(&label, probe->comm->peers[probe->source]->number);
    nw_progress_wait(nw_probe_look, probe);
    nw_label_pop(&label);
}

NW_INLINE nw_result_t run_probe(nw_probe_t *probe, bool waits, nw_status_t *status)
{
    const nw_result_t result = nw_comm_check_source(probe->comm, probe->source);
    if (result != NW_OK)
        return result;
    if (waits)
        await_message(probe);
    else if (!look(probe) && nw_progress_towards(nw_probe_look, probe))
        nw_probe_look(probe);
    if (status && probe->is_over)
        *status = probe->status;
    return probe->status.result;
}

nw_result_t nw_probe(nw_comm_t *comm, int source, int tag, nw_status_t *status)
{
    return run_probe(&(nw_probe_t){.comm = comm, .source = source, .tag = tag}, true, status);
}

/* Most probes that do not wait are turns of a loop in which nothing has come. */
NW_INLINE bool try_to_skip(const nw_comm_t *comm, int source)
{
    if (!nw_comm_has_source(comm, source) || !nw_lock_enter_as_owner(&nw_engine.lock))
        return false;
    const bool has_skipped = nw_list_is_empty(&nw_p2p()->matching.arrivals) &&
                             nw_is_source_sound(comm, source) && nw_progress_skip_poll();
    nw_lock_leave_as_owner(&nw_engine.lock);
    return has_skipped;
}

NW_OUT_OF_LINE static nw_result_t probe_once(nw_comm_t *comm, int source, int tag, bool *found,
                                             nw_status_t *status)
{
    if (!found)
        return refuse_null("the flag's address");
    nw_probe_t probe = {.comm = comm, .source = source, .tag = tag};
    const nw_result_t result = run_probe(&probe, false, status);
    *found = probe.message != NULL;
    return result;
}

NW_FLATTEN nw_result_t nw_iprobe(nw_comm_t *comm, int source, int tag, bool *found,
                                 nw_status_t *status)
{
    if (!found || !try_to_skip(comm, source))
        return probe_once(comm, source, tag, found, status);
    *found = false;
    return NW_OK;
}

NW_INLINE nw_result_t probe_and_take(nw_comm_t *comm, int source, int tag, bool waits,
                                     nw_message_t **message, nw_status_t *status)
{
    if (!message)
        return refuse_null("the message's address");
    nw_probe_t probe = {.comm = comm, .source = source, .tag = tag, .takes_message = true};
    const nw_result_t result = run_probe(&probe, waits, status);
    *message = probe.message;
    return result;
}

nw_result_t nw_mprobe(nw_comm_t *comm, int source, int tag, nw_message_t **message,
                      nw_status_t *status)
{
    return probe_and_take(comm, source, tag, true, message, status);
}

nw_result_t nw_improbe(nw_comm_t *comm, int source, int tag, nw_message_t **message,
                       nw_status_t *status)
{
    return probe_and_take(comm, source, tag, false, message, status);
}

/* With the lock. */
static void start_accepting(nw_request_t *request, nw_message_t *message, const nw_layout_t *layout)
{
    nw_request_init(request, NW_REQUEST_MOVING, layout);
    nw_list_remove(&message->link);
    nw_post_accept(message, request);
}

nw_result_t nw_imrecv_layout(nw_message_t *message, const nw_layout_t *layout,
                             nw_request_t **request)
{
    if (!message || !request)
        return refuse_null(message ? "the request's address" : "the message");
    const nw_result_t result = check_layout(layout);
    if (result != NW_OK)
        return result;
    nw_engine_lock();
    nw_request_t *started = nw_request_take();
    if (started)
        start_accepting(started, message, layout);
    nw_engine_unlock();
    *request = started;
    return started ? NW_OK : NW_ERR_NO_MEMORY;
}

nw_result_t nw_mrecv(nw_message_t *message, void *data, size_t capacity, nw_status_t *status)
{
    const nw_layout_t layout = nw_layout_contiguous(data, capacity);
    const nw_result_t result = message ? check_layout(&layout) : refuse_null("the message");
    if (result != NW_OK)
        return result;
    nw_request_t request;
    nw_engine_lock();
    start_accepting(&request, message, &layout);
    nw_engine_unlock();
    nw_progress_wait(nw_request_is_complete, &request);
    return nw_request_report(&request, status);
}
