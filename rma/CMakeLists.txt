nearwire_add_layer(rma
    SOURCES active.c channel.c copy.c departure.c extents.c heap.c heap_sync.c memory.c origin.c
            passive.c path.c regions.c serve.c signals.c team.c ticket_lock.c update.c window.c)
