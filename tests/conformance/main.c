/* The conformance suite of the C API, as one program for any launcher and any number of ranks.
 * tests/support/cases.h describes its arguments. */
#include "tests/conformance/fixture.h"

enum {
    CONTEXTS_PER_CASE = 1001
};

nw_comm_t *comm;
int me;
int peer;
bool is_sender;
bool is_receiver;

static rank_range_t participants;
static uint32_t last_context;

int member(int rank)
{
    return participants.first + rank * participants.step;
}

uint32_t spare_context(unsigned index)
{
    return last_context - index;
}

nw_comm_t *duplicate_comm(unsigned index)
{
    int *members = new_zeroed((size_t)participants.size, sizeof *members);
    for (int rank = 0; rank < participants.size; rank++)
        members[rank] = member(rank);
    nw_comm_t *made = NULL;
    OK(nw_comm_create(spare_context(index), members, participants.size, me, &made));
    free(members);
    return made;
}

static void run_in_fixture(const test_case_t *test, rank_range_t group)
{
    last_context += CONTEXTS_PER_CASE;
    OK(nw_barrier(nw_world()));
    if (group.size == 0)
        return;
    participants = group;
    me = (nw_rank(nw_world()) - group.first) / group.step;
    peer = group.size - 1 - me;
    is_sender = me == 0;
    is_receiver = peer == 0;
    comm = duplicate_comm(CONTEXTS_PER_CASE - 1);
    test->run();
    if (test->grouping == PARTING_PAIRS)
        return;
    meet();
    CHECK(!is_waiting(comm, NW_ANY_SOURCE, NW_ANY_TAG));
    meet();
    nw_comm_free(comm);
}

static void check_outside_job(void)
{
    const int only = 0;
    nw_comm_t *made = NULL;
    nw_request_t *request = NULL;
    CHECK(!nw_world());
    CHECK_EQ(nw_rank(nw_world()), -1);
    CHECK_EQ(nw_size(nw_world()), -1);
    CHECK(!nw_progress());
    FAILS(nw_send(nw_world(), 0, TAG, "", 1), NW_ERR_STATE, "nw_init");
    FAILS(nw_irecv(nw_world(), 0, TAG, NULL, 0, &request), NW_ERR_STATE, "nw_init");
    FAILS(nw_probe(nw_world(), NW_ANY_SOURCE, TAG, NULL), NW_ERR_STATE, "nw_init");
    FAILS(nw_barrier(nw_world()), NW_ERR_STATE, "nw_init");
    FAILS(nw_comm_create(1, &only, 1, 0, &made), NW_ERR_STATE, "nw_init");
    FAILS(nw_finalize(), NW_ERR_STATE, "nw_init");
}

int main(int argc, char **argv)
{
    last_error_of_library = nw_last_error;
    read_case_arguments(argc, argv);
    check_outside_job();
    OK(nw_init());
    run_cases(nw_rank(nw_world()), nw_size(nw_world()), run_in_fixture);
    if (nw_world())
        OK(nw_finalize());
    check_outside_job();
    FAILS(nw_init(), NW_ERR_STATE, "finalized");
    return EXIT_SUCCESS;
}
