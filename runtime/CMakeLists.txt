nearwire_add_layer(runtime SOURCES handlers.c comm.c init.c)
