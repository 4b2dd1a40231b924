#include "p2p/core/message.h"

#include "base/error.h"

#include <stdlib.h>

/* Senders that run ahead leave more records at once than malloc keeps at hand, and it gives large
 * ones back to the kernel, at a fault for each page. So records are kept, in four classes for each
 * doubling of their room. */
enum {
    LEAST_ROOM = 64,
    QUARTERS = 4,
    MOST_SPARE_BYTES = 4 << 20,
};

_Static_assert(LEAST_ROOM << NW_MESSAGE_CLASSES / QUARTERS == NW_EAGER_MAX, "each has a class");

static unsigned class_of(size_t room)
{
    if (room <= LEAST_ROOM)
        return 0;
    const unsigned doublings = 63 - (unsigned)__builtin_clzll((room - 1) / LEAST_ROOM);
    const size_t quarter = (size_t)LEAST_ROOM / QUARTERS << doublings;
    return QUARTERS * doublings + (unsigned)((room - 1) / quarter) - (QUARTERS - 1);
}

static size_t record_size(unsigned class)
{
    const size_t quarter = (size_t)LEAST_ROOM / QUARTERS << class / QUARTERS;
    return sizeof(nw_message_t) + (QUARTERS + class % QUARTERS) * quarter;
}

static nw_message_t *take_spare(unsigned class)
{
    nw_list_t *const spare = nw_p2p()->spare_messages[class];
    if (!spare)
        return NULL;
    nw_p2p()->spare_messages[class] = spare->next;
    nw_p2p()->spare_message_bytes -= record_size(class);
    return NW_CONTAINER_OF(spare, nw_message_t, link);
}

/* Those of `last_class` go last. */
static void free_spares(size_t kept_bytes, unsigned last_class)
{
    for (unsigned class = last_class + 1; nw_p2p()->spare_message_bytes > kept_bytes;) {
        nw_message_t *const spare = take_spare(class % NW_MESSAGE_CLASSES);
        class += !spare;
        free(spare);
    }
}

void nw_messages_close(void)
{
    free_spares(0, 0);
}

void nw_message_free(nw_message_t *message)
{
    const unsigned class = message->class;
    message->link.next = nw_p2p()->spare_messages[class];
    nw_p2p()->spare_messages[class] = &message->link;
    nw_p2p()->spare_message_bytes += record_size(class);
    free_spares(MOST_SPARE_BYTES, class);
}

void nw_message_warn_of_memory(const nw_peer_t *sender)
{
    if (!nw_p2p()->flow.has_warned)
        nw_warn("rank %d has no memory for a message from rank %d, which has to wait; lower "
                "NEARWIRE_UNEXPECTED_LIMIT or raise the memory limit",
                nw_engine.rank, sender->number);
    nw_p2p()->flow.has_warned = true;
}

nw_message_t *nw_message_new(nw_peer_t *peer, nw_envelope_t envelope, size_t size, size_t room)
{
    const unsigned class = class_of(room);
    nw_message_t *message = take_spare(class);
    if (!message)
        message = malloc(record_size(class));
    if (!message) {
        nw_message_warn_of_memory(peer);
        return NULL;
    }
    message->envelope = envelope;
    message->peer = peer;
    message->size = size;
    message->held = 0;
    message->place = NW_PAYLOAD_INLINE;
    message->senders_result = NW_ERR_PEER_GONE;
    message->advice = (nw_advice_t){0};
    message->copy_time = 0;
    message->owes_fin = false;
    message->is_buffered_for_host = false;
    message->class = (uint8_t) class;
    nw_list_init(&message->link);
    nw_list_init(&message->reply_link);
    return message;
}
