/* Segments by themselves. */
#include "base/compiler.h"
#include "tests/fuzz/properties.h"
#include "tests/support/harness.h"

#include <nearwire/shmem.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Not a whole number of pages. */
#define SIZE (((size_t)1 << 20) + 100)
#define LIKELY_NAME "/dev/shm/nearwire-0123456789abcdef0123456789abcde"

static const nw_backing_t all_backings[] = {NW_BACKING_MMAP, NW_BACKING_POSIX, NW_BACKING_SYSV,
                                            NW_BACKING_MEMFD};

/* These two replace the C library's, so that a test can act just before a creator's call. */
static void (*before_claim)(void);

static void run_before_claim(void)
{
    void (*action)(void) = before_claim;
    before_claim = NULL;
    if (action)
        action();
}

int flock(int fd, int operation)
{
    run_before_claim();
    return (int)syscall(SYS_flock, fd, operation);
}

void *shmat(int shmid, const void *shmaddr, int shmflg)
{
    run_before_claim();
    return (void *)syscall(SYS_shmat, shmid, shmaddr, shmflg); // NOLINT(performance-no-int-to-ptr)
}

static void isolate(void)
{
    use_private_ipc("");
}

static void resize_shm(const char *options)
{
    ck_assert_int_eq(mount("tmpfs", "/dev/shm", "tmpfs", 0, options), 0);
}

static nw_segment_t *create(nw_backing_t backing)
{
    nw_segment_t *segment = NULL;
    ck_assert_msg(nw_segment_create(backing, NULL, SIZE, &segment) == NW_OK, "%s", nw_last_error());
    return segment;
}

static nw_result_t try_attach(const nw_descriptor_t *descriptor)
{
    nw_segment_t *segment = NULL;
    const nw_result_t result = nw_segment_attach(descriptor, &segment);
    ck_assert((result == NW_OK) == (segment != NULL));
    nw_segment_detach(segment);
    return result;
}

static nw_backing_t first_that_works(const char *directory)
{
    nw_segment_t *segment = NULL;
    const nw_result_t result =
        nw_segment_create_first(all_backings, NW_BACKING_COUNT, directory, SIZE, &segment);
    ck_assert_msg(result == NW_OK, "%s", nw_last_error());
    memset(nw_segment_base(segment), 1, SIZE);
    const nw_backing_t backing = nw_segment_backing(segment);
    nw_segment_detach(segment);
    return backing;
}

static void expect_refusal(nw_backing_t backing, nw_result_t result, const char *remedy)
{
    ck_assert_int_eq(nw_backing_try(backing, NULL, SIZE), result);
    expect_text(nw_last_error(), remedy);
}

static void set_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    ck_assert_int_eq(getrlimit(resource, &limit), 0);
    limit.rlim_cur = value;
    ck_assert_int_eq(setrlimit(resource, &limit), 0);
}

/* Attaches to the descriptor on its input, and adds one to every byte. */
RANK_BODY(increment)
{
    uint8_t packed[NW_DESCRIPTOR_MAX];
    nw_descriptor_t descriptor;
    nw_segment_t *segment = NULL;
    REQUIRE_OK(nw_descriptor_unpack(packed, fread(packed, 1, sizeof packed, stdin), &descriptor));
    REQUIRE_OK(nw_segment_attach(&descriptor, &segment));
    REQUIRE_OK(nw_segment_reserve(segment, 0, nw_segment_size(segment)));
    uint8_t *bytes = nw_segment_base(segment);
    for (size_t i = 0; i < nw_segment_size(segment); i++)
        bytes[i]++;
    nw_segment_detach(segment);
}

