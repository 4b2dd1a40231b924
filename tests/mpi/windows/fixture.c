#include "tests/mpi/windows/fixture.h"

MPI_Win window;
void *own;
MPI_Aint theirs;

static void run_and_free(void (*body)(void))
{
    OK(MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN));
    memset(own, 0, SIZE);
    meet();
    body();
    OK(MPI_Win_free(&window));
}

bool are_all_local(void)
{
    MPI_Comm node;
    int size = 0;
    OK(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    OK(MPI_Comm_size(node, &size));
    OK(MPI_Comm_free(&node));
    return size == ranks;
}

int flavor(void)
{
    int *value = NULL;
    OK(MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, &value, &(int){0}));
    return *value;
}

void trade_addresses(void)
{
    OK(MPI_Get_address(own, &theirs));
    OK(MPI_Sendrecv_replace(&theirs, 1, MPI_AINT, peer, TAG, peer, TAG, comm, MPI_STATUS_IGNORE));
}

void with_each_kind(void (*body)(void))
{
    theirs = 0;
    note_case("MPI_Win_allocate");
    OK(MPI_Win_allocate(SIZE, 1, MPI_INFO_NULL, comm, &own, &window));
    run_and_free(body);

    note_case("MPI_Win_create");
    own = aligned_alloc(SIZE, SIZE);
    OK(MPI_Win_create(own, SIZE, 1, MPI_INFO_NULL, comm, &window));
    run_and_free(body);

    note_case("MPI_Win_create_dynamic");
    OK(MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window));
    OK(MPI_Win_attach(window, own, SIZE));
    trade_addresses();
    run_and_free(body);

#ifdef OPEN_MPI /* the others refuse it */
    note_case("MPI_Win_create on MPI_BOTTOM");
    OK(MPI_Win_create(MPI_BOTTOM, (MPI_Aint)own + SIZE, 1, MPI_INFO_NULL, comm, &window));
    run_and_free(body);
#endif
    free(own);
}

void with_shared(void (*body)(void))
{
    if (!are_all_local())
        return;
    theirs = 0;
    note_case("MPI_Win_allocate_shared");
    OK(MPI_Win_allocate_shared(SIZE, 1, MPI_INFO_NULL, comm, &own, &window));
    run_and_free(body);
}

void put_int(int value, int index)
{
    OK(MPI_Put(&value, 1, MPI_INT, peer, theirs + index * (MPI_Aint)sizeof value, 1, MPI_INT,
               window));
}

MPI_Group new_group_of_peer(void)
{
    MPI_Group all;
    MPI_Group other;
    OK(MPI_Comm_group(comm, &all));
    OK(MPI_Group_incl(all, 1, &peer, &other));
    OK(MPI_Group_free(&all));
    return other;
}

void check_hint(const char *key, const char *expected)
{
    MPI_Info info;
    char value[8] = "";
    OK(MPI_Win_get_info(window, &info));
    OK(MPI_Info_get(info, key, sizeof value - 1, value, &(int){0}));
    CHECK(strcmp(value, expected) == 0);
    OK(MPI_Info_free(&info));
}
