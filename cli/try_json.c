#include "cli/try_report.h"

#include "cli/json_text.h"

#include <math.h>

/* NAN becomes null. */
static json_object *real(double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.6g", number);
    return isfinite(number) ? json_object_new_double_s(number, text) : NULL;
}

static void add_real(json_object *object, const char *key, double number)
{
    json_object_object_add(object, key, real(number));
}

static json_object *side_to_json(const trial_t *trial, const findings_t *findings, side_t side)
{
    const profile_t *profile = &trial->profiles[side];
    json_object *times = json_object_new_array();
    for (size_t i = 0; i < trial->runs; i++)
        json_object_array_add(times, real(trial->seconds[side][i]));
    json_object *object = json_object_new_object();
    add_number(object, "status", trial->statuses[side]);
    json_object_object_add(object, "seconds", times);
    add_real(object, "mean_seconds", findings->walls[side].mean);
    add_number(object, "profile_status", profile->status);
    add_number(object, "ranks", (int64_t)profile->ranks);
    add_number(object, "missing_ranks", (int64_t)profile->missing_ranks);
    add_real(object, "mpi_seconds", profile->ranks > 0 ? profile->mpi_seconds : (double)NAN);
    add_real(object, "mpi_share", findings->mpi_shares[side]);
    return object;
}

static json_object *cost_to_json(const call_cost_t *cost)
{
    json_object *object = json_object_new_object();
    add_number(object, "count", (int64_t)cost->count);
    add_real(object, "seconds", cost->seconds);
    add_text(object, "server", name_of_servers(cost->servers));
    return object;
}

static json_object *calls_to_json(const trial_t *trial)
{
    json_object *list = json_object_new_array();
    for (const call_t *call = trial->calls; call < trial->calls + trial->call_count; call++) {
        json_object *object = json_object_new_object();
        add_text(object, "name", call->name);
        add_real(object, "mean_bytes", mean_size(call));
        for (side_t side = 0; side < SIDE_COUNT; side++)
            json_object_object_add(
                object, name_of_side(side),
                trial->profiles[side].ranks > 0 ? cost_to_json(&call->sides[side]) : NULL);
        json_object_array_add(list, object);
    }
    return list;
}

json_object *trial_to_json(const trial_t *trial)
{
    static const char *const verdicts[] = {
        [VERDICT_FAILED] = "failed",       [VERDICT_UNCLEAR] = "unclear",
        [VERDICT_UNCHANGED] = "unchanged", [VERDICT_FASTER] = "faster",
        [VERDICT_SLOWER] = "slower",
    };
    const findings_t findings = judge(trial);
    json_object *command = json_object_new_array();
    for (char *const *word = trial->command; *word; word++)
        json_object_array_add(command, json_text(*word));
    json_object *object = json_object_new_object();
    json_object_object_add(object, "command", command);
    add_number(object, "runs", (int64_t)trial->runs);
    json_object_object_add(object, "interrupted", json_object_new_boolean(trial->signal != 0));
    add_text(object, "verdict", verdicts[findings.verdict]);
    add_real(object, "speedup", findings.speedup.mean);
    add_real(object, "speedup_low", findings.speedup.least);
    add_real(object, "speedup_high", findings.speedup.most);
    add_real(object, "speedup_limit", findings.speedup_limit);
    for (side_t side = 0; side < SIDE_COUNT; side++)
        json_object_object_add(object, name_of_side(side), side_to_json(trial, &findings, side));
    json_object_object_add(object, "calls", calls_to_json(trial));
    return object;
}
