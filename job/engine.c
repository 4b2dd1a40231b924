#include "job/engine.h"

#include "base/error.h"

nw_engine_t nw_engine = {
    .tasks = NW_LIST_INIT(nw_engine.tasks),
    .deferred = NW_LIST_INIT(nw_engine.deferred),
    .waiters = NW_LIST_INIT(nw_engine.waiters),
    .disconnecting = {.link = NW_LIST_INIT(nw_engine.disconnecting.link)},
    .other_jobs = {.mutex = PTHREAD_MUTEX_INITIALIZER},
    .arenas = {.mutex = PTHREAD_MUTEX_INITIALIZER, .list = NW_LIST_INIT(nw_engine.arenas.list)},
    .ps_file = -1,
    .inquiry = {.mutex = PTHREAD_MUTEX_INITIALIZER},
};

nw_result_t nw_engine_refuse_closed(void)
{
    return NW_FAIL(NW_ERR_STATE, "this process is in no job: call nw_init first");
}
