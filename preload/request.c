#include "preload/request.h"

#include "mpi/front_end.h"
#include "mpi/spare.h"
#include "preload/idle_array.h"
#include "preload/mistakes.h"
#include "preload/progress.h"
#include "preload/type.h"

#include <stdlib.h>

nw_served_request_t *nw_request_chunks[NW_REQUEST_NUMBERS / NW_REQUESTS_IN_A_CHUNK];
nw_handle_map_t nw_stand_ins;

static struct {
    pthread_mutex_t mutex;
    nw_served_request_t *first_free;
    size_t chunk_count;
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER};

NW_COLD static nw_served_request_t *grow(void)
{
    nw_served_request_t *const chunk = pool.chunk_count < NW_COUNT_OF(nw_request_chunks)
                                           ? calloc(NW_REQUESTS_IN_A_CHUNK, sizeof *chunk)
                                           : NULL;
    if (!chunk)
        return NULL;
    for (int i = 0; i < NW_REQUESTS_IN_A_CHUNK; i++) {
        chunk[i].number = NW_NUMBER_OF_NULL + (int)pool.chunk_count * NW_REQUESTS_IN_A_CHUNK + i;
        chunk[i].next_free = i + 1 < NW_REQUESTS_IN_A_CHUNK ? &chunk[i + 1] : NULL;
    }
    nw_request_chunks[pool.chunk_count++] = chunk;
    return chunk;
}

nw_result_t nw_requests_open(void)
{
    if (!grow())
        return NW_ERR_NO_MEMORY;
    nw_served_request_t *const done = nw_own_request(nw_handle_of(NW_NUMBER_OF_DONE));
    nw_served_request_t *const no_rank = nw_own_request(nw_handle_of(NW_NUMBER_OF_NO_RANK));
    done->is_active = no_rank->is_active = true;
    done->outcome = nw_empty_outcome;
    no_rank->outcome = nw_outcome_of_no_rank;
    pool.first_free = no_rank->next_free;
    return NW_OK;
}

/* With the pool's mutex. */
static void count_requests(int change)
{
    atomic_int *const count = &nw_progress_state.requests;
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + change,
                          memory_order_relaxed);
}

inline nw_served_request_t *nw_request_new(nw_served_comm_t *comm)
{
    nw_guard(&pool.mutex);
    nw_served_request_t *const request = NW_LIKELY(pool.first_free) ? pool.first_free : grow();
    if (NW_LIKELY(request)) {
        pool.first_free = request->next_free;
        count_requests(1);
    }
    nw_unguard(&pool.mutex);
    if (NW_UNLIKELY(!request))
        return NULL;
    nw_comm_hold(comm);
    request->inner = NULL;
    request->ops = NULL;
    request->comm = comm;
    request->held_type = NULL;
    request->outcome = nw_empty_outcome;
    request->is_active = true;
    request->is_persistent = false;
    return request;
}

nw_served_request_t *nw_request_new_with(nw_served_comm_t *comm, const nw_request_ops_t *ops,
                                         size_t size)
{
    void *const state = nw_mpi_take_memory(size);
    nw_served_request_t *const request = state ? nw_request_new(comm) : NULL;
    if (!request) {
        free(state);
        return NULL;
    }
    request->ops = ops;
    request->state = state;
    return request;
}

inline void nw_request_drop_buffer(const nw_served_request_t *request)
{
    if (NW_UNLIKELY(request->held_type))
        nw_mpi_hold_type(request->held_type, false);
}

inline void nw_request_recycle(nw_served_request_t *request)
{
    const bool is_shared = request->number <= NW_NUMBER_OF_NO_RANK;
    if (is_shared)
        return;
    if (NW_UNLIKELY(request->ops) && request->ops->end)
        request->ops->end(request);
    nw_request_drop_buffer(request);
    nw_comm_release(request->comm);
    nw_guard(&pool.mutex);
    request->next_free = pool.first_free;
    pool.first_free = request;
    count_requests(-1);
    nw_unguard(&pool.mutex);
}

static void recycle_when_over(void *request, const nw_status_t *unused)
{
    (void)unused;
    nw_request_recycle(request);
}

