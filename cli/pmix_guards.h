/* Keeps libpmix's server from crashing when ranks die during start-up. */
#ifndef NW_CLI_PMIX_GUARDS_H
#define NW_CLI_PMIX_GUARDS_H

/* Call before the server starts. It changes `send` and `epoll_wait` for the whole process. */
void pmix_guards_enable(void);

#endif
