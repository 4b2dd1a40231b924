#include "tests/collectives/checks.h"

enum {
    GUARD = 64,
    FIRST_HOARD_CONTEXT = 700,
    CALLS_FOR_SLOTS = 4,
};

/* At an odd address, between bytes that must stay blank. */
static char *new_guarded(size_t size)
{
    return (char *)new_blank(1 + size + GUARD) + 1;
}

static void free_guarded(char *buffer, size_t size)
{
    CHECK(is_blank(buffer - 1, 1) && is_blank(buffer + size, GUARD));
    free(buffer - 1);
}

static void note_trial(const char *call, trial_t trial)
{
    note_case("%s of %zu bytes, root %d%s", call, trial.size, trial.root,
              trial.is_in_place ? ", in place" : "");
}

static uint64_t seed_of_block(trial_t trial, int from, int to)
{
    uint64_t state = trial.seed << 32 | (uint64_t)from << 16 | (uint64_t)to;
    return random_next(&state);
}

void check_bcast(trial_t trial)
{
    note_trial("bcast", trial);
    char *data = new_guarded(trial.size);
    if (nw_rank(trial.on) == trial.root)
        fill_pattern(data, trial.size, seed_of_block(trial, trial.root, 0));
    OK(nw_bcast(trial.on, trial.root, data, trial.size));
    CHECK(has_pattern(data, trial.size, seed_of_block(trial, trial.root, 0)));
    free_guarded(data, trial.size);
}

/* Element i of rank r is r's weight times an odd number that depends on i. */
static uint32_t weight_of(trial_t trial, int rank)
{
    return (uint32_t)seed_of_block(trial, rank, 0);
}

static void fill_terms(char *array, size_t count, uint32_t weight)
{
    for (size_t i = 0; i < count; i++) {
        const uint32_t term = weight * (uint32_t)(2 * i + 1);
        memcpy(array + i * sizeof term, &term, sizeof term);
    }
}

static bool has_terms(const char *array, size_t count, uint32_t weight)
{
    char *expected = new_blank(count * sizeof weight + 1);
    fill_terms(expected, count, weight);
    const bool are_equal = memcmp(array, expected, count * sizeof weight) == 0;
    free(expected);
    return are_equal;
}

void check_sum(trial_t trial)
{
    note_trial("sum", trial);
    const size_t size = nw_round_up(trial.size, sizeof(uint32_t));
    const size_t count = size / sizeof(uint32_t);
    const uint32_t own = weight_of(trial, nw_rank(trial.on));
    const bool gets_result = trial.root == TO_ALL || trial.root == nw_rank(trial.on);
    char *in = new_guarded(size);
    char *apart = new_guarded(size);
    char *out = trial.is_in_place ? in : apart;
    fill_terms(in, count, own);
    if (trial.root == TO_ALL)
        OK(nw_allreduce(trial.on, in, out, count, NW_UINT32, NW_SUM));
    else
        OK(nw_reduce(trial.on, trial.root, in, out, count, NW_UINT32, NW_SUM));
    uint32_t total = 0;
    for (int rank = 0; rank < nw_size(trial.on); rank++)
        total += weight_of(trial, rank);
    CHECK(gets_result ? has_terms(out, count, total) : is_blank(apart, size));
    CHECK((gets_result && trial.is_in_place) || has_terms(in, count, own));
    free_guarded(in, size);
    free_guarded(apart, size);
}

/* Block r must have come from rank r, addressed to `to`. */
static void check_blocks(trial_t trial, char *out, int to)
{
    for (int rank = 0; rank < nw_size(trial.on); rank++)
        CHECK(has_pattern(out + (size_t)rank * trial.size, trial.size,
                          seed_of_block(trial, rank, to)));
    free_guarded(out, (size_t)nw_size(trial.on) * trial.size);
}

void check_allgather(trial_t trial)
{
    note_trial("allgather", trial);
    const int rank = nw_rank(trial.on);
    char *apart = new_guarded(trial.size);
    char *out = new_guarded((size_t)nw_size(trial.on) * trial.size);
    char *in = trial.is_in_place ? out + (size_t)rank * trial.size : apart;
    fill_pattern(in, trial.size, seed_of_block(trial, rank, 0));
    OK(nw_allgather(trial.on, in, out, trial.size));
    check_blocks(trial, out, 0);
    free_guarded(apart, trial.size);
}

void check_alltoall(trial_t trial)
{
    note_trial("alltoall", trial);
    const int rank = nw_rank(trial.on);
    const size_t total = (size_t)nw_size(trial.on) * trial.size;
    char *apart = new_guarded(total);
    char *out = new_guarded(total);
    char *in = trial.is_in_place ? out : apart;
    for (int to = 0; to < nw_size(trial.on); to++)
        fill_pattern(in + (size_t)to * trial.size, trial.size, seed_of_block(trial, rank, to));
    OK(nw_alltoall(trial.on, in, out, trial.size));
    check_blocks(trial, out, rank);
    free_guarded(apart, total);
}

void check_each(nw_comm_t *on, size_t size, uint64_t seed)
{
    trial_t trial = {on, size, (int)(seed / 2 % (uint64_t)nw_size(on)), seed % 2, seed};
    check_bcast(trial);
    check_sum(trial);
    check_allgather(trial);
    OK(nw_barrier(on));
    check_alltoall(trial);
    trial.root = TO_ALL;
    check_sum(trial);
}

void ask_for_slots(nw_comm_t *on)
{
    for (int i = 0; i < CALLS_FOR_SLOTS; i++)
        OK(nw_barrier(on));
}

void take_every_slot(nw_comm_t *hoard[HOARD_SIZE])
{
    for (unsigned i = 0; i < HOARD_SIZE; i++) {
        hoard[i] = duplicate_comm(FIRST_HOARD_CONTEXT + i);
        ask_for_slots(hoard[i]);
    }
}

void free_hoard(nw_comm_t *hoard[HOARD_SIZE])
{
    for (unsigned i = 0; i < HOARD_SIZE; i++)
        nw_comm_free(hoard[i]);
}
