#include "bench/node/plot.h"

#include "bench/node/sizes.h"
#include "bench/node/svg.h"

#include <math.h>

#define GRID_COLOUR "#e2e2e2"
#define LABEL_SPACING 52.0

typedef struct axes {
    double left; /* doublings of the size */
    double right;
    int bottom; /* powers of ten */
    int top;
} axes_t;

/* Size 0 lies one step to the left of size 1. */
static double doublings(size_t size)
{
    return size > 0 ? log2((double)size) : -1;
}

static axes_t fit_axes(const sweep_t *sweep, const curve_t *curves, size_t curve_count)
{
    double least = INFINITY;
    double most = 0;
    for (size_t i = 0; i < sweep->count * curve_count; i++) {
        const double value = curves[i % curve_count].value(&sweep->points[i / curve_count]);
        if (value > 0) {
            least = fmin(least, value);
            most = fmax(most, value);
        }
    }
    if (most == 0)
        least = most = 1;
    return (axes_t){doublings(sweep->points[0].size) - 0.5,
                    doublings(sweep->points[sweep->count - 1].size) + 0.5, (int)floor(log10(least)),
                    (int)floor(log10(most)) + 1};
}

static double x_of(const axes_t *axes, size_t size)
{
    return PANEL_WIDTH * (doublings(size) - axes->left) / (axes->right - axes->left);
}

static double y_of(const axes_t *axes, double value)
{
    return PANEL_HEIGHT * (axes->top - log10(value)) / (axes->top - axes->bottom);
}

static void draw_value_axis(FILE *file, const axes_t *axes)
{
    for (int power = axes->bottom; power <= axes->top; power++) {
        const double value = pow(10, power);
        const double y = y_of(axes, value);
        svg_box(file, 0, y - 0.5, PANEL_WIDTH, 1, GRID_COLOUR);
        svg_text(file, -6, y + 4, SVG_RIGHT, "%g", value);
    }
}

static void draw_size_axis(FILE *file, const axes_t *axes, const sweep_t *sweep)
{
    double free_from = 0;
    for (size_t i = 0; i < sweep->count; i++) {
        const double x = x_of(axes, sweep->points[i].size);
        if (x < free_from)
            continue;
        char size[SIZE_TEXT_MAX];
        svg_box(file, x - 0.5, 0, 1, PANEL_HEIGHT, GRID_COLOUR);
        svg_text(file, x, PANEL_HEIGHT + 16, SVG_CENTRE, "%s",
                 size_text(sweep->points[i].size, size));
        free_from = x + LABEL_SPACING;
    }
}

static void draw_curve(FILE *file, const axes_t *axes, const sweep_t *sweep, const curve_t *curve)
{
    const point_t *const end = sweep->points + sweep->count;
    fprintf(file, "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"1.8\" points=\"",
            curve->colour);
    for (const point_t *point = sweep->points; point < end; point++)
        if (curve->value(point) > 0)
            fprintf(file, "%.1f,%.1f ", x_of(axes, point->size), y_of(axes, curve->value(point)));
    fputs("\"/>\n", file);
    for (const point_t *point = sweep->points; point < end; point++)
        if (curve->value(point) > 0)
            svg_box(file, x_of(axes, point->size) - 2, y_of(axes, curve->value(point)) - 2, 4, 4,
                    curve->colour);
}

static void draw_legend_entry(FILE *file, const curve_t *curve, size_t index)
{
    const double y = 14 + 15 * (double)index;
    svg_box(file, 16, y - 5, 14, 3, curve->colour);
    svg_text(file, 36, y, SVG_LEFT, "%s", curve->name);
}

void plot_curves(FILE *file, const sweep_t *sweep, const curve_t *curves, size_t curve_count)
{
    const axes_t axes = fit_axes(sweep, curves, curve_count);
    draw_value_axis(file, &axes);
    draw_size_axis(file, &axes, sweep);
    for (size_t i = 0; i < curve_count; i++) {
        draw_curve(file, &axes, sweep, &curves[i]);
        if (curves[i].name)
            draw_legend_entry(file, &curves[i], i);
    }
}
