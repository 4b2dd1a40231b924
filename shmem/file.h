/* What all backings with a file descriptor do once they have stored it in the segment. */
#ifndef NW_SHMEM_FILE_H
#define NW_SHMEM_FILE_H

#include "shmem/backing.h"

/* Sizes a new file, writes the token and maps it. */
nw_result_t nw_segment_file_initialize(nw_segment_t *segment);

/* Maps an existing file, if it holds the token. */
nw_result_t nw_segment_file_join(nw_segment_t *segment);

void nw_segment_file_unmap(nw_segment_t *segment);

#endif
