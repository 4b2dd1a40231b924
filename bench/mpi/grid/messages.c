/* Point-to-point series: each mode of sending and each way of receiving, between two ranks. */
#include "bench/mpi/grid/series.h"

#include <stdlib.h>

typedef struct run run_t;
typedef void action_fn(run_t *run);

/* With both `send` and `receive` it is a ping-pong. Otherwise `send` is a whole exchange. */
typedef struct mode {
    const char *name;
    action_fn *send;
    action_fn *receive;
    ladder_t ladder;
} message_mode_t;

struct run {
    const message_mode_t *mode;
    data_t sent;
    data_t received;
    void *out;
    void *in;
    int peer;
    MPI_Request requests[2];
    MPI_Status statuses[2];
};

#define OUT r->out, r->sent.count, r->sent.type
#define IN r->in, r->received.count, r->received.type
#define PEER r->peer, 0, MPI_COMM_WORLD

static void standard_send(run_t *r)
{
    MPI_Send(OUT, PEER);
}

static void ssend(run_t *r)
{
    MPI_Ssend(OUT, PEER);
}

static void bsend(run_t *r)
{
    MPI_Bsend(OUT, PEER);
}

static void receive(run_t *r)
{
    MPI_Recv(IN, PEER, r->statuses);
}

static void receive_any(run_t *r)
{
    MPI_Recv(IN, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, r->statuses);
}

static void probe(run_t *r)
{
    MPI_Probe(PEER, r->statuses);
    receive(r);
}

static void iprobe(run_t *r)
{
    for (int found = 0; !found;)
        MPI_Iprobe(PEER, &found, r->statuses);
    receive(r);
}

static void mprobe(run_t *r)
{
    MPI_Message message;
    MPI_Mprobe(PEER, &message, r->statuses);
    MPI_Mrecv(IN, &message, r->statuses);
}

static void start_exchange(run_t *r)
{
    MPI_Irecv(IN, PEER, &r->requests[0]);
    MPI_Isend(OUT, PEER, &r->requests[1]);
}

static void isend(run_t *r)
{
    start_exchange(r);
    MPI_Waitall(2, r->requests, r->statuses);
}

static void to_self(run_t *r)
{
    isend(r);
}

static void test(run_t *r)
{
    start_exchange(r);
    for (int i = 0; i < 2; i++)
        for (int done = 0; !done;)
            MPI_Test(&r->requests[i], &done, r->statuses);
}

static void testall(run_t *r)
{
    start_exchange(r);
    for (int done = 0; !done;)
        MPI_Testall(2, r->requests, &done, r->statuses);
}

static void waitany(run_t *r)
{
    start_exchange(r);
    for (int i = 0, index; i < 2; i++)
        MPI_Waitany(2, r->requests, &index, r->statuses);
}

static void waitsome(run_t *r)
{
    start_exchange(r);
    for (int left = 2, done, indices[2]; left > 0; left -= done)
        MPI_Waitsome(2, r->requests, &done, indices, r->statuses);
}

static void rsend(run_t *r)
{
    MPI_Irecv(IN, PEER, r->requests);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Rsend(OUT, PEER);
    MPI_Wait(r->requests, r->statuses);
}

static void persistent(run_t *r)
{
    if (r->requests[0] == MPI_REQUEST_NULL) {
        MPI_Recv_init(IN, PEER, &r->requests[0]);
        MPI_Send_init(OUT, PEER, &r->requests[1]);
    }
    MPI_Startall(2, r->requests);
    MPI_Waitall(2, r->requests, r->statuses);
}

static void sendrecv(run_t *r)
{
    MPI_Sendrecv(OUT, r->peer, 0, IN, PEER, r->statuses);
}

static void replace(run_t *r)
{
    MPI_Sendrecv_replace(IN, r->peer, 0, PEER, r->statuses);
}

