#include "tests/fault/launch.h"

outcome_t play_scene(cast_t cast, const char *scene, unsigned long long number)
{
    static const char *const launchers[WAYS] = {"run", "mpirun --oversubscribe"};
    static const char *const folders[WAYS] = {"fault", "mpi"};
    return run_shell("%s nearwire %s -n %d %s \"$BUILD/tests/%s/fault_scenes\" %s %llu",
                     cast.before ? cast.before : "", launchers[cast.way], cast.ranks,
                     cast.wrapper ? cast.wrapper : "", folders[cast.way], scene, number);
}

void expect_silent_success(outcome_t job)
{
    expect_success(job);
    ck_assert_msg(count_text(job.err, "\n") == count_text(job.err, " shmem="), "stderr: %.1500s",
                  job.err);
}
