/* The hosted start: forked processes, with pipes for a host and no launcher. */
#include "base/compiler.h"
#include "base/topology.h"
#include "tests/support/stats.h"

#include <nearwire/nearwire.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    RANKS = 8,
    ODD_RANK = 2,
    MESSAGE_SIZE = 300000,
};

typedef struct host {
    int rank;
    int pipes[RANKS][RANKS][2]; /* by writer, then reader */
} host_t;

static int read_all(int pipe, char *bytes, size_t size)
{
    for (ssize_t count = 0; size > 0; bytes += count, size -= (size_t)count)
        if ((count = read(pipe, bytes, size)) <= 0)
            return -1;
    return 0;
}

static int bcast(void *context, int root, void *bytes, size_t size)
{
    const host_t *host = context;
    REQUIRE(size >= 1 && size <= 8192);
    if (host->rank != root)
        return read_all(host->pipes[root][host->rank][0], bytes, size);
    int status = 0;
    for (int rank = 0; rank < RANKS; rank++)
        if (rank != root && write(host->pipes[root][rank][1], bytes, size) != (ssize_t)size)
            status = -1;
    return status;
}

static int minimum(void *context, int *value)
{
    const int own = *value;
    for (int root = 0; root < RANKS; root++) {
        int theirs = own;
        if (bcast(context, root, &theirs, sizeof theirs) != 0)
            return -1;
        *value = theirs < *value ? theirs : *value;
    }
    return 0;
}

/* The end of a rank then shows as the end of its pipes. */
static void close_ends(const host_t *host)
{
    for (int writer = 0; writer < RANKS; writer++)
        for (int reader = 0; reader < RANKS; reader++) {
            if (reader != host->rank)
                close(host->pipes[writer][reader][0]);
            if (writer != host->rank)
                close(host->pipes[writer][reader][1]);
        }
}

static bool has_mapped(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    REQUIRE(maps);
    bool is_there = false;
    for (char line[1024]; fgets(line, sizeof line, maps);)
        is_there |= strstr(line, name) != NULL;
    fclose(maps);
    return is_there;
}

static void communicate(int rank)
{
    static unsigned char out[MESSAGE_SIZE];
    static unsigned char in[MESSAGE_SIZE];
    nw_comm_t *world = nw_world();
    REQUIRE(nw_rank(world) == rank && nw_size(world) == RANKS);
    const int from = (rank + RANKS - 1) % RANKS;
    memset(out, rank + 1, sizeof out);
    if (rank == 0)
        REQUIRE_OK(nw_send(world, 1, 0, out, sizeof out));
    REQUIRE_OK(nw_recv(world, from, 0, in, sizeof in, NULL));
    if (rank != 0)
        REQUIRE_OK(nw_send(world, (rank + 1) % RANKS, 0, out, sizeof out));
    REQUIRE(in[0] == from + 1 && memcmp(in, in + 1, sizeof in - 1) == 0);

    int32_t sum = rank + 1;
    REQUIRE_OK(nw_allreduce(world, &sum, &sum, 1, NW_INT32, NW_SUM));
    REQUIRE(sum == RANKS * (RANKS + 1) / 2);
    char name[64] = "";
    snprintf(name, sizeof name, "%s", nw_job_name());
    REQUIRE_OK(nw_bcast(world, 0, name, sizeof name));
    REQUIRE(strcmp(name, nw_job_name()) == 0);
}

static void run_rank(host_t *host)
{
    const nw_bootstrap_t bootstrap = {host->rank, RANKS, bcast, minimum, host};
    const nw_result_t result = nw_init_hosted(&bootstrap);
    if (result != NW_OK) {
        REQUIRE(!nw_world());
        printf("%s: %s\n", nw_result_name(result), nw_last_error());
        return;
    }
    memset(host->pipes, -1, sizeof host->pipes); /* a later callback would fail */
    communicate(bootstrap.rank);
    REQUIRE(nw_init_hosted(&bootstrap) == NW_ERR_STATE);
    REQUIRE(nw_init() == NW_OK && nw_finalize() == NW_OK);
    REQUIRE(nw_connect("other", 0, &(int){0}) == NW_ERR_LAUNCHER);
    REQUIRE(strstr(nw_last_error(), "only a launcher can join jobs"));
    REQUIRE(has_mapped("libc") && !has_mapped("libpmix"));
    nw_topology_summary_t machine;
    REQUIRE_OK(nw_topology_summarize(&machine));
    REQUIRE_OK(nw_finalize());
    printf("%d cores, done\n", machine.cores);
}

static void be_odd(const char *oddity)
{
    if (strcmp(oddity, "absent") == 0)
        _exit(EXIT_SUCCESS);
    if (strcmp(oddity, "apart") == 0)
        use_private_ipc("");
    else
        REQUIRE(setenv(oddity, rank_argument(1), 1) == 0);
}

