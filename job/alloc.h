/* The job's side of nw_alloc. */
#ifndef NW_JOB_ALLOC_H
#define NW_JOB_ALLOC_H

/* Buffers are shared only between these two calls. Those that are left stay valid. */
void nw_arenas_open(void);
void nw_arenas_close(void);

#endif
