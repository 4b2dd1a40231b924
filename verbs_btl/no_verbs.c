/* Stands in for the transport in a build without libibverbs. */
#include "base/error.h"
#include "verbs_btl/verbs.h"

nw_result_t nw_verbs_open(const nw_network_options_t *options, nw_network_t **network)
{
    (void)options;
    (void)network;
    return NW_FAIL(NW_ERR_UNREACHABLE,
                   "nearwire was built without libibverbs; install libibverbs-dev and build again");
}