RANK_BODY(fork_ranks)
{
    const char *oddity = rank_argument(0);
    const char *machine = getenv("LEADERS_MACHINE");
    host_t host;
    signal(SIGPIPE, SIG_IGN);
    for (int i = 0; i < RANKS * RANKS; i++)
        REQUIRE(pipe(host.pipes[i / RANKS][i % RANKS]) == 0);
    for (host.rank = 0; host.rank < RANKS; host.rank++) {
        if (fork() != 0)
            continue;
        close_ends(&host);
        if (host.rank == 0 && machine)
            setenv("HWLOC_SYNTHETIC", machine, 1);
        if (oddity && host.rank == ODD_RANK)
            be_odd(oddity);
        run_rank(&host);
        return;
    }
    close_ends(&host);
    for (int rank = 0, status = 0; rank < RANKS; rank++)
        REQUIRE(wait(&status) > 0 && status == 0);
}

/* With the variables of a launcher that is not there, which would fail nw_init. */
static outcome_t run_hosted(const char *settings, const char *oddity)
{
    const outcome_t job = run_shell("NEARWIRE_STATS=1 NEARWIRE_TCP_INTERFACES=lo PMI_SIZE=7 "
                                    "PMIX_NAMESPACE=gone %s $SELF --rank fork_ranks %s",
                                    settings, oddity);
    expect_success(job);
    expect_nothing_left();
    return job;
}

static const struct {
    const char *settings;
    const char *oddity;
    const char *transport;
    int warnings;
} jobs[] = {
    {"", "", "sm", 0},
    {"", "NEARWIRE_BTL tcp", "tcp", 0},
    {"NEARWIRE_SHMEM=mmap,posix", "apart", "tcp", 1},
};

START_TEST(forked_ranks_pass_messages_and_a_collective_without_pmix)
{
    if (strcmp(jobs[_i].oddity, "apart") == 0)
        use_private_ipc("");
    const outcome_t job = run_hosted(jobs[_i].settings, jobs[_i].oddity);
    ck_assert_msg(count_text(job.out, "done\n") == RANKS, "%s", job.out);
    ck_assert_int_eq(count_text(job.err, "talk through TCP"), jobs[_i].warnings);
    for (int rank = 0; rank < RANKS; rank++)
        ck_assert_uint_ge(stat_of(job, rank, jobs[_i].transport), MESSAGE_SIZE);
}
END_TEST

START_TEST(all_take_the_topology_that_their_leader_discovers)
{
    const outcome_t job = run_hosted("LEADERS_MACHINE='package:3 l3:11 core:7 pu:1'", "");
    ck_assert_msg(count_text(job.out, "231 cores") == RANKS, "%s", job.out);
}
END_TEST

static const struct {
    const char *settings;
    const char *oddity;
    const char *text;
} failures[] = {
    {"", "NEARWIRE_EAGER_LIMIT many", ": rank 2: NEARWIRE_EAGER_LIMIT"},
    {"NEARWIRE_SHMEM=mmap", "NEARWIRE_SHMEM sysv", "rank 2: its NEARWIRE_SHMEM leaves"},
};

START_TEST(every_rank_gets_the_error_of_the_one_that_fails)
{
    const outcome_t job = run_hosted(failures[_i].settings, failures[_i].oddity);
    ck_assert_msg(count_text(job.out, failures[_i].text) == RANKS, "%s", job.out);
    const size_t each = strlen(job.out) / RANKS;
    ck_assert_mem_eq(job.out, job.out + each, (RANKS - 1) * each);
}
END_TEST

START_TEST(a_failing_callback_ends_the_start)
{
    const outcome_t job = run_hosted("", "absent");
    ck_assert_int_eq(count_text(job.out, "the host's minimum returned -1"), RANKS - 1);
}
END_TEST

START_TEST(a_job_that_is_badly_described_is_refused)
{
    const nw_bootstrap_t bad[] = {{-1, 1, bcast, minimum, NULL},
                                  {1, 1, bcast, minimum, NULL},
                                  {0, 1, NULL, minimum, NULL},
                                  {0, 1, bcast, NULL, NULL}};
    ck_assert_int_eq(nw_init_hosted(NULL), NW_ERR_ARGUMENT);
    for (size_t i = 0; i < NW_COUNT_OF(bad); i++)
        ck_assert_int_eq(nw_init_hosted(&bad[i]), NW_ERR_ARGUMENT);
}
END_TEST

START_TEST(the_shared_library_does_not_link_pmix)
{
    const outcome_t libraries = run_shell("ldd $(find $BUILD -name libnearwire.so | head -1)");
    expect_text(libraries.out, "libhwloc");
    expect_no_text(libraries.out, "libpmix");
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("hosted");
    TCase *tests = tcase_create("hosted");
    tcase_add_checked_fixture(tests, prefer_private_ipc, NULL);
    tcase_add_loop_test(tests, forked_ranks_pass_messages_and_a_collective_without_pmix, 0,
                        NW_COUNT_OF(jobs));
    tcase_add_loop_test(tests, every_rank_gets_the_error_of_the_one_that_fails, 0,
                        NW_COUNT_OF(failures));
    tcase_add_test(tests, all_take_the_topology_that_their_leader_discovers);
    tcase_add_test(tests, a_failing_callback_ends_the_start);
    tcase_add_test(tests, a_job_that_is_badly_described_is_refused);
    tcase_add_test(tests, the_shared_library_does_not_link_pmix);
    suite_add_tcase(suite, tests);
    return suite;
}
