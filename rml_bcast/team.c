#include "rml_bcast/team.h"

#include "base/error.h"
#include "shmem/buffer.h"

static nw_result_t note_outcome(nw_team_t *team, nw_result_t collective)
{
    team->is_broken |= collective != NW_OK;
    return collective;
}

nw_result_t nw_team_bcast(nw_team_t *team, int root, nw_team_message_t *message)
{
    return team->size == 1 ? NW_OK : note_outcome(team, team->bcast(team, root, message));
}

static nw_result_t tell_failure(nw_team_t *team, nw_result_t own)
{
    nw_set_error("rank %d: %s", team->ranks ? team->ranks[team->index] : team->index,
                 nw_last_error());
    nw_team_message_t report = {0};
    nw_packer_t packer = {.bytes = report.bytes, .capacity = sizeof report.bytes};
    nw_pack_u32(&packer, own);
    nw_pack_text(&packer, nw_last_error());
    report.size = packer.size;
    const nw_result_t result = nw_team_bcast(team, team->index, &report);
    return result == NW_OK ? own : result;
}

static nw_result_t hear_failure(nw_team_t *team, int member)
{
    nw_team_message_t report = {0};
    const nw_result_t result = nw_team_bcast(team, member, &report);
    if (result != NW_OK)
        return result;
    nw_unpacker_t unpacker = {.next = report.bytes, .left = report.size};
    char cause[NW_ERROR_MAX];
    const nw_result_t failure = (nw_result_t)nw_unpack_u32(&unpacker);
    nw_unpack_text(&unpacker, cause, sizeof cause);
    if (!nw_unpacked_all(&unpacker) || failure == NW_OK)
        return NW_FAIL(NW_ERR_FORMAT, "a start-up report is corrupt; all ranks must make the same "
                                      "calls with the same release of nearwire");
    return NW_FAIL(failure, "%s", cause);
}

/* One minimum finds the first member that has failed. The two values past the last are the votes.
 */
nw_result_t nw_team_agree_and_vote(nw_team_t *team, nw_result_t own, bool *is_in_favour)
{
    int first = own == NW_OK ? team->size + *is_in_favour : team->index;
    const nw_result_t result =
        team->size == 1 ? NW_OK : note_outcome(team, team->minimum(team, &first));
    *is_in_favour = first > team->size;
    if (result != NW_OK || first >= team->size)
        return result;
    return first == team->index ? tell_failure(team, own) : hear_failure(team, first);
}

nw_result_t nw_team_agree(nw_team_t *team, nw_result_t own)
{
    return nw_team_agree_and_vote(team, own, &(bool){true});
}