static outcome_t increment_elsewhere(const nw_segment_t *segment, const char *wrapper)
{
    uint8_t packed[NW_DESCRIPTOR_MAX];
    const size_t size = nw_descriptor_pack(nw_segment_descriptor(segment), packed);
    char escaped[4 * NW_DESCRIPTOR_MAX + 1] = "";
    for (size_t i = 0; i < size; i++)
        sprintf(escaped + 4 * i, "\\%03o", packed[i]);
    return run_shell("printf '%s' | %s \"$SELF\" --rank increment", escaped, wrapper);
}

START_TEST(other_programs_share_every_byte)
{
    nw_segment_t *segment = create(_i);
    uint8_t *bytes = nw_segment_base(segment);
    ck_assert_uint_eq((uintptr_t)bytes % (size_t)getpagesize(), 0);
    ck_assert_uint_eq(nw_segment_size(segment), SIZE);
    ck_assert_int_eq(nw_segment_backing(segment), _i);
    ck_assert_int_eq(nw_segment_reserve(segment, 1, SIZE - 1), NW_OK);
    for (size_t i = 0; i < SIZE; i++)
        bytes[i] += i % 251;
    expect_success(increment_elsewhere(segment, ""));
    expect_success(increment_elsewhere(segment, ""));
    size_t right = 0;
    while (right < SIZE && bytes[right] == right % 251 + 2)
        right++;
    ck_assert_uint_eq(right, SIZE);
    nw_segment_detach(segment);
    expect_nothing_left();
}
END_TEST

START_TEST(memory_outlives_its_name_and_its_creator)
{
    nw_segment_t *creator = create(_i);
    nw_segment_t *peer = NULL;
    const nw_descriptor_t descriptor = *nw_segment_descriptor(creator);
    ck_assert_int_eq(nw_segment_attach(&descriptor, &peer), NW_OK);
    nw_segment_unlink(creator);
    nw_segment_unlink(creator);
    ck_assert_int_eq(try_attach(&descriptor), _i == NW_BACKING_SYSV ? NW_OK : NW_ERR_SYSTEM);
    ck_assert_int_eq(nw_segment_reserve(creator, 0, SIZE), NW_OK);
    memcpy(nw_segment_base(creator), "still here", 11);
    nw_segment_detach(creator);
    ck_assert_str_eq(nw_segment_base(peer), "still here");
    nw_segment_detach(peer);
    ck_assert_int_eq(try_attach(&descriptor), NW_ERR_SYSTEM);
    expect_nothing_left();
}
END_TEST

START_TEST(a_wrong_token_or_size_is_refused)
{
    nw_segment_t *segment = create(_i);
    nw_descriptor_t wrong = *nw_segment_descriptor(segment);
    wrong.token[NW_TOKEN_SIZE - 1] ^= 1;
    ck_assert_int_eq(try_attach(&wrong), NW_ERR_UNREACHABLE);
    wrong = *nw_segment_descriptor(segment);
    wrong.size = 2 * SIZE;
    ck_assert_int_eq(try_attach(&wrong), NW_ERR_UNREACHABLE);
    wrong.size = 1;
    ck_assert_int_eq(try_attach(&wrong), NW_ERR_UNREACHABLE);
    ck_assert_int_eq(try_attach(nw_segment_descriptor(segment)), NW_OK);
    nw_segment_detach(segment);
}
END_TEST

START_TEST(bad_arguments_are_refused)
{
    nw_segment_t *segment = NULL;
    ck_assert_int_eq(nw_segment_create(_i, NULL, 0, &segment), NW_ERR_ARGUMENT);
    ck_assert_int_eq(nw_segment_create(_i, NULL, SIZE_MAX, &segment), NW_ERR_ARGUMENT);
    ck_assert_int_eq(nw_segment_create(NW_BACKING_COUNT, NULL, 1, &segment), NW_ERR_ARGUMENT);
    ck_assert_int_eq(nw_segment_create_first(all_backings, 0, NULL, 1, &segment), NW_ERR_ARGUMENT);
    segment = create(_i);
    ck_assert_int_eq(nw_segment_reserve(segment, SIZE, 0), NW_OK);
    ck_assert_int_eq(nw_segment_reserve(segment, SIZE, 1), NW_ERR_ARGUMENT);
    ck_assert_int_eq(nw_segment_reserve(segment, 2, SIZE_MAX), NW_ERR_ARGUMENT);
    nw_segment_detach(segment);
}
END_TEST

