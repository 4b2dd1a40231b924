nearwire_add_layer(rma
    SOURCES active.c channel.c copy.c extents.c heap.c heap_sync.c lock.c memory.c origin.c passive.c path.c
            regions.c serve.c team.c update.c window.c)
