/* Start-up over the broadcast and the minimum that the caller of nw_init_hosted lends. */
#include "base/error.h"
#include "rml_bcast/rml.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct hosted {
    nw_rml_t rml;
    nw_bootstrap_t host;
    char job[32];
    nw_rank_address_t *addresses; /* by rank, after the modex */
    int ranks[];
} hosted_t;

static nw_result_t check(const char *callback, int status)
{
    if (status != 0)
        return NW_FAIL(NW_ERR_LAUNCHER, "the host's %s returned %d; a rank may have died", callback,
                       status);
    return NW_OK;
}

static nw_result_t bcast_bytes(const hosted_t *hosted, int root, void *bytes, size_t size)
{
    return check("broadcast", hosted->host.bcast(hosted->host.context, root, bytes, size));
}

static nw_result_t bcast(nw_team_t *team, int root, nw_team_message_t *message)
{
    const hosted_t *hosted = NW_CONTAINER_OF(team, hosted_t, rml.node);
    const nw_result_t result = bcast_bytes(hosted, root, &message->size, sizeof message->size);
    if (result != NW_OK || message->size == 0)
        return result;
    if (message->size > sizeof message->bytes)
        return NW_FAIL(NW_ERR_FORMAT, "the host's broadcast has garbled a message");
    return bcast_bytes(hosted, root, message->bytes, message->size);
}

static nw_result_t minimum(nw_team_t *team, int *value)
{
    const nw_bootstrap_t *host = &NW_CONTAINER_OF(team, hosted_t, rml.node)->host;
    const int own = *value;
    const nw_result_t result = check("minimum", host->minimum(host->context, value));
    if (result == NW_OK && (*value < 0 || *value > own))
        return NW_FAIL(NW_ERR_FORMAT, "the host's minimum has turned %d into %d", own, *value);
    return result;
}

static nw_result_t agree_on_memory(nw_team_t *team, const void *memory)
{
    return nw_team_agree(
        team, memory ? NW_OK : NW_FAIL(NW_ERR_NO_MEMORY, "no memory for %d ranks", team->size));
}

/* One broadcast from each rank. Only ranks that cannot share memory come here. */
static nw_result_t modex(nw_rml_t *rml, const nw_rank_address_t *own)
{
    nw_rank_address_t *addresses = calloc((size_t)rml->size, sizeof *addresses);
    NW_CONTAINER_OF(rml, hosted_t, rml)->addresses = addresses;
    if (addresses)
        addresses[rml->rank] = *own;
    nw_result_t result = agree_on_memory(&rml->node, addresses);
    for (int root = 0; root < rml->size && result == NW_OK; root++)
        result = nw_team_bcast(&rml->node, root, &addresses[root]);
    return result;
}

static nw_result_t get_address(const nw_rml_t *rml, int rank, nw_rank_address_t *address)
{
    *address = ((const hosted_t *)rml)->addresses[rank];
    return NW_OK;
}

static void close_hosted(nw_rml_t *rml)
{
    hosted_t *hosted = NW_CONTAINER_OF(rml, hosted_t, rml);
    free(hosted->addresses);
    free(hosted);
}

nw_result_t nw_rml_open_hosted(const nw_bootstrap_t *bootstrap, nw_rml_t **rml)
{
    const int rank = bootstrap->rank;
    const int size = bootstrap->size;
    hosted_t draft = {
        .rml = {.rank = rank,
                .size = size,
                .node = {.size = size, .index = rank, .bcast = bcast, .minimum = minimum},
                .is_hosted = true,
                .modex = modex,
                .get_address = get_address,
                .close = close_hosted},
        .host = *bootstrap,
    };
    snprintf(draft.job, sizeof draft.job, "hosted.%d", (int)getpid());
    hosted_t *hosted = malloc(sizeof *hosted + (size_t)size * sizeof *hosted->ranks);
    nw_result_t result = agree_on_memory(&draft.rml.node, hosted);
    if (result == NW_OK && size > 1)
        result = bcast_bytes(&draft, 0, draft.job, sizeof draft.job - 1);
    if (result != NW_OK || !hosted) {
        free(hosted);
        return result;
    }
    *hosted = draft;
    for (int i = 0; i < size; i++)
        hosted->ranks[i] = i;
    hosted->rml.job = hosted->job;
    hosted->rml.node.ranks = hosted->ranks;
    *rml = &hosted->rml;
    return NW_OK;
}
