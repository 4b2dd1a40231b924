#include "bench/node/progress.h"

#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\033[K"

static const char full_bar[] = "########################";
#define BAR_WIDTH (sizeof full_bar - 1)

/* The cursor stays at the start, so that an error from a rank overwrites the line. */
void progress_show(const char *stage, size_t done, size_t total)
{
    if (done == total)
        progress_clear();
    else if (isatty(STDERR_FILENO))
        fprintf(stderr, ERASE_LINE "%-8s [%-*.*s] %zu/%zu\r", stage, (int)BAR_WIDTH,
                (int)(BAR_WIDTH * done / total), full_bar, done, total);
}

void progress_clear(void)
{
    if (isatty(STDERR_FILENO))
        fputs(ERASE_LINE, stderr);
}
