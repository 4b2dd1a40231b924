#include "bench/node/pair.h"

#include "base/settings.h"
#include "bench/common/clock.h"
#include "bench/common/payload.h"
#include "bench/common/quantile.h"
#include "bench/node/try.h"
#include "shmem/order.h"

#include <nearwire/nearwire.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WINDOW 64 /* messages in flight, as in OSU's bandwidth test */
#define STEPS_MAX ((size_t)1 << 22)
#define PAGE 4096

enum {
    TAG_CONTROL,
    TAG_PAYLOAD,
};

/* Does `steps` round trips, or windows, of messages of `size` bytes. */
typedef nw_result_t work_fn(const pair_t *pair, size_t size, size_t steps);

/* Gives rank 1 the bytes that rank 0 has. */
static nw_result_t share(const pair_t *pair, void *data, size_t size)
{
    if (pair->rank == 0)
        return nw_send(nw_world(), 1, TAG_CONTROL, data, size);
    return nw_recv(nw_world(), 0, TAG_CONTROL, data, size, NULL);
}

static nw_result_t acknowledge(const pair_t *pair)
{
    if (pair->rank == 0)
        return nw_recv(nw_world(), 1, TAG_CONTROL, NULL, 0, NULL);
    return nw_send(nw_world(), 0, TAG_CONTROL, NULL, 0);
}

static nw_result_t create_ring(pair_t *pair)
{
    nw_settings_t settings;
    TRY(nw_settings_load(&settings));
    const nw_backing_order_t order = nw_backing_order_of(&settings);
    TRY(nw_segment_create_first(order.backings, order.count, settings.shmem_dir,
                                sizeof(floor_ring_t), &pair->segment));
    uint8_t packed[NW_DESCRIPTOR_MAX];
    return share(pair, packed, nw_descriptor_pack(nw_segment_descriptor(pair->segment), packed));
}

static nw_result_t attach_ring(pair_t *pair)
{
    uint8_t packed[NW_DESCRIPTOR_MAX];
    nw_status_t status;
    nw_descriptor_t descriptor;
    TRY(nw_recv(nw_world(), 0, TAG_CONTROL, packed, sizeof packed, &status));
    TRY(nw_descriptor_unpack(packed, status.size, &descriptor));
    return nw_segment_attach(&descriptor, &pair->segment);
}

nw_result_t pair_open(pair_t *pair, size_t largest_size)
{
    const size_t bytes = nw_round_up(largest_size + 1, PAGE);
    *pair = (pair_t){.rank = nw_rank(nw_world()),
                     .out = aligned_alloc(PAGE, bytes),
                     .in = aligned_alloc(PAGE, bytes),
                     .stamps = malloc((STEPS_MAX + 1) * sizeof(double))};
    if (!pair->out || !pair->in || !pair->stamps)
        return NW_FAIL(NW_ERR_NO_MEMORY, "no memory for two buffers of %zu bytes", bytes);
    TRY(pair->rank == 0 ? create_ring(pair) : attach_ring(pair));
    TRY(acknowledge(pair));
    nw_segment_unlink(pair->segment);
    pair->floor = (floor_end_t){.ring = nw_segment_base(pair->segment), .leads = pair->rank == 0};
    return NW_OK;
}

void pair_close(pair_t *pair)
{
    nw_segment_detach(pair->segment);
    free(pair->stamps);
    free(pair->in);
    free(pair->out);
}

/* The clock is read while the ping is on its way, where it delays nothing. One more trip than
 * `steps` closes the last interval. */
static nw_result_t ping(const pair_t *pair, size_t size, size_t steps)
{
    nw_comm_t *const world = nw_world();
    for (size_t trip = 0; trip <= steps; trip++) {
        TRY(nw_send(world, 1, TAG_PAYLOAD, pair->out, size));
        pair->stamps[trip] = clock_now_ns();
        TRY(nw_recv(world, 1, TAG_PAYLOAD, pair->in, size, NULL));
    }
    return NW_OK;
}

static nw_result_t pong(const pair_t *pair, size_t size, size_t steps)
{
    nw_comm_t *const world = nw_world();
    for (size_t trip = 0; trip <= steps; trip++) {
        TRY(nw_recv(world, 0, TAG_PAYLOAD, pair->in, size, NULL));
        TRY(nw_send(world, 0, TAG_PAYLOAD, pair->out, size));
    }
    return NW_OK;
}

