/* A rank without nearwire is in its MPI library's own fence by now. That one spans the job and
 * collects data too, so it completes ours, and the missing vote shows at once instead of hanging.
 */
#include "rml_bcast/launcher/vote.h"

#include "base/error.h"
#include "rml_bcast/launcher/fence.h"
#include "rml_bcast/launcher/library.h"

#include <stdio.h>
#include <string.h>

#define RESULT_KEY "nearwire.result"

enum {
    REMOTE_SECONDS = 5
};

static nw_result_t put(const char *key, uint32_t bits)
{
    pmix_value_t value = {.type = PMIX_UINT32, .data.uint32 = bits};
    pmix_status_t status = nw_pmix.Put(PMIX_GLOBAL, key, &value);
    if (status == PMIX_SUCCESS)
        status = nw_pmix.Commit();
    return status == PMIX_SUCCESS ? NW_OK : nw_rml_fence_blame("PMIx_Commit", status);
}

/* Adds the value to `bits`. What may be on another node is worth a wait. */
static bool get(const char *job, int rank, const char *key, bool may_be_remote, uint32_t *bits)
{
    const pmix_proc_t owner = nw_pmix_process(job, (pmix_rank_t)rank);
    pmix_info_t option = {0};
    if (may_be_remote)
        nw_pmix.Info_load(&option, PMIX_TIMEOUT, &(int){REMOTE_SECONDS}, PMIX_INT);
    else
        option = nw_pmix_flag(PMIX_IMMEDIATE);
    pmix_value_t *value = NULL;
    if (nw_pmix.Get(&owner, key, &option, 1, &value) != PMIX_SUCCESS)
        return false;
    *bits |= value->data.uint32;
    nw_pmix_free_value(value);
    return true;
}

static nw_result_t count(const nw_rml_t *rml, int rank, const char *key, bool is_remote,
                         uint32_t *bits)
{
    if (get(rml->job, rank, key, is_remote, bits))
        return NW_OK;
    return NW_FAIL(NW_ERR_FORMAT,
                   "rank %d runs without nearwire, or on another release of it; install it under "
                   "the same path on every node, and turn it on for all ranks or for none",
                   rank);
}

/* Only a node's leader counts all votes. The others make sure that they have a leader. */
static nw_result_t count_own_share(const nw_rml_t *rml, const char *key, uint32_t *bits)
{
    const nw_team_t *node = &rml->node;
    if (node->index > 0)
        return count(rml, node->ranks[0], key, false, bits);
    nw_result_t result = NW_OK;
    for (int rank = 0, member = 0; rank < rml->size && result == NW_OK; rank++) {
        const bool is_local = member < node->size && node->ranks[member] == rank;
        member += is_local;
        result = count(rml, rank, key, !is_local, bits);
    }
    return result;
}

nw_result_t nw_vote(nw_rml_t *rml, uint32_t *bits)
{
    if (rml->is_hosted)
        return NW_FAIL(NW_ERR_LAUNCHER,
                       "a vote needs a launcher, and this job has started without");
    if (rml->size == 1)
        return NW_OK;
    pmix_key_t key;
    snprintf(key, sizeof key, "nearwire.%u.vote.%u", rml->earlier_joins, rml->votes++);
    nw_result_t result = put(key, *bits);
    if (result == NW_OK)
        result = nw_rml_fence_job();
    if (result == NW_OK)
        result = count_own_share(rml, key, bits);
    nw_team_message_t tally = {.size = sizeof *bits};
    memcpy(tally.bytes, bits, sizeof *bits);
    if (result == NW_OK)
        result = nw_team_bcast(&rml->node, 0, &tally);
    memcpy(bits, tally.bytes, sizeof *bits);
    return result;
}

/* A singleton's PMIx keeps the value until its MPI library has started a launcher. */
nw_result_t nw_vote_announce(const nw_rml_t *rml, uint32_t bits)
{
    return rml->rank == 0 && nw_pmix_is_running() ? put(RESULT_KEY, bits) : NW_OK;
}

bool nw_vote_look_up(const char *job, uint32_t *bits)
{
    *bits = 0;
    return nw_pmix_is_running() && get(job, 0, RESULT_KEY, true, bits);
}