START_TEST(only_the_owner_has_access_and_programs_inherit_nothing)
{
    use_private_ipc("");
    expect_success(run_shell("true"));
    const mode_t mask = umask(_i % 2 ? 0 : 0777);
    nw_segment_t *segment = create(_i);
    umask(mask);
    const char *name = nw_segment_descriptor(segment)->name;
    const outcome_t mode =
        _i == NW_BACKING_SYSV
            ? run_shell("awk 'NR == 2 { print substr($3, length($3) - 2) }' /proc/sysvipc/shm")
            : run_shell("stat -Lc %%a %s%s", _i == NW_BACKING_POSIX ? "/dev/shm" : "", name);
    ck_assert_str_eq(mode.out, "600\n");
    const char *inherited = run_shell("ls -l /proc/self/fd").out;
    expect_no_text(inherited, "/dev/shm/");
    expect_no_text(inherited, "memfd:nearwire");
    nw_segment_detach(segment);
}
END_TEST

START_TEST(a_process_in_another_container_gets_the_remedy)
{
    use_private_ipc("");
    nw_segment_t *segment = create(_i);
    expect_failure(increment_elsewhere(segment, "unshare -mipf --mount-proc sh -c "
                                                "'mount -t tmpfs none /dev/shm && \"$@\"' sh"),
                   "the processes must share");
    nw_segment_detach(segment);
}
END_TEST

START_TEST(reserving_works_without_madvise_or_without_fallocate)
{
    const bool old_kernel = _i < NW_BACKING_COUNT;
    const nw_backing_t backing = _i % NW_BACKING_COUNT;
    deny_system_call(old_kernel ? "madvise" : "fallocate", old_kernel ? EINVAL : EOPNOTSUPP);
    ck_assert_int_eq(nw_backing_try(backing, NULL, SIZE), NW_OK);
    resize_shm("size=256k");
    ck_assert_int_eq(nw_backing_try(backing, NULL, SIZE),
                     backing <= NW_BACKING_POSIX ? NW_ERR_NO_MEMORY : NW_OK);
}
END_TEST

static nw_backing_t raced_backing;

static void sweep_now(void)
{
    nw_segment_detach(create(raced_backing));
    expect_nothing_left();
}

START_TEST(a_creator_that_is_swept_starts_again)
{
    raced_backing = _i;
    before_claim = sweep_now;
    nw_segment_t *segment = create(_i);
    ck_assert(before_claim == NULL);
    ck_assert_int_eq(try_attach(nw_segment_descriptor(segment)), NW_OK);
    nw_segment_detach(segment);
}
END_TEST

static void die(void)
{
    raise(SIGKILL);
}

START_TEST(a_sweep_takes_the_dead_and_spares_the_living)
{
    const pid_t victim = fork();
    if (victim == 0) {
        before_claim = die;
        create(_i);
    }
    ck_assert_int_eq(waitpid(victim, NULL, 0), victim);
    ck_assert_str_ne(run_shell("ls /dev/shm; tail -n +2 /proc/sysvipc/shm").out, "");
    nw_segment_t *living = create(_i);
    nw_segment_detach(create(_i));
    ck_assert_int_eq(try_attach(nw_segment_descriptor(living)), NW_OK);
    nw_segment_detach(living);
    expect_nothing_left();
}
END_TEST