static nw_result_t stream_window(const pair_t *pair, size_t size)
{
    nw_comm_t *const world = nw_world();
    nw_request_t *requests[WINDOW];
    for (size_t i = 0; i < WINDOW; i++)
        TRY(pair->rank == 0 ? nw_isend(world, 1, TAG_PAYLOAD, pair->out, size, &requests[i])
                            : nw_irecv(world, 0, TAG_PAYLOAD, pair->in, size, &requests[i]));
    TRY(nw_waitall(WINDOW, requests, NULL));
    return acknowledge(pair);
}

static nw_result_t stream(const pair_t *pair, size_t size, size_t steps)
{
    for (size_t step = 0; step < steps; step++)
        TRY(stream_window(pair, size));
    return NW_OK;
}

static nw_result_t time_work(const pair_t *pair, work_fn *work, size_t size, size_t steps,
                             double *elapsed)
{
    const double start = clock_now_ns();
    TRY(work(pair, size, steps));
    *elapsed = clock_now_ns() - start;
    return share(pair, elapsed, sizeof *elapsed);
}

/* Works for a fraction of `duration`, and finds the number of steps that would fill it. */
static nw_result_t warm_up(const pair_t *pair, work_fn *work, size_t size, double duration,
                           size_t *steps)
{
    double elapsed = 0;
    TRY(time_work(pair, work, size, 1, &elapsed)); /* touches the pages */
    size_t batch = 1;
    for (;; batch *= 2) {
        TRY(time_work(pair, work, size, batch, &elapsed));
        if (elapsed >= duration / 8 || batch == STEPS_MAX)
            break;
    }
    *steps = nw_min_size((size_t)ceil(duration / elapsed * (double)batch), STEPS_MAX);
    return NW_OK;
}

/* A percentile is given only if at least one sample lies beyond it. */
static void summarize_trips(double *stamps, size_t trips, point_t *point)
{
    point->mean = (stamps[trips] - stamps[0]) / (double)trips / 2;
    for (size_t trip = 0; trip < trips; trip++)
        stamps[trip] = (stamps[trip + 1] - stamps[trip]) / 2;
    quantile_sort(stamps, trips);
    point->median = quantile_of(stamps, trips, 0.5);
    point->p99 = trips >= 100 ? quantile_of(stamps, trips, 0.99) : NAN;
    point->p999 = trips >= 1000 ? quantile_of(stamps, trips, 0.999) : NAN;
}

static uint64_t seed(const point_t *point, int sender)
{
    return 2 * point->size + (uint64_t)sender;
}

static nw_result_t check_payload(const pair_t *pair, const point_t *point)
{
    const bool received = pair->rank == 1 || point->test == TEST_LATENCY;
    if (received && !payload_matches(pair->in, point->size, seed(point, 1 - pair->rank)))
        return NW_FAIL(NW_ERR_FORMAT, "a message of %zu bytes arrived damaged at rank %d",
                       point->size, pair->rank);
    return NW_OK;
}

static work_fn *work_for(test_t test, int rank)
{
    if (test == TEST_BANDWIDTH)
        return stream;
    return rank == 0 ? ping : pong;
}

nw_result_t pair_measure(pair_t *pair, int milliseconds, point_t *point)
{
    work_fn *const work = work_for(point->test, pair->rank);
    size_t steps = 0;
    double elapsed = 0;
    payload_fill(pair->out, point->size, seed(point, pair->rank));
    TRY(warm_up(pair, work, point->size, milliseconds * 1e6, &steps));

    /* What is checked must have come in the timed part, and no page fault may fall there. */
    memset(pair->in, 0, point->size);
    memset(pair->stamps, 0, (steps + 1) * sizeof *pair->stamps);
    TRY(acknowledge(pair));
    point->floor = floor_measure(&pair->floor);
    TRY(time_work(pair, work, point->size, steps, &elapsed));

    point->mean = elapsed / (double)(steps * WINDOW);
    point->median = point->p99 = point->p999 = NAN;
    if (work == ping)
        summarize_trips(pair->stamps, steps, point);
    return check_payload(pair, point);
}
