/* The window of a case, and a way to run it on every kind. */
#ifndef NW_TESTS_MPI_WINDOWS_FIXTURE_H
#define NW_TESTS_MPI_WINDOWS_FIXTURE_H

#include "tests/support/mpi_fixture.h"

enum {
    SIZE = 64 << 10,
    INTS = SIZE / sizeof(int),
};

extern MPI_Win window;
extern void *own;       /* SIZE bytes, zeroed */
extern MPI_Aint theirs; /* the displacement of the peer's first byte */

/* All kinds but the shared one, which needs ranks of one node. */
void with_each_kind(void (*body)(void));
void with_shared(void (*body)(void));

bool are_all_local(void);
int flavor(void);
void trade_addresses(void);
void put_int(int value, int index);
MPI_Group new_group_of_peer(void);
void check_hint(const char *key, const char *expected);

#endif
