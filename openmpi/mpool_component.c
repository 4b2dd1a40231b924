/* The plug-in that serves MPI_Alloc_mem, whenever another of nearwire's has joined the job. */
#include "openmpi/release.h"

#include "opal/mca/mpool/mpool.h"

#include <nearwire/nearwire.h>

enum {
    PRIORITY = 60, /* above Open MPI's own pool, and below those that a hint asks for */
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

static int query(const char *hints, int *priority, mca_mpool_base_module_t **pool)
{
    static mca_mpool_base_module_t module = {.mpool_alloc = allocate, .mpool_free = release};
    if ((hints && *hints) || !nw_world())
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
