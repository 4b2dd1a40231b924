/* A stand-in for libibverbs: InfiniBand adapters on one subnet, all in this process.
 *
 * It has what Soft-RoCE lacks: LIDs, partitions, ports that require a GRH, and mlx5's way of
 * discarding a destroyed queue pair's completions. Only sends carry data, and they arrive at once.
 * Linking it replaces verbs_btl/library.c. */
#ifndef NW_TESTS_VERBS_MOCK_H
#define NW_TESTS_VERBS_MOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MOCK_PKEYS = 4
};

/* What a port has sent on one kind of queue pair. The fields after `count` are the last packet's.
 */
typedef struct mock_traffic {
    size_t count;
    bool has_grh;
    uint16_t pkey;
    uint8_t service_level;
    uint8_t traffic_class;
} mock_traffic_t;

typedef struct mock_port {
    bool requires_grh;
    uint16_t pkeys[MOCK_PKEYS];
    /* The stand-in fills in the rest. */
    mock_traffic_t datagrams;
    mock_traffic_t connected;
    size_t posted_receives;
    size_t queue_pairs;
} mock_port_t;

/* The next transport to open finds one adapter, with this port. */
void mock_plug_in(mock_port_t *port);

#endif
