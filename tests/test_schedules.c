/* The collectives' hierarchies and schedules on synthetic machines, with no job. */
#include "bench/count/straight.h"
#include "bench/count/walk.h"
#include "coll/algorithms/call.h"
#include "coll/executor.h"
#include "tests/support/harness.h"

#include <stdlib.h>
#include <string.h>

enum {
    LARGE = 4 << 20,
    MOST_POLLERS = 16,
    MOST_TOUCHES = 4,
};

/* `wide_levels` have more branches than a group has parts, and so count twice. */
static const struct {
    machine_spec_t spec;
    size_t wide_levels;
} machines[] = {
    {{{1, 2, 2, 2, 4}, PLACE_RANDOM, 7}, 0},      {{{1, 2, 2, 2, 4}, PLACE_RANDOM, 19}, 0},
    {{{1, 2, 1, 3, 4}, PLACE_SCATTERED, 17}, 0},  {{{5, 2, 1, 2, 2}, PLACE_RANDOM, 18}, 1},
    {{{1, 1, 1, 1, 32}, PLACE_UNBOUND, 17}, 1},   {{{1, 1, 1, 2, 2}, PLACE_DENSE, 3}, 0},
    {{{1, 1, 1, 1, 2}, PLACE_DENSE, 2}, 0},       {{{1, 1, 1, 1, 1}, PLACE_DENSE, 1}, 0},
#define SMALL_MACHINES 8
    {{{1, 2, 1, 16, 8}, PLACE_DENSE, 256}, 0},    {{{1, 2, 4, 4, 8}, PLACE_SCATTERED, 256}, 1},
    {{{1, 2, 1, 16, 8}, PLACE_UNBOUND, 256}, 1},  {{{1, 2, 1, 8, 8}, PLACE_DENSE, 128}, 0},
    {{{1, 2, 1, 1, 56}, PLACE_DENSE, 112}, 1},    {{{1, 2, 1, 16, 8}, PLACE_DENSE, 100}, 0},
    {{{1, 2, 1, 16, 8}, PLACE_DENSE, 129}, 0},    {{{1, 2, 1, 16, 8}, PLACE_SCATTERED, 100}, 0},
    {{{1, 2, 4, 4, 8}, PLACE_RANDOM, 100}, 0},    {{{1, 2, 1, 16, 8}, PLACE_SCATTERED, 7}, 0},
    {{{1, 2, 4, 4, 8}, PLACE_RANDOM, 7}, 0},      {{{1, 2, 4, 4, 8}, PLACE_RANDOM, 200}, 0},
    {{{4, 2, 1, 2, 8}, PLACE_SCATTERED, 100}, 0},
};

static machine_t machine;

static size_t count_domains(tier_t tier)
{
    size_t count = 0;
    for (int rank = 0; rank < machine.ranks; rank++) {
        int first = 0;
        while (machine_domain(&machine, first, tier) != machine_domain(&machine, rank, tier))
            first++;
        count += first == rank;
    }
    return count;
}

/* Those at which the ranks' locations branch. */
static size_t count_levels(void)
{
    size_t levels = 0;
    for (size_t tier = TIER_NODE, above = 1; tier < TIER_COUNT; tier++) {
        const size_t domains = tier == TIER_CORE ? (size_t)machine.ranks : count_domains(tier);
        levels += domains > above;
        above = domains;
    }
    return levels;
}

/* Each group is a part of the one above, and its first rank sees the same. */
static void expect_agreement(nw_hierarchy_t *const *all, int rank)
{
    const nw_hierarchy_t *own = all[rank];
    REQUIRE(memcmp(own->ranks, all[0]->ranks, (size_t)own->size * sizeof *own->ranks) == 0);
    REQUIRE(own->ranks[own->position] == rank && own->positions[rank] == own->position);
    int first = 0;
    int end = own->size;
    for (int i = 0; i < own->depth; i++) {
        const nw_level_t *level = &own->levels[i];
        const nw_hierarchy_t *other = all[own->ranks[first]];
        REQUIRE(level->count >= 2 && level->count <= NW_RADIX);
        REQUIRE(level->starts[0] == first && level->starts[level->count] == end);
        REQUIRE(other->depth > i && other->levels[i].count == level->count);
        for (int part = 0; part < level->count; part++)
            REQUIRE(level->starts[part] < level->starts[part + 1] &&
                    level->starts[part] == other->levels[i].starts[part]);
        first = level->starts[level->own];
        end = level->starts[level->own + 1];
    }
    REQUIRE(first == own->position && end == first + 1);
}

