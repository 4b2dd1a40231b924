/* The verbs transport on a stand-in for InfiniBand adapters: two transports in this process. */
#include "base/clock.h"
#include "base/compiler.h"
#include "btl/remote.h"
#include "tests/support/harness.h"
#include "tests/verbs/mock.h"
#include "verbs_btl/verbs.h"

#include <stdlib.h>

enum {
    DEFAULT_PKEY = 0xffff,
    /* Packets arrive at once, so this many polls settle everything. */
    ROUNDS = 16,
};

typedef struct node {
    mock_port_t port;
    nw_settings_t settings;
    nw_network_t *network;
    nw_btl_endpoint_t *to_other;
} node_t;

static node_t nodes[2] = {{.port.pkeys = {DEFAULT_PKEY}}, {.port.pkeys = {DEFAULT_PKEY}}};
static size_t frames_from[2];

static nw_delivery_t count_frame(const nw_frame_t *frame)
{
    frames_from[frame->peer]++;
    return NW_DELIVERY_TAKEN;
}

/* With the settings that the environment has now. */
static nw_result_t open_node(node_t *node)
{
    ck_assert_int_eq(nw_settings_load(&node->settings), NW_OK);
    mock_plug_in(&node->port);
    static const nw_am_table_t am = {{count_frame}};
    const nw_network_options_t options = {.settings = &node->settings, .am = &am};
    return nw_verbs_open(&options, &node->network);
}

static void open_nodes(void)
{
    for (int i = 0; i < 2; i++)
        ck_assert_msg(nodes[i].network || open_node(&nodes[i]) == NW_OK, "%s", nw_last_error());
}

static void close_nodes(void)
{
    for (int i = 0; i < 2; i++) {
        if (nodes[i].network)
            nodes[i].network->base.ops->close(&nodes[i].network->base);
        ck_assert_uint_eq(nodes[i].port.queue_pairs, 0);
    }
}

static nw_result_t reach_other(int own)
{
    uint8_t bytes[1024];
    nw_packer_t address = {.bytes = bytes, .capacity = sizeof bytes};
    nw_network_t *network = nodes[own].network;
    network->ops->pack_address(nodes[1 - own].network, &address);
    return network->ops->reach(network, 1 - own, (nw_unpacker_t){bytes, address.size, false},
                               &nodes[own].to_other);
}

static void settle(void)
{
    for (int i = 0; i < 2 * ROUNDS; i++)
        nodes[i % 2].network->base.ops->poll(&nodes[i % 2].network->base);
}

static void send_frame(const node_t *from)
{
    ck_assert(from->to_other->ops->send_short(from->to_other, (nw_btl_header_t){{0}}, NULL, 0));
}

/* Datagrams set up the connection, which then carries a frame each way. */
static void connect_and_exchange(void)
{
    open_nodes();
    for (int i = 0; i < 2; i++)
        ck_assert_msg(reach_other(i) == NW_OK, "%s", nw_last_error());
    nodes->to_other->ops->expect(nodes->to_other);
    settle();
    for (int i = 0; i < 2; i++) {
        send_frame(&nodes[i]);
        settle();
        ck_assert_uint_eq(frames_from[i], 1);
        ck_assert_uint_eq(nodes[i].port.connected.count, 1);
    }
}

static void expect_headers(const node_t *node, mock_traffic_t expected)
{
    const mock_traffic_t kinds[] = {node->port.datagrams, node->port.connected};
    for (size_t i = 0; i < NW_COUNT_OF(kinds); i++) {
        ck_assert_int_eq(kinds[i].has_grh, expected.has_grh);
        ck_assert_uint_eq(kinds[i].pkey, expected.pkey);
        ck_assert_uint_eq(kinds[i].service_level, expected.service_level);
        ck_assert_uint_eq(kinds[i].traffic_class, expected.traffic_class);
    }
}

START_TEST(packets_have_a_grh_if_either_port_requires_one)
{
    nodes[0].port.requires_grh = _i & 1;
    nodes[1].port.requires_grh = _i & 2;
    connect_and_exchange();
    for (int i = 0; i < 2; i++)
        expect_headers(&nodes[i], (mock_traffic_t){.has_grh = _i != 0, .pkey = DEFAULT_PKEY});
}
END_TEST

START_TEST(packets_carry_their_senders_service_level_and_traffic_class)
{
    setenv("NEARWIRE_VERBS_SL", "5", 1);
    ck_assert_int_eq(open_node(&nodes[0]), NW_OK);
    setenv("NEARWIRE_VERBS_SL", "3", 1);
    setenv("NEARWIRE_VERBS_TRAFFIC_CLASS", "106", 1);
    connect_and_exchange();
    mock_traffic_t expected = {.has_grh = true, .pkey = DEFAULT_PKEY, .service_level = 5};
    expect_headers(&nodes[0], expected);
    expected.service_level = 3;
    expected.traffic_class = 106;
    expect_headers(&nodes[1], expected);
}
END_TEST

