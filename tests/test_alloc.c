/* What shareable buffers cost and save, as a whole process sees it. Their contents are checked by
 * the cases in one_sided/. */
#include "base/compiler.h"
#include "tests/support/pattern.h"
#include "tests/support/stats.h"

#include <nearwire/nearwire.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MIB = 1 << 20,
    HUGE = 20 * MIB,
};

static int count_lines_with(const char *path, const char *text)
{
    char line[512];
    int count = 0;
    FILE *file = fopen(path, "r");
    REQUIRE(file);
    while (fgets(line, sizeof line, file))
        count += strstr(line, text) != NULL;
    fclose(file);
    return count;
}

static int count_memfd_mappings(void)
{
    return count_lines_with("/proc/self/maps", "memfd:nearwire (");
}

static void pass_on(void *buffer, size_t size)
{
    nw_comm_t *world = nw_world();
    if (nw_rank(world) == 0) {
        fill_pattern(buffer, size, size);
        REQUIRE_OK(nw_send(world, 1, 0, buffer, size));
    } else {
        REQUIRE_OK(nw_recv(world, 0, 0, buffer, size, NULL));
        REQUIRE(has_pattern(buffer, size, size));
    }
    REQUIRE_OK(nw_barrier(world));
}

/* The argument lists the ranks whose buffers are shareable. More messages could start a trial of
 * another strategy. */
RANK_BODY(send_a_few)
{
    REQUIRE_OK(nw_init());
    const bool is_shareable = strchr(rank_argument(0), '0' + nw_rank(nw_world()));
    void *buffer = is_shareable ? nw_alloc(MIB) : malloc(MIB);
    for (int round = 0; round < 2; round++)
        pass_on(buffer, MIB);
    REQUIRE_OK(nw_finalize());
    REQUIRE(has_pattern(buffer, MIB, MIB));
    (is_shareable ? nw_free : free)(buffer);
}

static const char *const backings[] = {"memfd", "sysv", "mmap", "posix"};

START_TEST(a_peer_reads_a_shareable_buffer_without_a_system_call)
{
    use_private_ipc("");
    trap_system_call("process_vm_readv");
    const outcome_t job = run_shell("NEARWIRE_STATS=1 NEARWIRE_SHMEM=%s nearwire run -n 2 $SELF "
                                    "--rank send_a_few %s",
                                    backings[_i], _i % 2 ? "0" : "01");
    expect_success(job);
    ck_assert_uint_eq(stat_of(job, 1, "pull") + stat_of(job, 1, "split"), 2);
    expect_nothing_left();
}
END_TEST

/* A sender that is slow to answer has the receiver turn to the kernel, so only writes are barred.
 */
START_TEST(a_peer_writes_a_shareable_buffer_without_a_system_call)
{
    trap_system_call("process_vm_writev");
    const outcome_t job = run_shell(
        "NEARWIRE_STATS=1 NEARWIRE_COPY=split nearwire run -n 2 $SELF --rank send_a_few 1");
    expect_success(job);
    ck_assert_uint_eq(stat_of(job, 1, "split"), 2);
}
END_TEST

START_TEST(mpi_alloc_mem_gives_such_buffers_on_a_hint)
{
    prefer_private_ipc();
    trap_system_call("process_vm_readv");
    const outcome_t job =
        run_shell("NEARWIRE_STATS=1 nearwire mpirun --oversubscribe -n 2 /usr/bin/python3 -c '\n"
                  "from mpi4py import MPI\n"
                  "world, sent = MPI.COMM_WORLD, b\"nearwire\" * 100000\n"
                  "info = MPI.Info.Create()\n"
                  "info[\"mpool_hints\"] = \"other=1,mpool=nearwire\"\n"
                  "memory = MPI.Alloc_mem(len(sent), info)\n"
                  "if world.rank == 0:\n"
                  "    memory[:] = sent\n"
                  "(world.Recv if world.rank else world.Send)(memory, 1 - world.rank)\n"
                  "assert bytes(memory) == sent\n"
                  "world.rank and MPI.Free_mem(memory)'");
    expect_success(job);
    ck_assert_uint_eq(stat_of(job, 1, "pull") + stat_of(job, 1, "split"), 1);
    expect_nothing_left();
}
END_TEST

