/* A message from a peer that cannot go straight into a receive: it is unexpected, or only offered,
 * or its sender is owed an answer. All functions here need the job's lock. */
#ifndef NW_P2P_MESSAGE_H
#define NW_P2P_MESSAGE_H

#include "p2p/request.h"

/* A receive names its source and tag, or leaves either or both open. */
enum {
    NW_PATTERN_ANY_SOURCE = 1 << 0,
    NW_PATTERN_ANY_TAG = 1 << 1,
    NW_PATTERNS = 4,
};

/* How a matched offer is getting on. Staged bytes arrive from the front, and pulls work from the
 * back, so the transfer is whole when the two meet. */
typedef struct nw_transfer {
    nw_request_t *request;
    size_t size;
    size_t staged;
    size_t pulled_from;
    size_t sender_from; /* the sender's share of a split */
    size_t sender_to;
    bool has_own_share;
    uint32_t serial;
    bool owes_done;
    bool fills_cache;    /* so that it is no use fetching the lines about to be written */
    uint32_t own_offers; /* the count of this rank's to that peer, at the start */
    nw_choice_t choice;
    uint64_t start;
} nw_transfer_t;

struct nw_message {
    nw_envelope_t envelope;
    nw_peer_t *peer;
    nw_offer_t offer;         /* an EAGER message is a pushed offer without a token */
    size_t held;              /* bytes that count against the limit on unexpected messages */
    nw_list_t link;           /* among the unexpected, the probed, or its peer's transfers */
    nw_list_t reply_link;     /* or, before a reply is due, among the withheld */
    struct nw_buffer *buffer; /* see p2p/buffering.h */
    nw_frame_kind_t reply;
    uint8_t senders_result;
    bool has_key; /* and an nw_fetch_t in place of a payload */
    union {
        nw_table_entry_t entries[NW_PATTERNS];
        nw_transfer_t transfer;
    };
    char payload[];
};

/* In no list. `room` is for the payload. NULL if there is no memory for it now. */
nw_message_t *nw_message_new(nw_peer_t *peer, nw_envelope_t envelope, const nw_offer_t *offer,
                             size_t room);

/* Gives an offer to the receive that it matches, or keeps it. `key` may be NULL. Returns false if
 * there is no memory for it now. */
bool nw_message_take_offer(nw_peer_t *peer, nw_envelope_t envelope, const nw_offer_t *offer,
                           const nw_rdma_key_t *key);

/* Gives a message that is in no list to a receive that is in none. */
void nw_message_accept(nw_message_t *message, nw_request_t *request);

/* Tells the sender that its buffer is free, if it is waiting for that, and frees the message. */
void nw_message_finish(nw_message_t *message);

/* Keeps a message that nw_mprobe has taken, until it is accepted. */
void nw_message_set_aside(nw_message_t *message);

/* Here NW_ANY_TAG stands for negative tags too. */
void nw_messages_drop(uint64_t context, int tag);

/* Drops the offer with this token, unless a receive or nw_mprobe has taken it. */
void nw_message_cancel(nw_envelope_t envelope, uint64_t token);

/* Drops all that is not being received, now and from now on. */
void nw_messages_refuse(void);

#endif
