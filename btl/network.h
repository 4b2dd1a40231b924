/* What a transport between nodes adds to a byte transfer layer.
 *
 * Each rank describes how it is reached in an address, which travels through the launcher. The
 * job's lock is held for every call. */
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
    /* Polls may save system calls by looking only now and then. This makes the next one look. */
    bool must_look;
    /* The caller has had nothing to do for a while, so a system call delays nothing. */
    bool is_idle;
    nw_list_t attention; /* the peers that the end of a poll must look at */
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

    /* Makes a way to a peer, without talking to it. Fails with NW_ERR_UNREACHABLE if this
     * transport cannot join the two. */
    nw_result_t (*reach)(nw_network_t *network, int peer, nw_unpacker_t address,
                         nw_btl_endpoint_t **endpoint);

    /* Optional. This memory keeps its pages until the promise is taken back, by any address in it,
     * so it may stay pinned until then. With `is_one_buffer` it may be pinned all at once. */
    void (*promise)(nw_network_t *network, void *start, size_t size, bool is_one_buffer);
    void (*take_back_promise)(nw_network_t *network, void *address);

    /* A peer's turn, as btl/remote.h describes. Says whether anything moved. */
    bool (*attend_to)(struct nw_remote *remote);

    /* Optional. Called once, as soon as a peer is lost. */
    void (*on_loss)(struct nw_remote *remote);

    /* For a network that is another's standby. Says what the last probe has found so far, and
     * probes again if that one is over. A probe is no connection, and the peer keeps no trace. */
    nw_presence_t (*probe)(struct nw_remote *remote);

    /* Called about ten times a second, to notice what takes too long. */
    void (*tend)(nw_network_t *network, uint64_t now);

    /* Tells the peers that this rank is leaving. It may close once nothing is owed, that is, once
     * closing would lose no frame. */
    void (*start_leaving)(nw_network_t *network);
    bool (*is_owing)(const nw_network_t *network);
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
