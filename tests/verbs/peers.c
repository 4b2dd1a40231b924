/* Peers that call at the same moment, die, stop, leave, or do not belong. */
#include "job/progress.h"
#include "job/progress_thread.h"
#include "tests/verbs/suite.h"
#include "verbs_btl/verbs.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CALLERS = 4
};

/* The kernel lists each under the thread that made it. */
static void print_own_queue_pairs(void)
{
    char command[256];
    snprintf(command, sizeof command,
             "threads=$(ls /proc/%d/task | paste -sd '|'); PATH=$PATH:/usr/sbin; "
             "echo $(rdma resource show qp | grep -cE \" pid ($threads) \") queue pairs",
             getpid());
    run_command(command);
}

/* Every rank calls every other before any has polled. */
RANK_BODY(call_all_at_once)
{
    carrier_join();
    const int own = carrier_rank();
    shared_state()->steps[own] = 1;
    for (int other = 0; other < CALLERS; other++)
        await_step(other, 1);
    for (int round = 0; round < 8; round++) {
        for (int other = 0; other < CALLERS; other++)
            send_payload(other, 0, 100, (uint64_t)own * 10 + (uint64_t)round);
        for (int other = 0; other < CALLERS; other++)
            receive_payload(other, 0, 100, (uint64_t)other * 10 + (uint64_t)round);
    }
    print_own_queue_pairs();
    carrier_barrier();
    carrier_leave();
}

/* The limit is as many peers as each has, or one fewer. */
START_TEST(simultaneous_calls_leave_one_queue_pair_for_each_peer_or_one_for_all)
{
    const outcome_t job = run_shell(OVER_VERBS " NEARWIRE_VERBS_RC_LIMIT=%d nearwire run -n %d "
                                               "$SELF --rank call_all_at_once",
                                    CALLERS - 1 - _i, CALLERS);
    expect_over_verbs(job, CALLERS, _i);
    ck_assert_int_eq(count_text(job.out, _i == RC ? "4 queue pairs" : "1 queue pairs"), CALLERS);
}
END_TEST

/* Polls one at a time, with no thread to stand in, so the rest cannot have been asked for yet. */
static void kill_after_the_first_bytes(void *buffer, size_t size, int sender,
                                       nw_request_t **request)
{
    nw_progress_thread_stop();
    REQUIRE_OK(nw_irecv(nw_world(), sender, 0, buffer, size, request));
    while (*(volatile char *)buffer == 0)
        nw_progress_step(0);
    for (kill(shared_state()->pids[1], SIGKILL); kill(shared_state()->pids[1], 0) == 0;)
        nap(NW_MILLISECOND);
    REQUIRE_OK(nw_progress_thread_start());
}

/* Rank 1 is the sender or the receiver of a long message. */
RANK_BODY(die_in_mid_transfer)
{
    const size_t size = 20 * MIB;
    join_and_connect();
    const int own = carrier_rank();
    const int sender = rank_argument(0)[0] == 's';
    shared_state()->pids[own] = getpid();
    carrier_barrier();
    char *data = calloc(size, 1);
    nw_request_t *request = NULL;
    if (own == sender) {
        data[0] = 1;
        REQUIRE_OK(nw_isend(nw_world(), 1 - own, 0, data, size, &request));
    } else if (own < 2) {
        kill_after_the_first_bytes(data, size, sender, &request);
    }
    if (own < 2) {
        REQUIRE(nw_wait(&request, NULL) == NW_ERR_PEER_GONE);
        puts(nw_last_error());
    }
    free(data);
    exchange_every_size(2 - own, 2 - own, 0);
    carrier_leave();
    puts("survived");
}

/* With a standby, the timeout plays no part. */
START_TEST(a_death_in_mid_transfer_is_named_and_the_others_go_on)
{
    const outcome_t job = run_shell(
        "%s %s timeout 60 nearwire run --keep-going -n 3 $SELF --rank die_in_mid_transfer %s",
        in_mode[_i % MODES],
        _i < 2 * MODES ? "NEARWIRE_LINK_TIMEOUT=600" : OVER_VERBS " " IMPATIENT,
        _i < MODES ? "sender" : "receiver");
    ck_assert_msg(count_text(job.out, "survived") == 2, "%.500s%.1500s", job.out, job.err);
    expect_text(job.out, "rank 1 ");
    expect_text(job.out, " died");
}
END_TEST

/* The child inherits the device, which keeps the queue pairs answering. The launcher ends it. */
RANK_BODY(die_and_leave_a_child)
{
    join_and_connect();
    if (carrier_rank() == 1) {
        await_step(0, 1);
        _exit(fork() == 0 ? pause() : 0);
    }
    shared_state()->steps[0] = 1;
    REQUIRE(nw_recv(nw_world(), 1, 0, NULL, 0, NULL) == NW_ERR_PEER_GONE);
    puts(nw_last_error());
    carrier_leave();
}

START_TEST(a_forked_child_does_not_hide_a_death)
{
    const outcome_t job =
        run_shell(WITH_STANDBY
                  " timeout 30 nearwire run --keep-going -n 2 $SELF --rank die_and_leave_a_child");
    expect_text(job.out, "rank 1 died");
    ck_assert_uint_gt(stat_of(job, 0, "rc"), 0);
}
END_TEST

/* Rank 1 is stopped for longer than a link may be silent, with more sent to it than it has buffers
 * for. Meanwhile the sender must still reach rank 2. */
