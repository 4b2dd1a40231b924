nearwire_add_layer(coll SOURCES coll.c relay.c relayed.c)
