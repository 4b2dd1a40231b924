#include "cli/try_report.h"

#include "base/compiler.h"
#include "mpi/trial.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum {
    WIDTH = 79,
    CALLS_SHOWN = 8,
};

/* `units` ends with NULL. The first has no fractions. */
static figure_t scaled(double value, double step, const char *const *units)
{
    figure_t figure = {"-"};
    const char *const *unit = units;
    for (; value >= 999.5 && unit[1]; unit++)
        value /= step;
    const int decimals = unit == units || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    if (!isnan(value))
        snprintf(figure.text, sizeof figure.text, "%.*f%s", decimals, value, *unit);
    return figure;
}

figure_t time_text(double seconds)
{
    return scaled(seconds * 1e9, 1000, (const char *[]){" ns", " us", " ms", " s", NULL});
}

static figure_t size_text(double bytes)
{
    return scaled(bytes, 1024, (const char *[]){" B", " KiB", " MiB", " GiB", " TiB", NULL});
}

static figure_t count_text(uint64_t count)
{
    return scaled((double)count, 1000, (const char *[]){"", " k", " M", " G", " T", NULL});
}

static figure_t share_text(double share)
{
    return scaled(100 * share, 1, (const char *[]){" %", NULL});
}

const char *name_of_side(side_t side)
{
    return side == WITH ? "with" : "without";
}

/* A paragraph, broken at spaces. */
NW_PRINTF(2) static void say(FILE *out, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *line = text; strlen(line) > WIDTH; *line++ = '\n')
        line = memrchr(line, ' ', WIDTH + 1);
    fprintf(out, "%s\n", text);
}

static void print_failure(FILE *out, const trial_t *trial)
{
    const int without = trial->statuses[WITHOUT];
    const int with = trial->statuses[WITH];
    if (with == without)
        say(out, "The command failed both with and without nearwire, with status %d.", with);
    else
        say(out, "The exit statuses differ: %d without nearwire, and %d with it.", without, with);
    if (trial->runs > 0)
        say(out, "That was in run %zu. Those before it succeeded both ways.", trial->runs + 1);
}

static void print_verdict(FILE *out, const findings_t *findings)
{
    const spread_t speedup = findings->speedup;
    if (findings->verdict == VERDICT_FASTER)
        say(out, "Faster: with nearwire it runs %.2f times as fast (%.2f to %.2f).", speedup.mean,
            speedup.least, speedup.most);
    else if (findings->verdict == VERDICT_SLOWER)
        say(out, "Slower: with nearwire it takes %.2f times as long (%.2f to %.2f).",
            1 / speedup.mean, 1 / speedup.most, 1 / speedup.least);
    else if (findings->verdict == VERDICT_UNCHANGED)
        say(out, "Unchanged: the difference is %s. The speedup is %.2f (%.2f to %.2f).",
            speedup.least > 1 || speedup.most < 1 ? "under 1 %" : "noise", speedup.mean,
            speedup.least, speedup.most);
    else if (!isnan(speedup.least))
        say(out,
            "Unclear: the difference is within the noise, which is large. The speedup is %.2f "
            "(%.2f to %.2f). More --runs or an idle machine would narrow that.",
            speedup.mean, speedup.least, speedup.most);
    else
        say(out, "Unclear: the speedup was %.2f, but one run each way cannot tell that from noise.",
            speedup.mean);
}

static void print_row(FILE *out, const char *label, figure_t without, figure_t with)
{
    fprintf(out, "  %-30s %9s %9s\n", label, without.text, with.text);
}

/* A side that has no profile has no time, which is not a time of 0. */
static figure_t profiled_time(const trial_t *trial, side_t side, double seconds)
{
    return time_text(trial->profiles[side].ranks > 0 ? seconds : (double)NAN);
}

