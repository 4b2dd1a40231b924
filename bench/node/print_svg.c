/* The chart: a panel for each thing measured, two to a row. */
#include "bench/node/heat_scale.h"
#include "bench/node/plot.h"
#include "bench/node/sizes.h"
#include "bench/node/svg.h"

#include <math.h>

#define MARGIN_LEFT 70
#define MARGIN_TOP 100
#define COLUMN_PITCH 460
#define ROW_PITCH 300
#define PANELS_MAX 6
#define CPU_LABELS_MAX 8

#define BLUE "#0072b2"
#define ORANGE "#e69f00"
#define RED "#d55e00"
#define GREY "#888"

static const char *const shades[] = {"#fff3b0", "#fee391", "#fec44f", "#fe9929",
                                     "#f57f20", "#ec7014", "#dc5a0b", "#cc4c02"};

typedef struct panel {
    const char *heading;
    void (*draw)(FILE *file, const report_t *report);
} panel_t;

static double median_us(const point_t *point)
{
    return point->median / 1e3;
}

static double p99_us(const point_t *point)
{
    return point->p99 / 1e3;
}

static double p999_us(const point_t *point)
{
    return point->p999 / 1e3;
}

static double floor_us(const point_t *point)
{
    return point->floor / 1e3;
}

static double million_per_s(const point_t *point)
{
    return point_messages_per_s(point) / 1e6;
}

static void draw_latency(FILE *file, const report_t *report)
{
    static const curve_t curves[] = {{"p99.9", RED, p999_us},
                                     {"p99", ORANGE, p99_us},
                                     {"median", BLUE, median_us},
                                     {"bare cache line", GREY, floor_us}};
    plot_curves(file, &report->sweeps.latency, curves, NW_COUNT_OF(curves));
}

static void draw_bandwidth(FILE *file, const report_t *report)
{
    plot_curves(file, &report->sweeps.bandwidth, &(curve_t){NULL, BLUE, point_mb_per_s}, 1);
}

static void draw_rate(FILE *file, const report_t *report)
{
    plot_curves(file, &report->sweeps.bandwidth, &(curve_t){NULL, BLUE, million_per_s}, 1);
}

static void draw_cell(FILE *file, double x, double y, double side, double ns, heat_scale_t scale)
{
    svg_box(file, x, y, side, side,
            isnan(ns) ? "#f4f4f4" : shades[heat_scale_shade(scale, ns, NW_COUNT_OF(shades))]);
    if (side >= 26 && !isnan(ns))
        svg_text(file, x + side / 2, y + side / 2 + 4, SVG_CENTRE, "%.0f", ns);
}

static void draw_shade_legend(FILE *file, heat_scale_t scale)
{
    const size_t count = NW_COUNT_OF(shades);
    const double x = PANEL_HEIGHT + 24;
    const double step = PANEL_HEIGHT / (double)count;
    for (size_t i = 0; i < count; i++)
        svg_box(file, x, step * (double)i, 14, step, shades[i]);
    svg_text(file, x + 20, 10, SVG_LEFT, "%.0f ns", scale.fastest);
    svg_text(file, x + 20, PANEL_HEIGHT, SVG_LEFT, "%.0f ns", scale.slowest);
}

static void draw_cores(FILE *file, const report_t *report)
{
    const matrix_t *const matrix = &report->matrix;
    const heat_scale_t scale = heat_scale_of(matrix);
    const double side = PANEL_HEIGHT / (double)matrix->count;
    for (size_t row = 0; row < matrix->count; row++)
        for (size_t column = 0; column < matrix->count; column++)
            draw_cell(file, side * (double)column, side * (double)row, side,
                      matrix_at(matrix, row, column), scale);
    for (size_t i = 0; i < matrix->count; i += (matrix->count - 1) / CPU_LABELS_MAX + 1) {
        const double middle = side * ((double)i + 0.5);
        svg_text(file, -6, middle + 4, SVG_RIGHT, "CPU %d", matrix->cpus[i]);
        svg_text(file, middle, PANEL_HEIGHT + 16, SVG_CENTRE, "%d", matrix->cpus[i]);
    }
    draw_shade_legend(file, scale);
}

static const point_t *backing_point(const backing_trial_t *trial, test_t test)
{
    return test == TEST_LATENCY ? &trial->latency : &trial->bandwidth;
}

static double backing_value(const backing_trial_t *trial, test_t test)
{
    if (trial->problem[0])
        return 0;
    return test == TEST_LATENCY ? trial->latency.median : point_mb_per_s(&trial->bandwidth);
}

static void draw_backing_bars(FILE *file, const report_t *report, test_t test)
{
    double most = 1;
    for (size_t i = 0; i < report->backing_count; i++)
        most = fmax(most, backing_value(&report->backings[i], test));
    for (size_t i = 0; i < report->backing_count; i++) {
        const backing_trial_t *const trial = &report->backings[i];
        const point_t *const point = backing_point(trial, test);
        const double value = backing_value(trial, test);
        const double width = PANEL_WIDTH / 2 * value / most;
        const double y = PANEL_HEIGHT / NW_BACKING_COUNT * (double)i + 8;
        char size[SIZE_TEXT_MAX];
        svg_text(file, -6, y + 19, SVG_RIGHT, "%s", nw_backing_name(trial->backing));
        svg_box(file, 0, y, width, 30, BLUE);
        if (trial->problem[0])
            svg_text(file, 6, y + 19, SVG_LEFT, "unusable");
        else
            svg_text(file, width + 6, y + 19, SVG_LEFT, "%.0f at %s (floor %.0f ns)", value,
                     size_text(point->size, size), point->floor);
    }
}

static void draw_backing_latency(FILE *file, const report_t *report)
{
    draw_backing_bars(file, report, TEST_LATENCY);
}

static void draw_backing_bandwidth(FILE *file, const report_t *report)
{
    draw_backing_bars(file, report, TEST_BANDWIDTH);
}

static int choose_panels(const report_t *report, panel_t panels[PANELS_MAX])
{
    int count = 0;
    if (report->sweeps.latency.count > 0)
        panels[count++] = (panel_t){"Latency, one way (µs)", draw_latency};
    if (report->matrix.count > 1)
        panels[count++] = (panel_t){"Core to core, one way (ns)", draw_cores};
    if (report->sweeps.bandwidth.count > 0) {
        panels[count++] = (panel_t){"Bandwidth (MB/s)", draw_bandwidth};
        panels[count++] = (panel_t){"Message rate (million/s)", draw_rate};
    }
    if (report->backing_count > 0) {
        panels[count++] = (panel_t){"Median latency by backing (ns)", draw_backing_latency};
        panels[count++] = (panel_t){"Bandwidth by backing (MB/s)", draw_backing_bandwidth};
    }
    return count;
}

void print_svg(const report_t *report, FILE *file)
{
    panel_t panels[PANELS_MAX];
    const int count = choose_panels(report, panels);
    svg_begin(file, 2 * COLUMN_PITCH + 20, MARGIN_TOP + (count + 1) / 2 * ROW_PITCH - 40);
    svg_text(file, 20, 30, SVG_TITLE, "%s", report->label[0] ? report->label : "nearwire bench");
    svg_text(file, 20, 50, SVG_LEFT, "nearwire %s on %s, %s", nw_version(), report->host,
             report->model);
    for (int i = 0; i < count; i++) {
        svg_begin_panel(file, MARGIN_LEFT + i % 2 * COLUMN_PITCH, MARGIN_TOP + i / 2 * ROW_PITCH,
                        panels[i].heading);
        panels[i].draw(file, report);
        svg_end_panel(file);
    }
    svg_end(file);
}
