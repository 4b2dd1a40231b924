/* `nearwire ps`: takes the census, and prints it for people. */
#include "base/clock.h"
#include "cli/census_json.h"
#include "cli/command.h"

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

static const char *const kind_phrases[NW_PENDING_KINDS] = {"receive from", "send to",
                                                           "unreceived message from"};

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
    printf("%s ", kind_phrases[pending->kind]);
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

static void print_rank(const rank_info_t *rank)
{
    const nw_snapshot_t *snapshot = &rank->snapshot;
    char state[32];
    snprintf(state, sizeof state, "waiting %.1f s", (double)snapshot->waited / (double)NW_SECOND);
    printf("%6d %8d  %-7s  %-*s", rank->identity.rank, rank->pid,
           backing_of(rank) ? backing_of(rank) : "-", has_snapshot(rank) ? 16 : 0,
           rank->state == RANK_WAITING ? state : state_of(rank));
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

static int show_census(bool as_json)
{
    census_t census;
    const nw_result_t result = take_census(&census);
    if (result == NW_OK)
        (as_json ? print_census_as_json : print_for_people)(&census);
    free(census.ranks);
    return result == NW_OK ? EXIT_SUCCESS : report_last_error(EXIT_FAILURE);
}

int ps_main(int argc, char **argv)
{
    return run_reporting_command(COMMAND, help, argc, argv, show_census);
}
