/* Every step is: some members put a value, all pass a fence, some get. Only the leader ever gets
 * from more than one member. Each step has a key of its own, because clients cache what they got.
 */
#include "rml_bcast/exchange.h"

#include "base/error.h"
#include "rml_bcast/fence.h"
#include "shmem/buffer.h"

#include <pmix.h>
#include <stdio.h>
#include <string.h>

/* A packed result, and its cause if it is a failure. */
typedef struct report {
    size_t size;
    uint8_t bytes[NW_TEAM_MESSAGE_MAX];
} report_t;

static void next_key(pmix_key_t key)
{
    static unsigned steps;
    snprintf(key, sizeof(pmix_key_t), "nearwire.%u", steps++);
}

static nw_result_t put(const pmix_key_t key, const void *bytes, size_t size)
{
    /* PMIx does not carry an empty value, so each ends in a spare byte. */
    char padded[NW_TEAM_MESSAGE_MAX + 1] = "";
    if (size > NW_TEAM_MESSAGE_MAX)
        return NW_FAIL(NW_ERR_ARGUMENT, "%zu bytes are too many for a broadcast", size);
    memcpy(padded, bytes, size);
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {padded, size + 1}};
    pmix_status_t status = PMIx_Put(PMIX_LOCAL, key, &value);
    if (status == PMIX_SUCCESS)
        status = PMIx_Commit();
    if (status != PMIX_SUCCESS)
        return NW_FAIL(NW_ERR_LAUNCHER, "cannot pass data to the launcher: %s",
                       PMIx_Error_string(status));
    return NW_OK;
}

static nw_result_t copy_out(const pmix_value_t *value, int rank, void *bytes, size_t *size)
{
    if (value->type != PMIX_BYTE_OBJECT || value->data.bo.size - 1 > NW_TEAM_MESSAGE_MAX)
        return NW_FAIL(NW_ERR_FORMAT, "rank %d runs another release of nearwire", rank);
    *size = value->data.bo.size - 1;
    memcpy(bytes, value->data.bo.bytes, *size);
    return NW_OK;
}

static nw_result_t get(nw_team_t *team, int member, const pmix_key_t key, void *bytes, size_t *size)
{
    const int rank = team->ranks[member];
    pmix_proc_t owner;
    PMIX_LOAD_PROCID(&owner, NW_CONTAINER_OF(team, nw_rml_t, node)->job, (pmix_rank_t)rank);
    /* After the fence a value is either there or never coming. */
    pmix_info_t no_waiting = {0};
    PMIx_Info_load(&no_waiting, PMIX_IMMEDIATE, &(bool){true}, PMIX_BOOL);
    pmix_value_t *value = NULL;
    const pmix_status_t status = PMIx_Get(&owner, key, &no_waiting, 1, &value);
    if (status != PMIX_SUCCESS)
        return nw_fence_blame("PMIx_Get", status);
    const nw_result_t result = copy_out(value, rank, bytes, size);
    PMIX_VALUE_RELEASE(value);
    return result;
}

nw_result_t nw_exchange_bcast(nw_team_t *team, void *bytes, size_t *size)
{
    if (team->size == 1)
        return NW_OK;
    pmix_key_t key;
    next_key(key);
    nw_result_t result = team->index == 0 ? put(key, bytes, *size) : NW_OK;
    if (result == NW_OK)
        result = nw_fence();
    return result == NW_OK && team->index != 0 ? get(team, 0, key, bytes, size) : result;
}

static void write_report(report_t *report, nw_result_t result)
{
    nw_packer_t packer = {.bytes = report->bytes, .capacity = sizeof report->bytes};
    nw_pack_u32(&packer, result);
    nw_pack_text(&packer, result == NW_OK ? "" : nw_last_error());
    report->size = packer.size;
}

static nw_result_t read_report(const report_t *report)
{
    nw_unpacker_t unpacker = {.next = report->bytes, .left = report->size};
    char cause[NW_ERROR_MAX];
    const nw_result_t result = (nw_result_t)nw_unpack_u32(&unpacker);
    nw_unpack_text(&unpacker, cause, sizeof cause);
    if (!nw_unpacked_all(&unpacker))
        return NW_FAIL(NW_ERR_FORMAT, "a start-up report is corrupt; all ranks must make the same "
                                      "calls with the same release of nearwire");
    return result == NW_OK ? NW_OK : NW_FAIL(result, "%s", cause);
}

/* Leaves the first failure, if any, in the leader's report. */
static nw_result_t gather(nw_team_t *team, report_t *report)
{
    pmix_key_t key;
    next_key(key);
    nw_result_t exchange = team->index == 0 ? NW_OK : put(key, report->bytes, report->size);
    if (exchange == NW_OK)
        exchange = nw_fence();
    if (exchange != NW_OK || team->index != 0)
        return exchange;
    for (int member = 1; member < team->size && read_report(report) == NW_OK; member++) {
        const nw_result_t got = get(team, member, key, report->bytes, &report->size);
        if (got != NW_OK)
            write_report(report, got);
    }
    return NW_OK;
}

nw_result_t nw_exchange_agree(nw_team_t *team, nw_result_t own, nw_result_t *verdict)
{
    if (own != NW_OK)
        nw_set_error("rank %d: %s", team->ranks[team->index], nw_last_error());
    report_t report;
    write_report(&report, own);
    nw_result_t exchange = team->size == 1 ? NW_OK : gather(team, &report);
    if (exchange == NW_OK)
        exchange = nw_exchange_bcast(team, report.bytes, &report.size);
    *verdict = exchange == NW_OK ? read_report(&report) : exchange;
    return exchange;
}
