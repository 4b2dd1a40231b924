/* What `nearwire ps` needs to know of Open MPI. */
#ifndef NW_OPENMPI_VIEW_H
#define NW_OPENMPI_VIEW_H

#include <nearwire/job.h>

/* The plug-in that shows it adds its own waits, if it has any. */
extern nw_host_view_t nw_ompi_view;

#endif
