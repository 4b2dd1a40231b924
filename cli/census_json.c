#include "cli/census_json.h"

#include "base/clock.h"
#include "cli/census_text.h"
#include "cli/diagnosis.h"
#include "cli/json_text.h"

#include <limits.h>

static const char *const kind_names[NW_PENDING_KINDS] = {"receive", "send", "unreceived"};
static const char *const verdict_names[VERDICTS] = {NULL, "waiting", "stalled", "deadlock"};
static const char *const cause_names[CAUSES] = {NULL, "sends", "receives", "collectives",
                                                "finalize"};

/* -1 stands for any or none, and becomes null. */
static void add_unless_open(json_object *object, const char *key, int number)
{
    json_object_object_add(object, key, number == -1 ? NULL : json_object_new_int(number));
}

static void add_comm(json_object *object, const nw_snapshot_t *snapshot,
                     const nw_pending_t *pending)
{
    char text[NW_COMM_NAME_MAX];
    add_text(object, "comm", name_comm(comm_of(snapshot, pending), text));
}

static json_object *describe_set(const nw_rank_set_t *ranks)
{
    json_object *list = json_object_new_array();
    NW_FOR_EACH_RANK(rank, ranks)
        json_object_array_add(list, json_object_new_int(rank));
    return list;
}

static json_object *describe_traffic(const nw_snapshot_t *snapshot)
{
    json_object *traffic = json_object_new_object();
    for (size_t i = 0; i < NW_TRANSPORT_COUNT; i++)
        add_number(traffic, nw_transport_names[i], (int64_t)snapshot->bytes_sent[i]);
    add_number(traffic, "rma", (int64_t)snapshot->one_sided);
    return traffic;
}

static json_object *describe_wait(const nw_snapshot_t *snapshot)
{
    json_object *wait = json_object_new_object();
    add_number(wait, "milliseconds", (int64_t)(snapshot->waited / NW_MILLISECOND));
    add_text(wait, "call", snapshot->call[0] ? snapshot->call : NULL);
    add_unless_open(wait, "rank", snapshot->awaited_peer);
    add_comm(wait, snapshot, &snapshot->awaited);
    return wait;
}

static json_object *describe_operation(const nw_snapshot_t *snapshot, const nw_pending_t *pending)
{
    json_object *entry = json_object_new_object();
    add_text(entry, "kind", kind_names[pending->kind]);
    add_unless_open(entry, "rank", pending->peer);
    add_unless_open(entry, "tag", pending->tag);
    add_number(entry, "count", pending->count);
    add_comm(entry, snapshot, pending);
    add_unless_open(entry, "comm_rank", pending->tag == INT_MIN ? -1 : pending->comm_rank);
    return entry;
}

static json_object *describe_pending(const nw_snapshot_t *snapshot)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < snapshot->pending_count; i++)
        json_object_array_add(list, describe_operation(snapshot, &snapshot->pending[i]));
    return list;
}

static json_object *describe_rank(const rank_info_t *rank)
{
    const nw_snapshot_t *snapshot = &rank->snapshot;
    json_object *row = json_object_new_object();
    add_number(row, "rank", rank->identity.rank);
    add_number(row, "pid", rank->pid);
    add_text(row, "program", rank->program);
    add_text(row, "state", state_of(rank));
    add_text(row, "backing", backing_of(rank));
    add_text(row, "mpi_call",
             has_snapshot(rank) && snapshot->mpi_call[0] ? snapshot->mpi_call : NULL);
    json_object_object_add(row, "traffic", has_snapshot(rank) ? describe_traffic(snapshot) : NULL);
    json_object_object_add(row, "wait",
                           rank->state == RANK_WAITING ? describe_wait(snapshot) : NULL);
    json_object_object_add(row, "pending", has_snapshot(rank) ? describe_pending(snapshot) : NULL);
    json_object_object_add(row, "unlisted",
                           has_snapshot(rank) ? json_object_new_int64(snapshot->unlisted) : NULL);
    return row;
}

static json_object *describe_mismatches(const census_t *job, const nw_rank_set_t *ranks)
{
    json_object *list = json_object_new_array();
    NW_FOR_EACH_RANK(number, ranks) {
        const rank_info_t *rank = find_rank(job, number);
        const mismatch_t mismatch = find_mismatch(rank);
        if (!mismatch.receive)
            continue;
        json_object *entry = json_object_new_object();
        add_number(entry, "rank", number);
        add_text(entry, "differs", mismatch.is_in_tag ? "tag" : "comm");
        json_object_object_add(entry, "receive",
                               describe_operation(&rank->snapshot, mismatch.receive));
        json_object_object_add(entry, "message",
                               describe_operation(&rank->snapshot, mismatch.message));
        json_object_array_add(list, entry);
    }
    return list;
}

static json_object *describe_diagnosis(const census_t *job)
{
    diagnosis_t diagnosis;
    diagnose(job, &diagnosis);
    if (diagnosis.verdict == VERDICT_NONE)
        return NULL;
    json_object *entry = json_object_new_object();
    json_object *path = json_object_new_array();
    for (size_t i = 0; i < diagnosis.path_length; i++)
        json_object_array_add(path, json_object_new_int(diagnosis.path[i]));
    add_text(entry, "verdict", verdict_names[diagnosis.verdict]);
    add_text(entry, "cause", cause_names[diagnosis.cause]);
    json_object_object_add(entry, "ranks", describe_set(&diagnosis.ranks));
    json_object_object_add(entry, "awaited", describe_set(&diagnosis.awaited));
    json_object_object_add(entry, "path", path);
    json_object_object_add(entry, "mismatches", describe_mismatches(job, &diagnosis.ranks));
    return entry;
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
    json_object_object_add(entry, "diagnosis", describe_diagnosis(job));
    return entry;
}

void print_census_as_json(const census_t *census)
{
    json_object *root = json_object_new_object();
    json_object *jobs = json_object_new_array();
    for (size_t first = 0; first < census->count;) {
        const census_t job = job_at(census, first);
        json_object_array_add(jobs, describe_job(&job));
        first += job.count;
    }
    json_object_object_add(root, "jobs", jobs);
    print_json_object(root);
    json_object_put(root);
}
