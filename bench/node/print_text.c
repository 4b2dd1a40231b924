/* Tables in the manner of OSU's benchmarks: '#' starts all that is not data, and their columns come
 * first, so that scripts written for them read these too. */
#include "bench/node/heat_map.h"
#include "bench/node/sizes.h"

#include <math.h>

static void print_microseconds(int width, double ns)
{
    if (isnan(ns))
        printf(" %*s", width - 1, "-");
    else
        printf(" %*.3f", width - 1, ns / 1e3);
}

static void print_latency(const sweep_t *sweep)
{
    printf("\n# Latency, one way. The floor is a bare cache line between the same two CPUs.\n"
           "%-10s%17s%13s%13s%13s%13s\n",
           "# Size", "Avg Latency(us)", "Median(us)", "P99(us)", "P99.9(us)", "Floor(us)");
    for (const point_t *point = sweep->points; point < sweep->points + sweep->count; point++) {
        printf("%-10zu", point->size);
        print_microseconds(17, point->mean);
        print_microseconds(13, point->median);
        print_microseconds(13, point->p99);
        print_microseconds(13, point->p999);
        print_microseconds(13, point->floor);
        putchar('\n');
    }
}

static void print_bandwidth(const sweep_t *sweep)
{
    printf("\n# Bandwidth and message rate, 64 messages in flight\n%-10s%17s%17s%13s\n", "# Size",
           "MB/s", "Messages/s", "Floor(us)");
    for (const point_t *point = sweep->points; point < sweep->points + sweep->count; point++)
        printf("%-10zu%17.2f%17.2f%13.3f\n", point->size, point_mb_per_s(point),
               point_messages_per_s(point), point->floor / 1e3);
}

static void print_cores(const matrix_t *matrix)
{
    puts("\n# Core to core: a bare cache line, one way, in ns");
    if (matrix->count < 2)
        puts("# Only one CPU is allowed here.");
    else
        print_heat_map(matrix);
}

static void print_backing(const backing_trial_t *trial)
{
    const char *const name = nw_backing_name(trial->backing);
    if (trial->problem[0]) {
        printf("# %s is unusable: %s\n", name, trial->problem);
        return;
    }
    char size[SIZE_TEXT_MAX];
    printf("%-10s%10s%13.3f%13.3f", name, size_text(trial->latency.size, size),
           trial->latency.median / 1e3, trial->latency.floor / 1e3);
    printf("%10s%13.2f%13.3f\n", size_text(trial->bandwidth.size, size),
           point_mb_per_s(&trial->bandwidth), trial->bandwidth.floor / 1e3);
}

static void print_backings(const report_t *report)
{
    printf("\n# Backings: latency, then bandwidth\n%-10s%10s%13s%13s%10s%13s%13s\n", "# Backing",
           "Size", "Median(us)", "Floor(us)", "Size", "MB/s", "Floor(us)");
    for (size_t i = 0; i < report->backing_count; i++)
        print_backing(&report->backings[i]);
}

void print_text(const report_t *report)
{
    printf("# nearwire %s on %s, %s\n", nw_version(), report->host, report->model);
    if (report->label[0])
        printf("# %s\n", report->label);
    if (report->ranks > 2)
        printf("# Between ranks 0 and 1 of %d, while the others wait\n", report->ranks);
    if (report->sweeps.latency.count > 0)
        print_latency(&report->sweeps.latency);
    if (report->sweeps.bandwidth.count > 0)
        print_bandwidth(&report->sweeps.bandwidth);
    if (report->matrix.count > 0)
        print_cores(&report->matrix);
    if (report->backing_count > 0)
        print_backings(report);
}
