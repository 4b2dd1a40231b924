#include "preload/profile/servers.h"

#include "preload/loader/lookup.h"
#include "preload/profile/host.h"

#include <dlfcn.h>
#include <link.h>
#include <stddef.h>

enum {
    FRONT_ENDS_MAX = 8
};

atomic_uint nw_request_servers;
atomic_uint nw_window_servers;

static nw_front_end_serves_fn *front_ends[FRONT_ENDS_MAX];
static atomic_size_t front_end_count;

/* It keeps no reference, so that Open MPI unloads its plug-ins as ever. */
void nw_find_front_ends(void)
{
    const struct link_map *object = NULL;
    dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &object);
    size_t count = 0;
    while (object && (object = object->l_next) && count < FRONT_ENDS_MAX) {
        void *const scope = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (!scope)
            continue;
        nw_entry_fn *const entry = nw_find_entry(scope, "nw_front_end_serves");
        if (entry)
            front_ends[count++] = (nw_front_end_serves_fn *)entry;
        dlclose(scope);
    }
    front_end_count = count;
}

unsigned nw_server(nw_subject_t subject, uintptr_t handle)
{
    for (size_t i = 0; i < front_end_count; i++)
        if (front_ends[i](subject, nw_pointer(handle)))
            return NW_BY_NEARWIRE;
    return NW_BY_HOST;
}
