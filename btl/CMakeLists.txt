nearwire_add_layer(btl SOURCES remote.c)
