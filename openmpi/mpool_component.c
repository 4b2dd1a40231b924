/* The plug-in that gives MPI_Alloc_mem shareable buffers, if its info asks for them. Any other call
 * is left to the host, since shared pages are neither private across fork nor as cheap as malloc's.
 */
#include "openmpi/release.h"

#include "opal/mca/mpool/mpool.h"

#include <nearwire/nearwire.h>

#include <string.h>

enum {
    PRIORITY = 100, /* what Open MPI's own pools claim when they are asked for by name */
    ALIGNMENT = 64,
};

/* With NULL, Open MPI turns to malloc. */
static void *allocate(mca_mpool_base_module_t *pool, size_t size, size_t alignment, uint32_t flags)
{
    (void)pool, (void)flags;
    return alignment <= ALIGNMENT ? nw_alloc(size) : NULL;
}

static void release(mca_mpool_base_module_t *pool, void *buffer)
{
    (void)pool;
    nw_free(buffer);
}

/* The info key "mpool_hints", a list with commas, is the only one that Open MPI shows a pool. */
static bool is_asked_for(const char *hints)
{
    static const char wanted[] = "mpool=nearwire";
    for (const char *hint = hints; hint && *hint; hint += *hint == ',') {
        const size_t length = strcspn(hint, ",");
        if (length == strlen(wanted) && strncasecmp(hint, wanted, length) == 0)
            return true;
        hint += length;
    }
    return false;
}

static int query(const char *hints, int *priority, mca_mpool_base_module_t **pool)
{
    static mca_mpool_base_module_t module = {.mpool_alloc = allocate, .mpool_free = release};
    if (!is_asked_for(hints) || !nw_world())
        return OPAL_ERR_NOT_AVAILABLE;
    *priority = PRIORITY;
    *pool = &module;
    return OPAL_SUCCESS;
}

NW_API mca_mpool_base_component_t mca_mpool_nearwire_component = {
    .mpool_version =
        {
            NW_MPOOL_INTERFACE,
            NW_COMPONENT_IDENTITY,
            .mca_open_component = nw_mpi_check_release,
        },
    .mpool_query = query,
};
