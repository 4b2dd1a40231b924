#include "cli/diagnosis_text.h"

#include "cli/census_text.h"
#include "cli/diagnosis.h"

#include <stdio.h>

enum {
    PATH_SHOWN = 6,
    MISMATCHES_SHOWN = 3,
};

static const char *const cause_texts[CAUSES] = {
    [CAUSE_SENDS] = "Each sends before it receives, and these sends wait for their receives.",
    [CAUSE_RECEIVES] = "Each waits for a message that the next has not sent.",
    [CAUSE_COLLECTIVES] = "The ranks are in different collectives:",
};

static const char *verb_for(const nw_rank_set_t *ranks)
{
    return nw_rank_set_count(ranks) == 1 ? "is" : "are";
}

static void print_cycle(const diagnosis_t *diagnosis)
{
    printf("a cycle of waits, rank ");
    for (size_t i = 0; i < diagnosis->path_length; i++)
        if (i < PATH_SHOWN || i == diagnosis->path_length - 1)
            printf("%d -> ", diagnosis->path[i]);
        else if (i == PATH_SHOWN)
            printf("... -> ");
    printf("%d", diagnosis->path[0]);
}

static void print_collectives(const census_t *job, const nw_rank_set_t *stuck)
{
    nw_rank_set_t left = *stuck;
    NW_FOR_EACH_RANK(number, &left) {
        const rank_info_t *first = find_rank(job, number);
        if (!is_in_collective(first))
            continue;
        nw_rank_set_t group = {0};
        NW_FOR_EACH_RANK(other, &left) {
            const rank_info_t *rank = find_rank(job, other);
            if (is_in_collective(rank) && are_in_same_collective(first, rank)) {
                nw_rank_set_add(&group, other);
                nw_rank_set_remove(&left, other);
            }
        }
        printf("      ");
        print_ranks(&group);
        printf(" ");
        print_call(&first->snapshot);
        printf("\n");
    }
}

static void print_stuck(const census_t *job, const diagnosis_t *diagnosis)
{
    printf(diagnosis->verdict == VERDICT_DEADLOCK ? "  Deadlock: "
                                                  : "  Stalled, unless another thread acts: ");
    if (diagnosis->cause == CAUSE_FINALIZE)
        printf("rank %d waits for rank %d, which has gone on to MPI_Finalize", diagnosis->path[0],
               diagnosis->path[1]);
    else
        print_cycle(diagnosis);
    printf(". It holds up ");
    print_ranks(&diagnosis->ranks);
    printf(".\n");
    if (cause_texts[diagnosis->cause])
        printf("    %s\n", cause_texts[diagnosis->cause]);
    if (diagnosis->cause == CAUSE_COLLECTIVES)
        print_collectives(job, &diagnosis->ranks);
}

/* One clause for each state, and one for the ranks that the census lacks. */
static void print_waiting(const census_t *job, const diagnosis_t *diagnosis)
{
    printf("  No deadlock found: ");
    print_ranks(&diagnosis->ranks);
    printf(" %s waiting", verb_for(&diagnosis->ranks));
    const char *separator = "";
    for (rank_state_t state = 0; state <= RANK_STATES; state++) {
        nw_rank_set_t group = {0};
        const rank_info_t *member = NULL;
        NW_FOR_EACH_RANK(number, &diagnosis->awaited) {
            const rank_info_t *rank = find_rank(job, number);
            if ((rank ? rank->state : RANK_STATES) == state) {
                nw_rank_set_add(&group, number);
                member = rank;
            }
        }
        if (nw_rank_set_count(&group) == 0)
            continue;
        printf("%s for ", separator);
        print_ranks(&group);
        printf(", which %s %s", verb_for(&group),
               !member                 ? "not on this node"
               : state == RANK_WAITING ? "in a wait that may end"
                                       : state_of(member));
        separator = ", and";
    }
    printf(".\n");
}

static void print_mismatch(const rank_info_t *rank, mismatch_t mismatch)
{
    printf("    Rank %d has a message that differs from its receive only in the %s:\n      ",
           rank->identity.rank, mismatch.is_in_tag ? "tag" : "communicator");
    print_pending(&rank->snapshot, mismatch.receive);
    printf("\n      ");
    print_pending(&rank->snapshot, mismatch.message);
    printf("\n");
}

static void print_mismatches(const census_t *job, const nw_rank_set_t *ranks)
{
    nw_rank_set_t others = {0};
    int shown = 0;
    NW_FOR_EACH_RANK(number, ranks) {
        const mismatch_t mismatch = find_mismatch(find_rank(job, number));
        if (mismatch.receive && shown++ < MISMATCHES_SHOWN)
            print_mismatch(find_rank(job, number), mismatch);
        else if (mismatch.receive)
            nw_rank_set_add(&others, number);
    }
    if (shown > MISMATCHES_SHOWN) {
        printf("    Likewise ");
        print_ranks(&others);
        printf(".\n");
    }
}

void print_diagnosis(const census_t *job)
{
    diagnosis_t diagnosis;
    diagnose(job, &diagnosis);
    if (diagnosis.verdict == VERDICT_WAITING)
        print_waiting(job, &diagnosis);
    else if (diagnosis.verdict != VERDICT_NONE)
        print_stuck(job, &diagnosis);
    print_mismatches(job, &diagnosis.ranks);
}