static size_t count_edges_that_leave(tier_t tier, int root)
{
    size_t count = 0;
    for (int rank = 0; rank < machine.ranks; rank++) {
        const int led = nw_led_level(machine.by_location[rank], root);
        REQUIRE((led == 0) == (rank == root));
        const int parent = led > 0 ? nw_leader_at(machine.by_location[rank], led - 1, root) : rank;
        count += machine_domain(&machine, rank, tier) != machine_domain(&machine, parent, tier);
    }
    return count;
}

START_TEST(ranks_agree_on_a_tree_that_follows_the_machine)
{
    machine = machine_new(&machines[_i].spec);
    for (int rank = 0; rank < machine.ranks; rank++) {
        expect_agreement(machine.by_location, rank);
        expect_agreement(machine.by_rank, rank);
        REQUIRE(machine.by_rank[rank]->position == rank);
        REQUIRE(machine.by_location[rank]->is_one_node == (machines[_i].spec.widths[0] == 1));
    }
    for (tier_t tier = TIER_NODE; tier < TIER_CORE; tier++) {
        const size_t fewest = count_domains(tier) - 1;
        for (int root = 0; root < machine.ranks; root++)
            REQUIRE(count_edges_that_leave(tier, root) == fewest);
    }
    machine_free(&machine);
}
END_TEST

static void expect_of_call(const call_spec_t *spec, const char *failure)
{
    if (failure)
        ck_abort_msg("%s of %zu bytes, root %d, flags %u, order %d, gaps %d: %s",
                     nw_kind_name(spec->kind), spec->size, spec->root, spec->flags,
                     spec->keeps_order, spec->has_gaps, failure);
}

static counts_t counts_of(nw_coll_kind_t kind, size_t size)
{
    const call_spec_t spec = {.kind = kind, .size = size, .root = machine.ranks * 2 / 3};
    const counts_t counts = count_call(&machine, &spec);
    expect_of_call(&spec, counts.failure);
    return counts;
}

static void expect_two_hand_overs_a_level(size_t levels)
{
    ck_assert_uint_le(counts_of(NW_COLL_BARRIER, 0).chain, 2 * levels);
    ck_assert_uint_le(counts_of(NW_COLL_BCAST, NW_CACHE_LINE).chain, levels);
    ck_assert_uint_le(counts_of(NW_COLL_ALLREDUCE, NW_CACHE_LINE).chain, 2 * levels);
    if (machine.by_location[0]->is_one_node) {
        ck_assert_uint_le(count_straight_path(&machine).chain, 2 * levels);
        ck_assert_uint_le(count_straight_path(&machine).pollers, MOST_POLLERS);
    }
}

/* A rank that passes bytes on moves them twice. Without a pipeline, each level would add that. */
static void expect_pipelines_that_enter_each_cache_once(void)
{
    const size_t block = LARGE / 16;
    const size_t total = block * (size_t)machine.ranks;
    const counts_t bcast = counts_of(NW_COLL_BCAST, LARGE);
    const counts_t allgather = counts_of(NW_COLL_ALLGATHER, block);
    ck_assert_uint_le(bcast.serial, LARGE * 5 / 2);
    ck_assert_uint_le(allgather.serial, total * 3);
    ck_assert_uint_le(allgather.touched, total * 5 / 2);
    for (tier_t tier = TIER_NODE; tier < TIER_CORE; tier++) {
        ck_assert_uint_eq(bcast.entering[tier], (count_domains(tier) - 1) * LARGE);
        ck_assert_uint_eq(allgather.entering[tier], (count_domains(tier) - 1) * total);
    }
}