static void print_times(FILE *out, const trial_t *trial, const findings_t *findings)
{
    const spread_t *walls = findings->walls;
    char label[48] = "Wall time";
    if (trial->runs > 1)
        snprintf(label, sizeof label, "Wall time, mean of %zu runs", trial->runs);
    print_row(out, "", (figure_t){"Without"}, (figure_t){"With"});
    print_row(out, label, time_text(walls[WITHOUT].mean), time_text(walls[WITH].mean));
    if (trial->runs > 1) {
        print_row(out, "  fastest", time_text(walls[WITHOUT].least), time_text(walls[WITH].least));
        print_row(out, "  slowest", time_text(walls[WITHOUT].most), time_text(walls[WITH].most));
    }
    if (trial->call_count == 0)
        return;
    print_row(out, "One profiled run",
              profiled_time(trial, WITHOUT, trial->profiles[WITHOUT].wall_seconds),
              profiled_time(trial, WITH, trial->profiles[WITH].wall_seconds));
    print_row(out, "  inside MPI, mean of ranks",
              profiled_time(trial, WITHOUT, trial->profiles[WITHOUT].mpi_seconds),
              profiled_time(trial, WITH, trial->profiles[WITH].mpi_seconds));
    print_row(out, "  as a share", share_text(findings->mpi_shares[WITHOUT]),
              share_text(findings->mpi_shares[WITH]));
}

static void print_calls(FILE *out, const trial_t *trial)
{
#define CALL_ROW "  %-30s %9s %9s %7s %8s  %s\n"
    fprintf(out, "\n" CALL_ROW, "Call", "Without", "With", "Count", "Size", "Served by");
    for (size_t i = 0; i < nw_min_size(trial->call_count, CALLS_SHOWN); i++) {
        const call_t *call = &trial->calls[i];
        const call_cost_t *with = &call->sides[WITH];
        const char *servers = name_of_servers(with->servers);
        fprintf(out, CALL_ROW, call->name,
                profiled_time(trial, WITHOUT, call->sides[WITHOUT].seconds).text,
                profiled_time(trial, WITH, with->seconds).text,
                count_text(with->count > 0 ? with->count : call->sides[WITHOUT].count).text,
                size_text(mean_size(call)).text, servers ? servers : "-");
    }
}

static void print_conclusions(FILE *out, const findings_t *findings)
{
    const call_t *cause = findings->cause;
    if (cause)
        say(out, "The largest %s is in %s: from %s to %s.",
            findings->verdict == VERDICT_FASTER ? "gain" : "loss", cause->name,
            time_text(cause->sides[WITHOUT].seconds).text,
            time_text(cause->sides[WITH].seconds).text);
    if (!isnan(findings->speedup_limit))
        say(out, "An MPI that took no time at all would make it at most %.2f times as fast.",
            findings->speedup_limit);
}

static void print_gaps(FILE *out, side_t side, const profile_t *profile)
{
    const char *name = name_of_side(side);
    if (profile->status != 0)
        say(out, "The profiled run %s nearwire failed, with status %d.", name, profile->status);
    else if (profile->ranks == 0)
        say(out, "No rank left a profile in the run %s nearwire.", name);
    else if (profile->missing_ranks > 0)
        say(out,
            "The profile %s nearwire lacks %zu of %zu ranks. For ranks on other nodes, set TMPDIR "
            "to a folder that all nodes share.",
            name, profile->missing_ranks, profile->ranks + profile->missing_ranks);
}

static void print_caveats(FILE *out, const trial_t *trial)
{
    const profile_t *profiles = trial->profiles;
    if (trial->call_count == 0 && profiles[WITHOUT].status == 0 && profiles[WITH].status == 0) {
        say(out, "No MPI call was seen. The command makes none, links MPI statically, or has all "
                 "its ranks on nodes that do not share TMPDIR.");
        return;
    }
    for (side_t side = 0; side < SIDE_COUNT; side++)
        print_gaps(out, side, &profiles[side]);
    if (profiles[WITH].ranks > 0 && !(profiles[WITH].servers & NW_BY_NEARWIRE))
        say(out, "nearwire served none of the program's messages, collectives or windows. If it "
                 "stood aside, NEARWIRE_STATS=1 nearwire exec COMMAND says why.");
}

void print_report(FILE *out, const trial_t *trial)
{
    const findings_t findings = judge(trial);
    if (findings.verdict == VERDICT_FAILED) {
        print_failure(out, trial);
        return;
    }
    if (trial->signal)
        say(out, "Interrupted after %zu timed run%s each way.", trial->runs,
            trial->runs == 1 ? "" : "s");
    if (trial->runs == 0)
        return;
    print_verdict(out, &findings);
    fputc('\n', out);
    print_times(out, trial, &findings);
    if (trial->call_count > 0)
        print_calls(out, trial);
    fputc('\n', out);
    print_conclusions(out, &findings);
    print_caveats(out, trial);
}
