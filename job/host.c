#include "job/host.h"

#include "base/backoff.h"
#include "base/error.h"
#include "job/engine.h"
#include "rml_bcast/launcher/vote.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Windows need nearwire's messages. */
    MESSAGES = NW_SERVICE_MESSAGES | NW_SERVICE_WINDOWS,
    EVERYTHING = MESSAGES | NW_SERVICE_COLLECTIVES,
    BETWEEN_NODES = NW_CAUSE_FABRIC | NW_CAUSE_TCP_SETTINGS,
    /* A bit of the vote beside the causes: some rank needs nearwire's own networks. */
    WANTS_NETWORKS = 1 << 30,
    /* Seconds. A host's TCP outlasts an outage for as long as Linux retransmits (tcp_retries2). */
    HOST_SILENCE_LIMIT = 15 * 60,
};

static const struct {
    nw_cause_t cause;
    unsigned services;
    const char *name;
} cause_table[] = {
    {NW_CAUSE_DEVICE_MEMORY, EVERYTHING, "device-memory"},
    {NW_CAUSE_FAULT_TOLERANCE, EVERYTHING, "fault-tolerance"},
    {NW_CAUSE_MONITORING, EVERYTHING, "monitoring"},
    {NW_CAUSE_FABRIC, MESSAGES, "fabric"},
    {NW_CAUSE_TCP_SETTINGS, MESSAGES, "tcp-settings"},
    {NW_CAUSE_MESSAGES_OFF, MESSAGES, "messages-off"},
    {NW_CAUSE_COLLECTIVES_OFF, NW_SERVICE_COLLECTIVES, "collectives-off"},
    {NW_CAUSE_WINDOWS_OFF, NW_SERVICE_WINDOWS, "windows-off"},
    {NW_CAUSE_PARENT, MESSAGES, "parent"},
    {NW_CAUSE_ALONE, EVERYTHING, "alone"},
    {NW_CAUSE_FAILURE, EVERYTHING, "failure"},
};

static unsigned services_left_for(uint32_t causes)
{
    unsigned services = 0;
    for (size_t i = 0; i < NW_COUNT_OF(cause_table); i++)
        services |= causes & cause_table[i].cause ? cause_table[i].services : 0;
    return services;
}

static bool is_given(const char *setting)
{
    const char *text = getenv(setting);
    return text && text[strspn(text, " \t")] != '\0';
}

/* Returns a cause if nearwire cannot follow the host's choice. */
static uint32_t adopt_interfaces(const char *text)
{
    const nw_setting_t *setting = nw_setting_table;
    while (setting->offset != offsetof(nw_settings_t, tcp_interfaces))
        setting++;
    nw_settings_t parsed;
    if (!text || is_given(setting->name))
        return 0;
    if (nw_setting_parse(setting, text, &parsed) != NW_OK)
        return NW_CAUSE_TCP_SETTINGS;
    nw_engine.host.tcp_interfaces = parsed.tcp_interfaces;
    return 0;
}

/* A job can talk to its parent only if both send their messages the same way. */
static uint32_t follow_parent(const char *job)
{
    uint32_t services = 0;
    const bool is_served = nw_vote_look_up(job, &services) && services & NW_SERVICE_MESSAGES;
    return is_served ? WANTS_NETWORKS : NW_CAUSE_PARENT;
}

static nw_result_t agree(nw_rml_t *rml, const nw_host_t *host)
{
    uint32_t vote = host->causes | adopt_interfaces(host->tcp_interfaces);
    if (is_given("NEARWIRE_BTL"))
        vote |= WANTS_NETWORKS;
    if (host->singleton_job)
        nw_rml_name_singleton(rml, host->singleton_job);
    if (host->parent_job && rml->rank == 0)
        vote |= follow_parent(host->parent_job);
    const nw_result_t result = nw_vote(rml, &vote);
    if (result != NW_OK)
        return result;
    if (vote & WANTS_NETWORKS || rml->node.size == rml->size)
        vote &= ~(uint32_t)BETWEEN_NODES;
    nw_host_leave(vote);
    return nw_vote_announce(rml, EVERYTHING & ~nw_engine.host.left);
}

