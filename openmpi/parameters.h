/* Open MPI's parameters and its choice of components, before it has opened their frameworks. */
#ifndef NW_OPENMPI_PARAMETERS_H
#define NW_OPENMPI_PARAMETERS_H

#include "ompi_config.h"

#include "opal/mca/base/mca_base_framework.h"

#include <stdbool.h>

/* What the user has given, by the command line, the environment or a file. With no component and
 * no name this is the framework's selection. The text is NULL or for the caller to free. */
char *nw_mca_text(const char *project, const char *framework, const char *component,
                  const char *name);
int nw_mca_number(const char *project, const char *framework, const char *component,
                  const char *name);

/* Of a parameter that Open MPI has registered already. False if this build lacks it. */
bool nw_mca_flag(const char *full_name);

/* Whether the framework's selection is just `component`; whether it allows it. */
bool nw_mca_selects_only(const mca_base_framework_t *framework, const char *component);
bool nw_mca_allows(const mca_base_framework_t *framework, const char *component);

/* Whether it is allowed, and installed. */
bool nw_mca_offers(mca_base_framework_t *framework, const char *component);

/* The file that Open MPI would load it from, without ".so", or NULL. */
const char *nw_mca_file(mca_base_framework_t *framework, const char *component);

/* The framework's variable in the environment. NULL stands for none. The caller frees the copy. */
void nw_mca_set_variable(const mca_base_framework_t *framework, const char *selection);
char *nw_mca_copy_variable(const mca_base_framework_t *framework);

/* Sets that variable, and has it count also if MPI_T has loaded the framework already. */
void nw_mca_assume(mca_base_framework_t *framework, const char *selection);

/* Loads the components that the framework's selection allows now. Open MPI will open just those. */
void nw_mca_load(mca_base_framework_t *framework);

/* The same with another selection. The environment, which children inherit, stays as it was. */
void nw_mca_select(mca_base_framework_t *framework, const char *selection);

/* Adds the components that `selection` allows to a framework that has opened all of its own. */
void nw_mca_open_late(mca_base_framework_t *framework, char *selection);

#endif
