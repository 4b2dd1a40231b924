/* Peers in other jobs. */
#ifndef NW_JOB_CONNECT_H
#define NW_JOB_CONNECT_H

void nw_other_jobs_close(void);

#endif
