#include "rml_bcast/launcher/modex.h"

#include "base/error.h"
#include "rml_bcast/launcher/fence.h"
#include "rml_bcast/launcher/library.h"
#include "rml_bcast/launcher/store.h"

#include <stdio.h>

#define NAME "address"

nw_result_t nw_modex_exchange(nw_rml_t *rml, const nw_rank_address_t *own)
{
    const nw_result_t result = nw_store_put(rml, PMIX_GLOBAL, NAME, own->bytes, own->size);
    return result == NW_OK ? nw_rml_fence_job() : result;
}

nw_result_t nw_modex_get(const nw_rml_t *rml, int rank, nw_rank_address_t *address)
{
    return nw_store_get(rml, PMIX_GLOBAL, rank, NAME, address->bytes, &address->size);
}

static void make_key(pmix_key_t key, const char *job, int rank)
{
    snprintf(key, sizeof(pmix_key_t), "nearwire." NAME ".%s.%d", job, rank);
}

nw_result_t nw_modex_check_launcher(const nw_rml_t *rml)
{
    if (rml->is_hosted || !nw_pmix_is_running())
        return NW_FAIL(NW_ERR_LAUNCHER, "only a launcher can join jobs, and this job has started "
                                        "without one; use mpirun and nw_init");
    return NW_OK;
}

nw_result_t nw_modex_publish(const nw_rml_t *rml, const nw_rank_address_t *own)
{
    pmix_key_t key;
    make_key(key, rml->job, rml->rank);
    const pmix_byte_object_t bytes = {nw_without_const(own->bytes), own->size};
    pmix_info_t entry = {0};
    nw_pmix.Info_load(&entry, key, &bytes, PMIX_BYTE_OBJECT);
    const pmix_status_t status = nw_pmix.Publish(&entry, 1);
    nw_pmix.Value_destruct(&entry.value);
    if (status != PMIX_SUCCESS)
        return NW_FAIL(NW_ERR_LAUNCHER,
                       "the launcher cannot join jobs (PMIx_Publish: %s); use mpirun",
                       nw_pmix.Error_string(status));
    return NW_OK;
}

nw_result_t nw_modex_look_up(const char *job, int rank, int seconds, nw_rank_address_t *address)
{
    pmix_pdata_t entry = {0};
    make_key(entry.key, job, rank);
    pmix_info_t options[2] = {nw_pmix_flag(PMIX_WAIT)};
    nw_pmix.Info_load(&options[1], PMIX_TIMEOUT, &seconds, PMIX_INT);
    const pmix_status_t status = nw_pmix.Lookup(&entry, 1, options, NW_COUNT_OF(options));
    if (status != PMIX_SUCCESS)
        return NW_FAIL(NW_ERR_UNREACHABLE,
                       "rank %d of job %s has not connected to any other job (PMIx_Lookup: %s); "
                       "both jobs must run on nearwire, under launchers that know each other",
                       rank, job, nw_pmix.Error_string(status));
    const nw_result_t result =
        nw_store_copy_out(&entry.value, rank, address->bytes, &address->size);
    nw_pmix.Value_destruct(&entry.value);
    return result;
}
