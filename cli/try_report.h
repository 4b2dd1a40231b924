/* The report of `nearwire try`, in words and as JSON. */
#ifndef NW_CLI_TRY_REPORT_H
#define NW_CLI_TRY_REPORT_H

#include "cli/try_figures.h"

#include <json.h>
#include <stdio.h>

typedef struct figure {
    char text[24];
} figure_t;

/* To three digits, with its unit. */
figure_t time_text(double seconds);

/* "without" or "with". */
const char *name_of_side(side_t side);

/* No line is wider than 80 columns. */
void print_report(FILE *out, const trial_t *trial);

/* For the caller to put. */
json_object *trial_to_json(const trial_t *trial);

#endif
