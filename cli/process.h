/* Child processes: their statuses, and ending all of them. */
#ifndef NW_CLI_PROCESS_H
#define NW_CLI_PROCESS_H

#include <sys/types.h>

/* The statuses that shells use. */
enum {
    EXIT_USAGE = 2,
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};

/* The exit status, or 128 plus the signal, of a status from waitpid. */
int shell_status(int wait_status);

/* Waits for one child to end, and returns its shell_status. */
int await_child(pid_t child);

/* From now on, a descendant whose parent ends becomes a child of this process. */
void adopt_orphans(void);

/* After adopt_orphans: kills and reaps every descendant, whatever its group or session. */
void kill_descendants(void);

#endif
