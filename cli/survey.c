#include "cli/survey.h"

#include "base/settings.h"
#include "base/topology.h"
#include "cli/host_mpi.h"
#include "cli/json_text.h"
#include "cli/open_mpi.h"
#include "cli/preload.h"
#include "cli/probe_cma.h"
#include "cli/program.h"
#include "job/networks.h"
#include "shmem/order.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* About what a job of a few ranks takes. */
enum {
    TRIAL_SIZE = 8 << 20
};

static const char *reason_for(nw_result_t result)
{
    return result == NW_OK ? NULL : nw_last_error();
}

/* `reason` says why the thing is unusable, and is NULL if it works. */
static json_object *describe_trial(const char *name, const char *status_if_usable,
                                   const char *reason)
{
    json_object *trial = json_object_new_object();
    add_text(trial, "name", name);
    add_text(trial, "status", reason ? "unusable" : status_if_usable);
    add_text(trial, "reason", reason);
    return trial;
}

static const char *status_of(const nw_choices_t *allowed, unsigned index, unsigned chosen)
{
    if (index == chosen)
        return "chosen";
    return nw_choices_contain(allowed, index) ? "usable" : "excluded";
}

/* What a job would get; NW_BACKING_COUNT if nothing. */
static nw_backing_t choose_backing(const nw_settings_t *settings)
{
    const nw_backing_order_t order = nw_backing_order_of(settings);
    nw_segment_t *segment = NULL;
    if (nw_segment_create_first(order.backings, order.count, settings->shmem_dir, TRIAL_SIZE,
                                &segment) != NW_OK)
        return NW_BACKING_COUNT;
    const nw_backing_t chosen = nw_segment_backing(segment);
    nw_segment_detach(segment);
    return chosen;
}

static json_object *describe_backings(const nw_settings_t *settings, nw_backing_t chosen)
{
    json_object *backings = json_object_new_array();
    for (nw_backing_t backing = 0; backing < NW_BACKING_COUNT; backing++) {
        const char *status = status_of(&settings->shmem, backing, chosen);
        const char *reason = reason_for(nw_backing_try(backing, settings->shmem_dir, TRIAL_SIZE));
        json_object_array_add(backings, describe_trial(nw_backing_name(backing), status, reason));
    }
    return backings;
}

static json_object *describe_network(const nw_settings_t *settings, nw_transport_t transport,
                                     const char *status)
{
    nw_network_t *network = NULL;
    const nw_result_t result =
        nw_network_openers[transport](&(nw_network_options_t){.settings = settings}, &network);
    json_object *trial = describe_trial(nw_transport_names[transport], status, reason_for(result));
    if (network) {
        char details[NW_NETWORK_DETAILS_MAX];
        network->ops->describe(network, details);
        add_text(trial, "details", details);
        network->base.ops->close(&network->base);
    }
    return trial;
}

static json_object *describe_transports(const nw_settings_t *settings, bool has_backing)
{
    json_object *transports = json_object_new_array();
    const char *obstacle = has_backing ? NULL : "no backing that NEARWIRE_SHMEM allows is usable";
    for (nw_transport_t transport = 0; transport < NW_TRANSPORT_COUNT; transport++) {
        const bool is_sm = transport == NW_TRANSPORT_SM;
        const char *status = status_of(&settings->btl, transport, NW_TRANSPORT_COUNT);
        if (is_sm && nw_choices_contain(&settings->btl, transport))
            status = "chosen";
        json_object_array_add(transports, is_sm ? describe_trial("sm", status, obstacle)
                                                : describe_network(settings, transport, status));
    }
    return transports;
}

static json_object *describe_single_copy(void)
{
    json_object *trial = describe_trial("cma", "usable", reason_for(probe_cma()));
    const int scope = yama_scope();
    json_object_object_add(trial, "yama_scope",
                           scope == NO_YAMA ? NULL : json_object_new_int(scope));
    return trial;
}