static void expect_shared_work(call_spec_t spec, size_t levels)
{
    const size_t size = spec.size;
    if (spec.kind == NW_COLL_REDUCE_SCATTER)
        spec.size = size / (size_t)machine.ranks / WORD * WORD;
    spec.root = machine.ranks * 2 / 3;
    const counts_t counts = count_call(&machine, &spec);
    expect_of_call(&spec, counts.failure);
    expect_of_call(&spec, counts.touched <= MOST_TOUCHES * size ? NULL : "a rank touches too much");
    ck_assert_uint_le(counts.rounds, size / (64 << 10) + 1);
    if (!spec.keeps_order)
        ck_assert_uint_le(counts.chain, 2 * levels * counts.rounds);
}

static void expect_shared_reductions(size_t levels)
{
    static const call_spec_t forms[] = {
        {.size = 256 << 10},
        {.size = (256 << 10) + WORD},
        {.size = 1 << 20},
        {.size = 256 << 10, .flags = NW_COLL_IN_PLACE},
        {.size = 256 << 10, .keeps_order = true},
    };
    for (size_t i = 0; i < NW_COUNT_OF(forms); i++) {
        call_spec_t spec = forms[i];
        for (spec.kind = NW_COLL_REDUCE; spec.kind <= NW_COLL_REDUCE_SCATTER; spec.kind++)
            expect_shared_work(spec, levels);
    }
}

/* Between nodes, small blocks travel further to save messages. */
static void expect_alltoalls_to_read_twice_their_lines(void)
{
    const size_t pairs = (size_t)machine.ranks * (size_t)(machine.ranks - 1);
    for (size_t size = machine.by_location[0]->is_one_node ? WORD : 1 << 10; size <= LARGE;
         size *= 32) {
        const counts_t counts = counts_of(NW_COLL_ALLTOALL, size);
        ck_assert_uint_le(counts.lines,
                          2 * pairs * nw_round_up(size, NW_CACHE_LINE) / NW_CACHE_LINE);
        ck_assert_uint_le(counts.chain, 1);
    }
}

static void expect_budgets(const machine_spec_t *spec, size_t wide_levels)
{
    machine = machine_new(spec);
    const size_t levels = count_levels() + wide_levels;
    expect_two_hand_overs_a_level(levels);
    expect_pipelines_that_enter_each_cache_once();
    expect_shared_reductions(levels);
    expect_alltoalls_to_read_twice_their_lines();
    machine_free(&machine);
}

START_TEST(the_budgets_hold)
{
    expect_budgets(&machines[_i].spec, machines[_i].wide_levels);
}
END_TEST

/* A few ranks on a deep machine make the thinnest and most uneven groups. */
static const machine_spec_t thin_machines[] = {
    {{1, 2, 2, 2, 4}, PLACE_DENSE, 32},     {{1, 2, 2, 2, 4}, PLACE_RANDOM, 32},
    {{1, 2, 4, 4, 8}, PLACE_SCATTERED, 40}, {{1, 2, 4, 4, 8}, PLACE_RANDOM, 40},
    {{1, 2, 1, 16, 8}, PLACE_RANDOM, 40},   {{3, 2, 3, 2, 3}, PLACE_RANDOM, 40},
};

START_TEST(the_budgets_hold_for_any_few_ranks)
{
    for (machine_spec_t spec = thin_machines[_i]; spec.ranks > 0; spec.ranks--)
        expect_budgets(&spec, 0);
}
END_TEST

static bool has_blocks(nw_coll_kind_t kind)
{
    return (kind >= NW_COLL_GATHER && kind <= NW_COLL_ALLTOALL) || kind == NW_COLL_REDUCE_SCATTER ||
           kind >= NW_COLL_NEIGHBOR_ALLGATHER;
}

/* Every kind of call, in each form that it has. Roots and gaps take turns. */
static void for_each_call(size_t array, size_t block, void (*check)(call_spec_t spec))
{
    static int turn;
    for (nw_coll_kind_t kind = NW_COLL_BARRIER; kind <= NW_COLL_NEIGHBOR_ALLTOALL; kind++) {
        const bool has_neighbors = kind >= NW_COLL_NEIGHBOR_ALLGATHER;
        const bool reduces = nw_is_reduction(&(nw_collective_t){.kind = kind});
        for (unsigned form = 0; form < 8; form++) {
            const call_spec_t spec = {
                .kind = kind,
                .size = has_blocks(kind) ? block : array,
                .flags = (form & (NW_COLL_VARYING | NW_COLL_IN_PLACE)) |
                         (has_neighbors ? NW_COLL_CARTESIAN : 0),
                .root = turn * 5 % machine.ranks,
                .keeps_order = form & 4,
                .has_gaps = turn % 3 == 0,
            };
            if (((form & NW_COLL_VARYING) && !has_blocks(kind)) || (spec.keeps_order && !reduces) ||
                ((form & NW_COLL_IN_PLACE) && (kind <= NW_COLL_BCAST || has_neighbors)))
                continue;
            check(spec);
            turn++;
        }
    }
}

