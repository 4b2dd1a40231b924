/* The limit that cgroups put on this process's CPU time. */
#ifndef NW_BASE_QUOTA_H
#define NW_BASE_QUOTA_H

/* How many CPUs' worth they grant, rounded up; INT_MAX if they set no limit. */
int nw_quota_of_cpus(void);

#endif
