/* Whole jobs: other people's MPI programs, and each backing under both launchers. Every test has a
 * /dev/shm and a SysV namespace of its own. */
#include "base/compiler.h"
#include "tests/support/hpcc.h"
#include "tests/support/stats.h"

#include <nearwire/nearwire.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MPIRUN "nearwire mpirun --oversubscribe"

enum {
    RANKS = 3,
    /* More than a rank's whole share of the segment, so that every page of that gets used. */
    MESSAGE_SIZE = 3 << 20,
};

/* Both run the shell command in $MEANWHILE once they have started, and then pass a large message
 * round the ranks. */
static const struct {
    const char *launcher;
    const char *program;
} jobs[] = {
    {"nearwire run", "$SELF --rank pass_round"},
    {MPIRUN, "/usr/bin/python3 $SCRATCH/pass_round.py"},
};

static const char pass_round_in_mpi[] =
    "import os\n"
    "from mpi4py import MPI\n"
    "world = MPI.COMM_WORLD\n"
    "previous = (world.rank - 1) % world.size\n"
    "os.system(os.environ.get('MEANWHILE', ':'))\n"
    "world.Barrier()\n"
    "message = bytearray([world.rank]) * (3 << 20)\n"
    "world.Sendrecv_replace(message, (world.rank + 1) % world.size, source=previous)\n"
    "assert message.count(previous) == len(message)\n";

RANK_BODY(pass_round)
{
    static char sent[MESSAGE_SIZE];
    static char received[MESSAGE_SIZE];
    REQUIRE_OK(nw_init());
    nw_comm_t *world = nw_world();
    const int previous = (nw_rank(world) + RANKS - 1) % RANKS;
    run_command("eval \"$MEANWHILE\"");
    REQUIRE_OK(nw_barrier(world));

    nw_request_t *send = NULL;
    memset(sent, nw_rank(world), sizeof sent);
    memset(received, RANKS, sizeof received);
    REQUIRE_OK(nw_isend(world, (nw_rank(world) + 1) % RANKS, 0, sent, sizeof sent, &send));
    REQUIRE_OK(nw_recv(world, previous, 0, received, sizeof received, NULL));
    REQUIRE_OK(nw_wait(&send, NULL));
    for (size_t i = 0; i < sizeof received; i++)
        REQUIRE(received[i] == previous);
    REQUIRE_OK(nw_finalize());
}

/* Messages are staged, so that they pass through the backing. `wrapper` starts each rank. */
static outcome_t run_pass_round(int job, const char *settings, const char *wrapper)
{
    return run_shell("cat >$SCRATCH/pass_round.py <<'END'\n%sEND\n"
                     "NEARWIRE_STATS=1 NEARWIRE_COPY=cached %s %s -n %d %s %s",
                     pass_round_in_mpi, settings, jobs[job].launcher, RANKS, wrapper,
                     jobs[job].program);
}

/* The job printed its statistics and nothing else. */
static void expect_carried_by(outcome_t job, const char *backing)
{
    char field[32];
    sprintf(field, " shmem=%s ", backing);
    expect_success(job);
    ck_assert_msg(count_text(job.err, field) == RANKS && count_text(job.err, "\n") == RANKS,
                  "expected%sfrom each rank, and no more, in: %.1500s", field, job.err);
    for (int rank = 0; rank < RANKS; rank++)
        ck_assert_uint_ge(stat_of(job, rank, "sm"), MESSAGE_SIZE);
}

START_TEST(hpcc_passes_its_own_checks)
{
    prefer_private_ipc();
    const outcome_t job = run_hpcc(MPIRUN);
    for (int rank = 0; rank < 4; rank++)
        ck_assert_uint_gt(bytes_sent_by(job, rank), 10 << 20);
    expect_nothing_left();
}
END_TEST

/* Plain, with receives posted ahead, and with synchronous sends to any source. */
static const char *const netpipe_modes[] = {"", "-a", "-S -z"};

START_TEST(netpipe_finds_every_byte_intact)
{
    prefer_private_ipc();
    const outcome_t job =
        run_shell("cd $SCRATCH && NEARWIRE_STATS=1 " MPIRUN " -n 2 NPopenmpi -i -n 5 -u 4200000 %s",
                  netpipe_modes[_i]);
    expect_success(job);
    ck_assert_int_ge(count_text(job.err, "Integrity check passed"), 40);
    expect_no_text(job.err, "failed");
    for (int rank = 0; rank < 2; rank++)
        ck_assert_uint_gt(bytes_sent_by(job, rank), 5 * (4 << 20));
    expect_nothing_left();
}
END_TEST

static const struct {
    const char *shm_options;
    const char *settings;
    const char *backing;
} hosts[] = {
    {"", "", "mmap"},
    {"", "NEARWIRE_SHMEM=mmap", "mmap"},
    {"", "NEARWIRE_SHMEM=posix", "posix"},
    {"", "NEARWIRE_SHMEM=sysv", "sysv"},
    {"", "NEARWIRE_SHMEM=memfd", "memfd"},
    {"size=256k", "", "sysv"},
    {"size=1m", "", "sysv"},
    {"ro", "", "sysv"},
};

