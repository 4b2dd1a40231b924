#include "tests/differential/fixture.h"

#include "tests/differential/buffer.h"
#include "tests/differential/requests.h"

#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    TRUNCATED = 1000 /* the one class that a plan asks for */
};

typedef struct record {
    uint64_t data, status;
    uint64_t error; /* the sum of the classes */
} record_t;

int me;
MPI_Comm made_comms[MAX_STEPS];

static MPI_Comm root_comms[MAX_THREADS], side_comms[MAX_THREADS];
static record_t records[MAX_STEPS];

/* The tick that each thread is in, plus one, or 0 outside a plan. */
static atomic_int places[MAX_THREADS];

void require_success(int error, const char *call)
{
    if (error == MPI_SUCCESS)
        return;
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(error, text, &length);
    fprintf(stderr, "player: rank %d: %s: %s\n", me, call, text);
    report_places();
    _exit(EXIT_FAILURE);
}

void report_places(void)
{
    for (int thread = 0; thread < MAX_THREADS; thread++) {
        const int tick = places[thread] - 1;
        char line[] = "player: rank R, thread T is at tick NN\n";
        *strchr(line, 'R') = (char)('0' + me);
        *strchr(line, 'T') = (char)('0' + thread);
        *strchr(line, 'N') = (char)(tick < 10 ? ' ' : '0' + tick / 10);
        *strchr(line, 'N') = (char)('0' + tick % 10);
        if (tick >= 0 && write(STDERR_FILENO, line, sizeof line - 1) < 0)
            return;
    }
}

void open_fixture(void)
{
    OK(MPI_Comm_rank(MPI_COMM_WORLD, &me));
    OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    root_comms[0] = MPI_COMM_WORLD;
    for (int thread = 0; thread < MAX_THREADS; thread++) {
        OK(MPI_Comm_dup(MPI_COMM_WORLD, &side_comms[thread]));
        if (thread > 0)
            OK(MPI_Comm_dup(MPI_COMM_WORLD, &root_comms[thread]));
    }
}

void close_fixture(void)
{
    for (int thread = 0; thread < MAX_THREADS; thread++) {
        OK(MPI_Comm_free(&side_comms[thread]));
        if (thread > 0)
            OK(MPI_Comm_free(&root_comms[thread]));
    }
}

MPI_Comm comm_of(const step_t *step)
{
    if (step->comm != ROOT)
        return made_comms[step->comm];
    return root_comms[step->on_world ? 0 : step->thread];
}

MPI_Comm side_comm_of(const step_t *step)
{
    return side_comms[step->thread];
}

int rank_in(MPI_Comm comm, int world_rank)
{
    MPI_Group world, group;
    int rank;
    OK(MPI_Comm_group(MPI_COMM_WORLD, &world));
    OK(MPI_Comm_group(comm, &group));
    OK(MPI_Group_translate_ranks(world, 1, &world_rank, group, &rank));
    OK(MPI_Group_free(&group));
    OK(MPI_Group_free(&world));
    return rank;
}

int size_of(MPI_Comm comm)
{
    int size;
    OK(MPI_Comm_size(comm, &size));
    return size;
}

void record_data(const step_t *step, int item, uint64_t digest)
{
    records[step->number].data += dice_for(digest, item);
}

/* Records are compared between MPIs, whose constants differ. */
static int portable_source(int source)
{
    return source == MPI_PROC_NULL ? INT_MIN : source == MPI_ANY_SOURCE ? INT_MIN + 1 : source;
}

void record_status(const step_t *step, int item, const MPI_Status *status)
{
    int fields[4] = {0};
    OK(MPI_Test_cancelled(status, &fields[0]));
    if (!fields[0]) {
        OK(MPI_Get_count(status, MPI_BYTE, &fields[1]));
        fields[2] = portable_source(status->MPI_SOURCE);
        fields[3] = status->MPI_TAG == MPI_ANY_TAG ? INT_MIN : status->MPI_TAG;
    }
    records[step->number].status += dice_for(digest_bytes(fields, sizeof fields), item);
}

void record_error(const step_t *step, int error)
{
    int class;
    OK(MPI_Error_class(error, &class));
    records[step->number].error += class == MPI_ERR_TRUNCATE ? TRUNCATED : (uint64_t) class;
}

static void play_phase(int thread, int tick, phase_t phase, bool *has_begun)
{
    for (int i = 0; i < plan.step_count; i++) {
        /* Steps end in reverse, and so before the communicator that they are on. */
        step_t *step = &plan.steps[phase == END ? plan.step_count - 1 - i : i];
        if (!step->kept || step->thread != thread || step->ticks[phase] != tick)
            continue;
        if (phase == BEGIN)
            has_begun[step->number] = comm_of(step) != MPI_COMM_NULL;
        if (!has_begun[step->number] || !step->kind->play[phase])
            continue;
        if (step->late_rank == me && step->delay_us && phase <= MIDDLE)
            usleep((useconds_t)step->delay_us);
        step->kind->play[phase](step);
    }
}

static void *play_thread(void *number)
{
    const int thread = *(const int *)number;
    bool has_begun[MAX_STEPS] = {false};
    for (int tick = 0; tick < plan.tick_count; tick++) {
        places[thread] = tick + 1;
        for (phase_t phase = BEGIN; phase < PHASE_COUNT; phase++) {
            if (phase == END)
                complete_requests(thread, tick);
            play_phase(thread, tick, phase, has_begun);
        }
    }
    places[thread] = 0;
    return NULL;
}

static void print_records(void)
{
    static record_t all[MAX_RANKS][MAX_STEPS];
    OK(MPI_Gather(records, sizeof records, MPI_BYTE, all, sizeof records, MPI_BYTE, 0,
                  MPI_COMM_WORLD));
    for (int step = 0; me == 0 && step < plan.step_count; step++) {
        for (int rank = 0; rank < plan.ranks; rank++) {
            const record_t *record = &all[rank][step];
            if (record->data || record->status || record->error)
                printf("= %d %d %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", step, rank, record->data,
                       record->status, record->error);
        }
    }
}

void play_plan(void)
{
    memset(records, 0, sizeof records);
    for (int i = 0; i < MAX_STEPS; i++)
        made_comms[i] = MPI_COMM_NULL;
    static int numbers[MAX_THREADS] = {0, 1, 2};
    pthread_t threads[MAX_THREADS];
    const int count = plan.threads;
    for (int i = 1; i < count; i++)
        if (pthread_create(&threads[i], NULL, play_thread, &numbers[i]) != 0)
            abort();
    play_thread(&numbers[0]);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    look_for_leftovers();
    print_records();
    /* The next plan's messages must not meet this one's wildcards. */
    OK(MPI_Barrier(MPI_COMM_WORLD));
}
