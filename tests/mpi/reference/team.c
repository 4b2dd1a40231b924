#include "tests/mpi/reference/team.h"

team_t team_of(MPI_Comm on, const char *name)
{
    team_t team = {.name = name, .comm = on};
    OK(MPI_Comm_rank(on, &team.rank));
    OK(MPI_Comm_size(on, &team.size));
    return team;
}

team_t new_duplicate(void)
{
    MPI_Comm made;
    OK(MPI_Comm_dup(comm, &made));
    return team_of(made, "a duplicate");
}

static void add_source(team_t *team, int source, int block)
{
    CHECK(team->in_degree < DEGREE_MAX);
    team->sources[team->in_degree] = source;
    team->source_blocks[team->in_degree++] = block;
}

/* What a rank sends downwards, its neighbour receives from above. */
static team_t new_grid(const char *name, int dimensions, const int *sizes, bool is_periodic)
{
    MPI_Comm made;
    const int periods[] = {is_periodic, is_periodic, is_periodic};
    OK(MPI_Cart_create(comm, dimensions, sizes, periods, false, &made));
    team_t team = team_of(made, name);
    for (int d = 0; d < dimensions; d++) {
        int below = 0;
        int above = 0;
        OK(MPI_Cart_shift(made, d, 1, &below, &above));
        add_source(&team, below, 2 * d + 1);
        add_source(&team, above, 2 * d);
        team.has_short_period |= is_periodic && sizes[d] <= 2;
    }
    team.out_degree = team.in_degree;
    return team;
}

/* A binary tree. Returns the degree. */
static int tree_neighbours(int rank, int *neighbours)
{
    int degree = 0;
    for (int child = 2 * rank + 2; child > 2 * rank; child--)
        if (child < ranks)
            neighbours[degree++] = child;
    if (rank > 0)
        neighbours[degree++] = (rank - 1) / 2;
    return degree;
}

static team_t new_graph(void)
{
    MPI_Comm made;
    int *ends = new_zeroed((size_t)ranks, sizeof *ends);
    int *edges = new_zeroed(2 * (size_t)ranks, sizeof *edges);
    for (int rank = 0, end = 0; rank < ranks; rank++)
        ends[rank] = end += tree_neighbours(rank, edges + end);
    OK(MPI_Graph_create(comm, ranks, ends, edges, false, &made));
    free(ends);
    free(edges);

    int own[DEGREE_MAX];
    team_t team = team_of(made, "a graph");
    team.out_degree = tree_neighbours(me, own);
    for (int i = 0; i < team.out_degree; i++) {
        int theirs[DEGREE_MAX];
        for (int block = tree_neighbours(own[i], theirs); block-- > 0;)
            if (theirs[block] == me)
                add_source(&team, own[i], block);
    }
    return team;
}

static bool only_receives(int rank)
{
    return rank % 4 == 2;
}

static team_t new_dist_graph(void)
{
    static const int hops[] = {1, 3, 1, 0, 1};
    int destinations[DEGREE_MAX] = {0};
    team_t team = {.name = "a distributed graph", .rank = me, .size = ranks};
    for (int i = 0; i < (int)NW_COUNT_OF(hops); i++) {
        const int source = (me + 3 * ranks - hops[i]) % ranks;
        if (!only_receives(source))
            add_source(&team, source, i);
        if (!only_receives(me))
            destinations[team.out_degree++] = (me + hops[i]) % ranks;
    }
    const int weights[DEGREE_MAX] = {0};
    OK(MPI_Dist_graph_create_adjacent(comm, team.in_degree, team.sources, weights, team.out_degree,
                                      destinations, weights, MPI_INFO_NULL, false, &team.comm));
    return team;
}

team_t new_topology(topology_t topology)
{
    int sizes[] = {0, 0};
    const int across = 2 - ranks % 2;
    switch (topology) {
    case OPEN_GRID:
        OK(MPI_Dims_create(ranks, 2, sizes));
        return new_grid("an open grid", 2, sizes, false);
    case RING:
        return new_grid("a ring", 1, &ranks, true);
    case TORUS:
        return new_grid("a torus", 3, (const int[]){across, 1, ranks / across}, true);
    case GRAPH:
        return new_graph();
    default:
        return new_dist_graph();
    }
}
