/* What the ranks have agreed to leave to the MPI library that nearwire runs under. */
#ifndef NW_JOB_HOST_H
#define NW_JOB_HOST_H

#include "base/settings.h"
#include "rml_bcast/rml.h"

#define NW_HOST_FIELDS_MAX 256

/* nw_rml_open, unless the agreement has done that already. */
nw_result_t nw_host_open_rml(nw_rml_t **rml);

/* Makes the host's choice of interfaces, and its tolerance of outages, the defaults. */
void nw_host_adjust_settings(nw_settings_t *settings);

/* Whether nearwire is only to serve collectives within each node, and so needs no network. */
bool nw_host_keeps_network(void);

/* Whether the host's own transports run in this process. */
bool nw_host_has_transports(void);

/* For the statistics: " left=… why=…", or nothing. Returns `text`. */
const char *nw_host_fields(char text[NW_HOST_FIELDS_MAX]);

#endif