void nw_request_abandon(nw_served_request_t *request)
{
    nw_request_t *const inner = request->inner;
    nw_request_notify(inner, recycle_when_over, request);
    nw_request_free(inner);
}

void nw_request_set_buffer(nw_served_request_t *request, const nw_mpi_buffer_t *buffer)
{
    request->layout = nw_mpi_layout(*buffer, &request->walker);
    if (request->layout.kind != NW_LAYOUT_CONTIGUOUS)
        nw_mpi_hold_type(request->held_type = buffer->type, true);
}

int nw_request_check_elements(const nw_served_request_t *request)
{
    const nw_type_record_t *const record = request->held_type->owner;
    const MPI_Datatype handle = record->handle;
    const size_t size = request->outcome.size;
    return size != request->layout.size && size % record->type->size != 0 &&
                   handle != MPI_DATATYPE_NULL && nw_is_host_strict() &&
                   nw_ends_within_element(handle, size)
               ? MPI_ERR_TYPE
               : MPI_SUCCESS;
}

inline int nw_request_launch(nw_served_request_t *request, nw_result_t result, MPI_Request *handle)
{
    if (NW_LIKELY(result == NW_OK)) {
        *handle = nw_handle_of(request->number);
        return MPI_SUCCESS;
    }
    const int error = nw_conclude(request->comm, result);
    nw_request_abandon(request);
    return error;
}

/* The stand-in is never started. It is not from MPI_PROC_NULL: Intel MPI and MPICH 4.0 would not
 * start a persistent collective that later gets the same memory. */
int nw_request_launch_with_stand_in(nw_served_request_t *request, nw_result_t result,
                                    MPI_Request *handle)
{
    if (result == NW_OK &&
        nw_pmpi.Recv_init(NULL, 0, MPI_BYTE, 0, 0, nw_host.self, handle) == MPI_SUCCESS &&
        nw_handle_add(&nw_stand_ins, *handle, request))
        return MPI_SUCCESS;
    return nw_request_launch(request, result == NW_OK ? NW_ERR_NO_MEMORY : result, handle);
}

int nw_request_persist(nw_served_request_t *request, nw_result_t result, MPI_Request *handle)
{
    request->is_active = false;
    request->is_persistent = true;
    return nw_request_launch_with_stand_in(request, result, handle);
}

static int start(MPI_Request *handle)
{
    nw_served_request_t *const request = nw_served_request(*handle);
    if (!request) {
        nw_note_host_traffic();
        return nw_pmpi.Start(handle);
    }
    /* Hosts let a program start a complete request again without having waited for it. */
    if (!request->is_persistent || !nw_request_poll(request))
        return nw_raise(request->is_persistent ? request->comm->handle : MPI_COMM_NULL,
                        MPI_ERR_REQUEST);
    nw_array_forget();
    request->outcome = nw_empty_outcome;
    const nw_result_t result = request->ops->start(request);
    request->is_active = result == NW_OK;
    return result == NW_OK ? MPI_SUCCESS : nw_raise(request->comm->handle, nw_mpi_error_of(result));
}

int nw_serve_start(int count, MPI_Request *handles)
{
    if (count <= 0 || !handles)
        return NW_PASS;
    int error = MPI_SUCCESS;
    for (int i = 0; i < count && error == MPI_SUCCESS; i++)
        error = start(&handles[i]);
    return error;
}

int nw_serve_cancel(const MPI_Request *handle)
{
    const nw_served_request_t *const request = handle ? nw_served_request(*handle) : NULL;
    if (!request)
        return NW_PASS;
    if (request->ops && request->ops->refuses_cancel)
        return nw_raise(request->comm->handle, MPI_ERR_REQUEST);
    if (!request->ops || !request->ops->poll)
        nw_cancel(request->inner);
    return MPI_SUCCESS;
}

int nw_serve_request_free(MPI_Request *handle)
{
    nw_served_request_t *const request = handle ? nw_served_request(*handle) : NULL;
    if (!request)
        return NW_PASS;
    nw_array_forget();
    nw_request_drop_stand_in(handle);
    nw_request_abandon(request);
    *handle = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}
