/* The calls that end a request. */
#include "base/error.h"
#include "p2p/post.h"

NW_INLINE nw_result_t finish(nw_request_t **handle, nw_status_t *status)
{
    nw_request_t *request = *handle;
    if (!request) {
        if (status)
            *status = (nw_status_t){.source = NW_ANY_SOURCE, .tag = NW_ANY_TAG};
        return NW_OK;
    }
    const nw_result_t result = nw_request_report(request, status);
    nw_engine_lock();
    nw_request_give_back(request);
    nw_engine_unlock();
    *handle = NULL;
    return result;
}

NW_OUT_OF_LINE static void await(nw_request_t *request)
{
    nw_progress_wait(nw_request_is_complete, request);
}

nw_result_t nw_wait(nw_request_t **request, nw_status_t *status)
{
    if (!request)
        return NW_FAIL(NW_ERR_ARGUMENT, "nw_wait needs the address of a request");
    if (*request && !nw_request_is_complete(*request))
        await(*request);
    return finish(request, status);
}

nw_result_t nw_test(nw_request_t **request, bool *done, nw_status_t *status)
{
    if (!request || !done)
        return NW_FAIL(NW_ERR_ARGUMENT, "nw_test needs the addresses of a request and a flag");
    if (*request && !nw_request_is_complete(*request))
        nw_progress_towards(nw_request_is_complete, *request);
    *done = !*request || nw_request_is_complete(*request);
    return *done ? finish(request, status) : NW_OK;
}

bool nw_request_is_done(const nw_request_t *request)
{
    return !request || nw_request_is_complete(nw_without_const(request));
}

uint64_t nw_count_completions(void)
{
    return atomic_load_explicit(&nw_engine.completions, memory_order_acquire);
}

nw_result_t nw_waitall(size_t count, nw_request_t **requests, nw_status_t *statuses)
{
    if (!requests && count > 0)
        return NW_FAIL(NW_ERR_ARGUMENT, "nw_waitall needs an array of requests");
    nw_result_t last_failure = NW_OK;
    for (size_t i = 0; i < count; i++) {
        const nw_result_t result = nw_wait(&requests[i], statuses ? &statuses[i] : NULL);
        if (result != NW_OK)
            last_failure = result;
    }
    return last_failure;
}

void nw_cancel(nw_request_t *request)
{
    if (!request)
        return;
    nw_engine_lock();
    nw_post_cancel(request);
    nw_engine_unlock();
}

void nw_request_free(nw_request_t *request)
{
    if (!request)
        return;
    nw_engine_lock();
    if (nw_request_state(request) == NW_REQUEST_COMPLETE && !request->is_watched)
        nw_request_give_back(request);
    else
        request->is_abandoned = true;
    nw_engine_unlock();
}

static void run_notification(nw_deferred_t *notification)
{
    nw_request_t *request = NW_CONTAINER_OF(notification, nw_request_t, notification);
    nw_notify_fn *const notify = request->notify;
    void *const context = request->notify_context;
    nw_status_t status;
    nw_request_report(request, &status);
    request->is_watched = false;
    if (request->is_abandoned)
        nw_request_give_back(request);
    nw_engine_unlock();
    notify(context, &status);
    nw_engine_lock();
}

void nw_request_notify(nw_request_t *request, nw_notify_fn *notify, void *context)
{
    nw_status_t status;
    if (!request) {
        finish(&request, &status);
        notify(context, &status);
        return;
    }
    nw_engine_lock();
    request->is_watched = true;
    request->notification = (nw_deferred_t){.run = run_notification};
    request->notify = notify;
    request->notify_context = context;
    if (nw_request_state(request) == NW_REQUEST_COMPLETE)
        run_notification(&request->notification);
    nw_engine_unlock();
}
