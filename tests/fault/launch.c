#include "tests/fault/launch.h"

outcome_t run_fault_case(launch_t launch, const char *name, unsigned long long number)
{
    static const char *const launchers[WAYS] = {"run", "mpirun --oversubscribe"};
    static const char *const folders[WAYS] = {"fault", "mpi"};
    return run_shell("%s nearwire %s -n %d %s \"$BUILD/tests/%s/fault_scenes\" %s %llu",
                     launch.before ? launch.before : "", launchers[launch.way], launch.ranks,
                     launch.wrapper ? launch.wrapper : "", folders[launch.way], name, number);
}

void expect_silent_success(outcome_t job)
{
    expect_success(job);
    ck_assert_msg(count_text(job.err, "\n") == count_text(job.err, " shmem="), "stderr: %.1500s",
                  job.err);
}
