#include "preload/adopt.h"

#include "preload/context.h"
#include "preload/progress.h"
#include "preload/request.h"

#include <stdlib.h>
#include <string.h>

static MPI_Group node_group;
static int *ascending; /* 0, 1, 2, and so on for each rank of the node */
static _Thread_local int depth_in_host;

static bool find_members(nw_served_comm_t *draft, MPI_Comm handle)
{
    MPI_Group group;
    nw_pmpi.Comm_group(handle, &group);
    bool is_within_node = nw_pmpi.Group_translate_ranks(group, draft->size, ascending, node_group,
                                                        draft->members) == MPI_SUCCESS;
    nw_pmpi.Group_free(&group);
    for (int i = 0; i < draft->size; i++)
        is_within_node &= draft->members[i] != MPI_UNDEFINED;
    return is_within_node;
}

/* `*draft` is NULL for one that is left to the host. */
static nw_result_t make_draft(MPI_Comm handle, nw_served_comm_t **draft)
{
    int is_inter = false;
    int rank = 0;
    int size = 0;
    nw_pmpi.Comm_test_inter(handle, &is_inter);
    nw_pmpi.Comm_rank(handle, &rank);
    nw_pmpi.Comm_size(handle, &size);
    *draft = NULL;
    if (is_inter || size > nw_size(nw_control))
        return NW_OK;
    nw_served_comm_t *const made = nw_comm_draft(rank, size);
    if (made && find_members(made, handle))
        *draft = made;
    else
        free(made);
    return made ? NW_OK : NW_ERR_NO_MEMORY;
}

static nw_result_t adopt_predefined(MPI_Comm handle, uint32_t context)
{
    nw_served_comm_t *draft = NULL;
    const nw_result_t result = make_draft(handle, &draft);
    return draft ? nw_comm_serve(draft, handle, context) : result;
}

nw_result_t nw_adoption_open(MPI_Comm node)
{
    const int size = nw_size(nw_world());
    nw_pmpi.Comm_group(node, &node_group);
    nw_comms_open();
    ascending = malloc((size_t)size * sizeof *ascending);
    for (int i = 0; ascending && i < size; i++)
        ascending[i] = i;
    nw_result_t result = ascending ? nw_contexts_open(ascending) : NW_ERR_NO_MEMORY;
    if (result == NW_OK)
        result = adopt_predefined(MPI_COMM_SELF, NW_CONTEXT_OF_SELF);
    return result == NW_OK ? adopt_predefined(MPI_COMM_WORLD, NW_CONTEXT_OF_WORLD) : result;
}

void nw_adoption_close(void)
{
    nw_comms_close();
    nw_contexts_close();
    nw_pmpi.Group_free(&node_group);
    free(ascending);
}

/* A host without a hook would not drive nearwire while it waits for a late rank, who may be waiting
 * for one of this rank's requests. So the ranks meet here first. */
void nw_enter_host(MPI_Comm comm)
{
    const nw_served_comm_t *const served = nw_served_comm(comm);
    if (depth_in_host++ == 0 && served && !nw_progress_state.has_hook)
        nw_barrier(served->inner);
    else
        nw_before_host_blocks();
    nw_begin_host_call();
}

/* MPICH 4 makes a communicator's group on demand, but MPI_Comm_create_group crashes without it. */
void nw_enter_host_with_group(MPI_Comm comm)
{
    MPI_Group group;
    if (NW_BY_ABI(true, false, false) && nw_served_comm(comm) &&
        nw_pmpi.Comm_group(comm, &group) == MPI_SUCCESS)
        nw_pmpi.Group_free(&group);
    nw_enter_host(MPI_COMM_NULL);
}

int nw_leave_host(int error)
{
    depth_in_host--;
    return nw_end_host_call(error);
}

/* Calls on one parent come in one order, so its context tells the messages apart. */
static nw_result_t pass_context(const nw_served_comm_t *among, uint32_t parent, uint32_t *context,
                                nw_request_t **receive)
{
    if (among->rank > 0)
        return nw_irecv(nw_control, among->members[0], (int)parent, context, sizeof *context,
                        receive);
    *context = nw_context_lease(among->size);
    for (int i = 1; i < among->size; i++)
        nw_context_tell(among->members[i], parent, *context);
    return NW_OK;
}

/* Gives 0 after a failure. */
static uint32_t agree_on_lease(const nw_served_comm_t *among, const nw_served_comm_t *parent)
{
    uint32_t context = 0;
    nw_request_t *receive = NULL;
    pass_context(among, parent->context, &context, &receive);
    nw_wait(&receive, NULL);
    return context;
}

static uint32_t agree_through_host(const nw_served_comm_t *draft, MPI_Comm made)
{
    MPI_Request request;
    uint32_t context = draft->rank == 0 ? nw_context_lease(draft->size) : 0;
    nw_await_host(nw_pmpi.Ibcast(&context, 1, MPI_UINT32_T, 0, made, &request), &request,
                  MPI_STATUS_IGNORE);
    return context;
}

