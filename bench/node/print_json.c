/* One object, with a member for each test that ran. */
#include "bench/node/report.h"

#include <json.h>
#include <math.h>

static json_object *number(double value)
{
    char text[64];
    snprintf(text, sizeof text, "%.4f", value);
    return isnan(value) ? NULL : json_object_new_double_s(value, text);
}

static void add_text(json_object *object, const char *name, const char *text)
{
    json_object_object_add(object, name, json_object_new_string(text));
}

static json_object *point_object(const point_t *point)
{
    json_object *const object = json_object_new_object();
    json_object_object_add(object, "size", json_object_new_uint64(point->size));
    const figures_t figures = point_figures(point);
    for (const figure_t *figure = figures.list; figure->name; figure++)
        json_object_object_add(object, figure->name, number(figure->value));
    return object;
}

static json_object *sweep_array(const sweep_t *sweep)
{
    json_object *const array = json_object_new_array();
    for (size_t i = 0; i < sweep->count; i++)
        json_object_array_add(array, point_object(&sweep->points[i]));
    return array;
}

static json_object *matrix_object(const matrix_t *matrix)
{
    json_object *const cpus = json_object_new_array();
    json_object *const rows = json_object_new_array();
    for (size_t row = 0; row < matrix->count; row++) {
        json_object *const cells = json_object_new_array();
        for (size_t column = 0; column < matrix->count; column++)
            json_object_array_add(cells, number(matrix_at(matrix, row, column)));
        json_object_array_add(rows, cells);
        json_object_array_add(cpus, json_object_new_int(matrix->cpus[row]));
    }
    json_object *const object = json_object_new_object();
    json_object_object_add(object, "cpus", cpus);
    json_object_object_add(object, "one_way_ns", rows);
    return object;
}

static json_object *backing_object(const backing_trial_t *trial)
{
    json_object *const object = json_object_new_object();
    add_text(object, "name", nw_backing_name(trial->backing));
    if (trial->problem[0]) {
        add_text(object, "problem", trial->problem);
    } else {
        json_object_object_add(object, "latency", point_object(&trial->latency));
        json_object_object_add(object, "bandwidth", point_object(&trial->bandwidth));
    }
    return object;
}

static json_object *backing_array(const report_t *report)
{
    json_object *const array = json_object_new_array();
    for (size_t i = 0; i < report->backing_count; i++)
        json_object_array_add(array, backing_object(&report->backings[i]));
    return array;
}

void print_json(const report_t *report)
{
    json_object *const root = json_object_new_object();
    add_text(root, "version", nw_version());
    add_text(root, "host", report->host);
    add_text(root, "model", report->model);
    add_text(root, "label", report->label);
    json_object_object_add(root, "ranks", json_object_new_int(report->ranks));
    if (report->sweeps.latency.count > 0)
        json_object_object_add(root, "latency", sweep_array(&report->sweeps.latency));
    if (report->sweeps.bandwidth.count > 0)
        json_object_object_add(root, "bandwidth", sweep_array(&report->sweeps.bandwidth));
    if (report->matrix.count > 0)
        json_object_object_add(root, "cores", matrix_object(&report->matrix));
    if (report->backing_count > 0)
        json_object_object_add(root, "backings", backing_array(report));
    puts(json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                  JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(root);
}
