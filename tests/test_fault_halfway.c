/* A rank that stalls or dies at a chosen point inside a send or a transfer. */
#include "base/compiler.h"
#include "p2p/core/peer.h"
#include "sm_btl/state.h"
#include "tests/fault/death.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static void on_traps(void (*handler)(int number))
{
    const struct sigaction action = {.sa_handler = handler};
    REQUIRE(sigaction(SIGSEGV, &action, NULL) == 0 && sigaction(SIGSYS, &action, NULL) == 0);
}

static void protect_page(void *address, int access)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    REQUIRE(mprotect((char *)address - (uintptr_t)address % page, page, access) == 0);
}

/* Enqueues */

/* Makes no system call that a test traps. */
static void stall_then_die(int number)
{
    shared_state()->steps[VICTIM] = 1;
    await_step(2, 1);
    die_now(number);
}

static void trap_at_payload(void *payload)
{
    protect_page(payload, PROT_NONE);
}

static void trap_at_inbox(void *payload)
{
    (void)payload;
    protect_page(&nw_sm_endpoint_of(nw_peer_at(0)->endpoint)->part->inbox, PROT_READ);
}

static void trap_at_wake_up(void *payload)
{
    (void)payload;
    trap_system_call("futex");
}

static const struct enqueue {
    void (*set_trap)(void *payload);
    size_t size;
    bool has_ring;
    bool is_published;
} enqueues[] = {
    {trap_at_payload, 8, false, false},  {trap_at_payload, 8, true, false},
    {trap_at_payload, KIB, true, false}, {trap_at_inbox, KIB, false, false},
    {trap_at_inbox, 8, true, false},     {trap_at_wake_up, 8, false, true},
    {trap_at_wake_up, KIB, true, true},
};

static void *map_payload(size_t size, uint64_t seed)
{
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(data != MAP_FAILED);
    payload_fill(data, size, seed);
    return data;
}

/* The receiver is asleep, so its rings are parked and it needs a wake-up. */
static void enqueue_halfway(const struct enqueue *enqueue)
{
    void *payload = map_payload(enqueue->size, 1);
    await_step(0, 1);
    nap(30 * NW_MILLISECOND);
    await_state(shared_state()->pids[0], 'S');
    on_traps(stall_then_die);
    enqueue->set_trap(payload);
    carrier_send(0, 0, payload, enqueue->size);
    REQUIRE(!"the send meets the trap");
}

static void receive_whole_or_nothing(const struct enqueue *enqueue)
{
    if (enqueue->is_published)
        receive_payload(VICTIM, 0, enqueue->size, 1);
    require_death_reported(nw_recv(nw_world(), VICTIM, 0, NULL, 0, NULL));
}

RANK_BODY(stall_in_enqueue)
{
    const struct enqueue *enqueue = &enqueues[body_number()];
    carrier_join();
    const int rank = carrier_rank();
    shared_state()->pids[rank] = getpid();
    for (uint64_t round = 0; enqueue->has_ring && rank != 2 && round < 2; round++)
        exchange_every_size(1 - rank, 1 - rank, round);
    if (rank == VICTIM)
        enqueue_halfway(enqueue);
    if (rank == 0) {
        shared_state()->steps[0] = 1;
        receive_payload(2, 0, 8, 2);
    } else {
        await_step(VICTIM, 1);
        send_payload(0, 0, 8, 2);
    }
    talk_among_survivors();
    shared_state()->steps[rank] = 1;
    if (rank == 0)
        receive_whole_or_nothing(enqueue);
    survive();
}

START_TEST(a_producer_that_stalls_and_dies_in_an_enqueue_holds_up_no_other)
{
    expect_survivors("", 3, "stall_in_enqueue", _i);
}
END_TEST

/* Transfers */

static const size_t transfer_size = 8 * MIB;

static const struct transfer {
    const char *settings;
    bool victim_sends;
    const char *fatal_call; /* otherwise it dies on touching the middle of its buffer */
} transfers[] = {
    {"NEARWIRE_COPY=cached", true, NULL},
    {"NEARWIRE_COPY=cached", false, NULL},
    {"NEARWIRE_COPY=streaming", true, NULL},
    {"NEARWIRE_COPY=streaming", false, NULL},
    {"NEARWIRE_COPY=pull", true, NULL},
    {"NEARWIRE_COPY=pull", false, NULL},
    {"NEARWIRE_COPY=pull", false, "process_vm_readv"},
    {"NEARWIRE_COPY=split", true, NULL},
    {"NEARWIRE_COPY=split", false, NULL},
    {"NEARWIRE_COPY=split", false, "process_vm_readv"},
    {"NEARWIRE_COPY=split", true, "process_vm_writev"},
};

/* A sender whose CPU is crowded may never get to write its half, and then dies between messages. */
static void transfer_until_dead(const struct transfer *transfer, char *data)
{
    on_traps(die_now);
    if (transfer->fatal_call)
        trap_system_call(transfer->fatal_call);
    else
        protect_page(data + transfer_size / 4 * 3, PROT_NONE);
    for (int attempt = 0; attempt < 100; attempt++) {
        /* In case the library's own thread, which runs no handler, meets the trap. */
        announce_death();
        if (transfer->victim_sends)
            carrier_send(0, 0, data, transfer_size);
        else
            carrier_receive(0, 0, data, transfer_size);
    }
    REQUIRE(transfer->fatal_call && transfer->victim_sends);
    die_now(0);
}

static void transfer_until_failure(const struct transfer *transfer, char *data)
{
    nw_result_t result = NW_OK;
    while (result == NW_OK) {
        REQUIRE(payload_matches(data, transfer_size, 1));
        payload_fill(data, transfer_size, transfer->victim_sends ? 2 : 1);
        result = transfer->victim_sends ? nw_recv(nw_world(), VICTIM, 0, data, transfer_size, NULL)
                                        : nw_send(nw_world(), VICTIM, 0, data, transfer_size);
    }
    require_death_reported(result);
}

RANK_BODY(die_in_transfer)
{
    const struct transfer *transfer = &transfers[body_number()];
    char *data = map_payload(transfer_size, 1);
    carrier_join();
    exchange_round_the_ring(1);
    if (carrier_rank() != 2)
        exchange_every_size(1 - carrier_rank(), 1 - carrier_rank(), 0);
    carrier_barrier();
    if (carrier_rank() == VICTIM)
        transfer_until_dead(transfer, data);
    if (carrier_rank() == 0)
        transfer_until_failure(transfer, data);
    /* A failed transfer must have let go of the buffer. */
    REQUIRE(mprotect(data, transfer_size, PROT_NONE) == 0);
    survive();
}

START_TEST(a_death_in_mid_transfer_fails_it_with_any_strategy)
{
    expect_survivors(transfers[_i].settings, 3, "die_in_transfer", _i);
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("halfway");
    tcase_add_loop_test(tests, a_producer_that_stalls_and_dies_in_an_enqueue_holds_up_no_other, 0,
                        NW_COUNT_OF(enqueues));
    tcase_add_loop_test(tests, a_death_in_mid_transfer_fails_it_with_any_strategy, 0,
                        NW_COUNT_OF(transfers));
    Suite *suite = suite_create("fault_halfway");
    suite_add_tcase(suite, tests);
    return suite;
}
