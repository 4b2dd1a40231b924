/* One-sided series: rank 0 accesses rank 1, by each call, kind of window and kind of epoch. */
#include "bench/common/clock.h"
#include "bench/mpi/grid/series.h"

#include <stdlib.h>

enum {
    ORIGIN = 0,
    TARGET = 1,
    OTHER_RANGES = 64, /* attached to a window of RANGES before the one that is used */
    RANGE_BYTES = 8192,
    BUSY_POLL_NS = 1000000,
};

typedef enum kind {
    ALLOCATE,
    CREATE,
    SHARED,
    DYNAMIC,
    RANGES
} kind_t;
static const char *const kind_names[] = {"allocate", "create", "shared", "dynamic", "ranges"};

/* In LOCK and FLUSH the target waits in the sampler's barrier. BUSY is FLUSH while it computes. */
typedef enum epoch {
    FENCE,
    PSCW,
    LOCK,
    FLUSH,
    BUSY
} epoch_t;
static const char *const epoch_names[] = {"fence", "pscw", "lock", "flush", "busy"};

typedef struct run run_t;

typedef struct call {
    const char *name;
    void (*make)(run_t *run);
    enum {
        READS = 1,
        WRITES = 2,
        ADDS = 4,
        ONE_WORD = 8,
        HAS_REQUEST = 16
    } traits;
} call_t;

struct run {
    const call_t *call;
    kind_t kind;
    epoch_t epoch;
    data_t data;
    MPI_Win window;
    MPI_Group peer;
    char *memory;
    char *exposed;
    MPI_Aint displacement;
    double *out;
    double *in;
    double first; /* what the target held before this sample */
    long steps;   /* in this sample */
    atomic_long *origin_steps;
    MPI_Request request;
};

#define OUT r->out, r->data.count, r->data.type
#define IN r->in, r->data.count, r->data.type
#define THERE TARGET, r->displacement, r->data.count, r->data.type
#define CALL(name, function, ...) \
    static void name(run_t *r)    \
    {                             \
        function(__VA_ARGS__);    \
    }

CALL(put, MPI_Put, OUT, THERE, r->window)
CALL(get, MPI_Get, IN, THERE, r->window)
CALL(accumulate, MPI_Accumulate, OUT, THERE, MPI_SUM, r->window)
CALL(get_accumulate, MPI_Get_accumulate, OUT, IN, THERE, MPI_SUM, r->window)
CALL(rput, MPI_Rput, OUT, THERE, r->window, &r->request)
CALL(rget, MPI_Rget, IN, THERE, r->window, &r->request)
CALL(raccumulate, MPI_Raccumulate, OUT, THERE, MPI_SUM, r->window, &r->request)
CALL(rget_accumulate, MPI_Rget_accumulate, OUT, IN, THERE, MPI_SUM, r->window, &r->request)
CALL(fetch_and_op, MPI_Fetch_and_op, r->out, r->in, MPI_DOUBLE, TARGET, r->displacement, MPI_SUM,
     r->window)

/* Adds as the others do, by swapping the bits of a double. `out` has room for both operands. */
static void compare_and_swap(run_t *r)
{
    r->out[1] = r->first + (double)r->steps * r->out[0];
    r->out[0] += r->out[1];
    MPI_Compare_and_swap(&r->out[0], &r->out[1], r->in, MPI_INT64_T, TARGET, r->displacement,
                         r->window);
}

#define NAMED(call) #call, call
static const call_t calls[] = {
    {NAMED(put), WRITES},
    {NAMED(get), READS},
    {NAMED(accumulate), ADDS},
    {NAMED(get_accumulate), READS | ADDS},
    {NAMED(rput), WRITES | HAS_REQUEST},
    {NAMED(rget), READS | HAS_REQUEST},
    {NAMED(raccumulate), ADDS | HAS_REQUEST},
    {NAMED(rget_accumulate), READS | ADDS | HAS_REQUEST},
    {NAMED(fetch_and_op), READS | ADDS | ONE_WORD},
    {NAMED(compare_and_swap), READS | ADDS | ONE_WORD},
};

