/* A message that cannot go straight into a receive: it is unexpected, or comes by rendezvous, or
 * its sender is owed an answer. Needs the engine's lock. */
#ifndef NW_P2P_CORE_MESSAGE_H
#define NW_P2P_CORE_MESSAGE_H

#include "p2p/core/buffer.h"

/* A receive names its source and tag, or leaves either or both open. */
enum {
    NW_PATTERN_ANY_SOURCE = 1 << 0,
    NW_PATTERN_ANY_TAG = 1 << 1,
    NW_PATTERNS = 4,
};

/* Where a message's payload is. */
typedef enum nw_payload_place {
    NW_PAYLOAD_INLINE,     /* eager: in `payload`, or arriving there */
    NW_PAYLOAD_AT_SENDER,  /* rendezvous */
    NW_PAYLOAD_REGISTERED, /* the same, for RDMA; `payload` holds an nw_rdma_get_t */
    NW_PAYLOAD_IN_AREA,    /* the same, in the sender's shared area; `address` is the offset */
    NW_PAYLOAD_BUFFERED,   /* in `buffer` */
    NW_PAYLOAD_LOST,       /* its sender ended halfway through an eager message */
} nw_payload_place_t;

/* How a matched rendezvous is getting on. Staged bytes arrive from the front, and pulls work from
 * the back, so the transfer is whole when the two meet. */
typedef struct nw_transfer {
    nw_request_t *request;
    size_t size;
    size_t staged;
    size_t pulled_from;
    size_t sender_from; /* the sender's share of a split */
    size_t sender_to;
    bool has_own_share;
    bool has_crossed;       /* one of this rank's to that peer, at the start */
    bool may_stage_instead; /* of a pull by the kernel */
    bool fills_cache;       /* so that it is no use fetching the lines about to be written */
    uint32_t credit;        /* for the CTS */
    uint32_t serial;
    uint32_t rts_count; /* this rank's to that peer, at the start */
    nw_choice_t choice;
    nw_strategy_t staged_by; /* the sender's choice for its last fragment */
} nw_transfer_t;

struct nw_message {
    nw_envelope_t envelope;
    nw_peer_t *peer;
    size_t size;
    size_t held; /* bytes that count against the limit on unexpected messages */
    uint64_t token;
    union {
        uint64_t address; /* in the sender's process */
        nw_buffer_t *buffer;
    };
    nw_list_t link;       /* among the unexpected, the probed, or its peer's transfers */
    nw_list_t reply_link; /* among those that owe a reply, or before that may be taken in */
    nw_payload_place_t place;
    nw_am_kind_t reply; /* CTS or FIN */
    nw_result_t senders_result;
    nw_advice_t advice;
    uint32_t copy_time; /* for the FIN; 0 is none */
    bool is_filed;      /* while it is unexpected: whether `entries` are in use */
    bool may_pull;
    bool owes_fin;
    bool is_buffered_for_host;
    uint8_t class; /* of its record, by the room for `payload` */
    union {
        nw_table_entry_t entries[NW_PATTERNS];
        nw_transfer_t transfer;
    };
    char payload[];
};

/* These need the engine's lock. */

/* In no list, and owing nothing. `room` is for `payload`. NULL if there is no memory for it now. */
nw_message_t *nw_message_new(nw_peer_t *peer, nw_envelope_t envelope, size_t size, size_t room);
void nw_message_free(nw_message_t *message);

/* Says once that there is no memory for a message. */
NW_COLD void nw_message_warn_of_memory(const nw_peer_t *sender);

/* After the last message has been freed. */
void nw_messages_close(void);

#endif
