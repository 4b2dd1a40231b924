#include "rma/access/copy.h"

#include "base/error.h"
#include "rma/access/rdma.h"
#include "rma/completion/offer.h"
#include "rma/completion/origin.h"

enum {
    /* Beyond this, a system call costs less than a second copy. */
    LARGEST_OFFERED_COPY = 4 << 10,
};

static bool offer_copy(const nw_region_t *region, nw_member_t *target, nw_win_range_t range,
                       bool is_put, void *data)
{
    const nw_offer_t offer = {.ranges = &range,
                              .count = 1,
                              .size = range.size,
                              .update = nw_update_of_copy(is_put),
                              .operand = is_put ? data : NULL,
                              .result = is_put ? NULL : data};
    return range.size <= LARGEST_OFFERED_COPY && nw_offer_make(region, target, &offer);
}

static bool copy_directly(nw_region_t *region, const nw_path_t *path, size_t offset, bool is_put,
                          void *data, size_t size)
{
    if (path->kind == NW_PATH_RDMA)
        return nw_rdma_access(region, path, offset, is_put, data, size);
    if (path->kind == NW_PATH_TRANSPORT)
        return offer_copy(region, path->target, (nw_win_range_t){offset, size}, is_put, data) ||
               (is_put ? nw_path_write(path, 0, data, size) : nw_path_read(path, 0, data, size));
    if (is_put)
        nw_put_mapped(region, path->target->rank, path->place, data, size);
    else
        nw_store(data, path->place, size);
    return true;
}

NW_OUT_OF_LINE nw_result_t nw_region_copy(nw_region_t *region, int rank, size_t offset, char *data,
                                          size_t size, bool is_put)
{
    if (!data && size > 0)
        return NW_FAIL(NW_ERR_ARGUMENT, "the buffer is NULL, but not empty");
    nw_path_t path;
    nw_result_t result = nw_path_find(region, rank, offset, size, false, &path);
    if (result != NW_OK)
        return result;
    nw_count_one_sided();
    if (size == 0 ||
        (path.kind != NW_PATH_COMMANDS && copy_directly(region, &path, offset, is_put, data, size)))
        return NW_OK;
    for (size_t done = 0; done < size && result == NW_OK; done += NW_COPY_PIECE) {
        nw_command_t command = {.kind = is_put ? NW_COMMAND_PUT : NW_COMMAND_GET,
                                .size = (uint32_t)nw_min_size(size - done, NW_COPY_PIECE),
                                .offset = offset + done};
        result = nw_origin_send(region, path.target, &command, data + done, data + done);
    }
    return result;
}
