/* Every step is: some members put a value, all pass a fence, some get. Only the leader ever gets
 * from more than one member. Each step has a name of its own, because clients cache what they got.
 */
#include "rml_bcast/exchange.h"

#include "base/error.h"
#include "rml_bcast/fence.h"
#include "rml_bcast/store.h"
#include "shmem/buffer.h"

#include <stdio.h>

typedef struct step {
    const nw_rml_t *rml;
    char name[16];
} step_t;

static step_t next_step(nw_team_t *team)
{
    nw_rml_t *rml = NW_CONTAINER_OF(team, nw_rml_t, node);
    step_t step = {.rml = rml};
    snprintf(step.name, sizeof step.name, "%u", rml->steps++);
    return step;
}

static nw_result_t put(const step_t *step, const void *bytes, size_t size)
{
    return nw_store_put(step->rml, PMIX_LOCAL, step->name, bytes, size);
}

static nw_result_t get(const step_t *step, int member, void *bytes, size_t *size)
{
    return nw_store_get(step->rml, PMIX_LOCAL, step->rml->node.ranks[member], step->name, bytes,
                        size);
}

nw_result_t nw_exchange_bcast(nw_team_t *team, void *bytes, size_t *size)
{
    if (team->size == 1)
        return NW_OK;
    const step_t step = next_step(team);
    nw_result_t result = team->index == 0 ? put(&step, bytes, *size) : NW_OK;
    if (result == NW_OK)
        result = nw_rml_fence_node();
    return result == NW_OK && team->index != 0 ? get(&step, 0, bytes, size) : result;
}

/* A report is a packed result, and its cause if it is a failure. */
static void write_report(nw_team_message_t *report, nw_result_t result)
{
    nw_packer_t packer = {.bytes = report->bytes, .capacity = sizeof report->bytes};
    nw_pack_u32(&packer, result);
    nw_pack_text(&packer, result == NW_OK ? "" : nw_last_error());
    report->size = packer.size;
}

static nw_result_t read_report(const nw_team_message_t *report)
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
static nw_result_t gather(nw_team_t *team, nw_team_message_t *report)
{
    const step_t step = next_step(team);
    nw_result_t exchange = team->index == 0 ? NW_OK : put(&step, report->bytes, report->size);
    if (exchange == NW_OK)
        exchange = nw_rml_fence_node();
    if (exchange != NW_OK || team->index != 0)
        return exchange;
    for (int member = 1; member < team->size && read_report(report) == NW_OK; member++) {
        const nw_result_t got = get(&step, member, report->bytes, &report->size);
        if (got != NW_OK)
            write_report(report, got);
    }
    return NW_OK;
}

nw_result_t nw_exchange_agree(nw_team_t *team, nw_result_t own, nw_result_t *verdict)
{
    if (own != NW_OK)
        nw_set_error("rank %d: %s", team->ranks[team->index], nw_last_error());
    nw_team_message_t report;
    write_report(&report, own);
    nw_result_t exchange = team->size == 1 ? NW_OK : gather(team, &report);
    if (exchange == NW_OK)
        exchange = nw_exchange_bcast(team, report.bytes, &report.size);
    *verdict = exchange == NW_OK ? read_report(&report) : exchange;
    return exchange;
}