static json_object *describe_topology(void)
{
    nw_topology_summary_t summary;
    if (nw_topology_summarize(&summary) != NW_OK)
        return NULL;
    json_object *topology = json_object_new_object();
    add_text(topology, "model", summary.model);
    add_number(topology, "packages", summary.packages);
    add_number(topology, "numa_nodes", summary.numa_nodes);
    add_number(topology, "cores", summary.cores);
    add_number(topology, "threads", summary.threads);
    add_number(topology, "available_cpus", nw_topology_available_cpus());
    add_number(topology, "l1_bytes", (int64_t)summary.l1_size);
    add_number(topology, "l2_bytes", (int64_t)summary.l2_size);
    add_number(topology, "l3_bytes", (int64_t)summary.l3_size);
    return topology;
}

static json_object *describe_location(const char *name, nw_result_t (*find)(char path[PATH_MAX]))
{
    char path[PATH_MAX];
    const nw_result_t result = find(path);
    json_object *location = describe_trial(name, "found", reason_for(result));
    add_text(location, "path", result == NW_OK ? path : NULL);
    return location;
}

static nw_result_t find_mpirun(char path[PATH_MAX])
{
    host_mpi_t mpi = {.family = FAMILY_OPEN_MPI};
    const nw_result_t result = find_launcher(&mpi);
    memcpy(path, mpi.launcher, PATH_MAX);
    return result;
}

static json_object *describe_open_mpi(void)
{
    json_object *parts = json_object_new_array();
    json_object_array_add(parts, describe_location("mpirun", find_mpirun));
    json_object_array_add(parts, describe_location("plugins", find_plugins));
    return parts;
}

/* Hydra has the number alone on a line, after a heading. */
static void note_version(char *line, void *description)
{
    if (!strpbrk(line, "0123456789") || json_object_object_get(description, "version"))
        return;
    char hydra[64] = "MPICH's Hydra ";
    const bool is_hydra = sscanf(line, " Version: %40s", hydra + strlen(hydra)) == 1;
    add_text(description, "version", is_hydra ? hydra : line);
}

/* The MPI that a script would get. */
static json_object *describe_mpi(void)
{
    host_mpi_t mpi = {0};
    const bool is_found = find_launcher(&mpi) == NW_OK;
    json_object *description = json_object_new_object();
    add_text(description, "launcher", is_found ? mpi.launcher : NULL);
    add_text(description, "version", NULL);
    if (is_found)
        read_output((const char *[]){mpi.launcher, "--version", NULL}, NULL, note_version,
                    description);
    json_object_object_add(description, "served_by",
                           plugins_fit(&mpi) ? describe_location("plugins", find_plugins)
                                             : describe_location("preload", find_preload));
    return description;
}

static json_object *describe_setting(const nw_setting_t *setting, const nw_settings_t *settings)
{
    char text[NW_SETTING_TEXT_MAX];
    nw_settings_t scratch;
    const char *given = getenv(setting->name);
    json_object *row = json_object_new_object();
    add_text(row, "name", setting->name);
    add_text(row, "given", given);
    add_text(row, "error", reason_for(nw_setting_parse(setting, given, &scratch)));
    add_text(row, "value", nw_setting_value(setting, settings, text));
    add_text(row, "default", setting->default_text);
    add_text(row, "accepts", nw_setting_range(setting, text));
    add_text(row, "help", setting->help);
    return row;
}

static json_object *describe_settings(const nw_settings_t *settings)
{
    json_object *rows = json_object_new_array();
    for (size_t i = 0; i < nw_setting_count; i++)
        json_object_array_add(rows, describe_setting(&nw_setting_table[i], settings));
    return rows;
}

json_object *survey_host(const nw_settings_t *settings)
{
    const nw_backing_t chosen = choose_backing(settings);
    json_object *survey = json_object_new_object();
    add_text(survey, "version", nw_version());
    add_number(survey, "trial_bytes", TRIAL_SIZE);
    json_object_object_add(survey, "backings", describe_backings(settings, chosen));
    json_object_object_add(survey, "transports",
                           describe_transports(settings, chosen != NW_BACKING_COUNT));
    json_object_object_add(survey, "single_copy", describe_single_copy());
    json_object_object_add(survey, "topology", describe_topology());
    json_object_object_add(survey, "mpi", describe_mpi());
    json_object_object_add(survey, "open_mpi", describe_open_mpi());
    json_object_object_add(survey, "settings", describe_settings(settings));
    return survey;
}