static void step_origin(run_t *run, double value)
{
    if (run->call->traits & (WRITES | ADDS))
        write_doubles(run->out, run->data.span, value);
    if (run->epoch == FENCE)
        MPI_Win_fence(MPI_MODE_NOPRECEDE, run->window);
    else if (run->epoch == PSCW)
        MPI_Win_start(run->peer, 0, run->window);
    else if (run->epoch == LOCK)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, TARGET, 0, run->window);

    run->call->make(run);
    if (run->call->traits & HAS_REQUEST)
        MPI_Wait(&run->request, MPI_STATUS_IGNORE);

    if (run->epoch == FENCE)
        MPI_Win_fence(MPI_MODE_NOSUCCEED, run->window);
    else if (run->epoch == PSCW)
        MPI_Win_complete(run->window);
    else if (run->epoch == LOCK)
        MPI_Win_unlock(TARGET, run->window);
    else
        MPI_Win_flush(TARGET, run->window);
    if (run->call->traits & READS)
        read_doubles(run->in, run->data.span);
    if (run->epoch == BUSY)
        atomic_store_explicit(run->origin_steps, run->steps + 1, memory_order_relaxed);
}

static void step_active_target(const run_t *run)
{
    if (run->call->traits == READS)
        write_doubles(run->exposed, run->data.span, run->first);
    if (run->epoch == FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, run->window);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, run->window);
    } else {
        MPI_Win_post(run->peer, 0, run->window);
        MPI_Win_wait(run->window);
    }
    if (run->call->traits != READS)
        read_doubles(run->exposed, run->data.span);
}

/* It enters MPI now and then, since some MPIs would otherwise never finish the access. */
static void step_busy_target(const run_t *run)
{
    while (*run->origin_steps <= run->steps) {
        const double end = clock_now_ns() + BUSY_POLL_NS;
        while (clock_now_ns() < end)
            if (*run->origin_steps > run->steps)
                return;
        int found = 0;
        MPI_Iprobe(ORIGIN, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
}

static void step(const work_t *work)
{
    run_t *run = work->context;
    if (work->rank == ORIGIN)
        step_origin(run, value_of(work, ORIGIN));
    else if (run->epoch <= PSCW)
        step_active_target(run);
    else if (run->epoch == BUSY)
        step_busy_target(run);
    run->steps++;
}

/* The sampler's barriers keep this and `intact` apart from the origin's accesses. */
static void prepare(const work_t *work)
{
    run_t *run = work->context;
    run->out = (void *)work->out;
    run->in = (void *)work->in;
    run->first = value_of(work, TARGET);
    *run->origin_steps = run->steps = 0;
    write_doubles(run->exposed, run->data.span, run->first);
    if (run->epoch >= FLUSH)
        MPI_Win_sync(run->window);
}

static double target_after(const work_t *work, long steps)
{
    const run_t *run = work->context;
    if (run->call->traits & WRITES)
        return value_of(work, ORIGIN);
    return run->first + (run->call->traits & ADDS ? (double)steps * value_of(work, ORIGIN) : 0);
}

static bool intact(const work_t *work)
{
    const run_t *run = work->context;
    if (work->rank == ORIGIN)
        return !(run->call->traits & READS) ||
               data_holds(&run->data, run->in, target_after(work, run->steps - 1), 0);
    if (run->epoch >= FLUSH)
        MPI_Win_sync(run->window);
    return data_holds(&run->data, run->exposed, target_after(work, run->steps), run->first);
}

static int ranges_before(const run_t *run)
{
    return run->kind == RANGES ? OTHER_RANGES : 0;
}

static void open_dynamic(run_t *run, MPI_Aint bytes)
{
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &run->window);
    for (char *range = run->memory; range < run->exposed; range += RANGE_BYTES)
        MPI_Win_attach(run->window, range, sizeof(double));
    MPI_Win_attach(run->window, run->exposed, bytes);
    MPI_Get_address(run->exposed, &run->displacement);
    MPI_Bcast(&run->displacement, 1, MPI_AINT, TARGET, MPI_COMM_WORLD);
}

static void open_window(run_t *run)
{
    /* Whole pages, so that no MPI puts two ranks' memory on one cache line. */
    const size_t bytes = (run->data.span * sizeof(double) / 4096 + 1) * 4096;
    if (run->kind == ALLOCATE || run->kind == SHARED) {
        (run->kind == SHARED ? MPI_Win_allocate_shared : MPI_Win_allocate)(
            (MPI_Aint)bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&run->exposed, &run->window);
        return;
    }
    const size_t before = (size_t)ranges_before(run) * RANGE_BYTES;
    run->memory = allocate(before + bytes);
    run->exposed = run->memory + before;
    if (run->kind == CREATE)
        MPI_Win_create(run->exposed, (MPI_Aint)bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                       &run->window);
    else
        open_dynamic(run, (MPI_Aint)bytes);
}

static void close_window(run_t *run)
{
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; run->kind >= DYNAMIC && i <= ranges_before(run); i++)
        MPI_Win_detach(run->window, run->memory + (size_t)i * RANGE_BYTES);
    MPI_Win_free(&run->window);
    free(run->memory);
}

