nearwire_add_layer(coll
    SOURCES bcast.c board.c coll.c group.c node.c on_board.c revoke.c relay.c relayed.c relayed_reduce.c span.c
            tree.c)
