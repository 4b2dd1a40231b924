#include "p2p/eager/send.h"

bool nw_eager_send_first(nw_request_t *request)
{
    nw_peer_t *peer = request->peer;
    const size_t size = request->send.size;
    const nw_btl_header_t header = nw_header_of_message(
        request->send.needs_fin ? NW_AM_EAGER_SYNC : NW_AM_EAGER, request->send.envelope, size);
    if (request->send.needs_fin)
        return nw_peer_send_short(peer, header, &(uint64_t){(uintptr_t)request}, sizeof(uint64_t));
    return size > 0 ? nw_send_fragment(request, header) : nw_peer_send_short(peer, header, NULL, 0);
}

bool nw_eager_send_rest(nw_request_t *request, bool *has_moved)
{
    while (request->send.offset < request->send.size) {
        if (!nw_send_fragment(request, nw_header_of_value(NW_AM_MORE, 0, 0)))
            return false;
        *has_moved = true;
    }
    return true;
}
