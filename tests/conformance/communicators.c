/* Joining, leaving and communicators. */
#include "tests/conformance/fixture.h"

TEST_CASE(joining_nests, ALONE)
{
    nw_comm_t *world = nw_world();
    OK(nw_init());
    OK(nw_finalize());
    nw_comm_free(world);
    nw_comm_free(NULL);
    CHECK(nw_world() == world);
    CHECK_EQ(nw_rank(world), member(me));
    send_now(world, nw_rank(world), TAG, 8);
    receive_now(world, nw_rank(world), TAG, 8);
}

TEST_CASE(contexts_keep_messages_apart, PAIRS)
{
    const int members[] = {member(0), member(1)};
    nw_comm_t *comms[] = {comm, duplicate_comm(0), NULL};
    OK(nw_comm_create(NW_CONTEXT_MAX, members, 2, me, &comms[2]));
    transfer_t sends[3];
    for (size_t i = 0; i < 3; i++)
        sends[i] = post_send(comms[i], peer, TAG, LARGE * i, 0);
    for (size_t i = 3; i-- > 0;) {
        transfer_t receive = post_receive(comms[i], NW_ANY_SOURCE, NW_ANY_TAG, LARGE * 2);
        finish_receive(&receive, peer, TAG, LARGE * i);
        CHECK(!is_waiting(comms[i], NW_ANY_SOURCE, NW_ANY_TAG));
    }
    for (size_t i = 0; i < 3; i++)
        finish_send(&sends[i]);
    nw_comm_free(comms[1]);
    nw_comm_free(comms[2]);
}

TEST_CASE(ranks_are_those_of_the_communicator, EVERYONE)
{
    const int size = nw_size(comm);
    int *members = new_zeroed((size_t)size, sizeof *members);
    for (int rank = 0; rank < size; rank++)
        members[rank] = member(size - 1 - rank);
    nw_comm_t *reversed = NULL;
    OK(nw_comm_create(spare_context(0), members, size, size - 1 - me, &reversed));
    explicit_bzero(members, (size_t)size * sizeof *members);
    free(members);
    CHECK_EQ(nw_rank(reversed), size - 1 - me);
    CHECK_EQ(nw_size(reversed), size);

    const int previous = (nw_rank(reversed) + size - 1) % size;
    transfer_t receive = post_receive(reversed, NW_ANY_SOURCE, NW_ANY_TAG, LARGE);
    send_now(reversed, (nw_rank(reversed) + 1) % size, me, LARGE);
    finish_receive(&receive, previous, (me + 1) % size, LARGE);
    OK(nw_barrier(reversed));
    nw_comm_free(reversed);
}

/* Rank 0 is a group of its own, so the others' ranks may be past the size that they see. */
TEST_CASE(two_groups_can_be_joined, EVERYONE)
{
    const int others = me == 0 ? nw_size(comm) - 1 : 1;
    int *members = new_zeroed((size_t)others, sizeof *members);
    for (int rank = 0; rank < others; rank++)
        members[rank] = member(me == 0 ? rank + 1 : 0);
    nw_comm_t *bridge = NULL;
    OK(nw_comm_create(spare_context(0), members, others, me == 0 ? 0 : me - 1, &bridge));
    for (int rank = 0; rank < others; rank++) {
        transfer_t send = post_send(bridge, rank, me, LARGE, 0);
        receive_now(bridge, rank, members[rank], LARGE);
        finish_send(&send);
    }
    nw_comm_free(bridge);
    free(members);
}

TEST_CASE(messages_may_come_before_their_communicator, PAIRS)
{
    nw_comm_t *late = is_sender ? duplicate_comm(0) : NULL;
    transfer_t sends[KIND_COUNT];
    for (size_t kind = 0; late && kind < KIND_COUNT; kind++)
        sends[kind] = post_send(late, peer, TAG, kinds[kind], 0);
    meet();
    if (late) {
        for (size_t kind = 0; kind < KIND_COUNT; kind++)
            finish_send(&sends[kind]);
    } else {
        late = duplicate_comm(0);
        for (size_t kind = 0; kind < KIND_COUNT; kind++)
            receive_now(late, peer, TAG, kinds[kind]);
    }
    nw_comm_free(late);
}

TEST_CASE(requests_outlive_their_communicator, PAIRS)
{
    nw_comm_t *brief = duplicate_comm(0);
    transfer_t transfer = {0};
    if (is_receiver) {
        transfer = post_receive(brief, NW_ANY_SOURCE, TAG, LARGE);
        nw_comm_free(brief);
        meet();
        finish_receive(&transfer, peer, TAG, LARGE);
    } else {
        meet();
        transfer = post_send(brief, peer, TAG, LARGE, 0);
        nw_comm_free(brief);
        finish_send(&transfer);
    }
}

