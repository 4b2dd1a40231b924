#include "tests/support/hpcc.h"

outcome_t run_hpcc(const char *launcher)
{
    /* hpcc reads these by position: HPL's defaults, with a small matrix on a grid of 2 by 2. */
    const outcome_t job = run_shell(
        "cd $SCRATCH && printf '%%s\\n' title title HPL.out 8 1 400 1 40 0 1 2 2 16.0 1 2 1 4 1 2 "
        "1 1 1 1 1 1 2 64 0 0 1 8 separator 0 0 0 0 >hpccinf.txt && "
        "NEARWIRE_STATS=1 %s -n 4 hpcc && grep -E '^Success|Errors=|FAILED' hpccoutf.txt",
        launcher);
    expect_success(job);
    expect_text(job.out, "Success=1\n");
    expect_text(job.out, "MPIRandomAccess_Errors=0\n");
    expect_no_text(job.out, "FAILED");
    return job;
}