/* All of the parent's members call this, even those that have been left out. 0 is a failure. */
static uint32_t take_context(nw_served_comm_t *parent)
{
    if (!parent->next_batch || parent->next_batch->used == NW_CONTEXTS_IN_A_BATCH) {
        nw_context_batch_release(parent->next_batch);
        parent->next_batch = nw_context_batch_new(agree_on_lease(parent, parent));
    }
    nw_context_batch_t *const batch = parent->next_batch;
    return batch ? batch->first + batch->used++ : 0;
}

/* Its members are the parent's first. */
static nw_served_comm_t *draft_in_order(const nw_served_comm_t *parent, int size)
{
    nw_served_comm_t *const draft = nw_comm_draft(parent->rank, size);
    if (draft)
        memcpy(draft->members, parent->members, (size_t)size * sizeof *draft->members);
    return draft;
}

/* It lies within the node, as its parent does, so NULL stands for NW_ERR_NO_MEMORY. */
static nw_served_comm_t *draft_child(const nw_served_comm_t *parent, MPI_Comm made,
                                     bool is_in_order)
{
    if (!is_in_order) {
        nw_served_comm_t *draft = NULL;
        make_draft(made, &draft);
        return draft;
    }
    int size = 0;
    nw_pmpi.Comm_size(made, &size);
    return draft_in_order(parent, size);
}

static nw_result_t adopt_from_batch(nw_served_comm_t *parent, MPI_Comm made, bool is_in_order)
{
    const uint32_t context = take_context(parent);
    if (made == MPI_COMM_NULL)
        return NW_OK;
    nw_served_comm_t *const draft = context ? draft_child(parent, made, is_in_order) : NULL;
    if (!draft)
        return NW_ERR_NO_MEMORY;
    draft->is_set_fatal = parent->is_set_fatal;
    draft->batch = parent->next_batch;
    nw_add(&draft->batch->holders, 1);
    return nw_comm_serve(draft, made, context);
}

/* Only its own members take part. `parent` is NULL if that is the host's. */
static nw_result_t adopt_with_own_lease(const nw_served_comm_t *parent, MPI_Comm made)
{
    nw_served_comm_t *draft = NULL;
    const nw_result_t result = made == MPI_COMM_NULL ? NW_OK : make_draft(made, &draft);
    if (!draft)
        return result;
    draft->is_set_fatal = parent && parent->is_set_fatal;
    return nw_comm_serve(draft, made,
                         parent ? agree_on_lease(draft, parent) : agree_through_host(draft, made));
}

/* Hosts let threads use a parent of one rank at once, which a batch would not bear. */
int nw_adopt_comm(int error, MPI_Comm parent, const MPI_Comm *made, nw_members_t members)
{
    if (error != MPI_SUCCESS || !nw_served_comms.is_open || depth_in_host > 0)
        return error;
    nw_served_comm_t *const served = nw_served_comm(parent);
    const nw_result_t result = served && served->size > 1 && members != NW_MEMBERS_OF_GROUP
                                   ? adopt_from_batch(served, *made, members == NW_MEMBERS_IN_ORDER)
                                   : adopt_with_own_lease(served, *made);
    return result == NW_OK ? MPI_SUCCESS : nw_raise(parent, nw_mpi_error_of(result));
}

/* A duplication under way. The request's own operation is the receive of the context. */
typedef struct duplication {
    MPI_Request host_request;
    MPI_Comm made;
    uint32_t context;
    nw_served_comm_t *draft; /* NULL once it is served */
} duplication_t;

static bool poll_duplication(nw_served_request_t *request)
{
    duplication_t *const duplication = request->state;
    if (!duplication->draft)
        return true;
    int is_done = false;
    if (nw_pmpi.Test(&duplication->host_request, &is_done, MPI_STATUS_IGNORE) != MPI_SUCCESS)
        duplication->context = 0;
    else if (!is_done)
        return false;
    request->outcome = nw_empty_outcome;
    request->outcome.result =
        nw_comm_serve(duplication->draft, duplication->made, duplication->context);
    duplication->draft = NULL;
    nw_progress_state.host_objects--;
    return true;
}

static void end_duplication(nw_served_request_t *request)
{
    free(((duplication_t *)request->state)->draft);
    free(request->state);
}

int nw_adopt_comm_later(int error, nw_served_comm_t *parent, const MPI_Comm *made,
                        MPI_Request *request)
{
    static const nw_request_ops_t ops = {.poll = poll_duplication, .end = end_duplication};
    if (error != MPI_SUCCESS)
        return error;
    nw_served_request_t *const own = nw_request_new_with(parent, &ops, sizeof(duplication_t));
    if (!own)
        return nw_conclude(parent, NW_ERR_NO_MEMORY);
    duplication_t *const duplication = own->state;
    nw_served_comm_t *const draft = draft_in_order(parent, parent->size);
    *duplication = (duplication_t){.host_request = *request, .made = *made, .draft = draft};
    if (!draft)
        return nw_request_launch(own, NW_ERR_NO_MEMORY, request);
    draft->is_set_fatal = parent->is_set_fatal;
    nw_progress_state.host_objects++;
    return nw_request_launch(
        own, pass_context(parent, parent->context, &duplication->context, &own->inner), request);
}
