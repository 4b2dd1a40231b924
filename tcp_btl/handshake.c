#include "tcp_btl/handshake.h"

#include "base/siphash.h"
#include "tcp_btl/address.h"

static uint64_t mac_of(nw_tcp_handshake_t handshake, const uint64_t secret[2], uint64_t answered)
{
    handshake.mac = answered;
    return nw_siphash(secret, &handshake, sizeof handshake);
}

void nw_tcp_handshake_sign(nw_tcp_handshake_t *handshake, const uint64_t secret[2],
                           uint64_t answered)
{
    handshake->version = NW_TCP_VERSION;
    /* A keyed count is as unguessable as a random number, and cannot fail. */
    static uint64_t count;
    handshake->nonce =
        nw_siphash(secret, (uint64_t[]){handshake->sender, count++}, 2 * sizeof count);
    handshake->mac = mac_of(*handshake, secret, answered);
}

bool nw_tcp_handshake_is_authentic(const nw_tcp_handshake_t *handshake, const uint64_t secret[2],
                                   uint64_t answered)
{
    return handshake->version == NW_TCP_VERSION &&
           handshake->mac == mac_of(*handshake, secret, answered);
}
