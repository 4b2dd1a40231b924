/* The table of settings, and reading it from the environment. */
#include "base/settings.h"

#include "base/error.h"
#include "base/spelling.h"
#include "base/subnet.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define PREFIX "NEARWIRE_"
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

const char *const nw_backing_names[NW_BACKING_COUNT] = {"mmap", "posix", "sysv", "memfd"};
const char *const nw_transport_names[NW_TRANSPORT_COUNT] = {"sm", "verbs", "tcp"};
const char *const nw_strategy_names[NW_STRATEGY_COUNT] = {"cached", "streaming", "string", "pull",
                                                          "split"};
static const char *const mtu_names[] = {"256", "512", "1024", "2048", "4096"};

const nw_setting_t nw_setting_table[] = {
    {
        .name = "NEARWIRE_SHMEM",
        .type = NW_SETTING_CHOICES,
        .offset = offsetof(nw_settings_t, shmem),
        .default_text = "mmap,posix,sysv,memfd",
        .choices = nw_backing_names,
        .choice_count = NW_BACKING_COUNT,
        .help = "Backings to try for shared memory, in order.",
    },
    {
        .name = "NEARWIRE_SHMEM_DIR",
        .type = NW_SETTING_PATH,
        .offset = offsetof(nw_settings_t, shmem_dir),
        .default_text = "/dev/shm",
        .help = "Where the mmap backing puts its file. If that is not in memory, mmap goes last.",
    },
    {
        .name = "NEARWIRE_BTL",
        .type = NW_SETTING_CHOICES,
        .offset = offsetof(nw_settings_t, btl),
        .default_text = "sm,verbs,tcp",
        .choices = nw_transport_names,
        .choice_count = NW_TRANSPORT_COUNT,
        .help =
            "Transports that may be used. Each pair of ranks takes the fastest that joins them.",
    },
    {
        .name = "NEARWIRE_COPY",
        .type = NW_SETTING_CHOICES,
        .offset = offsetof(nw_settings_t, copy),
        .default_text = "cached,streaming,string,pull,split",
        .choices = nw_strategy_names,
        .choice_count = NW_STRATEGY_COUNT,
        .help = "Ways to copy a large message that nearwire may choose among. The last resort is "
                "always cached.",
    },
    {
        .name = "NEARWIRE_EAGER_LIMIT",
        .type = NW_SETTING_SIZE,
        .offset = offsetof(nw_settings_t, eager_limit),
        .default_text = "32 KiB",
        .min = 4 * KIB,
        .max = MIB,
        .help = "Larger messages may wait for their receive. Between nodes, 32 to 64 KiB means 64.",
    },
    {
        .name = "NEARWIRE_UNEXPECTED_LIMIT",
        .type = NW_SETTING_SIZE,
        .offset = offsetof(nw_settings_t, unexpected_limit),
        .default_text = "64 MiB",
        .min = 64 * KIB,
        .max = SIZE_MAX,
        .help = "Payload that a rank holds for receives not yet posted. Past it, senders wait.",
    },
    {
        .name = "NEARWIRE_TCP_INTERFACES",
        .type = NW_SETTING_INTERFACES,
        .offset = offsetof(nw_settings_t, tcp_interfaces),
        .default_text = "*",
        .help = "Network interfaces that TCP listens on and connects through.",
    },
    {
        .name = "NEARWIRE_VERBS_DEVICES",
        .type = NW_SETTING_INTERFACES,
        .offset = offsetof(nw_settings_t, verbs_devices),
        .default_text = "*",
        .help =
            "RDMA ports to use, by device (mlx5_0), by device and port (mlx5_0:1) or by subnet.",
    },
    {
        .name = "NEARWIRE_VERBS_GID",
        .type = NW_SETTING_NUMBER,
        .offset = offsetof(nw_settings_t, verbs_gid),
        .default_text = "auto",
        .max = UINT8_MAX,
        .help = "The index of an RDMA port's address. By itself nearwire prefers RoCE v2 on IPv4.",
    },
    {
        .name = "NEARWIRE_VERBS_MTU",
        .type = NW_SETTING_CHOICE,
        .offset = offsetof(nw_settings_t, verbs_mtu),
        .default_text = "auto",
        .choices = mtu_names,
        .choice_count = NW_COUNT_OF(mtu_names),
        .help = "Bytes in an RDMA packet. By itself nearwire takes the port's.",
    },
    {
        .name = "NEARWIRE_VERBS_PKEY",
        .type = NW_SETTING_HEX,
        .offset = offsetof(nw_settings_t, verbs_pkey),
        .default_text = "auto",
        .min = 1,
        .max = UINT16_MAX,
        .help = "The InfiniBand partition. By itself nearwire takes the port's first with full "
                "membership.",
    },
    {
        .name = "NEARWIRE_VERBS_SL",
        .type = NW_SETTING_NUMBER,
        .offset = offsetof(nw_settings_t, verbs_sl),
        .default_text = "0",
        .max = 15,
        .help = "The service level of RDMA packets.",
    },
    {
        .name = "NEARWIRE_VERBS_TRAFFIC_CLASS",
        .type = NW_SETTING_NUMBER,
        .offset = offsetof(nw_settings_t, verbs_traffic_class),
        .default_text = "0",
        .max = UINT8_MAX,
        .help = "The traffic class of RDMA packets. On RoCE v2 it is 4 times the DSCP, plus the "
                "ECN bits.",
    },
    {
        .name = "NEARWIRE_VERBS_RC_LIMIT",
        .type = NW_SETTING_NUMBER,
        .offset = offsetof(nw_settings_t, verbs_rc_limit),
        .default_text = "256",
        .max = INT32_MAX,
        .help = "A rank with more RDMA peers than this uses datagrams (UD), not connections (RC).",
    },
    {
        .name = "NEARWIRE_VERBS_CACHE",
        .type = NW_SETTING_SIZE,
        .offset = offsetof(nw_settings_t, verbs_cache),
        .default_text = "512 MiB",
        .max = SIZE_MAX,
        .help = "The program's memory that stays registered for RDMA between messages.",
    },
    {
        .name = "NEARWIRE_LINK_TIMEOUT",
        .type = NW_SETTING_SECONDS,
        .offset = offsetof(nw_settings_t, link_timeout),
        .default_text = "30 s",
        .min = 2,
        .max = 86400,
        .help = "A peer whose node has not answered for this long is taken for dead. Under "
                "MPI the default for an outage is 15 min.",
    },
    {
        .name = "NEARWIRE_STATS",
        .type = NW_SETTING_FLAG,
        .offset = offsetof(nw_settings_t, stats),
        .default_text = "no",
        .help = "At finalize, each rank prints its backing and its traffic to stderr.",
    },
};

