/* Receiving through io_uring: one multishot receive for each socket, into provided buffers.
 *
 * The ring defers its work until its owner asks, so the program is never interrupted, and an idle
 * poll reads one flag. That also ties it to the thread that made it. But the kernel reads nothing
 * between two polls, so any thread may then read the sockets itself without upsetting the order. */
#ifndef NW_TCP_BTL_URING_H
#define NW_TCP_BTL_URING_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct nw_uring nw_uring_t;

/* `size` is as from recv, with an error as minus its number. After the last call for a request,
 * a new one is needed. */
typedef void nw_uring_take_fn(void *context, const char *bytes, ssize_t size, bool is_last);

/* NULL where io_uring is denied or too old. The next two take NULL too. */
nw_uring_t *nw_uring_open(nw_uring_take_fn *take);
void nw_uring_close(nw_uring_t *uring);

bool nw_uring_is_mine(const nw_uring_t *uring);

/* For the owner, who must poll at once. Returns false if there is no room before that. */
bool nw_uring_receive(nw_uring_t *uring, int socket, void *context);

/* For the owner. Says whether anything came. */
bool nw_uring_poll(nw_uring_t *uring);

#endif
