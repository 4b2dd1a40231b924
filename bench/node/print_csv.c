/* One value to a line, so that all tests share the columns and many hosts' files can be joined. */
#include "bench/node/report.h"

#include <math.h>
#include <string.h>

/* A spreadsheet would run text that starts like a formula; an apostrophe keeps it text. */
static void print_quoted(const char *text)
{
    const char first = text[strspn(text, " ")];
    fputs(first && strchr("=+-@", first) ? "\"'" : "\"", stdout);
    for (; *text; text++) {
        if (*text == '"')
            putchar('"');
        putchar(*text);
    }
    putchar('"');
}

static void start_line(const report_t *report, const char *test)
{
    print_quoted(report->host);
    putchar(',');
    print_quoted(report->label);
    printf(",%s,", test);
}

static void print_point(const report_t *report, const char *backing, const point_t *point)
{
    const figures_t figures = point_figures(point);
    for (const figure_t *figure = figures.list; figure->name; figure++) {
        if (isnan(figure->value))
            continue;
        start_line(report, point->test == TEST_LATENCY ? "latency" : "bandwidth");
        printf("%s,,,%zu,%s,%.4f\n", backing, point->size, figure->name, figure->value);
    }
}

static void print_sweep(const report_t *report, const sweep_t *sweep)
{
    for (size_t i = 0; i < sweep->count; i++)
        print_point(report, "", &sweep->points[i]);
}

static void print_matrix(const report_t *report, const matrix_t *matrix)
{
    for (size_t row = 0; row < matrix->count; row++) {
        for (size_t column = row + 1; column < matrix->count; column++) {
            start_line(report, "cores");
            printf(",%d,%d,,one_way_ns,%.4f\n", matrix->cpus[row], matrix->cpus[column],
                   matrix_at(matrix, row, column));
        }
    }
}

static void print_backing(const report_t *report, const backing_trial_t *trial)
{
    const char *const name = nw_backing_name(trial->backing);
    if (trial->problem[0]) {
        start_line(report, "backings");
        printf("%s,,,,problem,", name);
        print_quoted(trial->problem);
        putchar('\n');
    } else {
        print_point(report, name, &trial->latency);
        print_point(report, name, &trial->bandwidth);
    }
}

void print_csv(const report_t *report)
{
    puts("host,label,test,backing,cpu,other_cpu,size,figure,value");
    print_sweep(report, &report->sweeps.latency);
    print_sweep(report, &report->sweeps.bandwidth);
    print_matrix(report, &report->matrix);
    for (size_t i = 0; i < report->backing_count; i++)
        print_backing(report, &report->backings[i]);
}