nw_result_t nw_host_open(const nw_host_t *host)
{
    if (!host || nw_engine.host.is_open)
        return NW_FAIL(NW_ERR_ARGUMENT, "nw_host_open needs a host, and there can be only one");
    memset(&nw_engine.host, 0, sizeof nw_engine.host);
    nw_engine.host.is_open = true;
    nw_engine.host.rank = host->rank;
    nw_engine.host.is_preloaded = host->is_preloaded;
    nw_engine.host.largest_buffered = host->largest_buffered;
    nw_engine.host.program_state = host->program_state;
    nw_backoff_follow_host(host->yields);
    if (host->is_preloaded)
        return NW_OK;
    if (host->causes & NW_CAUSE_MESSAGES_OFF && host->causes & NW_CAUSE_COLLECTIVES_OFF) {
        nw_host_leave(host->causes & ~(unsigned)BETWEEN_NODES);
        return NW_OK;
    }
    nw_result_t result = nw_engine.sm ? NW_OK : nw_rml_open(&nw_engine.host.rml);
    if (result == NW_OK)
        result = agree(nw_engine.sm ? nw_engine.rml : nw_engine.host.rml, host);
    if (result != NW_OK)
        nw_host_leave(NW_CAUSE_FAILURE);
    return result;
}

void nw_host_leave(unsigned causes)
{
    nw_engine.host.vote |= causes;
    nw_engine.host.left = services_left_for(nw_engine.host.vote);
}

bool nw_serves(nw_service_t service)
{
    return nw_engine.host.is_open && !(nw_engine.host.left & service);
}

void nw_host_close(void)
{
    if (nw_engine.host.is_open && !nw_engine.doorbell)
        nw_stats_print_unjoined(nw_engine.host.rank);
    nw_rml_close(nw_engine.host.rml);
    nw_engine.host.rml = NULL;
    nw_engine.host.is_open = false;
    nw_backoff_follow_host(NULL);
}

nw_result_t nw_host_open_rml(nw_rml_t **rml)
{
    *rml = nw_engine.host.rml;
    nw_engine.host.rml = NULL;
    return *rml ? NW_OK : nw_rml_open(rml);
}

void nw_host_adjust_settings(nw_settings_t *settings)
{
    if (nw_engine.host.tcp_interfaces.count > 0)
        settings->tcp_interfaces = nw_engine.host.tcp_interfaces;
    if (nw_engine.host.is_open && !is_given("NEARWIRE_LINK_TIMEOUT"))
        settings->silence_limit = HOST_SILENCE_LIMIT;
}

bool nw_host_keeps_network(void)
{
    return nw_serves(NW_SERVICE_COLLECTIVES) && !nw_serves(NW_SERVICE_MESSAGES) &&
           !(nw_engine.host.vote & WANTS_NETWORKS);
}

bool nw_host_has_transports(void)
{
    return nw_engine.host.is_preloaded || nw_engine.host.left & MESSAGES;
}

static void append_item(char text[NW_HOST_FIELDS_MAX], const char *item)
{
    const size_t used = strlen(text);
    snprintf(text + used, NW_HOST_FIELDS_MAX - used, "%s%s", text[used - 1] == '=' ? "" : ",",
             item);
}

const char *nw_host_fields(char text[NW_HOST_FIELDS_MAX])
{
    static const char *const services[] = {"messages", "collectives", "windows"};
    if (!nw_engine.host.left)
        return "";
    char left[NW_HOST_FIELDS_MAX] = " left=";
    for (unsigned i = 0; i < NW_COUNT_OF(services); i++)
        if (nw_engine.host.left & 1U << i)
            append_item(left, services[i]);
    snprintf(text, NW_HOST_FIELDS_MAX, "%.64s why=", left);
    for (size_t i = 0; i < NW_COUNT_OF(cause_table); i++)
        if (nw_engine.host.vote & cause_table[i].cause)
            append_item(text, cause_table[i].name);
    return text;
}