static MPI_Group group_of(int rank)
{
    MPI_Group world;
    MPI_Group group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &rank, &group);
    MPI_Group_free(&world);
    return group;
}

static void measure(session_t *session, const row_t *row, const series_t *series)
{
    const int bytes = series->ladder == NO_SIZE ? (int)sizeof(double) : row->size;
    run_t run = {.call = series->call,
                 .kind = (kind_t)series->window,
                 .epoch = (epoch_t)series->form,
                 .data = data_to_receive(series->shape, bytes),
                 .peer = group_of(1 - session->rank),
                 .origin_steps = &session->side->steps};
    open_window(&run);
    if (run.epoch >= FLUSH)
        MPI_Win_lock_all(0, run.window);
    sample_all(session, row,
               (work_t){.step = step,
                        .operations = 1,
                        .bytes = (run.data.span + 1) * sizeof(double),
                        .prepare = prepare,
                        .intact = intact,
                        .context = &run});
    if (run.epoch >= FLUSH)
        MPI_Win_unlock_all(run.window);
    close_window(&run);
    MPI_Group_free(&run.peer);
    data_free(&run.data);
}

static void add(const call_t *call, kind_t kind, epoch_t epoch, shape_t shape, ladder_t ladder)
{
    series_add((series_t){.measure = measure,
                          .ladder = call->traits & ONE_WORD ? NO_SIZE : ladder,
                          .shape = shape,
                          .call = call,
                          .form = (int)epoch,
                          .window = (int)kind},
               "%s-%s-%s", call->name, kind_names[kind], epoch_names[epoch]);
}

/* The two kinds of window that most programs use get more epochs, sizes and shapes. */
static void add_call(const call_t *call, kind_t kind)
{
    const bool is_common = kind <= CREATE;
    const bool copies = call->traits == READS || call->traits == WRITES;
    if (call->traits & HAS_REQUEST) {
        add(call, kind, FLUSH, CONTIGUOUS, TWO_SIZES);
        return;
    }
    add(call, kind, FENCE, CONTIGUOUS, FEW_SIZES);
    add(call, kind, FLUSH, CONTIGUOUS, is_common && copies ? ALL_SIZES : FEW_SIZES);
    if (!is_common)
        return;
    add(call, kind, PSCW, CONTIGUOUS, TWO_SIZES);
    add(call, kind, LOCK, CONTIGUOUS, TWO_SIZES);
    add(call, kind, BUSY, CONTIGUOUS, TWO_SIZES);
    for (shape_t shape = VECTOR; copies && shape <= STRUCT; shape++)
        add(call, kind, FLUSH, shape, FEW_SIZES);
    for (shape_t shape = COMPLEX; call->traits == ADDS && shape <= VECTOR; shape++)
        add(call, kind, FLUSH, shape, FEW_SIZES);
}

void add_window_series(void)
{
    for (const call_t *call = calls; call < calls + COUNT_OF(calls); call++) {
        for (kind_t kind = ALLOCATE; kind <= DYNAMIC; kind++)
            add_call(call, kind);
        if (call->make == get)
            add(call, RANGES, BUSY, CONTIGUOUS, TWO_SIZES);
    }
}
