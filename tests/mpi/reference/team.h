/* A communicator, with the neighbours that its topology gives this rank. */
#ifndef NW_TESTS_REFERENCE_TEAM_H
#define NW_TESTS_REFERENCE_TEAM_H

#include "tests/support/mpi_fixture.h"

enum {
    DEGREE_MAX = 6
};

typedef enum topology {
    OPEN_GRID, /* its edges lead to MPI_PROC_NULL */
    RING,
    TORUS, /* with a dimension of 1, and one of 2 if the ranks are even */
    GRAPH,
    DIST_GRAPH, /* with repeated edges, loops, and ranks that only receive */
    TOPOLOGY_COUNT,
} topology_t;

typedef struct team {
    const char *name;
    MPI_Comm comm;
    int rank;
    int size;
    int out_degree;
    int in_degree;
    int sources[DEGREE_MAX];
    /* Which of its blocks each source sends here. */
    int source_blocks[DEGREE_MAX];
    /* Both neighbours in some dimension are the same rank. */
    bool has_short_period;
} team_t;

team_t team_of(MPI_Comm on, const char *name);

/* These make a communicator from the case's, which the caller frees. */
team_t new_duplicate(void);
team_t new_topology(topology_t topology);

#endif
