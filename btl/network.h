/* What a transport between nodes adds to a byte transfer layer.
 *
 * Each rank publishes an address in the modex. The engine's lock is held for every call. */
#ifndef NW_BTL_NETWORK_H
#define NW_BTL_NETWORK_H

#include "base/alarm.h"
#include "base/list.h"
#include "btl/btl.h"
#include "shmem/buffer.h"

typedef struct nw_network_options {
    const nw_settings_t *settings;
    int rank; /* spreads the ranks over the rails */
    const nw_am_table_t *am;
    nw_alarm_t *alarm; /* brings a poll soon, even if the program makes no further call */
} nw_network_options_t;

typedef struct nw_network {
    nw_btl_t base;
    const struct nw_network_ops *ops;
    /* Readable while a poll has something to do. In place of the doorbell, `prepare_sleep`
     * makes sure of this. */
    int descriptor;
    /* Polls may skip their system call. This forces it in the next one. */
    bool must_look;
    /* The caller has had nothing to do for a while, so a system call delays nothing. */
    bool is_idle;
    nw_list_t scheduled; /* the peers that the end of a poll must progress */
} nw_network_t;

struct nw_remote;

typedef enum nw_presence {
    NW_PRESENCE_UNKNOWN,
    NW_PRESENCE_RUNNING,
    NW_PRESENCE_STOPPED, /* its kernel has answered, but it has not */
    NW_PRESENCE_GONE,
} nw_presence_t;

#define NW_NETWORK_DETAILS_MAX 512

typedef struct nw_network_ops {
    /* What it runs on, for `nearwire info`. */
    void (*describe)(const nw_network_t *network, char details[NW_NETWORK_DETAILS_MAX]);

    /* Optional. Its own fields for the line of NEARWIRE_STATS, each after a space. */
    void (*write_stats)(const nw_network_t *network, char fields[NW_NETWORK_DETAILS_MAX]);

    void (*pack_address)(const nw_network_t *network, nw_packer_t *address);

    /* Creates the endpoint for a peer, without connecting. Fails with NW_ERR_UNREACHABLE if this
     * transport cannot join the two. */
    nw_result_t (*reach)(nw_network_t *network, int peer, nw_unpacker_t address,
                         nw_btl_endpoint_t **endpoint);

    /* Optional. A stable range keeps its pages until it is removed, by any address in it, so its
     * registrations may be cached. With `is_one_buffer` it may be registered as a whole. */
    void (*add_stable_range)(nw_network_t *network, void *start, size_t size, bool is_one_buffer);
    void (*remove_stable_range)(nw_network_t *network, void *address);

    /* Progresses a peer that nw_remote_schedule has named. Says whether anything moved. */
    bool (*progress_peer)(struct nw_remote *remote);

    /* Optional. Called once, as soon as a peer is lost. */
    void (*on_loss)(struct nw_remote *remote);

    /* The liveness probe, for a network that is another's standby. Returns what the last probe has
     * found so far, and starts another if that is over. It leaves no state at the peer. */
    nw_presence_t (*probe)(struct nw_remote *remote);

    /* Called about ten times a second, to check timeouts. */
    void (*tick)(nw_network_t *network, uint64_t now);

    /* Tells peers that this rank finalizes. It is draining while closing would lose a frame. */
    void (*start_leaving)(nw_network_t *network);
    bool (*is_draining)(const nw_network_t *network);
} nw_network_ops_t;

/* Whatever makes room also makes the descriptor readable. */
static inline void nw_network_await_room(nw_btl_endpoint_t *endpoint)
{
    (void)endpoint;
}

static inline bool nw_network_can_access(nw_btl_endpoint_t *endpoint)
{
    (void)endpoint;
    return false;
}

typedef nw_result_t nw_network_open_fn(const nw_network_options_t *options, nw_network_t **network);

#endif
