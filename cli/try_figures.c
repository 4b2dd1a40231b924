#include "cli/try_figures.h"

#include "base/clock.h"
#include "base/compiler.h"
#include "cli/text.h"
#include "mpi/trial.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A steady difference below this is still no reason to choose. */
static const double least_difference = 0.01;

/* Noise above this could hide a difference that matters. */
static const double most_noise = 0.1;

/* An MPI that took no time would leave at least this much of a run. */
static const double least_remainder = 0.001;

/* The profiles of one size of job. */
typedef struct size_class {
    size_t size; /* 0 for sessions, which do not tell it */
    size_t ranks;
    double seconds;
    double least_seconds;
} size_class_t;

static bool is_whole(const char *text)
{
    return starts_with(text, NW_PROFILE_HEADER " ") && strstr(text, "\nend\n");
}

/* A free entry has no ranks, and there is always one. */
static size_class_t *class_of(size_class_t *classes, const char *text)
{
    const size_t size = strtoul(text + strlen(NW_PROFILE_HEADER), NULL, 10);
    while (classes->ranks > 0 && classes->size != size)
        classes++;
    classes->size = size;
    return classes;
}

static size_t jobs_in(const size_class_t *class)
{
    return class->size > 0 ? nw_round_up(class->ranks, class->size) / class->size : 1;
}

/* What one rank's time adds to the sum of the jobs' means. */
static double weight_in(const size_class_t *class)
{
    return (double)jobs_in(class) / (double)class->ranks;
}

static call_t *call_named(trial_t *trial, const char *name, size_t length)
{
    call_t wanted = {0};
    snprintf(wanted.name, sizeof wanted.name, "%.*s", (int)length, name);
    for (size_t i = 0; i < trial->call_count; i++)
        if (strcmp(trial->calls[i].name, wanted.name) == 0)
            return &trial->calls[i];
    if (trial->call_count == CALLS_MAX)
        return NULL;
    trial->calls[trial->call_count] = wanted;
    return &trial->calls[trial->call_count++];
}

/* Returns the rank's seconds in MPI. */
static double add_rank(trial_t *trial, side_t side, const char *text, double weight)
{
    double total = 0;
    for (const char *line = strstr(text, "\nMPI_"); line; line = strstr(line, "\nMPI_")) {
        const size_t length = strcspn(++line, " \n");
        call_t *call = call_named(trial, line, length);
        if (!call)
            continue;
        call_cost_t *cost = &call->sides[side];
        char *field = NULL;
        cost->count += strtoull(line + length, &field, 10);
        const double seconds = (double)strtoull(field, &field, 10) / (double)NW_SECOND;
        cost->sized_count += strtoull(field, &field, 10);
        cost->bytes += strtoull(field, &field, 10);
        cost->servers |= (unsigned)strtoul(field, NULL, 10) & (NW_BY_HOST | NW_BY_NEARWIRE);
        cost->seconds += weight * seconds;
        trial->profiles[side].servers |= cost->servers;
        total += seconds;
    }
    return total;
}

/* Which ranks shared a job is known only if there was one job of that size. */
static void add_class(profile_t *profile, const size_class_t *class)
{
    const double mean = weight_in(class) * class->seconds;
    profile->ranks += class->ranks;
    if (class->size > 0)
        profile->missing_ranks += jobs_in(class) * class->size - class->ranks;
    profile->mpi_seconds += mean;
    profile->busiest_mpi_seconds += jobs_in(class) == 1 ? class->least_seconds : mean;
}

static double longest_of(const call_t *call)
{
    return fmax(call->sides[WITHOUT].seconds, call->sides[WITH].seconds);
}

static int longest_first(const void *a, const void *b)
{
    return (longest_of(a) < longest_of(b)) - (longest_of(a) > longest_of(b));
}

void add_profiles(trial_t *trial, side_t side, const char *const *texts, size_t count)
{
    size_class_t *classes = require_memory(calloc(count + 1, sizeof *classes));
    for (size_t i = 0; i < count; i++) {
        classes[i].least_seconds = INFINITY;
        if (is_whole(texts[i]))
            class_of(classes, texts[i])->ranks++;
    }
    for (size_t i = 0; i < count; i++) {
        if (!is_whole(texts[i]))
            continue;
        size_class_t *class = class_of(classes, texts[i]);
        const double seconds = add_rank(trial, side, texts[i], weight_in(class));
        class->seconds += seconds;
        class->least_seconds = fmin(class->least_seconds, seconds);
    }
    for (const size_class_t *class = classes; class->ranks > 0; class ++)
        add_class(&trial->profiles[side], class);
    free(classes);
    qsort(trial->calls, trial->call_count, sizeof *trial->calls, longest_first);
}

