#include "rml_bcast/launcher/topology.h"

#include "base/topology.h"
#include "rml_bcast/launcher/library.h"

/* NULL unless it came with the job's data. */
static pmix_value_t *get(const nw_rml_t *rml, const char *key, pmix_data_type_t type)
{
    const pmix_proc_t job = nw_pmix_process(rml->job, PMIX_RANK_WILDCARD);
    const pmix_info_t is_optional = nw_pmix_flag(PMIX_OPTIONAL);
    pmix_value_t *value = NULL;
    if (nw_pmix.Get(&job, key, &is_optional, 1, &value) != PMIX_SUCCESS)
        return NULL;
    if (value->type == type)
        return value;
    nw_pmix_free_value(value);
    return NULL;
}

static void release(pmix_value_t *value)
{
    if (value)
        nw_pmix_free_value(value);
}

static bool adopt_shared(const nw_rml_t *rml)
{
    pmix_value_t *file = get(rml, PMIX_HWLOC_SHMEM_FILE, PMIX_STRING);
    pmix_value_t *address = get(rml, PMIX_HWLOC_SHMEM_ADDR, PMIX_SIZE);
    pmix_value_t *size = get(rml, PMIX_HWLOC_SHMEM_SIZE, PMIX_SIZE);
    const bool is_adopted =
        file && address && size &&
        nw_topology_adopt_shared(file->data.string, address->data.size, size->data.size);
    release(file);
    release(address);
    release(size);
    return is_adopted;
}

void nw_rml_adopt_topology(const nw_rml_t *rml)
{
    if (rml->is_hosted || rml->node.size == 1 || adopt_shared(rml))
        return;
    pmix_value_t *xml = get(rml, PMIX_HWLOC_XML_V2, PMIX_STRING);
    if (xml)
        nw_topology_adopt_xml(xml->data.string);
    release(xml);
}
