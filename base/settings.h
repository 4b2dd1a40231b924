/* The NEARWIRE_ variables. One table drives parsing, `nearwire info` and the docs. */
#ifndef NW_BASE_SETTINGS_H
#define NW_BASE_SETTINGS_H

#include <nearwire/result.h>

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NW_CHOICES_MAX 8

/* Some of a fixed list of names, in the user's order, each as its index in that list. */
typedef struct nw_choices {
    uint8_t count;
    uint8_t order[NW_CHOICES_MAX];
} nw_choices_t;

typedef enum nw_transport {
    NW_TRANSPORT_SM,
    NW_TRANSPORT_VERBS,
    NW_TRANSPORT_TCP,
    NW_TRANSPORT_COUNT,
} nw_transport_t;

/* Ways to move a payload between two local ranks. */
typedef enum nw_strategy {
    NW_STRATEGY_CACHED,    /* two copies through the staging area */
    NW_STRATEGY_STREAMING, /* the same, the first with stores that bypass the cache */
    NW_STRATEGY_PULL,      /* one copy by the receiver, through cross-memory attach */
    NW_STRATEGY_SPLIT,     /* one copy, half by each side */
    NW_STRATEGY_COUNT,
} nw_strategy_t;

extern const char *const nw_transport_names[NW_TRANSPORT_COUNT];
extern const char *const nw_strategy_names[NW_STRATEGY_COUNT];

typedef struct nw_settings {
    nw_choices_t shmem; /* of nw_backing_t */
    char shmem_dir[PATH_MAX];
    nw_choices_t btl;  /* of nw_transport_t */
    nw_choices_t copy; /* of nw_strategy_t */
    size_t eager_limit;
    size_t unexpected_limit;
    bool stats;
} nw_settings_t;

/* Reads the environment. A bad value gives NW_ERR_SETTING, and lists the valid ones. */
nw_result_t nw_settings_load(nw_settings_t *settings);

/* Warns of each unknown NEARWIRE_ variable, with the nearest known name. */
void nw_settings_warn_unknown(void);

bool nw_choices_contain(const nw_choices_t *choices, unsigned index);

#endif
