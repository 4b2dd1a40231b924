#include "tests/support/stats.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint64_t stat_of(outcome_t job, int rank, const char *field)
{
    char key[64];
    snprintf(key, sizeof key, "nearwire: rank %d shmem=", rank);
    expect_text(job.err, key);
    const char *line = strstr(job.err, key);
    snprintf(key, sizeof key, " %s=", field);
    const char *found = memmem(line, strcspn(line, "\n"), key, strlen(key));
    ck_assert_msg(found, "no field %s in: %.200s", field, line);
    return strtoull(found + strlen(key), NULL, 10);
}

uint64_t bytes_sent_by(outcome_t job, int rank)
{
    return stat_of(job, rank, "sm") + stat_of(job, rank, "tcp") + stat_of(job, rank, "verbs");
}

void expect_only_stats(outcome_t job, int ranks)
{
    /* mpirun warns when its remote shell starts before it can set that child's process group. */
    const int launcher_lines = count_text(job.err, "plm:rsh: Warning: setpgid(");
    ck_assert_msg(count_text(job.err, "\n") == ranks + launcher_lines, "not silent: %.1500s",
                  job.err);
}
