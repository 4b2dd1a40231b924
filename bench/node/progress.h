/* One line on stderr that says how far a run has come, if that is a terminal. */
#ifndef NW_BENCH_PROGRESS_H
#define NW_BENCH_PROGRESS_H

#include <stddef.h>

/* The line goes away when `done` reaches `total`. */
void progress_show(const char *stage, size_t done, size_t total);
void progress_clear(void);

#endif
