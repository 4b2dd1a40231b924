/* The descriptors that a forked child must not keep.
 *
 * Other nodes learn of a death when the kernel closes the rank's sockets, which it does only with
 * their last holder. So a child closes at once all that are listed here.
 *
 * The calls that make a descriptor raise the soft limit on open files when they reach it. */
#ifndef NW_TCP_BTL_DESCRIPTORS_H
#define NW_TCP_BTL_DESCRIPTORS_H

#include <stdbool.h>

/* These return a listed, nonblocking socket, or -1 with the cause in errno. */
int nw_tcp_socket_create(int family);
int nw_tcp_socket_accept(int listener);

/* Keeps errno. */
void nw_tcp_socket_close(int socket);

/* The copy is not listed. */
int nw_tcp_descriptor_duplicate(int descriptor);

/* For a descriptor that holds sockets in turn. Returns false if there is no memory. */
bool nw_tcp_descriptor_list(int descriptor);
void nw_tcp_descriptor_unlist(int descriptor);

#endif
