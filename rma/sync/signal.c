#include "rma/sync/signal.h"

#include "rma/completion/origin.h"

nw_result_t nw_signal_write(nw_region_t *region, nw_member_t *target, const nw_signal_t *own,
                            uint64_t value)
{
    nw_command_t command = {
        .kind = NW_COMMAND_SIGNAL, .offset = nw_signal_offset(region, own), .value = value};
    const nw_result_t result = nw_origin_write(region, target, &command, NULL, NULL);
    if (result == NW_OK)
        nw_channel_push(target->peer->channel);
    return result;
}

nw_result_t nw_signal_send(nw_region_t *region, nw_member_t *target, const nw_signal_t *own,
                           uint64_t value)
{
    nw_engine_lock();
    const nw_result_t result = nw_signal_write(region, target, own, value);
    nw_engine_unlock();
    return result;
}
