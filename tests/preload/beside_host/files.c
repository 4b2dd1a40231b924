/* Collective MPI-IO, for which the host calls MPI itself. */
#include "tests/preload/beside_host/files.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    ROWS = 500,
    COLUMNS = 7, /* for each rank */
    COUNT = ROWS * COLUMNS,
};

MPI_File open_scratch_file(void)
{
    static int files;
    char path[PATH_MAX];
    const char *folder = getenv("SCRATCH");
    snprintf(path, sizeof path, "%s/%d.%d", folder ? folder : ".", getpid(), files++);
    OK(MPI_Bcast(path, sizeof path, MPI_CHAR, 0, comm));

    MPI_Info hints;
    MPI_File file;
    OK(MPI_Info_create(&hints));
    /* Otherwise ROMIO may let each rank write for itself. */
    OK(MPI_Info_set(hints, "romio_cb_write", "enable"));
    OK(MPI_Info_set(hints, "romio_cb_read", "enable"));
    OK(MPI_File_open(comm, path, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, hints,
                     &file));
    OK(MPI_Info_free(&hints));
    return file;
}

static void view_columns_of(MPI_File file, int rank)
{
    MPI_Datatype columns;
    OK(MPI_Type_create_subarray(2, (int[]){ROWS, ranks * COLUMNS}, (int[]){ROWS, COLUMNS},
                                (int[]){0, rank * COLUMNS}, MPI_ORDER_C, MPI_INT, &columns));
    OK(MPI_Type_commit(&columns));
    OK(MPI_File_set_view(file, 0, MPI_INT, columns, "native", MPI_INFO_NULL));
    OK(MPI_Type_free(&columns));
}

static void write_blocking(MPI_File file, const void *data)
{
    OK(MPI_File_write_all(file, data, COUNT, MPI_INT, MPI_STATUS_IGNORE));
}

static void write_split(MPI_File file, const void *data)
{
    OK(MPI_File_write_all_begin(file, data, COUNT, MPI_INT));
    meet();
    OK(MPI_File_write_all_end(file, data, MPI_STATUS_IGNORE));
}

static void write_nonblocking(MPI_File file, const void *data)
{
    MPI_Request request;
    OK(MPI_File_iwrite_all(file, data, COUNT, MPI_INT, &request));
    meet();
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

/* The wildcard receive must take nothing that the host sends for the file. */
static void write_and_read_the_next(void (*write_columns)(MPI_File, const void *))
{
    const int size = COUNT * sizeof(int);
    const int next = (me + 1) % ranks;
    void *data = new_message(me, size);
    void *buffer = new_blank((size_t)size);
    MPI_Request wildcard;
    MPI_Status status;
    OK(MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &wildcard));

    MPI_File file = open_scratch_file();
    view_columns_of(file, me);
    write_columns(file, data);
    OK(MPI_File_sync(file));
    meet();
    OK(MPI_File_sync(file));
    view_columns_of(file, next);
    OK(MPI_File_read_all(file, buffer, COUNT, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_close(&file));
    check_message(buffer, size, next, size);
    free(data);

    send_now(comm, me, TAG, 0);
    OK(MPI_Wait(&wildcard, &status));
    check_status(&status, me, TAG, 0);
}

TEST_CASE(ranks_write_a_file_together, EVERYONE)
{
    write_and_read_the_next(write_blocking);
    write_and_read_the_next(write_split);
}

TEST_CASE(ranks_write_a_file_together_without_blocking, EVERYONE)
{
    write_and_read_the_next(write_nonblocking);
}

TEST_CASE(ranks_write_in_order_at_the_shared_pointer, EVERYONE)
{
    MPI_File file = open_scratch_file();
    OK(MPI_File_write_ordered(file, &me, 1, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_sync(file));
    meet();
    OK(MPI_File_sync(file));
    for (int rank = 0; rank < ranks; rank++) {
        int found = -1;
        OK(MPI_File_read_at_all(file, rank * (MPI_Offset)sizeof found, &found, 1, MPI_INT,
                                MPI_STATUS_IGNORE));
        CHECK_EQ(found, rank);
    }
    OK(MPI_File_close(&file));
}
