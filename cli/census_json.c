#include "cli/census_json.h"

#include "base/clock.h"
#include "cli/json_text.h"

static const char *const kind_names[NW_PENDING_KINDS] = {"receive", "send", "unreceived"};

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
        add_text(entry, "kind", kind_names[pending->kind]);
        add_unless_open(entry, "rank", pending->peer);
        add_unless_open(entry, "tag", pending->tag);
        add_number(entry, "count", pending->count);
        json_object_array_add(list, entry);
    }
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
    json_object_object_add(row, "traffic", has_snapshot(rank) ? describe_traffic(snapshot) : NULL);
    json_object_object_add(row, "wait",
                           rank->state == RANK_WAITING ? describe_wait(snapshot) : NULL);
    json_object_object_add(row, "pending", has_snapshot(rank) ? describe_pending(snapshot) : NULL);
    json_object_object_add(row, "unlisted",
                           has_snapshot(rank) ? json_object_new_int64(snapshot->unlisted) : NULL);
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