const size_t nw_setting_count = NW_COUNT_OF(nw_setting_table);

nw_result_t nw_settings_load(nw_settings_t *settings)
{
    nw_result_t result = NW_OK;
    memset(settings, 0, sizeof *settings);
    for (size_t i = 0; i < nw_setting_count; i++) {
        const nw_setting_t *setting = &nw_setting_table[i];
        if (nw_setting_parse(setting, getenv(setting->name), settings) != NW_OK) {
            nw_setting_parse(setting, NULL, settings);
            result = NW_ERR_SETTING;
        }
    }
    settings->silence_limit = settings->link_timeout;
    return result;
}

static const char *nearest_name(const char *typed, size_t length)
{
    const char *nearest = nw_setting_table[0].name;
    for (size_t i = 1; i < nw_setting_count; i++) {
        const char *name = nw_setting_table[i].name;
        if (nw_spelling_distance(typed, length, name) <
            nw_spelling_distance(typed, length, nearest))
            nearest = name;
    }
    return nearest;
}

void nw_settings_warn_unknown(void)
{
    for (char **entry = environ; entry && *entry; entry++) {
        if (strncasecmp(*entry, PREFIX, strlen(PREFIX)) != 0)
            continue;
        const size_t length = strcspn(*entry, "=");
        const char *nearest = nearest_name(*entry, length);
        if (length != strlen(nearest) || strncmp(*entry, nearest, length) != 0)
            nw_warn("%.*s is not a setting and is ignored; did you mean %s?", (int)length, *entry,
                    nearest);
    }
}

bool nw_choices_contain(const nw_choices_t *choices, unsigned index)
{
    for (unsigned i = 0; i < choices->count; i++)
        if (choices->order[i] == index)
            return true;
    return false;
}

bool nw_interface_is_allowed(const nw_interface_rules_t *rules, const char *name,
                             const struct in6_addr *address)
{
    for (size_t i = 0; i < rules->count; i++) {
        nw_subnet_t subnet;
        if (nw_subnet_parse(rules->rules[i], &subnet)
                ? nw_subnet_holds(&subnet, address)
                : fnmatch(rules->rules[i], name, FNM_CASEFOLD) == 0)
            return !rules->is_excluding;
    }
    return rules->is_excluding;
}
