#include "rma/access/copy.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/topology.h"
#include "rma/access/offer.h"
#include "rma/access/rdma.h"
#include "rma/completion/origin.h"

typedef struct turn {
    nw_arm_t arm;
    nw_bandit_t *timed_for;
    uint64_t start;
} turn_t;

/* The target then reads from memory what it might have found in a cache. */
static const float surcharge_on_streaming = 1.5F;

static bool copy_by_kernel(const nw_path_t *path, size_t from, size_t to, bool is_put, char *data)
{
    return is_put ? nw_path_write(path, from, data + from, to - from)
                  : nw_path_read(path, from, data + from, to - from);
}

static turn_t take_turn(nw_tuner_t *tuner, bool is_put, size_t size)
{
    enum {
        SMALLEST_CHOSEN = 256
    };
    turn_t turn = {.arm = NW_ARM_USUAL};
    if (size < SMALLEST_CHOSEN)
        return turn;
    nw_engine_lock();
    nw_bandit_t *const bandit = nw_tuner_bandit(tuner, is_put ? NW_WORK_PUT : NW_WORK_GET, size);
    if (bandit) {
        turn.arm = nw_bandit_next(bandit);
        turn.timed_for = nw_bandit_wants_cost(bandit) ? bandit : NULL;
    }
    nw_engine_unlock();
    turn.start = turn.timed_for ? nw_clock_now() : 0;
    return turn;
}

static void end_turn(turn_t turn, size_t size, float surcharge)
{
    if (!turn.timed_for)
        return;
    atomic_thread_fence(memory_order_seq_cst); /* the clock does not wait for stores */
    const float cost = surcharge * (float)(nw_clock_now() - turn.start) / (float)size;
    nw_engine_lock();
    nw_bandit_record(turn.timed_for, turn.arm, cost);
    nw_engine_unlock();
}

/* Whether offers pay depends on the CPU, and on which side has touched the bytes last. */
static bool copy_by_transport(const nw_region_t *region, const nw_path_t *path,
                              nw_win_range_t range, bool is_put, char *data)
{
    const turn_t turn = take_turn(&path->target->peer->tuner, is_put, range.size);
    const nw_access_t access = is_put ? nw_access_of_put(data) : nw_access_of_get(data);
    const size_t done =
        turn.arm == NW_ARM_STAGING ? nw_offer_access(region, path->target, &range, 1, &access) : 0;
    if (done < range.size && !copy_by_kernel(path, done, range.size, is_put, data))
        return false;
    /* Offers that the target misses see to their own pauses. */
    if (turn.arm == NW_ARM_KERNEL || done > 0)
        end_turn(turn, range.size, 1);
    return true;
}

/* The C library's copy is best for lines in this rank's cache. For those in a distant one or in
 * memory, a put may do better to stream its stores. A get may read several streams at once, but
 * only from memory: a target that rewrites the lines would lose more than that gains. */
static void copy_mapped(nw_member_t *target, bool is_put, void *to, const void *from, size_t size)
{
    const bool fills_cache = nw_topology_fills_cache(size);
    if (size < NW_SMALLEST_TUNED_PUT || !(is_put || fills_cache) || nw_overlap(to, from, size)) {
        nw_store(to, from, size);
        return;
    }
    const turn_t turn = take_turn(&target->tuner, is_put, size);
    const bool usually_streams = fills_cache && nw_copy_way_between_caches() != NW_COPY_BY_STRING;
    const bool streams = usually_streams == (turn.arm == NW_ARM_USUAL);
    if (streams)
        nw_copy_by(is_put ? NW_COPY_BY_STREAMING : NW_COPY_INTERLEAVED, to, from, size);
    else
        nw_store(to, from, size);
    end_turn(turn, size, is_put && streams && !fills_cache ? surcharge_on_streaming : 1);
}

static bool copy_directly(nw_region_t *region, const nw_path_t *path, size_t offset, bool is_put,
                          void *data, size_t size)
{
    if (path->kind == NW_PATH_RDMA)
        return nw_rdma_access(region, path, offset, is_put, data, size);
    if (path->kind == NW_PATH_TRANSPORT)
        return copy_by_transport(region, path, (nw_win_range_t){offset, size}, is_put, data);
    copy_mapped(path->target, is_put, is_put ? path->place : data, is_put ? data : path->place,
                size);
    if (is_put && region->wakes_target)
        nw_member_wake(path->target);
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
