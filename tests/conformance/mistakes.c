/* A bad argument gets an error that names it, and nothing is done. */
#include "tests/conformance/fixture.h"

#include <limits.h>

#define REFUSED(call, cause) FAILS(call, NW_ERR_ARGUMENT, cause)

static char byte;

static void expect_all_refuse(nw_comm_t *on, int rank, const char *cause)
{
    const nw_layout_t layout = nw_layout_contiguous(&byte, 1);
    nw_request_t *request = NULL;
    nw_message_t *message = NULL;
    bool found = false;
    REFUSED(nw_send(on, rank, TAG, &byte, 1), cause);
    REFUSED(nw_ssend(on, rank, TAG, &byte, 1), cause);
    REFUSED(nw_isend(on, rank, TAG, &byte, 1, &request), cause);
    REFUSED(nw_isend_layout(on, rank, TAG, &layout, 0, &request), cause);
    REFUSED(nw_recv(on, rank, TAG, &byte, 1, NULL), cause);
    REFUSED(nw_irecv(on, rank, TAG, &byte, 1, &request), cause);
    REFUSED(nw_irecv_layout(on, rank, TAG, &layout, &request), cause);
    REFUSED(nw_probe(on, rank, TAG, NULL), cause);
    REFUSED(nw_iprobe(on, rank, TAG, &found, NULL), cause);
    REFUSED(nw_mprobe(on, rank, TAG, &message, NULL), cause);
    REFUSED(nw_improbe(on, rank, TAG, &message, NULL), cause);
    CHECK(!request && !message && !found);
}

TEST_CASE(bad_ranks_and_tags, PAIRS)
{
    expect_all_refuse(comm, 2, "rank 2 is out of range: the communicator has 0 to 1");
    expect_all_refuse(comm, -2, "rank -2 is out of range");
    expect_all_refuse(comm, INT_MAX, "out of range");
    expect_all_refuse(comm, INT_MIN, "out of range");
    expect_all_refuse(NULL, 0, "the communicator is NULL");
    REFUSED(nw_barrier(NULL), "the communicator is NULL");

    nw_request_t *request = NULL;
    REFUSED(nw_send(comm, NW_ANY_SOURCE, TAG, &byte, 1), "rank -1 is out of range");
    REFUSED(nw_send(comm, peer, NW_ANY_TAG, &byte, 1), "NW_ANY_TAG");
    REFUSED(nw_ssend(comm, peer, NW_ANY_TAG, &byte, 1), "NW_ANY_TAG");
    REFUSED(nw_isend(comm, peer, NW_ANY_TAG, &byte, 1, &request), "NW_ANY_TAG");
}

static void pack_nothing(void *context, size_t offset, void *packed, size_t size)
{
    fail_case(__FILE__, __LINE__, "packed %p+%zu into %p+%zu", context, offset, packed, size);
}

