/* Groups that come and go, collectives beside other traffic, and mistakes. */
#include "tests/collectives/checks.h"

#include <unistd.h>

/* The ranks that the seed picks, starting at one that it picks too. NULL for the others. */
static nw_comm_t *make_subgroup(uint32_t context, uint64_t seed)
{
    const int ranks = nw_size(comm);
    const int first = (int)random_below(&seed, (size_t)ranks);
    int *members = new_zeroed((size_t)ranks, sizeof *members);
    int size = 0;
    int own = -1;
    for (int i = 0; i < ranks; i++) {
        const int rank = (first + i) % ranks;
        if (random_below(&seed, 4) == 0)
            continue;
        own = rank == me ? size : own;
        members[size++] = member(rank);
    }
    nw_comm_t *made = NULL;
    if (own >= 0)
        OK(nw_comm_create(context, members, size, own, &made));
    free(members);
    return made;
}

/* Members free a group at different times, the root of a broadcast before the others have read. */
TEST_CASE(thousands_of_groups_come_and_go, EVERYONE)
{
    enum {
        CONTEXTS = 100
    };
    const size_t rounds = scaled(12000 / (size_t)(nw_size(comm) * nw_size(comm)), CONTEXTS);
    for (unsigned round = 0; round < rounds; round++) {
        if (round % CONTEXTS == 0)
            meet();
        nw_comm_t *group = make_subgroup(spare_context(round % CONTEXTS), round);
        if (!group)
            continue;
        check_sum((trial_t){group, 8, TO_ALL, false, round});
        check_bcast((trial_t){group, 100, (int)round % nw_size(group), false, round});
        nw_comm_free(group);
    }
}

TEST_CASE(a_group_works_when_only_some_members_have_a_slot, EVERYONE)
{
    const int ends[] = {member(0), member(nw_size(comm) - 1)};
    nw_comm_t *hoard[HOARD_SIZE] = {0};
    for (unsigned i = 0; (is_sender || is_receiver) && i < HOARD_SIZE; i++) {
        OK(nw_comm_create(spare_context(1 + i), ends, 2, is_receiver, &hoard[i]));
        ask_for_slots(hoard[i]);
    }
    nw_comm_t *group = duplicate_comm(0);
    check_each(group, 100, 1);
    free_hoard(hoard);
    check_each(group, 100, 2);
    nw_comm_free(group);
}

/* The sender enters the barrier only once the receiver, which is in it, has taken the message. */
TEST_CASE(messages_keep_moving_inside_a_collective, EVERYONE)
{
    meet();
    transfer_t receive = {0};
    if (is_receiver)
        receive = post_receive(comm, 0, TAG, LARGE);
    if (is_sender) {
        stay_away();
        transfer_t send = post_send(comm, peer, TAG, LARGE, NW_SEND_SYNC);
        finish_send(&send);
    }
    meet();
    if (is_receiver)
        finish_receive(&receive, 0, TAG, LARGE);
}

/* The receiver is always the last to come, so that it never has to wait. */
TEST_CASE(messages_keep_moving_in_a_run_of_collectives, PAIRS)
{
    meet();
    transfer_t transfer =
        is_sender ? post_send(comm, peer, TAG, 8, NW_SEND_SYNC) : post_receive(comm, peer, TAG, 8);
    for (uint8_t goes_on = true; goes_on;) {
        goes_on = is_sender && is_pending(&transfer.request);
        if (is_receiver)
            usleep(100);
        OK(nw_allreduce(comm, &goes_on, &goes_on, 1, NW_UINT8, NW_MAX));
    }
    if (is_sender)
        finish_send(&transfer);
    else
        finish_receive(&transfer, peer, TAG, 8);
}

