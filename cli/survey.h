/* What works on this host, found by trying. docs/command.md describes the fields. */
#ifndef NW_CLI_SURVEY_H
#define NW_CLI_SURVEY_H

#include "base/settings.h"

#include <json.h>

/* The caller releases it with json_object_put. */
json_object *survey_host(const nw_settings_t *settings);

#endif
