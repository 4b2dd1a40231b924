#include "rml_bcast/launcher/socket.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    DESCRIPTORS_SEARCHED = 256 /* it is opened early */
};

static bool leads_to_port(int fd, unsigned long port)
{
    struct sockaddr_in peer = {0};
    socklen_t size = sizeof peer;
    return getpeername(fd, (struct sockaddr *)&peer, &size) == 0 && peer.sin_family == AF_INET &&
           ntohl(peer.sin_addr.s_addr) == INADDR_LOOPBACK && ntohs(peer.sin_port) == port;
}

/* The server's address reads "NAME;tcp4://127.0.0.1:PORT". */
void nw_pmix_set_nodelay(void)
{
    const char *address = getenv("PMIX_SERVER_URI2");
    const char *colon = address ? strrchr(address, ':') : NULL;
    for (int fd = 0; colon && fd < DESCRIPTORS_SEARCHED; fd++) {
        if (leads_to_port(fd, strtoul(colon + 1, NULL, 10))) {
            setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
            return;
        }
    }
}
