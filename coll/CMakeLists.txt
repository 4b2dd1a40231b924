nearwire_add_layer(coll SOURCES barrier.c)
