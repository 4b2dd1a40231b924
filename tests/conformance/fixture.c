#include "tests/conformance/fixture.h"

void meet(void)
{
    OK(nw_barrier(comm));
}

bool is_waiting(nw_comm_t *on, int source, int tag)
{
    bool found = true;
    OK(nw_iprobe(on, source, tag, &found, NULL));
    return found;
}

bool is_pending(nw_request_t **request)
{
    bool done = true;
    OK(nw_test(request, &done, NULL));
    return !done;
}

const size_t kinds[KIND_COUNT] = {0, 8, 200, SMALL, 30000, LARGE};

transfer_t post_send(nw_comm_t *on, int dest, int tag, size_t size, unsigned flags)
{
    transfer_t send = {.seed = seed_of(tag, size)};
    send.buffer = shaped_new(CONTIGUOUS, size, send.seed);
    shaped_fill(send.buffer, send.seed);
    const nw_layout_t *layout = shaped_layout(send.buffer);
    if (flags)
        OK(nw_isend_layout(on, dest, tag, layout, flags, &send.request));
    else
        OK(nw_isend(on, dest, tag, layout->base, size, &send.request));
    return send;
}

transfer_t post_receive(nw_comm_t *on, int source, int tag, size_t capacity)
{
    transfer_t receive = {.buffer = shaped_new(CONTIGUOUS, capacity, (uint64_t)tag)};
    OK(nw_irecv(on, source, tag, shaped_layout(receive.buffer)->base, capacity, &receive.request));
    CHECK(receive.request);
    return receive;
}

void finish_send(transfer_t *send)
{
    OK(nw_wait(&send->request, NULL));
    CHECK(!send->request);
    CHECK(shaped_close(send->buffer, shaped_layout(send->buffer)->size, send->seed));
}

static void await_status(transfer_t *receive)
{
    if (!receive->request)
        return;
    const nw_result_t result = nw_wait(&receive->request, &receive->status);
    CHECK_EQ(result, receive->status.result);
    CHECK(!receive->request);
}

void finish_receive(transfer_t *receive, int source, int tag, size_t size)
{
    const size_t capacity = shaped_layout(receive->buffer)->size;
    await_status(receive);
    CHECK_STATUS(receive->status, size > capacity ? NW_ERR_TRUNCATED : NW_OK, source, tag, size);
    CHECK(shaped_close(receive->buffer, nw_min_size(size, capacity), seed_of(tag, size)));
}

void finish_cancelled(transfer_t *receive)
{
    await_status(receive);
    CHECK_EQ(receive->status.result, NW_ERR_CANCELLED);
    CHECK(shaped_close(receive->buffer, 0, 0));
}

void send_now(nw_comm_t *on, int dest, int tag, size_t size)
{
    void *data = new_pattern(size, seed_of(tag, size));
    OK(nw_send(on, dest, tag, data, size));
    explicit_bzero(data, size);
    free(data);
}

void receive_now(nw_comm_t *on, int source, int tag, size_t size)
{
    transfer_t receive = {.buffer = shaped_new(CONTIGUOUS, size, size)};
    OK(nw_recv(on, source, tag, shaped_layout(receive.buffer)->base, size, &receive.status));
    finish_receive(&receive, source, tag, size);
}