/* In each round the others are asleep by the time that one rank comes. */
TEST_CASE(a_late_rank_wakes_the_others, EVERYONE)
{
    const int last = nw_size(comm) - 1;
    void (*const checks[])(trial_t) = {check_bcast, check_sum, check_allgather, check_alltoall};
    for (size_t i = 0; i < 2 * NW_COUNT_OF(checks); i++) {
        const int late = i % 2 ? last : 0;
        meet();
        if (me == late)
            stay_away();
        checks[i / 2]((trial_t){comm, 8, checks[i / 2] == check_sum ? last - late : late, 0, i});
    }
}

enum {
    THREADS = 3
};

static void work_on_own_group(int thread)
{
    nw_comm_t *group = duplicate_comm((unsigned)thread);
    for (uint64_t round = 0; round < scaled(12, 3); round++)
        check_each(group, kinds[(round + (uint64_t)thread) % (KIND_COUNT - 1)], round);
    nw_comm_free(group);
}

TEST_CASE(threads_are_in_different_collectives_at_once, EVERYONE)
{
    run_threads(THREADS, work_on_own_group);
}

TEST_CASE(a_bad_argument_is_refused_and_does_no_harm, EVERYONE)
{
    double value = 0;
    FAILS(nw_bcast(NULL, 0, &value, 1), NW_ERR_ARGUMENT, "communicator is NULL");
    FAILS(nw_bcast(comm, nw_size(comm), &value, 1), NW_ERR_ARGUMENT, "out of range");
    FAILS(nw_reduce(comm, -1, &value, &value, 1, NW_DOUBLE, NW_SUM), NW_ERR_ARGUMENT, "range");
    FAILS(nw_allgather(comm, &value, NULL, 1), NW_ERR_ARGUMENT, "NULL");
    FAILS(nw_alltoall(comm, &value, &value, SIZE_MAX / 2), NW_ERR_ARGUMENT, "too large");
    FAILS(nw_allreduce(comm, &value, &value, 1, NW_DOUBLE, NW_BITWISE_OR), NW_ERR_ARGUMENT,
          "only integer");
    FAILS(nw_allreduce(comm, &value, &value, 1, 99, NW_SUM), NW_ERR_ARGUMENT, "nw_type_t");
    FAILS(nw_allreduce(comm, &value, &value, 1, NW_INT8, 99), NW_ERR_ARGUMENT, "nw_op_t");

    const int other = member((me + 1) % nw_size(comm));
    nw_comm_t *joining = NULL;
    OK(nw_comm_create(spare_context(0), &other, 1, 0, &joining));
    FAILS(nw_barrier(joining), NW_ERR_ARGUMENT, "its own rank");
    nw_comm_free(joining);
    check_each(comm, 8, 0);
}

TEST_CASE(a_broadcast_that_does_not_fit_is_an_error, PAIRS)
{
    char bytes[16] = {0};
    const nw_result_t result = nw_bcast(comm, 0, bytes, is_sender ? 16 : 8);
    if (is_receiver)
        FAILS(result, NW_ERR_TRUNCATED, "16 bytes, for which this rank has no room");
    check_each(comm, 8, 0);
}

/* The larger sizes would not take the same way as the others' 8 bytes. */
TEST_CASE(sizes_that_differ_are_an_error_on_every_rank, EVERYONE)
{
    const size_t ranks = (size_t)nw_size(comm);
    char *in = new_zeroed(ranks, LARGE);
    char *out = new_zeroed(ranks, LARGE);
    for (unsigned i = 0; i < 12; i++) {
        nw_comm_t *group = duplicate_comm(i);
        const bool is_odd_one = i % 2 ? is_sender : is_receiver;
        const size_t size = !is_odd_one ? 8 : i % 4 < 2 ? 16 : LARGE;
        note_case("call %u", i);
        const nw_result_t result = i < 4
                                       ? nw_allreduce(group, in, out, size, NW_UINT8, NW_SUM)
                                       : (i < 8 ? nw_allgather : nw_alltoall)(group, in, out, size);
        CHECK(result == NW_ERR_TRUNCATED || result == NW_ERR_PEER_GONE);
        CHECK(nw_barrier(group) != NW_OK);
        nw_comm_free(group);
    }
    free(in);
    free(out);
}
