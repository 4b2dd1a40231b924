#include "rma/access/copy.h"

#include "base/error.h"
#include "rma/access/burst.h"
#include "rma/access/offer.h"
#include "rma/access/rdma.h"
#include "rma/completion/origin.h"

static bool copy_by_kernel(const nw_path_t *path, size_t from, size_t to, bool is_put, char *data)
{
    return is_put ? nw_path_write(path, from, data + from, to - from)
                  : nw_path_read(path, from, data + from, to - from);
}

/* Whether offers pay depends on the CPU, and on which side has touched the bytes last. */
static bool copy_by_transport(const nw_region_t *region, const nw_path_t *path,
                              nw_win_range_t range, bool is_put, char *data)
{
    const nw_turn_t turn =
        nw_turn_take(&path->target->peer->tuner, is_put ? NW_WORK_PUT : NW_WORK_GET, range.size);
    const nw_access_t access = is_put ? nw_access_of_put(data) : nw_access_of_get(data);
    const size_t done =
        turn.arm == NW_ARM_STAGING ? nw_offer_access(region, path->target, &range, 1, &access) : 0;
    if (done < range.size && !copy_by_kernel(path, done, range.size, is_put, data))
        return false;
    /* Offers that the target misses see to their own pauses. */
    if (turn.arm == NW_ARM_KERNEL || done > 0)
        nw_turn_end(turn, 1);
    return true;
}

static bool copy_directly(nw_region_t *region, const nw_path_t *path, size_t offset, bool is_put,
                          void *data, size_t size)
{
    if (path->kind == NW_PATH_RDMA)
        return nw_rdma_access(region, path, offset, is_put, data, size);
    if (path->kind == NW_PATH_TRANSPORT)
        return copy_by_transport(region, path, (nw_win_range_t){offset, size}, is_put, data);
    if (is_put)
        nw_put_mapped(region, path->target->rank, path->place, data, size);
    else
        nw_store(data, path->place, size);
    return true;
}

static nw_result_t copy_on_path(nw_region_t *region, const nw_path_t *path, nw_win_range_t range,
                                const nw_access_t *access, bool *is_pending)
{
    const bool is_put = !access->result;
    char *const data = is_put ? nw_without_const(access->operand) : access->result;
    if (path->kind != NW_PATH_COMMANDS &&
        copy_directly(region, path, range.offset, is_put, data, range.size))
        return NW_OK;
    *is_pending = true;
    nw_result_t result = NW_OK;
    for (size_t done = 0; done < range.size && result == NW_OK; done += NW_COPY_PIECE) {
        nw_command_t command = {.kind = is_put ? NW_COMMAND_PUT : NW_COMMAND_GET,
                                .size = (uint32_t)nw_min_size(range.size - done, NW_COPY_PIECE),
                                .offset = range.offset + done};
        result = nw_origin_send(region, path->target, &command, data + done, data + done);
    }
    return result;
}

nw_result_t nw_region_copy_alone(nw_region_t *region, int rank, nw_win_range_t range,
                                 const nw_access_t *access, bool *is_pending)
{
    nw_burst_settle(region, &region->members[rank]);
    nw_path_t path;
    const nw_result_t result = nw_path_find(region, rank, range.offset, range.size, false, &path);
    if (result != NW_OK)
        return result;
    nw_count_one_sided();
    return copy_on_path(region, &path, range, access, is_pending);
}

NW_OUT_OF_LINE nw_result_t nw_region_copy(nw_region_t *region, int rank, size_t offset, char *data,
                                          size_t size, bool is_put)
{
    if (!data && size > 0)
        return NW_FAIL(NW_ERR_ARGUMENT, "the buffer is NULL, but not empty");
    const bool joins_burst = nw_joins_burst(region, &region->members[rank], size);
    if (!joins_burst)
        nw_burst_settle(region, &region->members[rank]);
    nw_path_t path;
    const nw_result_t result = nw_path_find(region, rank, offset, size, false, &path);
    if (result != NW_OK)
        return result;
    nw_count_one_sided();
    if (size == 0)
        return NW_OK;
    const nw_win_range_t range = {offset, size};
    const nw_access_t access = is_put ? nw_access_of_put(data) : nw_access_of_get(data);
    return joins_burst ? nw_burst_send(region, path.target, &range, 1, access)
                       : copy_on_path(region, &path, range, &access, &(bool){false});
}