static void expect_an_end(call_spec_t spec)
{
    expect_of_call(&spec, count_call(&machine, &spec).failure);
}

START_TEST(every_send_is_received_even_if_it_waits)
{
    machine = machine_new(&machines[_i].spec);
    for_each_call(WORD, WORD, expect_an_end);
    for_each_call(600 << 10, 3000, expect_an_end);
    if (machine.ranks < 100)
        for_each_call(LARGE, 600 << 10, expect_an_end);
    machine_free(&machine);
}
END_TEST

/* A word as the map x -> high * x + low. Composing them is associative, but does not commute. */
static uint64_t compose(uint64_t left, uint64_t right)
{
    const uint64_t factor = left >> 32;
    return factor * (right >> 32) << 32 | (uint32_t)(factor * right + left);
}

static void compose_all(void *context, const void *left, void *right, size_t count)
{
    (void)context;
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)right)[i] = compose(((const uint64_t *)left)[i], ((uint64_t *)right)[i]);
}

static void add_all(void *context, const void *left, void *right, size_t count)
{
    (void)context;
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)right)[i] += ((const uint64_t *)left)[i];
}

/* Word i of what a rank brings for one partner, or of its whole input if that is 0. */
static uint64_t word_of(int rank, int partner, size_t i)
{
    const uint64_t word =
        ((uint64_t)rank << 44 | (uint64_t)partner << 32 | (i + 1)) * UINT64_C(0x9e3779b97f4a7c15);
    return (word ^ word >> 29) | UINT64_C(1) << 32;
}

static uint64_t *words_of(nw_span_t span)
{
    return (uint64_t *)(void *)nw_address_of(span);
}

static void fill(nw_span_t span, int rank, int partner)
{
    for (size_t i = 0; i < span.size / WORD; i++)
        words_of(span)[i] = word_of(rank, partner, i);
}

static void fill_input(const nw_collective_t *call, int rank)
{
    const nw_coll_kind_t kind = call->kind;
    const bool is_in_out =
        kind == NW_COLL_BCAST ||
        (nw_is_in_place(call) && kind != NW_COLL_SCATTER && kind != NW_COLL_REDUCE_SCATTER);
    const nw_coll_buffer_t *in = is_in_out ? &call->out : &call->in;
    const int count = kind == NW_COLL_NEIGHBOR_ALLTOALL ? NEIGHBORS : machine.ranks;
    if (kind == NW_COLL_SCATTER || kind == NW_COLL_ALLTOALL || kind == NW_COLL_REDUCE_SCATTER ||
        kind == NW_COLL_NEIGHBOR_ALLTOALL)
        for (int i = 0; i < count; i++)
            fill(nw_block(in, count, i), rank, i);
    else
        fill(is_in_out && has_blocks(kind) ? nw_block(in, count, rank) : nw_whole(&in->layout),
             rank, 0);
}

/* Whether the span holds what ranks [first, end) brought for that partner, combined in order. */
static bool holds(const nw_collective_t *call, nw_span_t span, int first, int end, int partner)
{
    for (size_t i = 0; i < span.size / WORD; i++) {
        uint64_t sum = word_of(first, partner, i);
        for (int rank = first + 1; rank < end; rank++)
            sum = call->reduction.keeps_order ? compose(sum, word_of(rank, partner, i))
                                              : sum + word_of(rank, partner, i);
        if (words_of(span)[i] != sum)
            return false;
    }
    return true;
}

