/* The collectives on a board, a cell at a time. Roots are ranks of its circle. Each stops at the
 * first failure, which goes to the relay. */
#ifndef NW_COLL_ON_BOARD_H
#define NW_COLL_ON_BOARD_H

#include "coll/board.h"
#include "coll/call.h"
#include "coll/tree.h"

void nw_on_board_barrier(nw_board_t *board, const nw_tree_t *tree);
void nw_on_board_reduce(nw_board_t *board, const nw_tree_t *tree, const nw_call_t *call);
void nw_on_board_allgather(nw_board_t *board, const nw_call_t *call);

/* For no more members than a cell has bytes. */
void nw_on_board_alltoall(nw_board_t *board, const nw_call_t *call);

/* Before a call by messages in which all hear from all. A member whose size is wrong may be on the
 * board, and fails when it reads this. */
void nw_on_board_pass(nw_board_t *board);

#endif
