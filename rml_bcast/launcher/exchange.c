/* Every step is: some members put a value, all pass a fence, some get. Only the leader ever gets
 * from more than one member. Each step has a name of its own, because clients cache what they got.
 */
#include "rml_bcast/launcher/exchange.h"

#include "base/error.h"
#include "rml_bcast/launcher/fence.h"
#include "rml_bcast/launcher/store.h"

#include <stdio.h>
#include <string.h>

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

static nw_result_t get(const step_t *step, int member, nw_team_message_t *message)
{
    return nw_store_get(step->rml, PMIX_LOCAL, step->rml->node.ranks[member], step->name,
                        message->bytes, &message->size);
}

nw_result_t nw_exchange_bcast(nw_team_t *team, int root, nw_team_message_t *message)
{
    const step_t step = next_step(team);
    nw_result_t result = team->index == root ? put(&step, message->bytes, message->size) : NW_OK;
    if (result == NW_OK)
        result = nw_rml_fence_node();
    return result == NW_OK && team->index != root ? get(&step, root, message) : result;
}

/* An empty message is the leader's word that it could not get a member's value. */
static nw_result_t lower_to(const nw_team_message_t *message, int *value)
{
    int theirs = 0;
    if (message->size == 0)
        return nw_rml_fence_blame("PMIx_Get", PMIX_ERR_NOT_FOUND);
    if (message->size != sizeof theirs)
        return NW_FAIL(NW_ERR_FORMAT, "a start-up message is corrupt; all ranks must make the same "
                                      "calls with the same release of nearwire");
    memcpy(&theirs, message->bytes, sizeof theirs);
    *value = theirs < *value ? theirs : *value;
    return NW_OK;
}

/* The leader's part. The others are waiting for its message, so it leaves one whatever happens. */
static nw_result_t reduce(const step_t *step, int *value, nw_team_message_t *message)
{
    nw_result_t result = NW_OK;
    for (int member = 1; member < step->rml->node.size && result == NW_OK; member++) {
        result = get(step, member, message);
        if (result == NW_OK)
            result = lower_to(message, value);
        else
            message->size = 0;
    }
    memcpy(message->bytes, value, sizeof *value);
    return result;
}

nw_result_t nw_exchange_minimum(nw_team_t *team, int *value)
{
    const step_t step = next_step(team);
    nw_result_t result = team->index == 0 ? NW_OK : put(&step, value, sizeof *value);
    if (result == NW_OK)
        result = nw_rml_fence_node();
    if (result != NW_OK)
        return result;
    nw_team_message_t message = {0};
    const nw_result_t reduced = team->index == 0 ? reduce(&step, value, &message) : NW_OK;
    result = nw_exchange_bcast(team, 0, &message);
    if (result != NW_OK)
        return result;
    return reduced == NW_OK ? lower_to(&message, value) : reduced;
}