static bool has_its_blocks(const nw_collective_t *call, int rank)
{
    const bool has_neighbors = call->kind >= NW_COLL_NEIGHBOR_ALLGATHER;
    const int count = has_neighbors ? NEIGHBORS : machine.ranks;
    for (int i = 0; i < count; i++) {
        const int from = has_neighbors ? call->sources.ranks[i] : i;
        const int partner = call->kind == NW_COLL_ALLTOALL            ? rank
                            : call->kind == NW_COLL_NEIGHBOR_ALLTOALL ? i ^ 1
                                                                      : 0;
        if (!holds(call, nw_block(&call->out, count, i), from, from + 1, partner))
            return false;
    }
    return true;
}

static bool has_its_result(const nw_collective_t *call, int rank)
{
    const nw_span_t out = nw_whole(&call->out.layout);
    switch (call->kind) {
    case NW_COLL_BARRIER:
        return true;
    case NW_COLL_BCAST:
        return holds(call, out, call->root, call->root + 1, 0);
    case NW_COLL_SCATTER:
        return holds(call, nw_is_in_place(call) ? nw_block(&call->in, machine.ranks, rank) : out,
                     call->root, call->root + 1, rank);
    case NW_COLL_REDUCE:
    case NW_COLL_ALLREDUCE:
        return holds(call, out, 0, machine.ranks, 0);
    case NW_COLL_REDUCE_SCATTER:
        return holds(call, out, 0, machine.ranks, rank);
    case NW_COLL_SCAN:
        return holds(call, out, 0, rank + 1, 0);
    case NW_COLL_EXSCAN:
        return rank == 0 || holds(call, out, 0, rank, 0);
    default:
        return has_its_blocks(call, rank);
    }
}

static void expect_results(call_spec_t spec)
{
    spec.function = spec.keeps_order ? compose_all : add_all;
    call_t *calls = calls_new(&spec, machine.ranks);
    for (int rank = 0; rank < machine.ranks; rank++)
        fill_input(&calls[rank].collective, rank);
    expect_of_call(&spec, walk(&machine, calls).failure);
    for (int rank = 0; rank < machine.ranks; rank++)
        expect_of_call(&spec,
                       has_its_result(&calls[rank].collective, rank) ? NULL : "wrong result");
    calls_free(calls, machine.ranks);
}

/* Only the first machine, which is small and deep, gets calls of several rounds. */
START_TEST(results_match_the_reference)
{
    machine = machine_new(&machines[_i].spec);
    for_each_call(WORD, WORD, expect_results);
    for_each_call(1000, 200, expect_results);
    for_each_call(66000, 3000, expect_results);
    if (_i == 0)
        for_each_call(270000, 140000, expect_results);
    machine_free(&machine);
}
END_TEST

START_TEST(a_crowded_node_gets_the_same_results)
{
    machine = machine_new(&(machine_spec_t){{1, 1, 1, 1, 32}, PLACE_UNBOUND, _i ? 17 : 5});
    for (int rank = 0; rank < machine.ranks; rank++)
        machine.by_location[rank]->is_crowded = machine.by_rank[rank]->is_crowded = true;
    for_each_call(WORD, WORD, expect_results);
    for_each_call(1000, 200, expect_results);
    for_each_call(270000, 9000, expect_results);
    machine_free(&machine);
}
END_TEST

static bool keeps_order;

/* Like rounding, this tells any two ways of grouping the operands apart. Where they must keep their
 * order, it tells any two orders apart too. */
static uint64_t blend(uint64_t left, uint64_t right)
{
    return (left ^ left >> 31) * 3 +
           (keeps_order ? (right ^ right >> 27) * 5 : (right ^ right >> 31) * 3);
}

static const nw_hierarchy_t *hierarchy_of(int rank)
{
    return (keeps_order ? machine.by_rank : machine.by_location)[rank];
}

static void blend_all(void *context, const void *left, void *right, size_t count)
{
    (void)context;
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)right)[i] = blend(((const uint64_t *)left)[i], ((uint64_t *)right)[i]);
}

