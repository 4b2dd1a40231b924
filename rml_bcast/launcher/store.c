/* A rank joins more than once if it is a script that runs several programs, or starts a new MPI
 * session after its last one. To get one value of a peer is to cache all that it has ever put, in
 * place of what it will put next. So each key carries the number of its join, which a rank finds
 * from the marks of its earlier ones. */
#include "rml_bcast/launcher/store.h"

#include "base/error.h"
#include "rml_bcast/launcher/fence.h"

#include <stdio.h>
#include <string.h>

#define MARK "joined"
#define EMPTY PMIX_BOOL /* the type that stands for no bytes, which PMIx does not carry */

static void make_key(pmix_key_t key, const nw_rml_t *rml, const char *name)
{
    snprintf(key, sizeof(pmix_key_t), "nearwire.%u.%s", rml->earlier_joins, name);
}

/* `option` is a flag for PMIx_Get, or NULL. */
static pmix_status_t fetch(const nw_rml_t *rml, int rank, const char *name, const char *option,
                           pmix_value_t **value)
{
    pmix_key_t key;
    make_key(key, rml, name);
    const pmix_proc_t owner = nw_pmix_process(rml->job, (pmix_rank_t)rank);
    const pmix_info_t flag = option ? nw_pmix_flag(option) : (pmix_info_t){0};
    return nw_pmix.Get(&owner, key, option ? &flag : NULL, option ? 1 : 0, value);
}

static bool has_joined(const nw_rml_t *rml, int rank)
{
    pmix_value_t *mark = NULL;
    if (fetch(rml, rank, MARK, PMIX_IMMEDIATE, &mark) != PMIX_SUCCESS)
        return false;
    nw_pmix_free_value(mark);
    return true;
}

/* The server would count a member out of a fence when that member's earlier join ends. */
static nw_result_t await_members(const nw_rml_t *rml)
{
    nw_result_t result = NW_OK;
    for (int member = 0; member < rml->node.size && result == NW_OK; member++)
        if (member != rml->node.index)
            result = nw_rml_fence_await(has_joined, rml->node.ranks[member]);
    return result;
}

nw_result_t nw_store_open(nw_rml_t *rml)
{
    while (has_joined(rml, rml->rank))
        rml->earlier_joins++;
    const nw_result_t result = nw_store_put(rml, PMIX_LOCAL, MARK, "", 0);
    return result == NW_OK && rml->earlier_joins > 0 ? await_members(rml) : result;
}

nw_result_t nw_store_put(const nw_rml_t *rml, pmix_scope_t scope, const char *name,
                         const void *bytes, size_t size)
{
    if (size > NW_TEAM_MESSAGE_MAX)
        return NW_FAIL(NW_ERR_ARGUMENT, "%zu bytes are too many for the launcher to pass", size);
    pmix_key_t key;
    make_key(key, rml, name);
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {nw_without_const(bytes), size}};
    if (size == 0)
        value = (pmix_value_t){.type = EMPTY};
    pmix_status_t status = nw_pmix.Put(scope, key, &value);
    if (status == PMIX_SUCCESS)
        status = nw_pmix.Commit();
    return status == PMIX_SUCCESS ? NW_OK : nw_rml_fence_blame("PMIx_Commit", status);
}

nw_result_t nw_store_copy_out(const pmix_value_t *value, int rank, void *bytes, size_t *size)
{
    *size = 0;
    if (value->type == EMPTY)
        return NW_OK;
    if (value->type != PMIX_BYTE_OBJECT || value->data.bo.size > NW_TEAM_MESSAGE_MAX)
        return NW_FAIL(NW_ERR_FORMAT, "rank %d runs another release of nearwire", rank);
    *size = value->data.bo.size;
    memcpy(bytes, value->data.bo.bytes, *size);
    return NW_OK;
}

nw_result_t nw_store_get(const nw_rml_t *rml, pmix_scope_t scope, int rank, const char *name,
                         void *bytes, size_t *size)
{
    /* After the fence, a value from this node is either there or never coming. */
    const char *option = scope == PMIX_LOCAL ? PMIX_IMMEDIATE : NULL;
    pmix_value_t *value = NULL;
    const pmix_status_t status = fetch(rml, rank, name, option, &value);
    if (status != PMIX_SUCCESS)
        return nw_rml_fence_blame("PMIx_Get", status);
    const nw_result_t result = nw_store_copy_out(value, rank, bytes, size);
    nw_pmix_free_value(value);
    return result;
}
