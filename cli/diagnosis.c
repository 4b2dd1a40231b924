#include "cli/diagnosis.h"

#include <stdlib.h>
#include <string.h>

static int compare_with_rank(const void *key, const void *element)
{
    const int wanted = *(const int *)key;
    const int rank = ((const rank_info_t *)element)->identity.rank;
    return (wanted > rank) - (wanted < rank);
}

const rank_info_t *find_rank(const census_t *job, int rank)
{
    return bsearch(&rank, job->ranks, job->count, sizeof *job->ranks, compare_with_rank);
}

/* What one rank is doing */

static bool is_steady_with(const rank_info_t *rank, uint32_t flag)
{
    return rank && rank->state == RANK_WAITING && rank->is_steady && (rank->snapshot.flags & flag);
}

static bool is_finalizing(const rank_info_t *rank)
{
    return is_steady_with(rank, NW_PS_IS_FINALIZING);
}

/* MPI_Finalize waits for all ranks that have yet to call it. */
static bool needs(const census_t *job, const rank_info_t *rank, int other)
{
    if (!is_finalizing(rank))
        return nw_rank_set_has(&rank->snapshot.needed, other);
    const rank_info_t *found = find_rank(job, other);
    return found && !is_finalizing(found);
}

/* Whether the rank is known to be waiting for others. */
static bool is_held_up(const rank_info_t *rank)
{
    return is_finalizing(rank) || (is_steady_with(rank, NW_PS_IS_IDLE) &&
                                   nw_rank_set_next(&rank->snapshot.needed, 0) >= 0);
}

static bool is_blocked(const rank_info_t *rank, bool ignores_threads)
{
    if (!is_held_up(rank) || rank->snapshot.flags & NW_PS_IS_MOVING)
        return false;
    return is_finalizing(rank) ||
           (rank->snapshot.flags & NW_PS_IS_BLOCKED &&
            (ignores_threads || !(rank->snapshot.flags & NW_PS_HAS_THREADS)));
}

bool is_in_collective(const rank_info_t *rank)
{
    const nw_pending_t *awaited = &rank->snapshot.awaited;
    return !is_finalizing(rank) && awaited->count > 0 && nw_pending_is_internal(awaited);
}

bool are_in_same_collective(const rank_info_t *a, const rank_info_t *b)
{
    const nw_ps_comm_t *x = comm_of(&a->snapshot, &a->snapshot.awaited);
    const nw_ps_comm_t *y = comm_of(&b->snapshot, &b->snapshot.awaited);
    return strcmp(call_of(&a->snapshot), call_of(&b->snapshot)) == 0 &&
           (!x || !y || (x->context == y->context && x->first_member == y->first_member));
}

/* Ranks that can never go on */

static bool needs_only(const rank_info_t *rank, const nw_rank_set_t *set)
{
    for (size_t i = 0; i < NW_RANK_SET_WORDS; i++)
        if (rank->snapshot.needed.words[i] & ~set->words[i])
            return false;
    return true;
}

/* Graph reduction: takes out each rank that needs one outside the set, until none does. A rank that
 * is finalizing stays, since it will release nobody even if it goes on. */
static void reduce(const census_t *job, nw_rank_set_t *stuck)
{
    for (bool has_shrunk = true; has_shrunk;) {
        has_shrunk = false;
        NW_FOR_EACH_RANK(number, stuck) {
            const rank_info_t *rank = find_rank(job, number);
            if (!is_finalizing(rank) && !needs_only(rank, stuck)) {
                nw_rank_set_remove(stuck, number);
                has_shrunk = true;
            }
        }
    }
}

