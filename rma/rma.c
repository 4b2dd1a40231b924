#include "rma/rma.h"

#include "rma/access/serve.h"
#include "rma/access/serve_offer.h"
#include "rma/completion/origin.h"
#include "rma/heap/heap.h"
#include "rma/lifecycle.h"
#include "rma/state.h"

#include <stdlib.h>

nw_delivery_t nw_rma_on_commands(const nw_frame_t *frame)
{
    return nw_engine.rma ? nw_serve_frame(frame) : NW_DELIVERY_TAKEN;
}

nw_delivery_t nw_rma_on_offer(const nw_frame_t *frame)
{
    return nw_engine.rma ? nw_serve_offer(frame) : NW_DELIVERY_TAKEN;
}

static void abandon(nw_channel_t *channel)
{
    nw_channel_abandon(channel);
    nw_origin_abandon(channel);
}

void nw_rma_on_peer_end(nw_peer_t *peer)
{
    if (!nw_engine.rma)
        return;
    if (peer->channel)
        abandon(peer->channel);
    NW_LIST_FOR_EACH(link, &nw_engine.rma->regions)
        nw_region_note_ends(NW_CONTAINER_OF(link, nw_region_t, link));
}

bool nw_rma_is_draining(void)
{
    return nw_engine.rma && nw_channels_have_backlog();
}

/* After MPICH's MPI_Finalize, a program can still use the memory of a window that it has not freed.
 */
static void close_region(nw_region_t *region)
{
    if (nw_engine.host.is_preloaded) {
        region->segment = NULL;
        region->private_size = 0;
    }
    nw_region_destroy(region);
}

void nw_rma_close(void)
{
    nw_rma_t *rma = nw_engine.rma;
    if (!rma)
        return;
    NW_LIST_FOR_EACH(link, &rma->heaps)
        nw_heap_delete(NW_CONTAINER_OF(link, nw_heap_t, link));
    NW_LIST_FOR_EACH(link, &rma->windows)
        nw_win_delete(NW_CONTAINER_OF(link, nw_win_t, link));
    NW_LIST_FOR_EACH(link, &rma->regions)
        close_region(NW_CONTAINER_OF(link, nw_region_t, link));
    NW_LIST_FOR_EACH(link, &rma->channels) {
        nw_channel_t *channel = NW_CONTAINER_OF(link, nw_channel_t, link);
        abandon(channel);
        nw_channel_free(channel);
    }
    for (size_t i = 0; i < NW_SPARE_CLASSES; i++)
        nw_segment_detach(rma->spares.of_class[i].segment);
    free(rma);
    nw_engine.rma = NULL;
}
