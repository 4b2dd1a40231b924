#ifndef NW_PRELOAD_LAUNCHER_H
#define NW_PRELOAD_LAUNCHER_H

#include <stdbool.h>

/* For a job of one rank. That is what each process silently becomes under the launcher of another
 * MPI, and the command cannot tell which MPI a script will load. */
void nw_warn_of_foreign_launcher(void);

/* Whether MPICH's launcher says that it has started that many ranks on this node. */
bool nw_has_hydra_one_node(int size);

#endif