/* Sets `ranks` and `awaited`, and says whether there are any. */
static bool find_stuck(const census_t *job, bool ignores_threads, diagnosis_t *diagnosis)
{
    nw_rank_set_t stuck = {0};
    for (size_t i = 0; i < job->count; i++)
        if (is_blocked(&job->ranks[i], ignores_threads))
            nw_rank_set_add(&stuck, job->ranks[i].identity.rank);
    reduce(job, &stuck);
    NW_FOR_EACH_RANK(number, &stuck) {
        const rank_info_t *rank = find_rank(job, number);
        if (is_finalizing(rank))
            continue;
        nw_rank_set_add(&diagnosis->ranks, number);
        NW_FOR_EACH_RANK(other, &rank->snapshot.needed)
            if (is_finalizing(find_rank(job, other)))
                nw_rank_set_add(&diagnosis->awaited, other);
    }
    return nw_rank_set_next(&diagnosis->ranks, 0) >= 0;
}

/* Of the ranks that a stuck one needs, the one that it is waiting for now. */
static int next_on_path(const census_t *job, int number)
{
    const nw_snapshot_t *snapshot = &find_rank(job, number)->snapshot;
    if (snapshot->awaited.count > 0 && nw_rank_set_has(&snapshot->needed, snapshot->awaited.peer))
        return snapshot->awaited.peer;
    return nw_rank_set_next(&snapshot->needed, 0);
}

/* Every stuck rank needs another, so the walk comes round, or ends at one that is finalizing. */
static void find_path(const census_t *job, diagnosis_t *diagnosis)
{
    nw_rank_set_t seen = {0};
    int last = -1;
    int number = nw_rank_set_next(&diagnosis->ranks, 0);
    while (nw_rank_set_has(&diagnosis->ranks, number) && !nw_rank_set_has(&seen, number)) {
        nw_rank_set_add(&seen, number);
        last = number;
        number = next_on_path(job, number);
    }
    if (!nw_rank_set_has(&seen, number)) {
        diagnosis->cause = CAUSE_FINALIZE;
        diagnosis->path[diagnosis->path_length++] = last;
        diagnosis->path[diagnosis->path_length++] = number;
        return;
    }
    do {
        diagnosis->path[diagnosis->path_length++] = number;
        number = next_on_path(job, number);
    } while (number != diagnosis->path[0] && diagnosis->path_length < PATH_LIMIT);
}

static cause_t cause_of_wait(const rank_info_t *rank)
{
    if (is_in_collective(rank))
        return CAUSE_COLLECTIVES;
    if (rank->snapshot.awaited.count == 0)
        return CAUSE_UNKNOWN;
    return rank->snapshot.awaited.kind == NW_PENDING_SEND ? CAUSE_SENDS : CAUSE_RECEIVES;
}

/* Off the cycle, ranks may be in different collectives only because some are further on. */
static cause_t cause_of_cycle(const census_t *job, const diagnosis_t *diagnosis)
{
    const rank_info_t *first = find_rank(job, diagnosis->path[0]);
    const cause_t cause = cause_of_wait(first);
    bool are_all_alike = true;
    for (size_t i = 1; i < diagnosis->path_length; i++) {
        const rank_info_t *rank = find_rank(job, diagnosis->path[i]);
        if (cause_of_wait(rank) != cause)
            return CAUSE_UNKNOWN;
        are_all_alike &= are_in_same_collective(first, rank);
    }
    return cause == CAUSE_COLLECTIVES && are_all_alike ? CAUSE_UNKNOWN : cause;
}

/* Ranks that wait for those that can go on */

/* A wait that may also end in other ways is followed at first. If that leads only round a cycle,
 * its rank is the one to name. */
static bool is_followed(const rank_info_t *rank, bool only_if_blocked)
{
    return only_if_blocked ? is_blocked(rank, true) : is_held_up(rank);
}

static void find_awaited(const census_t *job, bool only_if_blocked, nw_rank_set_t *awaited)
{
    bool is_any_finalizing = false;
    for (size_t i = 0; i < job->count; i++) {
        const rank_info_t *rank = &job->ranks[i];
        is_any_finalizing |= is_finalizing(rank);
        if (is_followed(rank, only_if_blocked) && !is_finalizing(rank))
            NW_FOR_EACH_RANK(other, &rank->snapshot.needed)
                nw_rank_set_add(awaited, other);
    }
    for (size_t i = 0; i < job->count; i++)
        if (is_followed(&job->ranks[i], only_if_blocked))
            nw_rank_set_remove(awaited, job->ranks[i].identity.rank);
        else if (is_any_finalizing)
            nw_rank_set_add(awaited, job->ranks[i].identity.rank);
}