/* Word i of the sum of the group at that level which starts with that rank. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the hierarchy
static uint64_t blend_of_group(int rank, int level, size_t i)
{
    const nw_hierarchy_t *hierarchy = hierarchy_of(rank);
    if (level == hierarchy->depth)
        return word_of(rank, 0, i);
    const nw_level_t *group = &hierarchy->levels[level];
    uint64_t sum = blend_of_group(hierarchy->ranks[group->starts[group->count - 1]], level + 1, i);
    for (int part = group->count - 2; part >= 0; part--)
        sum = blend(blend_of_group(hierarchy->ranks[group->starts[part]], level + 1, i), sum);
    return sum;
}

static void expect_grouping(nw_coll_kind_t kind, size_t size)
{
    const call_spec_t spec = {kind, size, .root = machine.ranks / 2, .function = blend_all,
                              .keeps_order = keeps_order};
    call_t *calls = calls_new(&spec, machine.ranks);
    for (int rank = 0; rank < machine.ranks; rank++)
        fill_input(&calls[rank].collective, rank);
    expect_of_call(&spec, walk(&machine, calls).failure);
    for (size_t i = 0; i < size / WORD; i++) {
        const uint64_t sum = blend_of_group(hierarchy_of(0)->ranks[0], 0, i);
        for (int rank = 0; rank < machine.ranks; rank++)
            if (kind == NW_COLL_ALLREDUCE || rank == spec.root)
                REQUIRE(words_of(nw_whole(&calls[rank].collective.out.layout))[i] == sum);
    }
    calls_free(calls, machine.ranks);
}

START_TEST(trees_and_slices_group_operands_alike)
{
    machine = machine_new(&machines[_i].spec);
    for (int is_ordered = 0; is_ordered < 2; is_ordered++) {
        keeps_order = is_ordered;
        for (nw_coll_kind_t kind = NW_COLL_REDUCE; kind <= NW_COLL_ALLREDUCE; kind++) {
            expect_grouping(kind, 200);
            expect_grouping(kind, 66000);
        }
    }
    machine_free(&machine);
}
END_TEST

START_TEST(the_walk_notices_calls_that_do_not_match)
{
    machine = machine_new(&(machine_spec_t){{1, 1, 1, 1, 3}, PLACE_DENSE, 3});
    call_t *calls = calls_new(&(call_spec_t){.kind = NW_COLL_GATHER, .size = WORD}, 3);
    calls[1].collective.in.layout.size += WORD;
    ck_assert_pstr_eq(walk(&machine, calls).failure, "a message of another size than was due");
    calls[1].collective.in.layout.size = 0;
    ck_assert_pstr_eq(walk(&machine, calls).failure, "deadlock");
    calls_free(calls, 3);
    machine_free(&machine);
}
END_TEST

/* Two sockets of two L3s with two ranks each, counted by hand. */
START_TEST(the_program_prints_the_counts)
{
    const outcome_t run = run_shell("$BUILD/bench/coll-count 1x2x1x2x2 scattered | tr -s ' '");
    expect_text(run.out, "\nbarrier 0 5 1 ");
    expect_text(run.out, "\nbcast 1024 3 2 6.00 3.00 0.00 1.00 1.00 3.00 119\n");
    expect_text(run.out, "a chain of 5, and up to 1 pollers");
    expect_failure(run_shell("$BUILD/bench/coll-count 1x2x1x2x2 dense 9"), "Usage");
}
END_TEST

Suite *make_suite(void)
{
    const int count = NW_COUNT_OF(machines);
    Suite *suite = suite_create("schedules");
    TCase *budgets = tcase_create("budgets");
    tcase_set_tags(budgets, "heavy");
    tcase_add_loop_test(budgets, ranks_agree_on_a_tree_that_follows_the_machine, 0, count);
    tcase_add_loop_test(budgets, the_budgets_hold, 0, count);
    tcase_add_loop_test(budgets, the_budgets_hold_for_any_few_ranks, 0, NW_COUNT_OF(thin_machines));
    tcase_add_test(budgets, the_program_prints_the_counts);
    suite_add_tcase(suite, budgets);

    TCase *walks = tcase_create("walks");
    tcase_add_loop_test(walks, every_send_is_received_even_if_it_waits, 0, count);
    tcase_add_loop_test(walks, results_match_the_reference, 0, SMALL_MACHINES);
    tcase_add_loop_test(walks, a_crowded_node_gets_the_same_results, 0, 2);
    tcase_add_loop_test(walks, trees_and_slices_group_operands_alike, 0, SMALL_MACHINES);
    tcase_add_test(walks, the_walk_notices_calls_that_do_not_match);
    suite_add_tcase(suite, walks);
    return suite;
}
