nearwire_add_layer(coll
    SOURCES board.c coll.c group.c node.c relay.c relayed.c relayed_reduce.c shared.c span.c tree.c)