/* Sets `awaited`, and the `ranks` that wait for those, directly or through others. */
static bool find_waiting(const census_t *job, bool only_if_blocked, diagnosis_t *diagnosis)
{
    find_awaited(job, only_if_blocked, &diagnosis->awaited);
    nw_rank_set_t to_visit = diagnosis->awaited;
    for (int other = 0; (other = nw_rank_set_next(&to_visit, 0)) >= 0;) {
        nw_rank_set_remove(&to_visit, other);
        for (const rank_info_t *rank = job->ranks; rank < job->ranks + job->count; rank++) {
            const int number = rank->identity.rank;
            if (!nw_rank_set_has(&diagnosis->ranks, number) && needs(job, rank, other) &&
                is_followed(rank, only_if_blocked) && nw_rank_set_add(&diagnosis->ranks, number))
                nw_rank_set_add(&to_visit, number);
        }
    }
    return nw_rank_set_next(&diagnosis->ranks, 0) >= 0;
}

/* Only a page that a program has written over gives two processes one rank. */
static bool are_ranks_distinct(const census_t *job)
{
    for (size_t i = 1; i < job->count; i++)
        if (job->ranks[i].identity.rank == job->ranks[i - 1].identity.rank)
            return false;
    return true;
}

void diagnose(const census_t *job, diagnosis_t *diagnosis)
{
    *diagnosis = (diagnosis_t){0};
    if (!are_ranks_distinct(job))
        return;
    if (find_stuck(job, false, diagnosis))
        diagnosis->verdict = VERDICT_DEADLOCK;
    else if (find_stuck(job, true, diagnosis))
        diagnosis->verdict = VERDICT_STALLED;
    else if (find_waiting(job, false, diagnosis) || find_waiting(job, true, diagnosis))
        diagnosis->verdict = VERDICT_WAITING;
    if (diagnosis->verdict < VERDICT_STALLED)
        return;
    find_path(job, diagnosis);
    if (diagnosis->cause == CAUSE_UNKNOWN)
        diagnosis->cause = cause_of_cycle(job, diagnosis);
}

/* Messages that nearly match */

static bool is_programs(const nw_pending_t *pending, nw_pending_kind_t kind)
{
    return pending->count > 0 && pending->kind == kind && pending->comm >= 0 &&
           !nw_pending_is_internal(pending);
}

static mismatch_t find_mismatch_of(const nw_snapshot_t *snapshot, const nw_pending_t *receive)
{
    for (size_t i = 0; is_programs(receive, NW_PENDING_RECEIVE) && i < snapshot->pending_count;
         i++) {
        const nw_pending_t *message = &snapshot->pending[i];
        const bool has_source = receive->peer == -1 || receive->peer == message->peer;
        const bool has_tag = receive->tag == -1 || receive->tag == message->tag;
        if (is_programs(message, NW_PENDING_UNRECEIVED) && has_source &&
            has_tag != (receive->comm == message->comm))
            return (mismatch_t){receive, message, !has_tag};
    }
    return (mismatch_t){0};
}

mismatch_t find_mismatch(const rank_info_t *rank)
{
    const nw_snapshot_t *snapshot = &rank->snapshot;
    mismatch_t mismatch = {0};
    if (!is_held_up(rank) || is_finalizing(rank))
        return mismatch;
    if (snapshot->awaited.count > 0)
        return find_mismatch_of(snapshot, &snapshot->awaited);
    for (size_t i = 0; i < snapshot->pending_count && !mismatch.receive; i++)
        mismatch = find_mismatch_of(snapshot, &snapshot->pending[i]);
    return mismatch;
}
