#include "rma/access/rdma.h"

#include "rma/completion/origin.h"
#include "rma/region/liveness.h"

#include <stdlib.h>

/* A member's are listed newest first. Only this rank's own have a pin. */
typedef struct nw_known_extent {
    struct nw_known_extent *next;
    nw_extent_t extent;
    nw_pin_t *pin;
    const nw_rdma_ops_t *rdma;
} known_t;

typedef struct running_copy {
    nw_rdma_copy_t copy;
    bool has_worked;
    atomic_bool is_over;
} running_copy_t;

static nw_extent_t find(const nw_member_t *member, size_t offset)
{
    for (const known_t *known = member->part.extents; known; known = known->next)
        if (offset - known->extent.offset < known->extent.size)
            return known->extent;
    return (nw_extent_t){0};
}

static bool remember(nw_member_t *member, known_t news)
{
    known_t *known = malloc(sizeof *known);
    if (!known)
        return false;
    *known = news;
    known->next = member->part.extents;
    member->part.extents = known;
    return true;
}

nw_extent_t nw_extents_expose(nw_region_t *region, const nw_peer_t *peer, size_t offset)
{
    nw_member_t *self = &region->members[region->rank];
    const nw_rdma_ops_t *rdma = peer->endpoint->ops->rdma;
    const size_t start = self->part.extents
                             ? self->part.extents->extent.offset + self->part.extents->extent.size
                             : 0;
    const size_t end = region->usable;
    if (!self->part.data) /* a window on the whole address space */
        return (nw_extent_t){0};
    nw_pin_t *pin =
        offset >= start && offset < end
            ? rdma->pin(peer->endpoint, self->part.data + start, end - start, NW_PIN_DESTINATION)
            : NULL;
    if (pin) {
        const nw_extent_t extent = {start, end - start, (uintptr_t)self->part.data + start,
                                    pin->key};
        if (!remember(self, (known_t){.extent = extent, .pin = pin, .rdma = rdma}))
            rdma->unpin(pin);
    }
    return find(self, offset);
}

void nw_extents_release(nw_region_t *region)
{
    for (nw_member_t *member = region->members; member < &region->members[region->size]; member++) {
        for (known_t *known = NULL; (known = member->part.extents); free(known)) {
            member->part.extents = known->next;
            if (known->pin)
                known->rdma->unpin(known->pin);
        }
    }
}

/* A target's end completes all pending commands, so nothing is written to `extent` after this. */
static nw_extent_t fetch_extent(nw_region_t *region, nw_member_t *target, size_t offset)
{
    nw_extent_t extent = {0};
    nw_command_t command = {.kind = NW_COMMAND_EXPOSE, .size = sizeof extent, .offset = offset};
    nw_engine_lock();
    const bool has_sent = nw_origin_write(region, target, &command, NULL, &extent) == NW_OK;
    const uint64_t issued = target->completion.issued;
    if (has_sent)
        nw_channel_push(target->peer->channel);
    nw_engine_unlock();
    if (has_sent)
        nw_signal_await((nw_awaited_signal_t){&target->completion.answered, issued, target, NULL},
                        "one-sided access");
    nw_engine_lock();
    target->part.cannot_be_pinned = extent.size == 0;
    if (extent.size > 0)
        remember(target, (known_t){.extent = extent});
    nw_engine_unlock();
    return extent;
}

static nw_extent_t extent_at(nw_region_t *region, nw_member_t *target, size_t offset)
{
    nw_btl_endpoint_t *endpoint = target->peer->endpoint;
    nw_engine_lock();
    const nw_extent_t extent = find(target, offset);
    const bool is_worth_asking = extent.size == 0 && !target->part.cannot_be_pinned &&
                                 endpoint->ops->rdma->may_copy(endpoint);
    nw_engine_unlock();
    return is_worth_asking ? fetch_extent(region, target, offset) : extent;
}

static void on_end(nw_rdma_copy_t *copy, bool has_worked)
{
    running_copy_t *running = NW_CONTAINER_OF(copy, running_copy_t, copy);
    running->has_worked = has_worked;
    running->is_over = true;
    nw_engine_wake();
}

static bool is_over(void *running)
{
    return ((running_copy_t *)running)->is_over;
}

static bool run_copy(nw_peer_t *peer, nw_rdma_copy_t copy)
{
    const nw_rdma_ops_t *rdma = peer->endpoint->ops->rdma;
    const nw_pin_use_t use = copy.is_write ? NW_PIN_SOURCE : NW_PIN_DESTINATION;
    running_copy_t running = {.copy = copy};
    nw_engine_lock();
    nw_pin_t *pin = rdma->may_copy(peer->endpoint)
                        ? rdma->pin(peer->endpoint, copy.local, copy.size, use)
                        : NULL;
    running.copy.pin = pin;
    if (pin)
        rdma->start(peer->endpoint, &running.copy);
    nw_engine_unlock();
    if (!pin)
        return false;
    nw_progress_watch("one-sided access", peer->number, is_over, &running);
    nw_engine_lock();
    rdma->unpin(pin);
    if (running.has_worked && copy.is_write)
        peer->bytes_sent += copy.size;
    nw_engine_unlock();
    return running.has_worked;
}

bool nw_rdma_access(nw_region_t *region, const nw_path_t *path, size_t offset, bool is_put,
                    void *data, size_t size)
{
    nw_member_t *target = path->target;
    for (size_t done = 0; done < size;) {
        const nw_extent_t extent = extent_at(region, target, offset + done);
        const size_t within = offset + done - extent.offset;
        const nw_rdma_copy_t copy = {.is_write = is_put,
                                     .local = (char *)data + done,
                                     .address = extent.address + within,
                                     .key = extent.key,
                                     .size = nw_min_size(size - done, extent.size - within),
                                     .on_end = on_end};
        if (extent.size == 0 || !run_copy(target->peer, copy))
            return false;
        done += copy.size;
    }
    return !is_put || !region->wakes_target ||
           nw_origin_send(region, target, &(nw_command_t){.kind = NW_COMMAND_WAKE}, NULL, NULL) ==
               NW_OK;
}
