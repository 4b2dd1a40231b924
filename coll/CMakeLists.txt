# Bottom first: a file uses only those before it.
nearwire_add_layer(coll
    SOURCES algorithms/cut.c algorithms/hierarchy.c
            algorithms/schedule.c algorithms/tree.c algorithms/fold.c
            algorithms/bcast.c algorithms/gather.c algorithms/allgather.c algorithms/alltoall.c
            algorithms/reduce.c algorithms/slices.c algorithms/scan.c algorithms/choose.c
            check.c group.c revoke.c watchdog.c operand.c operation.c steps.c executor.c
            one_message.c slots.c coll.c api.c)