static const struct {
    const char *setting;
    mock_port_t ports[2];
    uint16_t used[2];
} partitions[] = {
    {"auto", {{.pkeys = {0x7fff, 0x8000, 0x8002}}, {.pkeys = {0x8002, 0xffff}}}, {0x8002, 0x8002}},
    {"auto", {{.pkeys = {0, 0x0002, 0x0003}}, {.pkeys = {0x8002}}}, {0x0002, 0x8002}},
    {"0x8003", {{.pkeys = {0xffff, 0x0003}}, {.pkeys = {0xffff, 0, 0, 0x8003}}}, {0x0003, 0x8003}},
    {"3", {{.pkeys = {0x0003, 0x8003}}, {.pkeys = {0xffff, 0x0003}}}, {0x8003, 0x0003}},
};

START_TEST(the_partition_is_found_at_any_index)
{
    setenv("NEARWIRE_VERBS_PKEY", partitions[_i].setting, 1);
    for (int i = 0; i < 2; i++)
        nodes[i].port = partitions[_i].ports[i];
    connect_and_exchange();
    for (int i = 0; i < 2; i++)
        expect_headers(&nodes[i], (mock_traffic_t){.pkey = partitions[_i].used[i]});
}
END_TEST

START_TEST(a_port_outside_the_chosen_partition_is_named)
{
    setenv("NEARWIRE_VERBS_PKEY", "0x8003", 1);
    ck_assert_int_eq(open_node(nodes), NW_ERR_UNREACHABLE);
    expect_text(nw_last_error(), "mock0:1 is not in the partition NEARWIRE_VERBS_PKEY=0x8003");
}
END_TEST

/* Two partitions, and two limited members of one. */
START_TEST(both_sides_see_that_their_pkeys_do_not_match)
{
    static const uint16_t pkeys[][2] = {{0x8001, 0x8002}, {0x7fff, 0x7fff}};
    for (int i = 0; i < 2; i++)
        nodes[i].port.pkeys[0] = pkeys[_i][i];
    open_nodes();
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(reach_other(i), NW_ERR_UNREACHABLE);
        expect_text(nw_last_error(), "see NEARWIRE_VERBS_PKEY");
    }
}
END_TEST

/* More frames are waiting than one poll takes. */
START_TEST(a_peer_that_ends_with_frames_unread_costs_no_receive_buffer)
{
    connect_and_exchange();
    const size_t posted = nodes->port.posted_receives;
    for (int i = 0; i < 20; i++)
        send_frame(&nodes[1]);
    nw_remote_lose(nw_remote_of(nodes->to_other), "is cut off");
    settle();
    ck_assert_int_eq(nw_remote_state(nodes->to_other), NW_PEER_DEAD);
    ck_assert_uint_lt(frames_from[1], 1 + 20);
    ck_assert_uint_eq(nodes->port.posted_receives, posted);
}
END_TEST

/* Only node 0 runs, on a clock of this test's own. */
static void let_pass(size_t seconds)
{
    static uint64_t now;
    for (const uint64_t end = now + seconds * NW_SECOND; now < end; now += NW_SECOND / 10) {
        nodes->network->ops->tick(nodes->network, now);
        nodes->network->base.ops->poll(&nodes->network->base);
    }
}

START_TEST(a_peer_on_datagrams_may_be_silent_up_to_the_limit)
{
    setenv("NEARWIRE_VERBS_RC_LIMIT", "0", 1);
    open_nodes();
    nodes->settings.silence_limit = 100;
    ck_assert_int_eq(reach_other(0), NW_OK);
    ck_assert_int_eq(reach_other(1), NW_OK);
    nodes->to_other->ops->expect(nodes->to_other);
    settle();
    let_pass(99);
    ck_assert_int_eq(nw_remote_state(nodes->to_other), NW_PEER_ALIVE);
    let_pass(2);
    ck_assert_int_eq(nw_remote_state(nodes->to_other), NW_PEER_DEAD);
    expect_text(nodes->to_other->trouble, "has not answered over RDMA for 100 s");
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("infiniband");
    tcase_add_checked_fixture(tests, NULL, close_nodes);
    tcase_add_loop_test(tests, packets_have_a_grh_if_either_port_requires_one, 0, 4);
    tcase_add_test(tests, packets_carry_their_senders_service_level_and_traffic_class);
    tcase_add_loop_test(tests, the_partition_is_found_at_any_index, 0, NW_COUNT_OF(partitions));
    tcase_add_test(tests, a_port_outside_the_chosen_partition_is_named);
    tcase_add_loop_test(tests, both_sides_see_that_their_pkeys_do_not_match, 0, 2);
    tcase_add_test(tests, a_peer_that_ends_with_frames_unread_costs_no_receive_buffer);
    tcase_add_test(tests, a_peer_on_datagrams_may_be_silent_up_to_the_limit);
    Suite *suite = suite_create("infiniband");
    suite_add_tcase(suite, tests);
    return suite;
}
