#include "openmpi/parameters.h"

#include "opal/mca/base/base.h"
#include "opal/mca/base/mca_base_component_repository.h"
#include "opal/mca/base/mca_base_var.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    VARIABLE_MAX = 64
};

/* Open MPI looks a value up only when a parameter is registered. Its owner can do so again, but
 * the flags stay: a component's parameter must end with its group, before the component unloads. */
static int borrow(const char *project, const char *framework, const char *component,
                  const char *name, mca_base_var_type_t type, void *storage)
{
    return mca_base_var_register(
        project, framework, component, name, NULL, type, NULL, 0,
        component ? MCA_BASE_VAR_FLAG_DWG : MCA_BASE_VAR_FLAG_SETTABLE, OPAL_INFO_LVL_2,
        component ? MCA_BASE_VAR_SCOPE_READONLY : MCA_BASE_VAR_SCOPE_ALL_EQ, storage);
}

/* A parameter that is registered already, as all are after MPI_T_init_thread, stays its owner's.
 * If the user has given it a value, that is copied to `storage`. */
static bool read_registered(const char *project, const char *framework, const char *component,
                            const char *name, void *storage, size_t size)
{
    const void *value = NULL;
    mca_base_var_source_t source = MCA_BASE_VAR_SOURCE_DEFAULT;
    const int index = mca_base_var_find(project, framework, component, name);
    if (index < 0 || mca_base_var_get_value(index, (void *)&value, &source, NULL) != OPAL_SUCCESS)
        return false;
    if (value && source != MCA_BASE_VAR_SOURCE_DEFAULT)
        memcpy(storage, value, size);
    return true;
}

char *nw_mca_text(const char *project, const char *framework, const char *component,
                  const char *name)
{
    char *value = NULL;
    int borrowed = -1;
    if (!read_registered(project, framework, component, name, (void *)&value, sizeof value))
        borrowed = borrow(project, framework, component, name, MCA_BASE_VAR_TYPE_STRING, &value);
    char *copy = value && *value ? strdup(value) : NULL;
    if (borrowed >= 0)
        mca_base_var_deregister(borrowed);
    return copy;
}

int nw_mca_number(const char *project, const char *framework, const char *component,
                  const char *name)
{
    int value = 0;
    if (read_registered(project, framework, component, name, &value, sizeof value))
        return value;
    const int index = borrow(project, framework, component, name, MCA_BASE_VAR_TYPE_INT, &value);
    if (index >= 0)
        mca_base_var_deregister(index);
    return value;
}

bool nw_mca_flag(const char *full_name)
{
    int index = 0;
    const bool *value = NULL;
    if (mca_base_var_find_by_name(full_name, &index) == OPAL_SUCCESS)
        mca_base_var_get_value(index, (void *)&value, NULL, NULL);
    return value && *value;
}

static char *selection_of(const mca_base_framework_t *framework)
{
    return nw_mca_text(framework->framework_project, framework->framework_name, NULL, NULL);
}

bool nw_mca_selects_only(const mca_base_framework_t *framework, const char *component)
{
    char *selection = selection_of(framework);
    const bool is_only = selection && strcmp(selection, component) == 0;
    free(selection);
    return is_only;
}

bool nw_mca_allows(const mca_base_framework_t *framework, const char *component)
{
    char *selection = selection_of(framework);
    if (!selection)
        return true;
    const bool is_excluding = selection[0] == '^';
    bool is_listed = false;
    for (char *list = selection + strspn(selection, "^"); list && !is_listed;)
        is_listed = strcmp(strsep(&list, ","), component) == 0;
    free(selection);
    return is_listed != is_excluding;
}

const char *nw_mca_file(mca_base_framework_t *framework, const char *component)
{
    opal_list_t *files = NULL;
    if (mca_base_component_repository_get_components(framework, &files) != OPAL_SUCCESS)
        return NULL;
    mca_base_component_repository_item_t *file = NULL;
    OPAL_LIST_FOREACH(file, files, mca_base_component_repository_item_t)
    if (strcmp(file->ri_name, component) == 0)
        return file->ri_path;
    return NULL;
}

static bool is_built_in(const mca_base_framework_t *framework, const char *component)
{
    for (const mca_base_component_t **at = framework->framework_static_components; at && *at; at++)
        if (strcmp((*at)->mca_component_name, component) == 0)
            return true;
    return false;
}

bool nw_mca_offers(mca_base_framework_t *framework, const char *component)
{
    return (is_built_in(framework, component) || nw_mca_file(framework, component)) &&
           nw_mca_allows(framework, component);
}

static const char *variable_of(const mca_base_framework_t *framework, char text[VARIABLE_MAX])
{
    snprintf(text, VARIABLE_MAX, "OMPI_MCA_%s", framework->framework_name);
    return text;
}

void nw_mca_set_variable(const mca_base_framework_t *framework, const char *selection)
{
    char variable[VARIABLE_MAX];
    if (selection)
        setenv(variable_of(framework, variable), selection, 1);
    else
        unsetenv(variable_of(framework, variable));
}

char *nw_mca_copy_variable(const mca_base_framework_t *framework)
{
    char variable[VARIABLE_MAX];
    const char *value = getenv(variable_of(framework, variable));
    return value ? strdup(value) : NULL;
}

void nw_mca_assume(mca_base_framework_t *framework, const char *selection)
{
    nw_mca_set_variable(framework, selection);
    if (!mca_base_framework_is_registered(framework))
        return;
    /* Registering it again, in its own storage, makes Open MPI look the value up again. */
    free(framework->framework_selection);
    framework->framework_selection = NULL;
    borrow(framework->framework_project, framework->framework_name, NULL, NULL,
           MCA_BASE_VAR_TYPE_STRING, &framework->framework_selection);
}

void nw_mca_load(mca_base_framework_t *framework)
{
    /* Opening it will count it again, and Open MPI closes it only once. */
    mca_base_framework_register(framework, MCA_BASE_REGISTER_DEFAULT);
    framework->framework_refcnt--;
}

void nw_mca_select(mca_base_framework_t *framework, const char *selection)
{
    char *previous = nw_mca_copy_variable(framework);
    nw_mca_assume(framework, selection);
    nw_mca_load(framework);
    nw_mca_set_variable(framework, previous);
    free(previous);
}

void nw_mca_open_late(mca_base_framework_t *framework, char *selection)
{
    opal_list_t *components = &framework->framework_components;
    opal_list_item_t *last_open = opal_list_get_last(components);
    char *own = framework->framework_selection;
    framework->framework_selection = selection;
    mca_base_framework_components_register(framework, MCA_BASE_REGISTER_DEFAULT);
    framework->framework_selection = own;
    for (opal_list_item_t *next = opal_list_get_next(last_open);
         next != opal_list_get_end(components);) {
        opal_list_item_t *item = next;
        next = opal_list_get_next(item);
        const mca_base_component_t *added = ((mca_base_component_list_item_t *)item)->cli_component;
        if (!added->mca_open_component || added->mca_open_component() == OPAL_SUCCESS)
            continue;
        mca_base_component_close(added, framework->framework_output);
        opal_list_remove_item(components, item);
        OBJ_RELEASE(item);
    }
}