START_TEST(a_sweep_spares_what_is_not_a_segment)
{
    expect_success(run_shell("cd /dev/shm && echo precious >nearwire-notes && ipcmk -M 4112 -p 600"
                             " && ln -s nearwire-notes " LIKELY_NAME "0 && mkfifo " LIKELY_NAME
                             "1"));
    for (nw_backing_t backing = 0; backing < NW_BACKING_COUNT; backing++)
        ck_assert_int_eq(nw_backing_try(backing, NULL, SIZE), NW_OK);
    ck_assert_str_eq(run_shell("cat " LIKELY_NAME "0; ls /dev/shm | wc -l").out, "precious\n3\n");
    expect_text(run_shell("cat /proc/sysvipc/shm").out, " 4112 ");
}
END_TEST

START_TEST(users_neither_sweep_nor_attach_to_each_other)
{
    nw_segment_t *segment = create(NW_BACKING_MMAP);
    const char *name = nw_segment_descriptor(segment)->name;
    if (run_shell("touch " LIKELY_NAME "0 && chown 65534 " LIKELY_NAME "0 %s", name).status != 0)
        skip_test("only root can make another user's files");
    ck_assert_int_eq(nw_backing_try(NW_BACKING_MMAP, NULL, SIZE), NW_OK);
    ck_assert_int_eq(access(LIKELY_NAME "0", F_OK), 0);
    drop_privileges();
    ck_assert_int_eq(try_attach(nw_segment_descriptor(segment)), NW_ERR_SYSTEM);
    expect_text(nw_last_error(), "run as one user");
    nw_segment_detach(segment);
}
END_TEST

START_TEST(a_link_in_place_of_the_name_is_not_followed)
{
    nw_segment_t *segment = create(_i);
    expect_success(run_shell("cd /dev/shm && name=$(ls) && mv $name moved && ln -s moved $name"));
    ck_assert_int_eq(try_attach(nw_segment_descriptor(segment)), NW_ERR_SYSTEM);
    nw_segment_detach(segment);
}
END_TEST

START_TEST(a_strangers_file_behind_a_memfd_name_is_never_opened)
{
    ck_assert_int_eq(mkfifo("/dev/shm/pipe", 0600), 0);
    nw_descriptor_t descriptor = {.backing = NW_BACKING_MEMFD, .size = SIZE};
    sprintf(descriptor.name, "/proc/%d/fd/%d", getpid(), open("/dev/shm/pipe", O_RDWR));
    const int watch = inotify_init1(IN_NONBLOCK);
    ck_assert_int_ge(inotify_add_watch(watch, "/dev/shm/pipe", IN_CLOSE_WRITE), 0);
    ck_assert_int_eq(try_attach(&descriptor), NW_ERR_UNREACHABLE);
    struct inotify_event event;
    ck_assert_int_eq(read(watch, &event, sizeof event), -1);
}
END_TEST

START_TEST(a_small_full_or_read_only_shm_fails_over)
{
    static const char *const options[] = {"size=1m", "size=64k", "ro", "nr_inodes=1"};
    resize_shm(options[_i]);
    if (_i == 1)
        expect_failure(run_shell("cat /dev/zero >/dev/shm/filler"), "No space");
    ck_assert_int_eq(first_that_works(NULL), NW_BACKING_SYSV);
    expect_refusal(NW_BACKING_MMAP, _i < 2 ? NW_ERR_NO_MEMORY : NW_ERR_SYSTEM,
                   "NEARWIRE_SHMEM_DIR");
    expect_no_text(run_shell("ls /dev/shm").out, "nearwire");
}
END_TEST

START_TEST(reserved_memory_is_safe_when_shm_fills_up)
{
    resize_shm("size=2m");
    nw_segment_t *segment = create(_i);
    ck_assert_int_eq(nw_segment_reserve(segment, 0, SIZE / 2), NW_OK);
    expect_failure(run_shell("cat /dev/zero >/dev/shm/filler"), "No space");
    memset(nw_segment_base(segment), 1, SIZE / 2);
    ck_assert_int_eq(try_attach(nw_segment_descriptor(segment)), NW_OK);
    ck_assert_int_eq(nw_segment_reserve(segment, 0, SIZE), NW_ERR_NO_MEMORY);
    expect_text(nw_last_error(), "--shm-size");
    nw_segment_detach(segment);
}
END_TEST

