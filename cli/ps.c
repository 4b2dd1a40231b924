/* `nearwire ps`: prints the census, as JSON or for people. */
#include "base/clock.h"
#include "cli/census.h"
#include "cli/command.h"
#include "cli/json_text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define COMMAND "nearwire ps"

enum {
    PENDING_SHOWN = 4
};

static const char help[] =
    "Usage: " COMMAND " [--json]\n"
    "\n"
    "Lists your running jobs on this node. For each rank it shows the backing, the\n"
    "bytes sent, and whom the rank is waiting for. The jobs are not stopped.\n"
    "\n"
    "  --json       print the same as JSON, with more detail\n"
    "  -h, --help   print this help\n"
    "  --version    print the version\n";

static const char *const state_names[RANK_STATES] = {"starting", "stopped", "silent", "running",
                                                     "waiting"};

static const struct {
    const char *name;
    const char *phrase;
} kinds[NW_PENDING_KINDS] = {
    {"receive", "receive from"},
    {"send", "send to"},
    {"unreceived", "unreceived message from"},
};

static const char *backing_of(const sighting_t *rank)
{
    const uint32_t backing = rank->identity.backing;
    return rank->identity.segment_id && backing < NW_BACKING_COUNT ? nw_backing_names[backing]
                                                                   : NULL;
}

static double seconds_waited(const nw_snapshot_t *snapshot)
{
    return (double)snapshot->waited / (double)NW_SECOND;
}

/* For people */

static void print_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < NW_COUNT_OF(units); unit++)
        amount /= 1024;
    printf("%6.*f %-3s", unit > 0, amount, units[unit]);
}

static void print_pending(const nw_pending_t *pending)
{
    printf("%s ", kinds[pending->kind].phrase);
    if (pending->peer < 0)
        printf("any rank");
    else
        printf("rank %d", pending->peer);
    if (pending->tag == -1)
        printf(" (any tag");
    else if (pending->tag == INT_MIN)
        printf(" (internal");
    else
        printf(" (tag %d", pending->tag);
    if (pending->count > 1)
        printf(", and %u more", pending->count - 1);
    printf(")");
}

static void print_activity(const nw_snapshot_t *snapshot)
{
    const char *separator = "  ";
    if (snapshot->call[0]) {
        printf("  in %s", snapshot->call);
        separator = "; ";
    }
    if (snapshot->awaited_peer >= 0)
        printf(" for rank %d", snapshot->awaited_peer);
    uint64_t others = snapshot->unlisted;
    for (size_t i = 0; i < snapshot->pending_count; i++) {
        if (i >= PENDING_SHOWN) {
            others += snapshot->pending[i].count;
            continue;
        }
        fputs(separator, stdout);
        print_pending(&snapshot->pending[i]);
        separator = "; ";
    }
    if (others > 0)
        printf("; %ju more", (uintmax_t)others);
}

static void print_rank(const sighting_t *rank)
{
    const nw_snapshot_t *snapshot = &rank->snapshot;
    char state[32];
    snprintf(state, sizeof state, "waiting %.1f s", seconds_waited(snapshot));
    printf("%6d %8d  %-7s  %-*s", rank->identity.rank, rank->pid,
           backing_of(rank) ? backing_of(rank) : "-", has_snapshot(rank) ? 16 : 0,
           rank->state == RANK_WAITING ? state : state_names[rank->state]);
    if (has_snapshot(rank)) {
        uint64_t sent = 0;
        for (size_t i = 0; i < NW_TRANSPORT_COUNT; i++)
            sent += snapshot->bytes_sent[i];
        print_size(sent);
        print_activity(snapshot);
    }
    printf("\n");
}

static void print_missing_ranks(const census_t *job)
{
    const char *lead = "  Not found on this node: ";
    long next = 0;
    for (size_t i = 0; i <= job->count; i++) {
        const long found = i < job->count ? job->ranks[i].identity.rank : job->ranks->identity.size;
        if (found > next) {
            printf("%s%ld", lead, next);
            lead = ", ";
        }
        if (found > next + 1)
            printf("-%ld", found - 1);
        next = found + 1;
    }
    if (lead[0] == ',')
        printf("\n");
}

/* A name must not be able to command the terminal. */
static void print_name(const char *name)
{
    for (; *name; name++)
        putchar(iscntrl((unsigned char)*name) ? '?' : *name);
}

