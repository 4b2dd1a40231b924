#include "rml_bcast/launcher/socket.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DESCRIPTORS_SEARCHED = 256 /* it is opened early */
};

static bool leads_to(int fd, const char *server)
{
    struct sockaddr_in peer = {0};
    socklen_t size = sizeof peer;
    char host[INET_ADDRSTRLEN];
    char address[sizeof host + sizeof "/:65535"];
    if (getpeername(fd, (struct sockaddr *)&peer, &size) != 0 || peer.sin_family != AF_INET)
        return false;
    snprintf(address, sizeof address, "/%s:%d",
             inet_ntop(AF_INET, &peer.sin_addr, host, sizeof host), ntohs(peer.sin_port));
    return strcmp(address, server) == 0;
}

/* The server's address reads "NAME;tcp4://HOST:PORT". */
void nw_pmix_set_nodelay(void)
{
    const char *uri = getenv("PMIX_SERVER_URI2");
    const char *server = uri ? strrchr(uri, '/') : NULL;
    for (int fd = 0; server && fd < DESCRIPTORS_SEARCHED; fd++) {
        if (leads_to(fd, server)) {
            setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
            return;
        }
    }
}
