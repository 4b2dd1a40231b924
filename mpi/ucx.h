/* What programs that have run on Open MPI over UCX may count on. */
#ifndef NW_MPI_UCX_H
#define NW_MPI_UCX_H

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The largest standard send that ends without its receive. The threshold reads like "auto", "inf",
 * "64k" or "intra:1m,inter:auto". */
static inline size_t nw_mpi_largest_buffered_by_ucx(void)
{
    static const size_t by_default = (256 << 10) - 1;
    static const char units[] = "kmgt";
    const char *text = getenv("UCX_RNDV_THRESH");
    if (!text)
        return by_default;
    const char *const within_node = strstr(text, "intra:");
    text = within_node ? within_node + strlen("intra:") : text;
    char *end = NULL;
    double threshold = strtod(text, &end); /* which knows "inf" */
    if (end == text)
        return by_default;
    const char *const unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
    if (unit)
        threshold *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
    return threshold >= (double)SIZE_MAX ? SIZE_MAX : threshold >= 1 ? (size_t)threshold - 1 : 0;
}

#endif
