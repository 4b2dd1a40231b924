/* A job's diagnosis, for people. */
#ifndef NW_CLI_DIAGNOSIS_TEXT_H
#define NW_CLI_DIAGNOSIS_TEXT_H

#include "cli/census.h"

/* Prints nothing if no rank is held up. */
void print_diagnosis(const census_t *job);

#endif
