#include "cli/census_text.h"

#include "base/clock.h"
#include "base/compiler.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    PENDING_SHOWN = 4,
    RANGES_SHOWN = 8,
    MOST_RANKS_UNGROUPED = 16,
    /* The plug-ins keep the kind of a communicator's id above these bits of its context. */
    CONTEXTS_SHOWN = 1 << 29,
};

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

/* A name must not be able to command the terminal. */
static void print_name(const char *name)
{
    for (; *name; name++)
        putchar(iscntrl((unsigned char)*name) ? '?' : *name);
}

void print_ranks(const nw_rank_set_t *ranks)
{
    int left = nw_rank_set_count(ranks);
    printf(left == 1 ? "rank " : "ranks ");
    int first = nw_rank_set_next(ranks, 0);
    for (int ranges = 0; first >= 0 && ranges < RANGES_SHOWN; ranges++) {
        int end = first;
        while (nw_rank_set_has(ranks, end))
            end++;
        printf("%s%d", ranges > 0 ? ", " : "", first);
        if (end > first + 1)
            printf("-%d", end - 1);
        left -= end - first;
        first = nw_rank_set_next(ranks, end);
    }
    if (left > 0)
        printf(" and %d more", left);
}

const char *name_comm(const nw_ps_comm_t *comm, char text[NW_COMM_NAME_MAX])
{
    if (!comm || comm->context == 0)
        return NULL;
    if (comm->name[0])
        return comm->name;
    snprintf(text, NW_COMM_NAME_MAX, "communicator %u (size %d, led by rank %d)",
             comm->context % CONTEXTS_SHOWN, comm->size, comm->first_member);
    return text;
}

static void print_comm(const nw_ps_comm_t *comm)
{
    char text[NW_COMM_NAME_MAX];
    const char *name = name_comm(comm, text);
    if (name) {
        printf(" on ");
        print_name(name);
    }
}

/* An MPI program's peer is as it wrote it: a rank of the communicator. */
static void print_peer(const nw_snapshot_t *snapshot, const nw_pending_t *pending)
{
    if (pending->peer < 0)
        printf("any rank");
    else if (snapshot->flags & NW_PS_IS_MPI && !nw_pending_is_internal(pending) &&
             pending->comm_rank != pending->peer)
        printf("rank %d [world %d]", pending->comm_rank, pending->peer);
    else
        printf("rank %d", pending->peer);
}

void print_pending(const nw_snapshot_t *snapshot, const nw_pending_t *pending)
{
    printf("%s ", kind_phrases[pending->kind]);
    print_peer(snapshot, pending);
    if (pending->tag == -1)
        printf(" (any tag");
    else if (pending->tag == INT_MIN)
        printf(" (internal");
    else
        printf(" (tag %d", pending->tag);
    if (pending->count > 1)
        printf(", and %u more", pending->count - 1);
    printf(")");
    print_comm(comm_of(snapshot, pending));
}

static bool awaits_member(const nw_snapshot_t *snapshot)
{
    return snapshot->awaited.count > 0 && nw_pending_is_internal(&snapshot->awaited);
}

void print_call(const nw_snapshot_t *snapshot)
{
    printf("in ");
    print_name(call_of(snapshot)[0] ? call_of(snapshot) : "a wait");
    if (awaits_member(snapshot) && !(snapshot->flags & NW_PS_IS_FINALIZING))
        print_comm(comm_of(snapshot, &snapshot->awaited));
}

/* An MPI program knows its collectives, and not their messages. */
static bool is_hidden(const nw_snapshot_t *snapshot, const nw_pending_t *pending)
{
    return snapshot->flags & NW_PS_IS_MPI && nw_pending_is_internal(pending);
}

static void print_call_and_peer(const nw_snapshot_t *snapshot)
{
    print_call(snapshot);
    const int peer = awaits_member(snapshot) ? snapshot->awaited.peer : snapshot->awaited_peer;
    if (peer >= 0 && !(snapshot->flags & NW_PS_IS_FINALIZING))
        printf(" for rank %d", peer);
}

static void print_activity(const nw_snapshot_t *snapshot)
{
    const char *separator = "  ";
    if (call_of(snapshot)[0] || awaits_member(snapshot)) {
        fputs(separator, stdout);
        print_call_and_peer(snapshot);
        separator = "; ";
    }
    uint64_t others = snapshot->unlisted;
    for (size_t i = 0, shown = 0; i < snapshot->pending_count; i++) {
        if (is_hidden(snapshot, &snapshot->pending[i]))
            continue;
        if (shown++ >= PENDING_SHOWN) {
            others += snapshot->pending[i].count;
            continue;
        }
        fputs(separator, stdout);
        print_pending(snapshot, &snapshot->pending[i]);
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

static bool have_same_name(const nw_ps_comm_t *a, const nw_ps_comm_t *b)
{
    return a && b ? strcmp(a->name, b->name) == 0 && a->size == b->size : a == b;
}

/* Whether `b` has an operation like each that is shown of `a`, with any peer and any tag. */
static bool has_operations_of(const nw_snapshot_t *a, const nw_snapshot_t *b)
{
    for (const nw_pending_t *x = a->pending; x < a->pending + a->pending_count; x++) {
        bool is_found = is_hidden(a, x);
        for (const nw_pending_t *y = b->pending; !is_found && y < b->pending + b->pending_count;
             y++)
            is_found = !is_hidden(b, y) && x->kind == y->kind &&
                       have_same_name(comm_of(a, x), comm_of(b, y));
        if (!is_found)
            return false;
    }
    return true;
}

static bool are_alike(const rank_info_t *first, const rank_info_t *second)
{
    const nw_snapshot_t *a = &first->snapshot;
    const nw_snapshot_t *b = &second->snapshot;
    return first->state == second->state && strcmp(call_of(a), call_of(b)) == 0 &&
           have_same_name(comm_of(a, &a->awaited), comm_of(b, &b->awaited)) &&
           has_operations_of(a, b) && has_operations_of(b, a);
}

/* Prints the later ranks that are like this one, and adds them to `shown`. */
static void print_group(const census_t *job, size_t first, nw_rank_set_t *shown)
{
    nw_rank_set_t group = {0};
    for (size_t i = first + 1; i < job->count; i++) {
        const int rank = job->ranks[i].identity.rank;
        if (!nw_rank_set_has(shown, rank) && are_alike(&job->ranks[first], &job->ranks[i]) &&
            nw_rank_set_add(shown, rank))
            nw_rank_set_add(&group, rank);
    }
    if (nw_rank_set_count(&group) == 0)
        return;
    printf("         and %d alike: ", nw_rank_set_count(&group));
    print_ranks(&group);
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

void print_job(const census_t *job)
{
    const int size = job->ranks->identity.size;
    printf("Job ");
    print_name(job->ranks->identity.job);
    printf(": ");
    print_name(job->ranks->program);
    printf(", %d rank%s\n", size, size == 1 ? "" : "s");
    printf("  RANK      PID  BACKING  STATE                 SENT  PENDING\n");
    nw_rank_set_t shown = {0};
    for (size_t i = 0; i < job->count; i++) {
        if (nw_rank_set_has(&shown, job->ranks[i].identity.rank))
            continue;
        print_rank(&job->ranks[i]);
        if (job->count > MOST_RANKS_UNGROUPED)
            print_group(job, i, &shown);
    }
    print_missing_ranks(job);
}
