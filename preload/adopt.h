/* Takes on the communicators that the host makes, if they lie within this node. All members of one
 * come to the same answer. */
#ifndef NW_PRELOAD_ADOPT_H
#define NW_PRELOAD_ADOPT_H

#include "preload/comm.h"

/* `node` has this job's ranks on this node. It takes on MPI_COMM_SELF and MPI_COMM_WORLD. */
nw_result_t nw_adoption_open(MPI_Comm node);
void nw_adoption_close(void);

/* These go around a call of the host's that is collective over `comm`, and makes something. The
 * communicators that it makes for its own use, as MPI-IO does, are left to it. */
void nw_enter_host(MPI_Comm comm);
int nw_leave_host(int error);

/* In place of nw_enter_host, for a call that only a group within `comm` makes. */
void nw_enter_host_with_group(MPI_Comm comm);

/* What the call that makes a communicator says of its members. */
typedef enum nw_members {
    NW_MEMBERS_IN_ORDER, /* they keep the ranks that they have in the parent */
    NW_MEMBERS_IN_ANY_ORDER,
    NW_MEMBERS_OF_GROUP, /* a bad group fails the call on those alone, and the others go on */
} nw_members_t;

/* `error` is from the call that has made it. `parent` is MPI_COMM_NULL unless all of it called. */
int nw_adopt_comm(int error, MPI_Comm parent, const MPI_Comm *made, nw_members_t members);

/* After MPI_Comm_idup: replaces the host's request by one that also takes on the duplicate. */
int nw_adopt_comm_later(int error, nw_served_comm_t *parent, const MPI_Comm *made,
                        MPI_Request *request);

#endif