/* The message that is waiting must survive each attempt. */
TEST_CASE(bad_buffers_and_layouts, PAIRS)
{
    const struct iovec endless[] = {{&byte, SIZE_MAX}, {&byte, 2}, {&byte, 1}};
    const struct iovec holed[] = {{&byte, 1}, {NULL, 1}};
    const struct {
        nw_layout_t layout;
        const char *cause;
    } cases[] = {
        {nw_layout_contiguous(NULL, 1), "NULL"},
        {nw_layout_strided(NULL, 2, 1, 2), "NULL"},
        {nw_layout_vectored(NULL, 2), "NULL"},
        {nw_layout_vectored(holed, NW_COUNT_OF(holed)), "NULL"},
        {nw_layout_contiguous(&byte, SIZE_MAX), "larger than the address space"},
        {nw_layout_strided(&byte, SIZE_MAX / 4 + 2, 4, 8), "larger than the address space"},
        {nw_layout_vectored(endless, NW_COUNT_OF(endless)), "larger than the address space"},
        {nw_layout_custom(NULL, 1, NULL, NULL), "pack function"},
        {{.kind = (nw_layout_kind_t)99, .base = &byte}, "nw_layout_"},
        {{.kind = NW_LAYOUT_STRIDED, .base = &byte, .size = 1}, "nw_layout_"},
    };
    nw_request_t *request = NULL;
    nw_message_t *message = NULL;
    send_now(comm, peer, TAG, 1);
    OK(nw_mprobe(comm, peer, TAG, &message, NULL));
    for (size_t i = 0; i < NW_COUNT_OF(cases); i++) {
        note_case("layout %zu", i);
        REFUSED(nw_isend_layout(comm, peer, TAG, &cases[i].layout, 0, &request), cases[i].cause);
        REFUSED(nw_irecv_layout(comm, peer, TAG, &cases[i].layout, &request), cases[i].cause);
        REFUSED(nw_imrecv_layout(message, &cases[i].layout, &request), cases[i].cause);
    }
    const nw_layout_t only_packs = nw_layout_custom(NULL, 1, pack_nothing, NULL);
    REFUSED(nw_irecv_layout(comm, peer, TAG, &only_packs, &request), "no unpack function");
    REFUSED(nw_isend_layout(comm, peer, TAG, &only_packs, 6, &request), "unknown flags 0x6");
    REFUSED(nw_isend_layout(comm, peer, TAG, NULL, 0, &request), "layout");
    REFUSED(nw_irecv_layout(comm, peer, TAG, NULL, &request), "layout");
    REFUSED(nw_send(comm, peer, TAG, NULL, 1), "NULL");
    REFUSED(nw_recv(comm, peer, TAG, NULL, 1, NULL), "NULL");
    REFUSED(nw_mrecv(message, NULL, 1, NULL), "NULL");
    OK(nw_mrecv(message, &byte, 1, NULL));
    CHECK(!request && has_pattern(&byte, 1, seed_of(TAG, 1)));
}

TEST_CASE(missing_addresses, ALONE)
{
    const nw_layout_t layout = nw_layout_contiguous(&byte, 1);
    nw_request_t *request = NULL;
    bool done = false;
    REFUSED(nw_isend(comm, me, TAG, &byte, 1, NULL), "request");
    REFUSED(nw_isend_layout(comm, me, TAG, &layout, 0, NULL), "request");
    REFUSED(nw_irecv(comm, me, TAG, &byte, 1, NULL), "request");
    REFUSED(nw_irecv_layout(comm, me, TAG, &layout, NULL), "request");
    REFUSED(nw_iprobe(comm, me, TAG, NULL, NULL), "flag");
    REFUSED(nw_mprobe(comm, me, TAG, NULL, NULL), "message");
    REFUSED(nw_improbe(comm, me, TAG, NULL, NULL), "message");
    REFUSED(nw_mrecv(NULL, &byte, 1, NULL), "message");
    REFUSED(nw_imrecv_layout(NULL, &layout, &request), "message");
    REFUSED(nw_wait(NULL, NULL), "request");
    REFUSED(nw_test(NULL, &done, NULL), "request");
    REFUSED(nw_test(&request, NULL, NULL), "flag");
    REFUSED(nw_waitall(1, NULL, NULL), "requests");
}

TEST_CASE(bad_communicators, ALONE)
{
    const int members[] = {member(me), nw_size(nw_world()), -1};
    const uint32_t context = spare_context(0);
    nw_comm_t *made = NULL;
    REFUSED(nw_comm_create(0, members, 1, 0, &made), "context 0 is out of range");
    REFUSED(nw_comm_create(NW_CONTEXT_MAX + 1, members, 1, 0, &made), "out of range");
    REFUSED(nw_comm_create(context, members, 2, 0, &made), "out of range");
    REFUSED(nw_comm_create(context, &members[2], 1, 0, &made), "rank -1 is out of range");
    REFUSED(nw_comm_create(context, NULL, 1, 0, &made), "members");
    REFUSED(nw_comm_create(context, members, 0, 0, &made), "members");
    REFUSED(nw_comm_create(context, members, 1, -1, &made), "rank");
    REFUSED(nw_comm_create(context, members, 1, 0, NULL), "handle");
    CHECK(!made);
}

TEST_CASE(every_result_has_its_own_name, ALONE)
{
    for (nw_result_t result = NW_OK; result <= NW_ERR_PEER_GONE; result++)
        for (nw_result_t other = result + 1; other <= NW_ERR_PEER_GONE + 1; other++)
            CHECK(strcmp(nw_result_name(result), nw_result_name(other)) != 0);
    CHECK(nw_result_name((nw_result_t)-1));
}
