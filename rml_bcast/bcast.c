#include "rml_bcast/bcast.h"

#include "base/error.h"

#include <inttypes.h>

#define VERSION UINT32_C(1)

nw_packer_t nw_bcast_begin(nw_team_message_t *message, uint32_t tag)
{
    nw_packer_t packer = {.bytes = message->bytes, .capacity = sizeof message->bytes};
    nw_pack_u32(&packer, VERSION);
    nw_pack_u32(&packer, tag);
    return packer;
}

nw_result_t nw_bcast_exchange(nw_team_t *team, nw_team_message_t *message,
                              const nw_packer_t *packer)
{
    /* One that overflowed goes out empty, so that all refuse it and nobody is left waiting. */
    message->size = packer && !packer->failed ? packer->size : 0;
    return nw_team_bcast(team, 0, message);
}

nw_result_t nw_bcast_open(const nw_team_message_t *message, uint32_t tag, nw_unpacker_t *fields)
{
    *fields = (nw_unpacker_t){.next = message->bytes, .left = message->size};
    const uint32_t version = nw_unpack_u32(fields);
    const uint32_t sent_tag = nw_unpack_u32(fields);
    if (fields->failed)
        return NW_FAIL(NW_ERR_FORMAT, "the leader's message is truncated");
    if (version != VERSION)
        return NW_FAIL(NW_ERR_FORMAT,
                       "the leader's message has version %" PRIu32 ", not %" PRIu32
                       "; all ranks must use the same release of nearwire",
                       version, VERSION);
    if (sent_tag != tag)
        return NW_FAIL(NW_ERR_FORMAT,
                       "the leader's message has id %#" PRIx32 ", not %#" PRIx32
                       "; all ranks must make the same calls with the same release of nearwire",
                       sent_tag, tag);
    return NW_OK;
}