RANK_BODY(outlast_a_stop)
{
    enum {
        COUNT = 700
    };
    (rank_argument(0)[0] == 'b' ? carrier_join : join_and_connect)();
    const int own = carrier_rank();
    shared_state()->pids[own] = getpid();
    shared_state()->steps[own] = 1;
    await_step(1, 1);
    if (own == 1) {
        raise(SIGSTOP);
        for (uint64_t i = 0; i < COUNT; i++)
            receive_payload(0, 0, 8, i);
    } else if (own == 0) {
        await_state(shared_state()->pids[1], 'T');
        for (uint64_t i = 0; i < COUNT; i++)
            send_payload(1, 0, 8, i);
    }
    if (own != 1)
        exchange_every_size(2 - own, 2 - own, 0);
    if (own == 0) {
        nap(4500 * NW_MILLISECOND);
        kill(shared_state()->pids[1], SIGCONT);
    }
    carrier_barrier();
    carrier_leave();
}

START_TEST(a_stopped_rank_is_not_taken_for_dead_and_holds_up_no_other)
{
    static const struct {
        int mode;
        const char *settings;
        const char *body;
    } stops[] = {
        {RC, OVER_VERBS " " IMPATIENT, "outlast_a_stop after-connecting"},
        {RC, WITH_STANDBY " " IMPATIENT, "outlast_a_stop before-connecting"},
        {UD, WITH_STANDBY " " IMPATIENT " NEARWIRE_VERBS_RC_LIMIT=0",
         "outlast_a_stop after-connecting"},
    };
    expect_over_verbs(run_job(3, stops[_i].body, stops[_i].settings), 3, stops[_i].mode);
}
END_TEST

static uint64_t processor_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * NW_SECOND + (uint64_t)time.tv_nsec;
}

/* Rank 0 sleeps until a message comes. Rank 2 has left by then, without a word to it. */
RANK_BODY(sleep_and_part)
{
    carrier_join();
    if (carrier_rank() < 2)
        exchange_every_size(1 - carrier_rank(), 1 - carrier_rank(), 0);
    if (carrier_rank() == 0) {
        const uint64_t before = processor_time();
        receive_payload(1, 0, 8, 1);
        REQUIRE(processor_time() - before < NW_SECOND / 2);
        for (int other = 1; other < 3; other++) {
            REQUIRE(nw_recv(nw_world(), other, 0, NULL, 0, NULL) == NW_ERR_PEER_GONE);
            REQUIRE(strstr(nw_last_error(), "has already finalized"));
        }
    } else if (carrier_rank() == 1) {
        nap(NW_SECOND);
        send_payload(0, 0, 8, 1);
    }
    carrier_leave();
}

START_TEST(a_wait_sleeps_and_a_goodbye_is_heard)
{
    expect_over_verbs(run_job(3, "sleep_and_part", in_mode[_i]), 3, _i);
}
END_TEST

static uint64_t last_word;

static nw_delivery_t take_word(const nw_frame_t *frame)
{
    last_word = last_word * 10 + frame->header.words[1];
    return NW_DELIVERY_TAKEN;
}

static nw_btl_endpoint_t *reach(nw_network_t *from, const nw_network_t *to, bool knows_secret)
{
    enum {
        OFFSET_OF_SECRET = 12
    };
    uint8_t bytes[1024];
    nw_packer_t address = {.bytes = bytes, .capacity = sizeof bytes};
    to->ops->pack_address(to, &address);
    bytes[OFFSET_OF_SECRET] ^= !knows_secret;
    nw_btl_endpoint_t *endpoint = NULL;
    ck_assert_int_eq(
        from->ops->reach(from, 0, (nw_unpacker_t){bytes, address.size, false}, &endpoint), NW_OK);
    return endpoint;
}

/* Three transports in this process. The first has one bit of the host's secret wrong. */
START_TEST(a_datagram_without_the_secret_is_not_believed)
{
    nw_settings_t settings;
    ck_assert_int_eq(nw_settings_load(&settings), NW_OK);
    settings.verbs_rc_limit = 0;
    static const nw_am_table_t am = {{take_word}};
    const nw_network_options_t options = {.settings = &settings, .am = &am};
    nw_network_t *host = NULL;
    ck_assert_int_eq(nw_verbs_open(&options, &host), NW_OK);
    nw_network_t *callers[2];
    nw_btl_endpoint_t *unsent[2];
    for (size_t i = 0; i < 2; i++) {
        ck_assert_int_eq(nw_verbs_open(&options, &callers[i]), NW_OK);
        reach(host, callers[i], true);
        unsent[i] = reach(callers[i], host, i == 1);
    }
    while (last_word % 10 != 2) {
        for (size_t i = 0; i < 2; i++) {
            if (unsent[i] &&
                unsent[i]->ops->send_short(unsent[i], (nw_btl_header_t){{0, i + 1}}, NULL, 0))
                unsent[i] = NULL;
            callers[i]->base.ops->poll(&callers[i]->base);
        }
        host->base.ops->poll(&host->base);
    }
    ck_assert_uint_eq(last_word, 2);
}
END_TEST

void add_peer_tests(Suite *suite)
{
    TCase *peers = new_case(suite, "peers", "");
    tcase_add_loop_test(peers, simultaneous_calls_leave_one_queue_pair_for_each_peer_or_one_for_all,
                        0, MODES);
    tcase_add_loop_test(peers, a_wait_sleeps_and_a_goodbye_is_heard, 0, MODES);
    tcase_add_test(peers, a_datagram_without_the_secret_is_not_believed);
    TCase *deaths = new_case(suite, "deaths", "");
    tcase_add_loop_test(deaths, a_death_in_mid_transfer_is_named_and_the_others_go_on, 0,
                        3 * MODES);
    tcase_add_test(deaths, a_forked_child_does_not_hide_a_death);
    tcase_add_loop_test(peers, a_stopped_rank_is_not_taken_for_dead_and_holds_up_no_other, 0, 3);
}