START_TEST(the_named_or_first_usable_backing_carries_the_job)
{
    const int host = _i / 2;
    use_private_ipc(hosts[host].shm_options);
    expect_carried_by(run_pass_round(_i % 2, hosts[host].settings, ""), hosts[host].backing);
    expect_nothing_left();
}
END_TEST

START_TEST(a_shm_that_fills_up_after_the_start_changes_nothing)
{
    use_private_ipc("size=16m");
    setenv("MEANWHILE", "cat /dev/zero >>/dev/shm/filler 2>>$SCRATCH/why; true", 1);
    expect_carried_by(run_pass_round(_i, "", ""), "mmap");
    expect_success(run_shell("grep 'No space' $SCRATCH/why && rm /dev/shm/filler"));
    expect_nothing_left();
}
END_TEST

/* What one rank does to a mount namespace of its own. */
static const struct {
    int rank;
    const char *change;
} odd_ranks[] = {
    {0, "mount -o remount,bind,ro /dev/shm"},
    {2, "mount -o remount,bind,ro /dev/shm"},
    {1, "mount -t tmpfs tmpfs /dev && touch /dev/null"},
};

START_TEST(all_ranks_move_on_when_one_has_no_usable_shm)
{
    /* Small enough for `nearwire mpirun` to keep Open MPI's own files out of it. */
    use_private_ipc("size=64m");
    expect_success(run_shell("cat >$SCRATCH/odd <<'END'\n"
                             "[ $PMIX_RANK = %d ] || exec \"$@\"\n"
                             "exec unshare -m sh -c '%s && exec \"$@\"' sh \"$@\"\n"
                             "END",
                             odd_ranks[_i / 2].rank, odd_ranks[_i / 2].change));
    expect_carried_by(run_pass_round(_i % 2, "", "sh $SCRATCH/odd"), "sysv");
    expect_nothing_left();
}
END_TEST

START_TEST(a_job_needs_one_sysv_segment_and_names_the_limit)
{
    use_private_ipc("ro");
    expect_success(run_shell("echo 2 >/proc/sys/kernel/shmmni && ipcmk -M 1"));
    expect_carried_by(run_pass_round(_i, "", ""), "sysv");

    expect_success(run_shell("ipcmk -M 1"));
    expect_carried_by(run_pass_round(_i, "", ""), "memfd");
    expect_failure(run_pass_round(_i, "NEARWIRE_SHMEM=sysv", ""),
                   "all 2 segments that kernel.shmmni allows are in use");
    ck_assert_str_eq(run_shell("tail -n +2 /proc/sysvipc/shm | wc -l").out, "2\n");
}
END_TEST

START_TEST(a_job_with_no_usable_backing_gives_each_reason)
{
    use_private_ipc("size=256k");
    const outcome_t job = run_pass_round(_i, "NEARWIRE_BTL=sm NEARWIRE_SHMEM=mmap,posix", "");
    expect_failure(job, "mmap: ");
    expect_failure(job, "posix: ");
    expect_failure(job, "--shm-size");
    expect_nothing_left();
}
END_TEST

START_TEST(ranks_that_cannot_share_memory_use_tcp)
{
    use_private_ipc("size=256k");
    const outcome_t job = run_pass_round(_i, "NEARWIRE_SHMEM=mmap,posix", "");
    expect_success(job);
    ck_assert_int_eq(count_text(job.err, "warning"), 1);
    expect_text(job.err, "--shm-size");
    ck_assert_int_eq(count_text(job.err, "shmem=none sm=0 "), 3);
    ck_assert_uint_ge(stat_of(job, 2, "tcp"), 3 << 20);
    expect_nothing_left();
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("mpi_programs");
    TCase *programs = tcase_create("programs");
    tcase_set_timeout(programs, 120);
    tcase_add_test(programs, hpcc_passes_its_own_checks);
    tcase_add_loop_test(programs, netpipe_finds_every_byte_intact, 0, NW_COUNT_OF(netpipe_modes));
    suite_add_tcase(suite, programs);

    TCase *backings = tcase_create("backings");
    tcase_set_tags(backings, "heavy");
    const int each = NW_COUNT_OF(jobs);
    tcase_add_loop_test(backings, the_named_or_first_usable_backing_carries_the_job, 0,
                        each * NW_COUNT_OF(hosts));
    tcase_add_loop_test(backings, a_shm_that_fills_up_after_the_start_changes_nothing, 0, each);
    tcase_add_loop_test(backings, all_ranks_move_on_when_one_has_no_usable_shm, 0,
                        each * NW_COUNT_OF(odd_ranks));
    tcase_add_loop_test(backings, a_job_needs_one_sysv_segment_and_names_the_limit, 0, each);
    tcase_add_loop_test(backings, a_job_with_no_usable_backing_gives_each_reason, 0, each);
    tcase_add_loop_test(backings, ranks_that_cannot_share_memory_use_tcp, 0, each);
    suite_add_tcase(suite, backings);
    return suite;
}