static spread_t spread_of(const double *values, size_t count)
{
    spread_t spread = {NAN, NAN, NAN};
    double log_sum = 0;
    for (size_t i = 0; i < count; i++) {
        log_sum += log(values[i]);
        spread.least = fmin(spread.least, values[i]);
        spread.most = fmax(spread.most, values[i]);
    }
    if (count > 0)
        spread.mean = exp(log_sum / (double)count);
    return spread;
}

/* Student's t for 95 %, two-sided. Past the table, a fit that is less than 1 % too high. */
static double critical_t(size_t freedom)
{
    static const double table[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262};
    return freedom <= NW_COUNT_OF(table) ? table[freedom - 1] : 1.96 + 2.7 / (double)freedom;
}

/* A paired t-test on the logarithms, so that a drift of the machine's speed cancels. */
static spread_t speedup_of(const trial_t *trial, double mean)
{
    if (trial->runs < 2)
        return (spread_t){mean, NAN, NAN};
    double squares = 0;
    for (size_t i = 0; i < trial->runs; i++)
        squares += pow(log(trial->seconds[WITHOUT][i] / trial->seconds[WITH][i] / mean), 2);
    const double runs = (double)trial->runs;
    const double margin = exp(critical_t(trial->runs - 1) * sqrt(squares / (runs - 1) / runs));
    return (spread_t){mean, mean / margin, mean * margin};
}

static verdict_t verdict_of(const trial_t *trial, spread_t speedup)
{
    if (trial->statuses[WITHOUT] != 0 || trial->statuses[WITH] != 0)
        return VERDICT_FAILED;
    if (trial->runs < 2)
        return VERDICT_UNCLEAR;
    if (speedup.least <= 1 && speedup.most >= 1)
        return speedup.most / speedup.mean - 1 > most_noise ? VERDICT_UNCLEAR : VERDICT_UNCHANGED;
    if (fabs(speedup.mean - 1) < least_difference)
        return VERDICT_UNCHANGED;
    return speedup.mean > 1 ? VERDICT_FASTER : VERDICT_SLOWER;
}

/* Threads, or jobs side by side, can spend more than the wall time. */
static double share_of(const profile_t *profile, double seconds)
{
    return profile->ranks > 0 ? fmin(seconds / profile->wall_seconds, 1) : (double)NAN;
}

/* Amdahl's law, on the busiest rank: the others would still wait for its own work. The profiler's
 * cost counts as such work, so the timed runs may show more. */
static double limit_of(const profile_t *without, const findings_t *findings)
{
    if (without->ranks == 0)
        return NAN;
    const double limit =
        1 / fmax(1 - share_of(without, without->busiest_mpi_seconds), least_remainder);
    return findings->verdict == VERDICT_FASTER ? fmax(limit, findings->speedup.mean) : limit;
}

/* The call whose time on the `slower` side exceeds that on the other by most. */
static const call_t *widest_gap(const trial_t *trial, side_t slower)
{
    const call_t *widest = NULL;
    double widest_seconds = 0;
    for (const call_t *call = trial->calls; call < trial->calls + trial->call_count; call++) {
        const double gap = call->sides[slower].seconds - call->sides[!slower].seconds;
        if (gap > widest_seconds) {
            widest = call;
            widest_seconds = gap;
        }
    }
    return widest;
}

findings_t judge(const trial_t *trial)
{
    findings_t findings = {0};
    for (side_t side = 0; side < SIDE_COUNT; side++) {
        const profile_t *profile = &trial->profiles[side];
        findings.walls[side] = spread_of(trial->seconds[side], trial->runs);
        findings.mpi_shares[side] = share_of(profile, profile->mpi_seconds);
    }
    findings.speedup = speedup_of(trial, findings.walls[WITHOUT].mean / findings.walls[WITH].mean);
    findings.verdict = verdict_of(trial, findings.speedup);
    if (findings.verdict == VERDICT_FAILED)
        findings.speedup = (spread_t){NAN, NAN, NAN};
    findings.speedup_limit = limit_of(&trial->profiles[WITHOUT], &findings);
    const bool has_both = trial->profiles[WITHOUT].ranks > 0 && trial->profiles[WITH].ranks > 0;
    if (has_both && (findings.verdict == VERDICT_FASTER || findings.verdict == VERDICT_SLOWER))
        findings.cause = widest_gap(trial, findings.verdict == VERDICT_FASTER ? WITHOUT : WITH);
    return findings;
}

double mean_size(const call_t *call)
{
    const call_cost_t *cost = &call->sides[call->sides[WITH].count > 0 ? WITH : WITHOUT];
    return cost->sized_count > 0 ? (double)cost->bytes / (double)cost->sized_count : (double)NAN;
}

const char *name_of_servers(unsigned servers)
{
    static const char *const names[] = {[NW_BY_HOST] = "host",
                                        [NW_BY_NEARWIRE] = "nearwire",
                                        [NW_BY_HOST | NW_BY_NEARWIRE] = "both"};
    return names[servers];
}
