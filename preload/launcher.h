#ifndef NW_PRELOAD_LAUNCHER_H
#define NW_PRELOAD_LAUNCHER_H

/* For a job of one rank. That is what each process silently becomes under the launcher of another
 * MPI, and the command cannot tell which MPI a script will load. */
void nw_warn_of_foreign_launcher(void);

#endif