static void print_job(const census_t *job)
{
    const int size = job->ranks->identity.size;
    printf("Job ");
    print_name(job->ranks->identity.job);
    printf(": ");
    print_name(job->ranks->program);
    printf(", %d rank%s\n", size, size == 1 ? "" : "s");
    printf("  RANK      PID  BACKING  STATE                 SENT  PENDING\n");
    for (size_t i = 0; i < job->count; i++)
        print_rank(&job->ranks[i]);
    print_missing_ranks(job);
}

static void print_for_people(const census_t *census)
{
    if (census->count == 0)
        puts("You have no job running on this node.");
    for (size_t first = 0; first < census->count;) {
        const census_t job = job_at(census, first);
        printf("%s", first > 0 ? "\n" : "");
        print_job(&job);
        first += job.count;
    }
}

/* As JSON */

/* -1 stands for any or none, and becomes null. */
static void add_unless_open(json_object *object, const char *key, int number)
{
    json_object_object_add(object, key, number == -1 ? NULL : json_object_new_int(number));
}

static json_object *describe_traffic(const nw_snapshot_t *snapshot)
{
    json_object *traffic = json_object_new_object();
    for (size_t i = 0; i < NW_TRANSPORT_COUNT; i++)
        add_number(traffic, nw_transport_names[i], (int64_t)snapshot->bytes_sent[i]);
    add_number(traffic, "coll", (int64_t)snapshot->collectives);
    add_number(traffic, "rma", (int64_t)snapshot->one_sided);
    return traffic;
}

static json_object *describe_wait(const nw_snapshot_t *snapshot)
{
    json_object *wait = json_object_new_object();
    add_number(wait, "milliseconds", (int64_t)(snapshot->waited / NW_MILLISECOND));
    add_text(wait, "call", snapshot->call[0] ? snapshot->call : NULL);
    add_unless_open(wait, "rank", snapshot->awaited_peer);
    return wait;
}

static json_object *describe_pending(const nw_snapshot_t *snapshot)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < snapshot->pending_count; i++) {
        const nw_pending_t *pending = &snapshot->pending[i];
        json_object *entry = json_object_new_object();
        add_text(entry, "kind", kinds[pending->kind].name);
        add_unless_open(entry, "rank", pending->peer);
        add_unless_open(entry, "tag", pending->tag);
        add_number(entry, "count", pending->count);
        json_object_array_add(list, entry);
    }
    return list;
}

static json_object *describe_rank(const sighting_t *rank)
{
    const nw_snapshot_t *snapshot = &rank->snapshot;
    json_object *row = json_object_new_object();
    add_number(row, "rank", rank->identity.rank);
    add_number(row, "pid", rank->pid);
    add_text(row, "program", rank->program);
    add_text(row, "state", state_names[rank->state]);
    add_text(row, "backing", backing_of(rank));
    json_object_object_add(row, "traffic", has_snapshot(rank) ? describe_traffic(snapshot) : NULL);
    json_object_object_add(row, "wait",
                           rank->state == RANK_WAITING ? describe_wait(snapshot) : NULL);
    json_object_object_add(row, "pending", has_snapshot(rank) ? describe_pending(snapshot) : NULL);
    add_number(row, "unlisted", has_snapshot(rank) ? snapshot->unlisted : 0);
    return row;
}

static json_object *describe_job(const census_t *job)
{
    json_object *entry = json_object_new_object();
    json_object *ranks = json_object_new_array();
    add_text(entry, "name", job->ranks->identity.job);
    add_number(entry, "size", job->ranks->identity.size);
    for (size_t i = 0; i < job->count; i++)
        json_object_array_add(ranks, describe_rank(&job->ranks[i]));
    json_object_object_add(entry, "ranks", ranks);
    return entry;
}

static void print_as_json(const census_t *census)
{
    json_object *report = json_object_new_object();
    json_object *jobs = json_object_new_array();
    for (size_t first = 0; first < census->count;) {
        const census_t job = job_at(census, first);
        json_object_array_add(jobs, describe_job(&job));
        first += job.count;
    }
    json_object_object_add(report, "jobs", jobs);
    print_json_object(report);
    json_object_put(report);
}

static int show_census(bool as_json)
{
    census_t census;
    const nw_result_t result = take_census(&census);
    if (result == NW_OK)
        (as_json ? print_as_json : print_for_people)(&census);
    free(census.ranks);
    return result == NW_OK ? EXIT_SUCCESS : report_last_error(EXIT_FAILURE);
}

int ps_main(int argc, char **argv)
{
    return run_reporting_command(COMMAND, help, argc, argv, show_census);
}
