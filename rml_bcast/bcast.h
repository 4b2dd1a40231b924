/* The leader's broadcast of a packed buffer under a tag. */
#ifndef NW_RML_BCAST_BCAST_H
#define NW_RML_BCAST_BCAST_H

#include "rml_bcast/team.h"
#include "shmem/buffer.h"

/* The leader's side: begins a message in `message`, and gives the packer for its fields. */
nw_packer_t nw_bcast_begin(nw_team_message_t *message, uint32_t tag);

/* Collective. The leader passes its packer, or NULL to send a message of size 0; the others pass
 * NULL. Fails only if the exchange does. */
nw_result_t nw_bcast_exchange(nw_team_t *team, nw_team_message_t *message,
                              const nw_packer_t *packer);

/* Gives the fields. NW_ERR_FORMAT if the message has another tag or is of another version. */
nw_result_t nw_bcast_open(const nw_team_message_t *message, uint32_t tag, nw_unpacker_t *fields);

#endif
