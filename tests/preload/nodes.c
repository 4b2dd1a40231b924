/* For two ranks on each of two nodes: the world is the host's, and each node's part nearwire's. */
#include "tests/support/mpi_fixture.h"

TEST_CASE(a_node_works_beside_the_world, EVERYONE)
{
    MPI_Comm node;
    int local_rank, local_size;
    OK(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    OK(MPI_Comm_rank(node, &local_rank));
    OK(MPI_Comm_size(node, &local_size));
    CHECK(ranks == 4 && local_size == 2);

    MPI_Request requests[4];
    void *data = new_message(me, LARGE);
    void *near = new_blank(LARGE);
    void *far = new_blank(LARGE);
    OK(MPI_Irecv(near, LARGE, MPI_BYTE, MPI_ANY_SOURCE, TAG, node, &requests[0]));
    OK(MPI_Irecv(far, LARGE, MPI_BYTE, MPI_ANY_SOURCE, TAG, comm, &requests[1]));
    OK(MPI_Isend(data, LARGE, MPI_BYTE, 1 - local_rank, TAG, node, &requests[2]));
    OK(MPI_Isend(data, LARGE, MPI_BYTE, peer, TAG, comm, &requests[3]));
    OK(MPI_Waitall(4, requests, MPI_STATUSES_IGNORE));
    check_message(near, LARGE, me ^ 1, LARGE);
    check_message(far, LARGE, peer, LARGE);
    free(data);

    int sum = me;
    OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, node));
    CHECK_EQ(sum, me < 2 ? 1 : 5);
    OK(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm));
    CHECK_EQ(sum, 12);
    OK(MPI_Comm_free(&node));
}

/* Each pair spans the nodes. */
TEST_CASE(a_pair_across_nodes_works, PAIRS)
{
    (is_sender ? send_now : receive_now)(comm, peer, TAG, LARGE);
}

int main(int argc, char **argv)
{
    return run_mpi_cases(argc, argv, MPI_THREAD_SINGLE);
}
