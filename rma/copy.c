/* Puts and gets. */
#include "base/copy.h"
#include "base/error.h"
#include "rma/extents.h"
#include "rma/origin.h"
#include "rma/path.h"

NW_INLINE void put_mapped(const nw_win_t *win, int rank, char *place, const void *data, size_t size)
{
    nw_store(place, data, size);
    if (NW_UNLIKELY(win->is_heap))
        nw_member_nudge(&win->members[rank]);
}

static bool copy_directly(nw_win_t *win, const nw_path_t *path, size_t offset, bool is_put,
                          void *data, size_t size)
{
    if (path->way == NW_WAY_RDMA)
        return nw_extents_copy(win, path, offset, is_put, data, size);
    if (path->way == NW_WAY_TRANSPORT)
        return is_put ? nw_path_write(path, 0, data, size) : nw_path_read(path, 0, data, size);
    if (is_put)
        put_mapped(win, path->target->rank, path->place, data, size);
    else
        nw_store(data, path->place, size);
    return true;
}

NW_OUT_OF_LINE static nw_result_t copy(nw_win_t *win, int rank, size_t offset, char *data,
                                       size_t size, bool is_put)
{
    if (!data && size > 0)
        return NW_FAIL(NW_ERR_ARGUMENT, "the buffer is NULL, but not empty");
    nw_path_t path;
    nw_result_t result = nw_path_find(win, rank, offset, size, false, &path);
    if (result != NW_OK)
        return result;
    nw_count_one_sided();
    if (size == 0 ||
        (path.way != NW_WAY_COMMANDS && copy_directly(win, &path, offset, is_put, data, size)))
        return NW_OK;
    for (size_t done = 0; done < size && result == NW_OK; done += NW_COPY_PIECE) {
        nw_command_t command = {.kind = is_put ? NW_COMMAND_PUT : NW_COMMAND_GET,
                                .size = (uint32_t)nw_min_size(size - done, NW_COPY_PIECE),
                                .offset = offset + done};
        result = nw_origin_send(win, path.target, &command, data + done, data + done);
    }
    return result;
}

nw_result_t nw_put(nw_win_t *win, int rank, size_t offset, const void *data, size_t size)
{
    char *place = nw_path_mapped(win, rank, offset, size);
    if (NW_UNLIKELY(!place || !data))
        return copy(win, rank, offset, nw_without_const(data), size, true);
    nw_count_one_sided();
    put_mapped(win, rank, place, data, size);
    return NW_OK;
}

nw_result_t nw_get(nw_win_t *win, int rank, size_t offset, void *data, size_t size)
{
    const char *place = nw_path_mapped(win, rank, offset, size);
    if (NW_UNLIKELY(!place || !data))
        return copy(win, rank, offset, data, size, false);
    nw_count_one_sided();
    nw_store(data, place, size);
    return NW_OK;
}

nw_result_t nw_win_reach(nw_win_t *win, int rank, size_t offset, size_t size, void **place)
{
    if (!place)
        return NW_FAIL(NW_ERR_ARGUMENT, "the address for the place is NULL");
    nw_path_t path;
    const nw_result_t result = nw_path_find(win, rank, offset, size, false, &path);
    *place = result == NW_OK ? path.place : NULL;
    if (*place)
        nw_count_one_sided();
    return result;
}