/* Those at ALL_SIZES are also run on every shape. */
static const message_mode_t modes[] = {
    {"send", standard_send, receive, ALL_SIZES},
    {"ssend", ssend, receive, USUAL_SIZES},
    {"bsend", bsend, receive, USUAL_SIZES},
    {"any_source", standard_send, receive_any, FEW_SIZES},
    {"probe", standard_send, probe, FEW_SIZES},
    {"iprobe", standard_send, iprobe, FEW_SIZES},
    {"mprobe", standard_send, mprobe, FEW_SIZES},
    {"isend", isend, NULL, ALL_SIZES},
    {"rsend", rsend, NULL, FEW_SIZES},
    {"persistent", persistent, NULL, USUAL_SIZES},
    {"sendrecv", sendrecv, NULL, USUAL_SIZES},
    {"sendrecv_replace", replace, NULL, FEW_SIZES},
    {"self", to_self, NULL, USUAL_SIZES},
    {"test", test, NULL, FEW_SIZES},
    {"testall", testall, NULL, FEW_SIZES},
    {"waitany", waitany, NULL, FEW_SIZES},
    {"waitsome", waitsome, NULL, FEW_SIZES},
};

static void prepare(const work_t *work)
{
    run_t *run = work->context;
    run->in = work->in;
    run->out = run->mode->send == replace ? work->in : work->out;
}

static void step(const work_t *work)
{
    run_t *run = work->context;
    const bool sends_first = !run->mode->receive || work->rank == 0;
    if (!sends_first) {
        run->mode->receive(run);
        read_doubles(run->in, run->received.span);
    }
    write_doubles(run->out, run->sent.span, value_of(work, work->rank));
    run->mode->send(run);
    if (sends_first) {
        if (run->mode->receive)
            run->mode->receive(run);
        read_doubles(run->in, run->received.span);
    }
}

static bool intact(const work_t *work)
{
    const run_t *run = work->context;
    return data_holds(&run->received, work->in, value_of(work, run->peer), 0);
}

/* A message may still hold its room when the next is sent, so there is room for two. */
static void attach_buffer(int bytes)
{
    const int room = 2 * (bytes + MPI_BSEND_OVERHEAD) + 4096;
    MPI_Buffer_attach(allocate((size_t)room), room);
}

static void detach_buffer(void)
{
    void *buffer = NULL;
    int room = 0;
    MPI_Buffer_detach((void *)&buffer, &room);
    free(buffer);
}

static void measure(session_t *session, const row_t *row, const series_t *series)
{
    const message_mode_t *mode = series->call;
    run_t run = {.mode = mode,
                 .sent = data_to_send(series->shape, row->size, 1),
                 .received = data_to_receive(series->shape, row->size),
                 .peer = mode->send == to_self ? session->rank : 1 - session->rank,
                 .requests = {MPI_REQUEST_NULL, MPI_REQUEST_NULL}};
    if (mode->send == bsend)
        attach_buffer(row->size);
    sample_all(session, row,
               (work_t){.step = step,
                        .operations = mode->receive ? 2 : 1,
                        .bytes = run.sent.span * sizeof(double),
                        .prepare = prepare,
                        .intact = intact,
                        .context = &run});
    if (mode->send == bsend)
        detach_buffer();
    for (int i = 0; i < 2 && mode->send == persistent; i++)
        MPI_Request_free(&run.requests[i]);
    data_free(&run.sent);
    data_free(&run.received);
}

void add_message_series(void)
{
    for (const message_mode_t *mode = modes; mode < modes + COUNT_OF(modes); mode++) {
        series_t series = {.measure = measure, .ladder = mode->ladder, .call = mode};
        series_add(series, "%s", mode->name);
        series.ladder = FEW_SIZES;
        for (series.shape = VECTOR; mode->ladder == ALL_SIZES && series.shape <= TRANSPOSE;
             series.shape++)
            series_add(series, "%s", mode->name);
    }
}
