# From the bottom up: a source includes only the headers of those before it.
nearwire_add_layer(rma SOURCES
    # A region's memory, its control blocks and its members.
    region/update_lock.c region/liveness.c region/attached.c team.c region/memory.c
    # Commands to a rank that is not mapped, and their completion.
    completion/channel.c completion/origin.c
    # A region's barrier and locks.
    sync/signal.c sync/barrier.c sync/ticket_lock.c
    # Puts, gets and updates, at the origin and at the target.
    access/path.c access/burst.c access/rdma.c access/offer.c access/turn.c access/mapped.c
    access/copy.c access/update.c access/ranges.c access/serve.c access/serve_offer.c
    lifecycle.c
    # The two users of regions: MPI's epochs, and the symmetric heap.
    window/window.c window/access.c window/active.c window/passive.c
    heap/heap.c heap/sync.c
    rma.c)
