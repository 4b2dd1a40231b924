/* What one member asks of another that it cannot reach directly.
 *
 * Commands form a stream of bytes to each peer. One that asks for an answer gets exactly one REPLY,
 * and the replies for one region keep their order, so they need no ids of their own. */
#ifndef NW_RMA_COMPLETION_COMMAND_H
#define NW_RMA_COMPLETION_COMMAND_H

#include <nearwire/rma.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum nw_command_kind {
    NW_COMMAND_PUT,    /* followed by the data */
    NW_COMMAND_GET,    /* answered with the data */
    NW_COMMAND_UPDATE, /* followed by the operand */
    NW_COMMAND_FETCH,  /* the same, and answered with the earlier data */
    NW_COMMAND_FLUSH,  /* answered with the first error since the last */
    NW_COMMAND_SIGNAL, /* stores `value` at `offset` in the control block */
    NW_COMMAND_LOCK,   /* for `mode`, with `timeout`; a signal answers it */
    NW_COMMAND_UNLOCK, /* of `mode` */
    NW_COMMAND_EXPOSE, /* answered with the extent at `offset` */
    NW_COMMAND_WAKE,   /* for those who watch memory that an adapter has written */
    NW_COMMAND_REPLY,  /* has `result`; followed by the data */
} nw_command_kind_t;

typedef enum nw_action {
    NW_ACTION_COMBINE,
    NW_ACTION_REPLACE,
    NW_ACTION_KEEP,    /* has no operand */
    NW_ACTION_COMPARE, /* the operand is the expected value, and then the desired one */
    NW_ACTION_CUSTOM,
} nw_action_t;

typedef struct nw_update {
    union {
        uint32_t code; /* of a custom one */
        struct {
            uint16_t type;
            uint16_t op;
        };
    };
    uint8_t action;
    bool has_gaps; /* in a custom one's elements, which the program may be writing */
    uint16_t unit;
} nw_update_t;

typedef struct nw_command {
    uint16_t kind;
    uint16_t block;     /* if not 0, the access is to blocks of this size at a stride */
    uint32_t size;      /* of the range in the region, or of a reply's data */
    uint32_t region_id; /* the target's */
    int32_t origin;
    union {
        uint64_t offset;
        uint64_t timeout;
    };
    union {
        uint64_t value;
        uint32_t mode;
        uint32_t result;
        nw_update_t update;
    };
} nw_command_t;

enum {
    /* The most that one command moves, and that an origin updates in one hold of the lock. */
    NW_COPY_PIECE = 256 << 10,
    NW_UPDATE_PIECE = 16 << 10,
};

static inline uint32_t nw_operand_size(nw_update_t update, uint32_t size)
{
    if (update.action == NW_ACTION_KEEP)
        return 0;
    return update.action == NW_ACTION_COMPARE ? 2 * size : size;
}

static inline bool nw_command_is_update(const nw_command_t *command)
{
    return command->kind == NW_COMMAND_UPDATE || command->kind == NW_COMMAND_FETCH;
}

/* What the payload of a strided access starts with. */
typedef struct nw_command_stride {
    _Alignas(max_align_t) int64_t stride;
} nw_command_stride_t;

/* The bytes that follow it in the stream. */
static inline uint32_t nw_command_payload_size(const nw_command_t *command)
{
    const uint32_t stride = command->block > 0 ? sizeof(nw_command_stride_t) : 0;
    if (nw_command_is_update(command))
        return stride + nw_operand_size(command->update, command->size);
    const bool has_data = command->kind == NW_COMMAND_PUT || command->kind == NW_COMMAND_REPLY;
    return stride + (has_data ? command->size : 0);
}

static inline bool nw_command_is_answered(const nw_command_t *command)
{
    return command->kind == NW_COMMAND_GET || command->kind == NW_COMMAND_FETCH ||
           command->kind == NW_COMMAND_FLUSH || command->kind == NW_COMMAND_EXPOSE;
}

/* Whether it must not overtake an earlier update of the same region. */
static inline bool nw_command_keeps_order(const nw_command_t *command)
{
    return nw_command_is_answered(command) || command->kind == NW_COMMAND_UPDATE ||
           command->kind == NW_COMMAND_UNLOCK || command->kind == NW_COMMAND_SIGNAL;
}

#endif