START_TEST(a_file_size_limit_is_an_error_and_not_a_signal)
{
    set_limit(RLIMIT_FSIZE, SIZE);
    expect_refusal(NW_BACKING_MMAP, NW_ERR_NO_MEMORY, "ulimit -f");
    expect_refusal(NW_BACKING_MEMFD, NW_ERR_NO_MEMORY, "ulimit -f");
    ck_assert_int_eq(first_that_works(NULL), NW_BACKING_SYSV);
}
END_TEST

START_TEST(an_open_file_limit_is_named)
{
    set_limit(RLIMIT_NOFILE, 3);
    expect_refusal(NW_BACKING_POSIX, NW_ERR_SYSTEM, "ulimit -n");
    ck_assert_int_eq(first_that_works(NULL), NW_BACKING_SYSV);
    set_limit(RLIMIT_NOFILE, 256);
}
END_TEST

START_TEST(each_sysv_limit_is_named)
{
    static const char *const limits[] = {"shmmni", "shmmax", "shmall"};
    expect_success(run_shell("ipcmk -M 1 && echo 1 >/proc/sys/kernel/%s", limits[_i]));
    expect_refusal(NW_BACKING_SYSV, NW_ERR_NO_MEMORY, limits[_i]);
    resize_shm("ro");
    ck_assert_int_eq(first_that_works(NULL), NW_BACKING_MEMFD);
}
END_TEST

START_TEST(a_directory_outside_memory_comes_last)
{
    resize_shm("ro");
    /* Not in memory, and with other backings in reach, never written to. */
    ck_assert_int_eq(first_that_works("/proc"), NW_BACKING_SYSV);
    deny_system_call("shmget", ENOSYS);
    deny_system_call("memfd_create", EPERM);
    nw_segment_t *segment = NULL;
    ck_assert_int_eq(
        nw_segment_create_first(all_backings, NW_BACKING_COUNT, "/proc", SIZE, &segment),
        NW_ERR_SYSTEM);
    const char *rest = nw_last_error();
    for (int i = 1; i <= NW_BACKING_COUNT; i++) {
        rest = strstr(rest, "\n  ") + 3;
        ck_assert(strstr(rest, nw_backing_name(i % NW_BACKING_COUNT)) == rest);
    }
}
END_TEST

static const nw_descriptor_t sample = {
    .backing = NW_BACKING_SYSV, .size = 0x01020304, .token = "sixteen bytes...", .name = "42"};

START_TEST(the_packed_form_is_fixed)
{
    static const char expected[] =
        "nwsd\1\0\0\0\2\0\0\0\4\3\2\1\0\0\0\0sixteen bytes...\2\0\0\00042";
    uint8_t packed[NW_DESCRIPTOR_MAX];
    nw_descriptor_t unpacked;
    const size_t size = nw_descriptor_pack(&sample, packed);
    ck_assert_uint_eq(size, sizeof expected - 1 + sizeof(uint32_t));
    ck_assert_mem_eq(packed, expected, sizeof expected - 1);
    packed[4] = 2;
    ck_assert_int_eq(nw_descriptor_unpack(packed, size, &unpacked), NW_ERR_FORMAT);
    expect_text(nw_last_error(), "version 2, not 1");
}
END_TEST

