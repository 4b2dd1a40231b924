/* Imitates what containers do to a process, without touching the rest of the machine. */
#include "tests/support/harness.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/membarrier.h>
#include <linux/securebits.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool write_file(const char *path, const char *text)
{
    const int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && dprintf(fd, "%s", text) > 0 && close(fd) == 0;
}

static bool map_to_root(const char *map_path, unsigned id)
{
    char map[32];
    snprintf(map, sizeof map, "0 %u 1", id);
    return write_file(map_path, map);
}

static bool become_root_of_user_namespace(void)
{
    const uid_t user = geteuid();
    const gid_t group = getegid();
    return unshare(CLONE_NEWUSER) == 0 && write_file("/proc/self/setgroups", "deny") &&
           map_to_root("/proc/self/uid_map", user) && map_to_root("/proc/self/gid_map", group);
}

static bool is_ipc_shared;

static bool isolate_ipc(const char *shm_options)
{
    const bool isolated = (geteuid() == 0 || become_root_of_user_namespace()) &&
                          unshare(CLONE_NEWNS | CLONE_NEWIPC) == 0 &&
                          mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
    REQUIRE(!isolated || mount("tmpfs", "/dev/shm", "tmpfs", 0, shm_options) == 0);
    /* Open MPI names its folder by the user id, and in a user namespace that is the real root's. */
    const char *scratch = getenv("SCRATCH_ROOT");
    if (scratch)
        setenv("OMPI_MCA_orte_tmpdir_base", scratch, 1);
    return isolated;
}

void use_private_ipc(const char *shm_options)
{
    if (!isolate_ipc(shm_options))
        skip_test("this user may not make mount and IPC namespaces");
}

void prefer_private_ipc(void)
{
    if (is_in_ci())
        use_private_ipc("");
    else
        is_ipc_shared = !isolate_ipc("");
}

void expect_nothing_left(void)
{
    if (is_ipc_shared)
        return;
    const outcome_t left = run_shell("ls -A /dev/shm && tail -qn +2 /proc/sysvipc/*");
    expect_success(left);
    ck_assert_msg(left.out[0] == '\0', "left behind:\n%.1500s", left.out);
}

void require_nodes(void)
{
    if (run_shell("$SOURCE/scripts/nodes true").status != 0)
        skip_test("this machine does not let its user make network namespaces");
}

static void filter_system_call(const char *name, uint32_t action,
                               const struct scmp_arg_cmp *only_if)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    REQUIRE(filter);
    REQUIRE(seccomp_rule_add_array(filter, action, seccomp_syscall_resolve_name(name),
                                   only_if != NULL, only_if) == 0);
    const int loaded = seccomp_load(filter);
    seccomp_release(filter);
    if (loaded != 0)
        skip_test("this kernel has no seccomp filters");
}

void deny_system_call(const char *name, int error)
{
    filter_system_call(name, SCMP_ACT_ERRNO((unsigned)error), NULL);
}

void trap_system_call(const char *name)
{
    /* Unlike 0, this limit also holds back a core dump that would go to a program. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});
    filter_system_call(name, SCMP_ACT_TRAP, NULL);
}

void forbid_global_memory_barriers(void)
{
    filter_system_call("membarrier", SCMP_ACT_TRAP,
                       &SCMP_A0(SCMP_CMP_EQ, MEMBARRIER_CMD_GLOBAL_EXPEDITED));
}

void drop_privileges(void)
{
    /* Without this bit, user 0 gets every capability back at the next exec. */
    if (geteuid() == 0 && prctl(PR_SET_SECUREBITS, SECBIT_NOROOT) != 0)
        skip_test("this root may not give up its capabilities");
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    REQUIRE(syscall(SYS_capset, &header, none) == 0);
}