TEST_CASE(a_context_starts_clean_when_used_again, PAIRS)
{
    for (int round = 0; round < (int)scaled(20, 2); round++) {
        nw_comm_t *again = duplicate_comm(0);
        CHECK(!is_waiting(again, NW_ANY_SOURCE, NW_ANY_TAG));
        meet();
        transfer_t dropped = post_send(again, peer, TAG, kinds[round % KIND_COUNT], NW_SEND_SYNC);
        send_now(again, peer, round + OTHER_TAG, 8);
        receive_now(again, peer, round + OTHER_TAG, 8);
        nw_comm_free(again);
        FAILS(nw_wait(&dropped.request, NULL), NW_ERR_PEER_GONE, "without receiving");
        finish_send(&dropped);
        meet();
    }
}

/* The second communicator exists, and has a receive posted, before the first one's message is sent.
 */
TEST_CASE(a_late_message_does_not_reach_the_next_communicator, PAIRS)
{
    for (int round = 0; round < (int)scaled(300, 3); round++) {
        nw_comm_t *first = duplicate_comm(0);
        meet();
        if (is_sender) {
            receive_now(comm, peer, OTHER_TAG, 0);
            send_now(first, peer, TAG, 9);
        }
        nw_comm_free(first);
        nw_comm_t *second = duplicate_comm(0);
        if (is_sender) {
            send_now(second, peer, TAG, 8);
        } else {
            transfer_t receive = post_receive(second, round % 2 ? peer : NW_ANY_SOURCE, TAG, 16);
            send_now(comm, peer, OTHER_TAG, 0);
            finish_receive(&receive, peer, TAG, 8);
        }
        nw_comm_free(second);
        meet();
    }
}

TEST_CASE(a_thousand_communicators, PAIRS)
{
    const unsigned count = (unsigned)scaled(1000, 10);
    nw_comm_t **comms = new_zeroed(count, sizeof(nw_comm_t *));
    transfer_t *receives = new_zeroed(count, sizeof *receives);
    for (unsigned i = 0; i < count; i++) {
        comms[i] = duplicate_comm(i);
        receives[i] = post_receive(comms[i], NW_ANY_SOURCE, NW_ANY_TAG, i);
    }
    for (unsigned i = count; i-- > 0;)
        send_now(comms[i], peer, TAG, i);
    for (unsigned i = 0; i < count; i++) {
        finish_receive(&receives[i], peer, TAG, i);
        nw_comm_free(comms[i]);
    }
    free(receives);
    free(comms);
}

/* Leaves with sends unfinished, a receive posted and a message that it never takes. */
static void leave_in_a_hurry(int count)
{
    OK(nw_probe(comm, peer, OTHER_TAG, NULL));
    transfer_t *sends = new_zeroed((size_t)count, sizeof *sends);
    for (int tag = 0; tag < count; tag++) {
        sends[tag] = post_send(comm, peer, tag, kinds[tag % KIND_COUNT], 0);
        nw_request_free(sends[tag].request);
        sends[tag].request = NULL;
    }
    transfer_t receive = post_receive(comm, peer, TAG, 8);
    OK(nw_finalize());
    for (int tag = 0; tag < count; tag++)
        CHECK(shaped_close(sends[tag].buffer, kinds[tag % KIND_COUNT], sends[tag].seed));
    CHECK(shaped_close(receive.buffer, 0, 0));
    free(sends);
}

static void expect_peer_has_left(void)
{
    nw_status_t status;
    bool found = true;
    FAILS(nw_recv(comm, peer, NW_ANY_TAG, NULL, 0, &status), NW_ERR_PEER_GONE, "finalized");
    CHECK_EQ(status.source, peer);
    FAILS(nw_probe(comm, peer, TAG, NULL), NW_ERR_PEER_GONE, "finalized");
    FAILS(nw_iprobe(comm, peer, TAG, &found, NULL), NW_ERR_PEER_GONE, "finalized");
    CHECK(!found && !is_waiting(comm, NW_ANY_SOURCE, TAG));
    FAILS(nw_send(comm, peer, TAG, "", 1), NW_ERR_PEER_GONE, "finalized");
    FAILS(nw_barrier(comm), NW_ERR_PEER_GONE, "finalized");
}

TEST_CASE(what_was_sent_before_leaving_arrives, PARTING_PAIRS)
{
    const int count = (int)scaled(600, 12);
    if (is_sender) {
        leave_in_a_hurry(count);
        return;
    }
    transfer_t refused = post_send(comm, peer, OTHER_TAG, LARGE, NW_SEND_SYNC);
    stay_away();
    for (int tag = 0; tag < count; tag++)
        receive_now(comm, peer, tag, kinds[tag % KIND_COUNT]);
    FAILS(nw_wait(&refused.request, NULL), NW_ERR_PEER_GONE, "finalized");
    finish_send(&refused);
    expect_peer_has_left();
}
