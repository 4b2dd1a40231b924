/* The streams of commands to and from one peer, for all regions. Small commands gather until the
 * next poll or push, so that they share frames. Everything here needs the engine's lock. */
#ifndef NW_RMA_COMPLETION_CHANNEL_H
#define NW_RMA_COMPLETION_CHANNEL_H

#include "base/bytes.h"
#include "rma/completion/command.h"
#include "rma/region/region.h"

typedef struct nw_channel {
    nw_task_t task;
    nw_list_t link;
    nw_peer_t *peer;

    nw_bytes_t backlog; /* what the transport has yet to take */
    nw_list_t pending;  /* commands that await their replies, oldest first */

    /* The command that is arriving. */
    nw_command_t command;
    size_t arrived;      /* its own bytes included */
    char *sink;          /* where its payload goes; NULL drops it */
    nw_region_t *region; /* NULL if that has been freed */
    size_t taken;        /* of a frame that was refused halfway, for lack of memory */
    alignas(16) char scratch[NW_UPDATE_PIECE];
} nw_channel_t;

/* NULL stands for NW_ERR_NO_MEMORY. */
nw_channel_t *nw_channel_to(nw_peer_t *peer);

/* Makes sure that a command with this much payload can be written. */
bool nw_channel_reserve(nw_channel_t *channel, size_t size);

/* After nw_channel_reserve. Nothing that is passed is needed afterwards. */
void nw_channel_write(nw_channel_t *channel, const nw_command_t *command, const void *payload);

/* Sends what has gathered, for a caller that may not come back. */
void nw_channel_push(nw_channel_t *channel);

/* Whether an origin should wait before it adds more. */
bool nw_channel_is_congested(const nw_channel_t *channel);

bool nw_channels_have_backlog(void);

/* Drops the backlog. */
void nw_channel_abandon(nw_channel_t *channel);
void nw_channel_free(nw_channel_t *channel);

#endif
