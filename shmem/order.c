#include "shmem/order.h"

#include "shmem/backing.h"

#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>

bool nw_directory_is_memory(const char *directory)
{
    struct statfs system;
    if (statfs(directory ? directory : NW_SHM_DIRECTORY, &system) != 0)
        return true;
    return system.f_type == TMPFS_MAGIC || (uint32_t)system.f_type == RAMFS_MAGIC;
}

nw_backing_order_t nw_backing_order_of(const nw_settings_t *settings)
{
    nw_backing_order_t order = {.count = settings->shmem.count};
    for (size_t i = 0; i < order.count; i++)
        order.backings[i] = (nw_backing_t)settings->shmem.order[i];
    return order;
}

void nw_backing_order_prefer_memory(nw_backing_order_t *order, const char *directory)
{
    for (size_t i = 0; i + 1 < order->count; i++) {
        if (order->backings[i] == NW_BACKING_MMAP && !nw_directory_is_memory(directory)) {
            order->backings[i] = order->backings[i + 1];
            order->backings[i + 1] = NW_BACKING_MMAP;
        }
    }
}

/* A SysV segment costs a look at all others, and UCX reads /proc/self/maps when it is detached. */
static int tier_of(nw_backing_t backing)
{
    return nw_backing_has_quota(backing) ? 2 : backing == NW_BACKING_SYSV;
}

void nw_backing_order_prefer_no_quota(nw_backing_order_t *order)
{
    const nw_backing_order_t before = *order;
    order->count = 0;
    for (int tier = 0; tier < 3; tier++)
        for (size_t i = 0; i < before.count; i++)
            if (tier_of(before.backings[i]) == tier)
                order->backings[order->count++] = before.backings[i];
}

void nw_refusals_add(nw_refusals_t *refusals, nw_backing_t backing, nw_result_t result)
{
    const size_t used = strlen(refusals->text);
    /* An equal share each, so that a long path cannot crowd out the later reasons. */
    const size_t room =
        nw_min_size(sizeof refusals->text - used, sizeof refusals->text / (NW_BACKING_COUNT + 1));
    snprintf(refusals->text + used, room, "\n  %s: %s", nw_backing_name(backing), nw_last_error());
    if (refusals->result == NW_OK)
        refusals->result = result;
}

nw_result_t nw_refusals_report(const nw_refusals_t *refusals, size_t size)
{
    return NW_FAIL(refusals->result, "no backing can share %zu KiB of memory:%s",
                   nw_round_up(size, 1024) / 1024, refusals->text);
}

static nw_result_t create_reserved(nw_backing_t backing, const char *directory, size_t size,
                                   nw_segment_t **segment)
{
    nw_result_t result = nw_segment_create(backing, directory, size, segment);
    if (result == NW_OK)
        result = nw_segment_reserve(*segment, 0, size);
    if (result != NW_OK) {
        nw_segment_detach(*segment);
        *segment = NULL;
    }
    return result;
}

nw_result_t nw_segment_create_first(const nw_backing_t *backings, size_t count,
                                    const char *directory, size_t size, nw_segment_t **segment)
{
    *segment = NULL;
    if (count == 0 || count > NW_BACKING_COUNT)
        return NW_FAIL(NW_ERR_ARGUMENT, "a list has 1 to %d backings, not %zu", NW_BACKING_COUNT,
                       count);
    nw_backing_order_t order = {.count = count};
    memcpy(order.backings, backings, count * sizeof *backings);
    nw_backing_order_prefer_memory(&order, directory);
    nw_refusals_t refusals = {0};
    for (size_t i = 0; i < count; i++) {
        const nw_result_t result = create_reserved(order.backings[i], directory, size, segment);
        if (result == NW_OK)
            return NW_OK;
        nw_refusals_add(&refusals, order.backings[i], result);
    }
    return nw_refusals_report(&refusals, size);
}

nw_result_t nw_backing_try(nw_backing_t backing, const char *directory, size_t size)
{
    nw_segment_t *created = NULL;
    nw_segment_t *attached = NULL;
    nw_result_t result = create_reserved(backing, directory, size, &created);
    if (result == NW_OK)
        result = nw_segment_attach(nw_segment_descriptor(created), &attached);
    nw_segment_detach(attached);
    nw_segment_detach(created);
    return result;
}
