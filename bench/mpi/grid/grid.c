#include "bench/mpi/grid/grid.h"

#include "bench/mpi/grid/series.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KIB 1024
#define MIB (1024 * KIB)
#define SERIES_MAX 512
#define BYTES_MAX (256 * MIB)
#define END (-1)

static const int *const ladders[] = {
    [TWO_SIZES] = (const int[]){8, 32 * KIB, END},
    [FEW_SIZES] = (const int[]){8, KIB, 32 * KIB, 512 * KIB, END},
    [USUAL_SIZES] = (const int[]){8, 200, KIB, 6 * KIB, 32 * KIB, 200 * KIB, MIB, 8 * MIB, END},
    [ALL_SIZES] =
        (const int[]){0,         8,         56,       200,      512,      KIB,          3 * KIB,
                      6 * KIB,   8 * KIB,   16 * KIB, 32 * KIB, 64 * KIB, 64 * KIB + 8, 200 * KIB,
                      508 * KIB, 512 * KIB, MIB,      3 * MIB,  8 * MIB,  32 * MIB,     END},
    [MEMORY_SIZES] = (const int[]){KIB, 200 * KIB, 3 * MIB, 17 * MIB, 32 * MIB, END},
};

static const struct {
    const char *name;
    int bytes;
} units[] = {{"MiB", MIB}, {"KiB", KIB}, {"B", 1}};

typedef struct cell {
    row_t row; /* first, so that the row leads to its cell */
    const series_t *series;
} cell_t;

static series_t all_series[SERIES_MAX];
static size_t series_count;

void series_add(series_t series, const char *name, ...)
{
    char start[sizeof series.name - 16];
    va_list arguments;
    va_start(arguments, name);
    vsnprintf(start, sizeof start, name, arguments);
    va_end(arguments);
    snprintf(series.name, sizeof series.name, "grid-%s%s", start, shape_suffix(series.shape));
    if (series_count == SERIES_MAX)
        abort_job(series.name, "SERIES_MAX is too small");
    all_series[series_count++] = series;
}

static void add_all_series(void)
{
    if (series_count > 0)
        return;
    add_message_series();
    add_waiting_series();
    add_collective_series();
    add_window_series();
    add_object_series();
}

static bool fits(const series_t *series, int bytes, int ranks)
{
    return series->fits ? series->fits(series, bytes, ranks) : ranks == 2;
}

static void measure(session_t *session, const row_t *row)
{
    const series_t *series = ((const cell_t *)row)->series;
    if (!fits(series, row->size, session->ranks))
        abort_job(row->name, "not for this many ranks; try --list-grid");
    series->measure(session, row, series);
}

/* Reads what follows the series' name in a row's: "-6KiB", or nothing if it has no size. */
static bool parse_size(const series_t *series, const char *text, int *bytes)
{
    *bytes = 0;
    if (series->ladder == NO_SIZE)
        return *text == '\0';
    if (text[0] != '-' || text[1] < '0' || text[1] > '9')
        return false;
    char *unit = NULL;
    const long number = strtol(text + 1, &unit, 10);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(unit, units[i].name) == 0 && number <= BYTES_MAX / units[i].bytes) {
            *bytes = (int)number * units[i].bytes;
            return shape_takes(series->shape, *bytes);
        }
    }
    return false;
}

const row_t *grid_find(const char *name)
{
    static cell_t cell;
    add_all_series();
    for (const series_t *series = all_series; series < all_series + series_count; series++) {
        const size_t length = strlen(series->name);
        int bytes = 0;
        if (strncmp(name, series->name, length) == 0 && parse_size(series, name + length, &bytes)) {
            cell = (cell_t){{name, measure, bytes, 1}, series};
            return &cell.row;
        }
    }
    return NULL;
}

static void print_name(const series_t *series, int bytes)
{
    size_t i = 0;
    while (units[i].bytes > 1 && (bytes == 0 || bytes % units[i].bytes != 0))
        i++;
    printf("%s-%d%s\n", series->name, bytes / units[i].bytes, units[i].name);
}

void grid_list(int ranks)
{
    add_all_series();
    for (const series_t *series = all_series; series < all_series + series_count; series++) {
        if (series->ladder == NO_SIZE && fits(series, 0, ranks))
            puts(series->name);
        for (const int *bytes = ladders[series->ladder]; bytes && *bytes != END; bytes++)
            if (shape_takes(series->shape, *bytes) && fits(series, *bytes, ranks))
                print_name(series, *bytes);
    }
}