/* The receiver then makes no call at all. */
RANK_BODY(outlast_the_senders_buffer)
{
    REQUIRE_OK(nw_init());
    const bool is_sender = nw_rank(nw_world()) == 0;
    void *buffer = is_sender ? nw_alloc(HUGE) : malloc(HUGE);
    pass_on(buffer, HUGE);
    REQUIRE(count_memfd_mappings() == 1);
    REQUIRE_OK(nw_barrier(nw_world()));
    if (is_sender && rank_argument(0))
        raise(SIGKILL);
    (is_sender ? nw_free : free)(buffer);
    while (count_memfd_mappings() > 0)
        usleep(10000);
    puts("dropped");
    nw_barrier(nw_world());
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_peer_drops_its_mapping_after_a_free_or_a_death)
{
    prefer_private_ipc();
    const outcome_t job =
        run_shell("nearwire run --keep-going -n 2 $SELF --rank outlast_the_senders_buffer %s",
                  _i ? "die" : "");
    ck_assert_msg(count_text(job.out, "dropped\n") == 2 - _i, "%s", job.err);
    expect_nothing_left();
}
END_TEST

RANK_BODY(allocate_many)
{
    static void *buffers[20000];
    REQUIRE_OK(nw_init());
    for (size_t i = 0; i < NW_COUNT_OF(buffers); i++)
        REQUIRE((buffers[i] = nw_alloc(i % 40 ? i % 1000 : 40000)));
    REQUIRE(count_memfd_mappings() == 6); /* 20 MB, in 1 + 1 + 2 + 4 + 8 + 16 MiB */
    REQUIRE_OK(nw_barrier(nw_world()));
    for (size_t i = 0; i < NW_COUNT_OF(buffers); i++)
        nw_free(buffers[i]);
    REQUIRE(count_memfd_mappings() == 1);
    REQUIRE_OK(nw_finalize());
}

START_TEST(many_buffers_share_a_few_segments)
{
    expect_success(run_job(2, "allocate_many", ""));
}
END_TEST

static size_t count_memfd_bytes(void)
{
    char line[512];
    size_t total = 0;
    FILE *file = fopen("/proc/self/maps", "r");
    REQUIRE(file);
    while (fgets(line, sizeof line, file)) {
        char *dash = NULL;
        const size_t start = strtoull(line, &dash, 16);
        if (strstr(line, "memfd:nearwire ("))
            total += strtoull(dash + 1, NULL, 16) - start;
    }
    fclose(file);
    return total;
}

/* The receiver maps the sender's segment as well as its own. */
RANK_BODY(count_addresses)
{
    REQUIRE_OK(nw_init());
    void *buffer = nw_alloc(MIB / 2);
    pass_on(buffer, MIB / 2);
    REQUIRE(count_memfd_bytes() >= MIB && count_memfd_bytes() <= 2 * (size_t)MIB);
    nw_free(buffer);
    REQUIRE_OK(nw_finalize());
}

START_TEST(a_small_buffer_takes_few_addresses)
{
    expect_success(run_job(2, "count_addresses", ""));
}
END_TEST

RANK_BODY(allocate_more_than_fits)
{
    REQUIRE_OK(nw_init());
    const int mappings = count_lines_with("/proc/self/maps", "/dev/shm/");
    for (size_t size = HUGE; size > HUGE / 4; size /= 2) {
        void *buffer = nw_alloc(size);
        REQUIRE(buffer && count_lines_with("/proc/self/maps", "/dev/shm/") == mappings);
        pass_on(buffer, size);
        nw_free(buffer);
    }
    REQUIRE_OK(nw_finalize());
}

START_TEST(without_room_a_buffer_is_private)
{
    use_private_ipc("size=12m");
    expect_success(run_job(2, "allocate_more_than_fits", "NEARWIRE_SHMEM=mmap"));
    expect_nothing_left();
}
END_TEST

Suite *make_suite(void)
{
    TCase *tests = tcase_create("alloc");
    tcase_add_loop_test(tests, a_peer_reads_a_shareable_buffer_without_a_system_call, 0,
                        NW_COUNT_OF(backings));
    tcase_add_test(tests, a_peer_writes_a_shareable_buffer_without_a_system_call);
    tcase_add_test(tests, mpi_alloc_mem_gives_such_buffers_on_a_hint);
    tcase_add_loop_test(tests, a_peer_drops_its_mapping_after_a_free_or_a_death, 0, 2);
    tcase_add_test(tests, many_buffers_share_a_few_segments);
    tcase_add_test(tests, a_small_buffer_takes_few_addresses);
    tcase_add_test(tests, without_room_a_buffer_is_private);
    Suite *suite = suite_create("alloc");
    suite_add_tcase(suite, tests);
    return suite;
}
