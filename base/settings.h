/* The NEARWIRE_ variables. One table drives parsing, `nearwire info` and the docs. */
#ifndef NW_BASE_SETTINGS_H
#define NW_BASE_SETTINGS_H

#include <nearwire/result.h>
#include <nearwire/shmem.h>

#include <limits.h>
#include <netinet/in.h>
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
    NW_STRATEGY_STREAMING, /* the same, the first with non-temporal stores */
    NW_STRATEGY_STRING,    /* the same, both with the CPU's string instruction */
    NW_STRATEGY_PULL,      /* one copy by the receiver, through cross-memory attach */
    NW_STRATEGY_SPLIT,     /* one copy, half by each side */
    NW_STRATEGY_COUNT,
} nw_strategy_t;

extern const char *const nw_backing_names[NW_BACKING_COUNT];
extern const char *const nw_transport_names[NW_TRANSPORT_COUNT];
extern const char *const nw_strategy_names[NW_STRATEGY_COUNT];

/* The value of a number or a choice that is left to nearwire. */
#define NW_AUTO SIZE_MAX

#define NW_INTERFACE_RULES_MAX 16

/* Network interfaces by name, which may hold wildcards, or by subnet. */
typedef struct nw_interface_rules {
    bool is_excluding;
    size_t count;
    char rules[NW_INTERFACE_RULES_MAX][64];
} nw_interface_rules_t;

typedef struct nw_settings {
    nw_choices_t shmem; /* of nw_backing_t */
    char shmem_dir[PATH_MAX];
    nw_choices_t btl;  /* of nw_transport_t */
    nw_choices_t copy; /* of nw_strategy_t */
    size_t eager_limit;
    size_t unexpected_limit;
    nw_interface_rules_t tcp_interfaces;
    nw_interface_rules_t verbs_devices;
    size_t verbs_gid;
    size_t verbs_mtu; /* 0 for 256 bytes, and one more for each doubling */
    size_t verbs_pkey;
    size_t verbs_sl;
    size_t verbs_traffic_class;
    size_t verbs_rc_limit;
    size_t verbs_cache;
    size_t link_timeout; /* seconds */
    /* Seconds of silence after which a peer is lost. No variable of its own: it is `link_timeout`,
     * unless a host raises it. */
    size_t silence_limit;
    bool stats;
} nw_settings_t;

typedef enum nw_setting_type {
    NW_SETTING_CHOICES,
    NW_SETTING_CHOICE, /* one of the names, as its index */
    NW_SETTING_NUMBER,
    NW_SETTING_HEX, /* a number that is printed in hexadecimal */
    NW_SETTING_PATH,
    NW_SETTING_SIZE,
    NW_SETTING_SECONDS,
    NW_SETTING_INTERFACES,
    NW_SETTING_FLAG,
} nw_setting_type_t;

/* One row of the table. */
typedef struct nw_setting {
    const char *name;
    const char *default_text; /* a setting takes "auto" only if that is its default */
    const char *help;
    size_t offset; /* of its field in nw_settings_t */
    size_t min;    /* of a number, a size or a time */
    size_t max;
    const char *const *choices;
    unsigned choice_count;
    nw_setting_type_t type;
} nw_setting_t;

extern const nw_setting_t nw_setting_table[];
extern const size_t nw_setting_count;

/* Room for any text about a setting. */
#define NW_SETTING_TEXT_MAX PATH_MAX

/* Reads the environment. A bad value gives NW_ERR_SETTING, and lists the valid ones; its field
 * then has the default, so the settings are usable either way. */
nw_result_t nw_settings_load(nw_settings_t *settings);

/* Warns of each unknown NEARWIRE_ variable, with the nearest known name. */
void nw_settings_warn_unknown(void);

/* Sets one field from a user's text; NULL or blank is the default. A failure changes nothing. */
nw_result_t nw_setting_parse(const nw_setting_t *setting, const char *text,
                             nw_settings_t *settings);

/* The field's value, in a form that parses back to it. Returns `text`. */
const char *nw_setting_value(const nw_setting_t *setting, const nw_settings_t *settings,
                             char text[NW_SETTING_TEXT_MAX]);

/* What the setting accepts, such as "4 KiB to 1 MiB". Returns `text`. */
const char *nw_setting_range(const nw_setting_t *setting, char text[NW_SETTING_TEXT_MAX]);

/* For an option that spells its sizes as the settings do. */
bool nw_setting_parse_size(const char *text, size_t max, size_t *size);
const char *nw_setting_size_text(size_t size, char text[NW_SETTING_TEXT_MAX]);

bool nw_choices_contain(const nw_choices_t *choices, unsigned index);

bool nw_interface_is_allowed(const nw_interface_rules_t *rules, const char *name,
                             const struct in6_addr *address);

#endif
