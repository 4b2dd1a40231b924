/* PMIx's socket to its server. */
#ifndef NW_RML_BCAST_LAUNCHER_SOCKET_H
#define NW_RML_BCAST_LAUNCHER_SOCKET_H

/* Turns Nagle's algorithm off there. PMIx leaves it on, and ends with messages that get no answer,
 * so every rank would wait 40 ms for a delayed ACK as it finalizes. */
void nw_pmix_set_nodelay(void);

#endif
