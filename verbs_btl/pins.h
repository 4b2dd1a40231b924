/* The registration cache: registers memory on every rail, and keeps it so while that is safe. */
#ifndef NW_VERBS_BTL_PINS_H
#define NW_VERBS_BTL_PINS_H

#include "btl/rdma.h"
#include "verbs_btl/mappings.h"
#include "verbs_btl/rail.h"

typedef struct nw_verbs_pin {
    nw_pin_t base;
    nw_list_t link; /* in the cache, or in no list if it ends with its last use */
    nw_pages_t pages;
    bool is_writable;
    bool is_stable; /* so it needs no watch, and does not count against the limit */
    nw_watch_t watch;
    size_t users;
    struct ibv_mr *regions[NW_VERBS_RAILS_MAX];
} nw_verbs_pin_t;

typedef struct nw_pins {
    const nw_rail_t *rails;
    size_t rail_count;
    size_t limit;
    bool is_started;
    bool is_safe;    /* against a fork */
    bool is_caching; /* also outside stable ranges */
    nw_list_t cache; /* the least recently used first */
    size_t cached_count;
    size_t cached_bytes;
    void *stable_ranges; /* a tree */
    uint64_t registrations;
} nw_pins_t;

void nw_pins_init(nw_pins_t *pins, const nw_rail_t *rails, size_t rail_count, size_t limit);
void nw_pins_close(nw_pins_t *pins);

/* Finds out, once, what the kernel allows. */
void nw_pins_start(nw_pins_t *pins);

nw_verbs_pin_t *nw_pins_take(nw_pins_t *pins, void *base, size_t size, nw_pin_use_t use);
void nw_pins_give_back(nw_verbs_pin_t *pin);

/* As in btl/network.h. */
void nw_pins_add_stable_range(nw_pins_t *pins, void *start, size_t size, bool is_one_buffer);
void nw_pins_remove_stable_range(nw_pins_t *pins, void *start);

/* Deregisters what the program has unmapped. Returns whether the rest can be trusted. */
bool nw_pins_prune(nw_pins_t *pins);

#endif
