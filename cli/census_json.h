/* `nearwire ps --json`. docs/command.md describes the fields. */
#ifndef NW_CLI_CENSUS_JSON_H
#define NW_CLI_CENSUS_JSON_H

#include "cli/census.h"

void print_census_as_json(const census_t *census);

#endif