START_TEST(any_descriptor_survives_packing_and_no_damaged_one_does)
{
    unsigned seed = 1;
    for (int round = 0; round < 2000; round++) {
        nw_descriptor_t descriptor = {.backing = round % NW_BACKING_COUNT,
                                      .size = (size_t)rand_r(&seed) + 1};
        for (size_t i = 0; i < NW_TOKEN_SIZE; i++)
            descriptor.token[i] = (uint8_t)rand_r(&seed);
        memset(descriptor.name, 1 + round % 255, round == 0 ? NW_SEGMENT_NAME_MAX - 1 : round % 90);
        uint8_t packed[NW_DESCRIPTOR_MAX] = {0};
        const size_t size = nw_descriptor_pack(&descriptor, packed);
        const size_t place = (size_t)rand_r(&seed) % size;
        ck_assert_int_eq(nw_descriptor_unpack(packed, size, &descriptor), NW_OK);
        ck_assert(descriptor_property_holds(packed, size));
        ck_assert_int_eq(nw_descriptor_unpack(packed, place, &descriptor), NW_ERR_FORMAT);
        ck_assert_int_eq(nw_descriptor_unpack(packed, size + 1, &descriptor), NW_ERR_FORMAT);
        packed[place] ^= 1 + rand_r(&seed) % 255;
        ck_assert_int_eq(nw_descriptor_unpack(packed, size, &descriptor), NW_ERR_FORMAT);
    }
}
END_TEST

static TCase *add_case(Suite *suite, const char *name, SFun fixture)
{
    TCase *tests = tcase_create(name);
    tcase_add_checked_fixture(tests, fixture, NULL);
    suite_add_tcase(suite, tests);
    return tests;
}

Suite *make_suite(void)
{
    Suite *suite = suite_create("shmem");
    TCase *tests = add_case(suite, "conformance", prefer_private_ipc);
    const int every = NW_BACKING_COUNT;
    tcase_add_loop_test(tests, other_programs_share_every_byte, 0, every);
    tcase_add_loop_test(tests, memory_outlives_its_name_and_its_creator, 0, every);
    tcase_add_loop_test(tests, a_wrong_token_or_size_is_refused, 0, every);
    tcase_add_loop_test(tests, bad_arguments_are_refused, 0, every);
    tcase_add_loop_test(tests, only_the_owner_has_access_and_programs_inherit_nothing, 0, every);
    tcase_add_loop_test(tests, a_process_in_another_container_gets_the_remedy, 0, every);

    tests = add_case(suite, "names", isolate);
    tcase_add_loop_test(tests, a_creator_that_is_swept_starts_again, 0, NW_BACKING_MEMFD);
    tcase_add_loop_test(tests, a_sweep_takes_the_dead_and_spares_the_living, 0, NW_BACKING_MEMFD);
    tcase_add_test(tests, a_sweep_spares_what_is_not_a_segment);
    tcase_add_test(tests, users_neither_sweep_nor_attach_to_each_other);
    tcase_add_loop_test(tests, a_link_in_place_of_the_name_is_not_followed, 0, NW_BACKING_SYSV);
    tcase_add_test(tests, a_strangers_file_behind_a_memfd_name_is_never_opened);

    tests = add_case(suite, "limits", isolate);
    tcase_add_loop_test(tests, a_small_full_or_read_only_shm_fails_over, 0, 4);
    tcase_add_loop_test(tests, reserved_memory_is_safe_when_shm_fills_up, 0, NW_BACKING_SYSV);
    tcase_add_test(tests, a_file_size_limit_is_an_error_and_not_a_signal);
    tcase_add_test(tests, an_open_file_limit_is_named);
    tcase_add_loop_test(tests, each_sysv_limit_is_named, 0, 3);

    tests = add_case(suite, "filters", isolate);
    tcase_set_tags(tests, "seccomp");
    tcase_add_loop_test(tests, reserving_works_without_madvise_or_without_fallocate, 0, 2 * every);
    tcase_add_test(tests, a_directory_outside_memory_comes_last);

    tests = tcase_create("descriptor");
    tcase_add_test(tests, the_packed_form_is_fixed);
    tcase_add_test(tests, any_descriptor_survives_packing_and_no_damaged_one_does);
    suite_add_tcase(suite, tests);
    return suite;
}
