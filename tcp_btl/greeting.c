#include "tcp_btl/greeting.h"

#include "base/siphash.h"
#include "tcp_btl/card.h"

static uint64_t seal_of(nw_tcp_greeting_t greeting, const uint64_t secret[2], uint64_t answered)
{
    greeting.seal = answered;
    return nw_siphash(secret, &greeting, sizeof greeting);
}

void nw_tcp_greeting_seal(nw_tcp_greeting_t *greeting, const uint64_t secret[2], uint64_t answered)
{
    greeting->version = NW_TCP_VERSION;
    /* A keyed count is as unguessable as a random number, and cannot fail. */
    static uint64_t count;
    greeting->nonce = nw_siphash(secret, (uint64_t[]){greeting->sender, count++}, 2 * sizeof count);
    greeting->seal = seal_of(*greeting, secret, answered);
}

bool nw_tcp_greeting_is_genuine(const nw_tcp_greeting_t *greeting, const uint64_t secret[2],
                                uint64_t answered)
{
    return greeting->version == NW_TCP_VERSION &&
           greeting->seal == seal_of(*greeting, secret, answered);
}
